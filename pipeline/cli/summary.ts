/** What `run` and `status` print: a row per cycle, and what to try next. */
import type { CycleRecord } from "../../core/types.ts";
import type { Spend } from "../budget/caps.ts";
import type { Outlook } from "../budget/outlook.ts";
import { localTime } from "../schedule/time.ts";
import type { CampaignStatus } from "../status.ts";
import { inert, inertLines, percent, shellWord } from "../text.ts";
import type { Usage } from "../usage.ts";
import { renderTable } from "./table.ts";

const NOTE_WIDTH = 120;

export function cycleTable(cycles: CycleRecord[]): string {
  return renderTable(
    cycles.map((record) => ({
      cycle: record.cycle,
      "test success": [
        record.testSuccess === null ? "" : percent(record.testSuccess),
        record.testErrors ? `(${record.testErrors} errors)` : "",
      ]
        .join(" ")
        .trim(),
      tokens: record.tokens,
      model: record.modelNote ?? (record.cycle === 0 ? "base" : "fixed"),
      harness: record.harnessNote ?? (record.cycle === 0 ? "seed" : "fixed"),
    })),
    NOTE_WIDTH,
  );
}

export function usageTable(usage: Usage[]): string {
  return renderTable(
    usage.map(({ role, calls, promptTokens, completionTokens, cost }) => ({
      role,
      calls,
      "prompt tokens": promptTokens,
      "completion tokens": completionTokens,
      cost: cost ?? undefined,
    })),
  );
}

function spendLine({ calls, tokens, cost, seconds }: Spend): string {
  const money = cost > 0 ? `, cost ${cost >= 1 ? cost.toFixed(2) : Number(cost.toPrecision(3))}` : "";
  return `${calls} calls, ${tokens} tokens${money}, ${seconds.toFixed(0)} s`;
}

export function outlookLines({ spent, nextCycle, overCaps }: Outlook): string {
  return [
    `Spent: ${spendLine(spent.campaign)}`,
    nextCycle && `The next cycle, going by the last: ${spendLine(nextCycle)}`,
    overCaps.length > 0 && `That would pass ${overCaps.map((cap) => `budget.${cap}`).join(" and ")}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

const WAITS = { approval: "approval", tick: "the next tick", budget: "budget", workers: "workers" };

export function headline({
  state,
  waitingFor,
  reason,
  mode,
  planned,
  trajectories,
  cycles,
  schedule,
}: CampaignStatus): string {
  const done = Math.max(0, cycles.length - 1);
  const count = schedule || planned === null ? `${done} cycles` : `${done} of ${planned} cycles`;
  const next = schedule?.nextTick
    ? `; next tick ${localTime(new Date(schedule.nextTick), schedule.timezone)}`
    : "";
  return [
    `${state}${waitingFor ? ` for ${WAITS[waitingFor]}` : ""}: ${count}, mode ${mode}, ${trajectories} trajectories`,
    reason && inertLines(reason),
    schedule && `Schedule: ${inert(schedule.cron)}${next}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Usage by role, unless the table of cycles says it all, and what waits for the user. */
export function statusNotes(dir: string, { usage, waiting }: CampaignStatus): string[] {
  const command = (verb: string): string => `  npx coevo harness ${verb} ${waiting} --dir ${shellWord(dir)}`;
  return [
    ...(usage.length > 1 || usage[0]?.cost ? [usageTable(usage)] : []),
    ...(waiting
      ? [`${waiting} waits for approval:\n${command("diff")}\n${command("approve")} [--refuse]`]
      : []),
  ];
}

/** `args` are the arguments that the run was started with. */
export function nextCommands(dir: string, args: string[], last: CycleRecord): string {
  const folder = shellWord(dir);
  const again = args.filter((arg, i) => !arg.startsWith("--cycles") && args[i - 1] !== "--cycles");
  return [
    "Next:",
    `  npx coevo sql "SELECT cycle, edit, shipped, reason FROM candidates ORDER BY cycle" --dir ${folder}`,
    `  npx coevo sql "SELECT harness_version, model_version, avg(reward) FROM trajectories WHERE split = 'train' GROUP BY ALL" --dir ${folder}`,
    `  npx coevo harness show --dir ${folder}`,
    `  npx coevo ${again.map(shellWord).join(" ")} --cycles ${last.cycle + 1}`,
  ].join("\n");
}
