/** Failure clusters by cycle, as the evolver's digest tells them apart. */

import { SOLVED } from "../../../buffer/views.ts";
import type { ToolSpec, Trajectory } from "../../../core/types.ts";
import { FAILURES, type Failure, failureOf } from "../../../harness/aegis/digest.ts";
import { percent } from "../../text.ts";
import { stackChart } from "../charts.ts";
import { card, code, empty, html, legend, short, swatch, table, whole, wholePercent } from "../html.ts";
import { type Context, type Page, readByIds } from "../page.ts";

const CYCLES = 8;
const SAMPLE = 100;
const EXAMPLES = 3;
const KINDS = Object.keys(FAILURES) as Failure[];
const COLOURS: Record<Failure, number> = {
  wrong: 0,
  "tool-error": 1,
  "no-call": 2,
  "bad-format": 6,
  "buried-call": 5,
  loop: 4,
  overflow: 3,
};

interface Batch {
  cycle: number;
  episodes: number;
  failed: number;
  ids: string[] | null;
}

interface Sampled extends Pick<Trajectory, "id" | "taskId"> {
  kind: Failure;
  prompt: string;
  reply: string;
  feedback: string;
}

/** The tools that it was offered, natively or in the system prompt. Pages never start an environment to ask. */
function toolsOf({ turns: [first] }: Trajectory): ToolSpec[] {
  const described = first?.messages[0]?.content.split("\n\nTools:\n")[1] ?? "";
  const names = [...described.matchAll(/^([\w.-]+)\([^()\n]*\): /gm)];
  return first?.tools ?? names.map(([, name]) => ({ name, description: "", parameters: {} }));
}

function sampleOf(
  { site, campaign, buffer }: Context,
  { cycle, ids }: Batch,
  answers: Set<string>,
): Promise<Sampled[]> {
  return site.cached(`failures ${cycle} ${campaign.dir}`, `${answers.size} ${ids}`, async () =>
    (await readByIds(buffer, ids ?? [])).map((episode) => ({
      id: episode.id,
      taskId: episode.taskId,
      kind: failureOf(episode, toolsOf(episode), answers),
      prompt: short(episode.prompt),
      reply: short(episode.turns.at(-1)?.text),
      feedback: short(episode.feedback ?? (episode.expected && `Expected: ${episode.expected}`)),
    })),
  );
}

export const failures: Page = async (context) => {
  const { buffer, link } = context;
  const scored =
    "FROM trajectories WHERE split = 'train' AND origin IN ('collect', 'import') AND reward IS NOT NULL";
  const all = await buffer.query<Batch>(
    `SELECT cycle, count(*) AS episodes, count(*) FILTER (NOT ${SOLVED}) AS failed,
       arg_min(id, md5(id), ${SAMPLE}) FILTER (NOT ${SOLVED}) AS ids ${scored} GROUP BY cycle ORDER BY cycle`,
  );
  if (!all.some(({ failed }) => failed > 0)) return empty("No train episode has failed so far.");
  const stride = Math.max(1, (all.length - 1) / (CYCLES - 1));
  const batches = all.slice(0, CYCLES).map((_, i) => all[Math.round(i * stride)]);
  const expected = await buffer.query<{ expected: string }>(
    `SELECT DISTINCT expected ${scored} AND expected IS NOT NULL`,
  );
  const answers = new Set(expected.map((row) => row.expected));
  const samples = await Promise.all(batches.map((batch) => sampleOf(context, batch, answers)));

  const clusters = batches.flatMap(({ cycle, failed, episodes }, i) =>
    KINDS.map((kind) => {
      const members = samples[i].filter((episode) => episode.kind === kind);
      return { cycle, kind, members, share: (members.length / samples[i].length) * (failed / episodes) };
    }).filter(({ members }) => members.length > 0),
  );
  const latest = KINDS.flatMap((kind) => clusters.findLast((cluster) => cluster.kind === kind) ?? []).sort(
    (a, b) => b.cycle - a.cycle || b.share - a.share,
  );
  const bars = latest.flatMap(({ kind }) =>
    clusters
      .filter((cluster) => cluster.kind === kind)
      .map(({ cycle, share }) => ({ cycle, value: share, name: kind, colour: COLOURS[kind] })),
  );
  return [
    card(
      "Why train episodes fail",
      [
        `The share of each cycle's train episodes, by the clusters of the evolver's digest. The split among clusters comes from a sample of up to ${SAMPLE} failures a cycle.`,
        all.length > CYCLES && ` ${CYCLES} of ${whole(all.length)} cycles are shown.`,
      ],
      legend(latest.map(({ kind }) => [kind, COLOURS[kind]])),
      stackChart("Failure clusters by cycle", bars, wholePercent),
    ),
    latest.map(({ kind, cycle, share, members }) =>
      card(
        [swatch(COLOURS[kind]), `${kind}: ${FAILURES[kind]}`],
        `${percent(share)} of the episodes of cycle ${cycle}${cycle < latest[0].cycle ? ", the last in which it shows" : ""}.`,
        html`<div class="examples">${table(
          `Examples of ${kind}`,
          [...new Map(members.map((one) => [one.taskId, one])).values()].slice(0, EXAMPLES),
          {
            Task: ({ id, taskId }) => link({ page: "trajectory", id }, code(taskId)),
            Prompt: ({ prompt }) => prompt,
            "Last reply": ({ reply }) => html`<samp>${reply}</samp>`,
            Verifier: ({ feedback }) => feedback,
          },
        )}</div>`,
      ),
    ),
  ];
};
