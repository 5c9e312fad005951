/**
 * The evidence, in layers: an overview, a report for each task, cleaned episodes and raw ones. It is a
 * folder that exists only as text, made from this cycle's train batch, so no path in it leads anywhere else.
 */
import { groupBy } from "../../../core/lists.ts";
import { hashOf } from "../../../core/random.ts";
import type { Trajectory, Turn } from "../../../core/types.ts";
import type { Harness } from "../../harness.ts";
import { plainText } from "../../protocol.ts";
import { type Digest, FAILURES } from "../digest.ts";
import type { PastEdit } from "../history.ts";
import type { Study } from "../round.ts";
import { clip } from "./budget.ts";

/** A task that failed, and the three parts of its signature. Failures cluster only when all three agree. */
export interface Finding {
  task: string;
  failed: Trajectory;
  passed?: Trajectory;
  /** What the verifier said, and what the agent did. */
  cause: string;
  behaviour: string;
  /** Why it did so. Only the Digester's model can tell. */
  mechanism?: string;
  summary?: string;
}

const [CLEANED_CHARACTERS, PAST_EDITS, PAST_DIFF_CHARACTERS] = [800, 20, 600];

const nameOf = (task: string): string =>
  /^[a-z0-9][a-z0-9_-]{0,63}$/.test(task) ? task : hashOf(task).slice(0, 12);
const replyOf = ({ text, calls }: Turn): string => plainText({ content: text, toolCalls: calls });

/** Feedback that differs only in its numbers and quotations has one cause. */
function causeOf({ status, feedback }: Trajectory): string {
  if (status !== "completed") return status;
  return (
    feedback
      ?.split("\n")[0]
      .replace(/"[^"]*"/g, '"…"')
      .replace(/\d+/g, "N")
      .slice(0, 100) ?? "wrong answer"
  );
}

/** One for each task with a failure. Those that also have a success come first: they show where the two part. */
export function findingsOf({ batch, clusters }: Digest): Finding[] {
  const findings = new Map<string, Finding>();
  const byTask = groupBy(batch, ({ taskId }) => taskId);
  for (const { kind, trajectories } of clusters) {
    for (const failed of trajectories.filter(({ taskId }) => !findings.has(taskId))) {
      const task = failed.taskId;
      const passed = byTask.get(task)?.find(({ success }) => success);
      findings.set(task, { task, failed, passed, cause: causeOf(failed), behaviour: FAILURES[kind] });
    }
  }
  return [...findings.values()].sort((a, b) => Number(!a.passed) - Number(!b.passed));
}

export const clustersOf = (findings: Finding[]): Finding[][] =>
  [
    ...groupBy(findings, ({ cause, behaviour, mechanism }) =>
      JSON.stringify([cause, behaviour, mechanism]),
    ).values(),
  ].sort((a, b) => b.length - a.length);

function transcriptOf({ sample, turns, status, reward, success, feedback, effects }: Trajectory): string {
  const short = (text: string): string => clip(text, CLEANED_CHARACTERS);
  const fired = [...new Set(effects.map(({ processor }) => processor))];
  return [
    `Sample ${sample} ${success ? "passed" : "failed"}: ${status}, reward ${reward}. ${short(feedback ?? "")}`,
    ...turns.flatMap((turn, i) => [
      `turn ${i}, ${turn.agent ?? "agent"}: ${short(replyOf(turn))}`,
      ...turn.toolCalls.map(
        ({ name, result, error }) => `  ${name} ${error ? "failed" : "gave"}: ${short(result ?? "")}`,
      ),
    ]),
    ...(fired.length > 0 ? [`Components that fired: ${fired.join(", ")}`] : []),
  ].join("\n");
}

const taskOf = ({ taskId, prompt, expected }: Trajectory): string =>
  `Task ${JSON.stringify(taskId)}: ${prompt}${expected === null ? "" : `\nExpected: ${expected}`}`;

/** A task's report, in sections. */
export function reportOf({ failed, passed, behaviour }: Finding): string[] {
  const report = [taskOf(failed), `${transcriptOf(failed)}\nIn short, ${behaviour}.`];
  if (!passed) return report;
  const parting = failed.turns.findIndex(
    (turn, i) => !passed.turns[i] || replyOf(turn) !== replyOf(passed.turns[i]),
  );
  const where = parting < 0 ? "The replies are the same." : `They part at turn ${parting}.`;
  return [...report, transcriptOf(passed), where];
}

export function overviewOf({ batch }: Digest, findings: Finding[]): string {
  const list = (ids: string[]): string => ids.map((id) => JSON.stringify(id)).join(", ") || "none";
  const clusters = clustersOf(findings).map((cluster) => {
    const [{ cause, behaviour, mechanism = "not examined" }] = cluster;
    const summaries = cluster
      .flatMap(({ summary }) => (summary ? `\n  ${clip(summary, 400)}` : []))
      .slice(0, 3);
    const tasks = list(cluster.map(({ task }) => task));
    return `- Verifier: ${cause} | Behaviour: ${behaviour} | Mechanism: ${mechanism}\n  Tasks: ${tasks}${summaries.join("")}`;
  });
  const failed = new Set(findings.map(({ task }) => task));
  const solved = [...new Set(batch.map(({ taskId }) => taskId))].filter((id) => !failed.has(id));
  const passes = batch.filter(({ success }) => success).length;
  return `# Failures\n${passes} of ${batch.length} episodes passed.\n${clusters.join("\n")}\nAlways solved: ${list(solved)}`;
}

export function historyOf(past: PastEdit[]): string {
  const entries = past.slice(-PAST_EDITS).map(({ cycle, edit, shipped, reason, verdict, diff }) => {
    const fate = shipped
      ? `shipped${verdict ? `, and proved ${verdict}` : ""}`
      : `rejected${reason ? `: ${reason}` : ""}`;
    return `- Cycle ${cycle}, ${edit}: ${fate}\n${clip(diff ?? "", PAST_DIFF_CHARACTERS)}`;
  });
  return `# Earlier edits\n${entries.toReversed().join("\n") || "None."}`;
}

export function toolsOf({ tools }: Digest): string {
  const lines = tools.map(({ name, description, final, parameters }) => {
    const names = Object.entries(parameters.properties ?? {}).map(
      ([key, { type }]) => `${key}: ${type ?? "any"}`,
    );
    return `- ${name}(${names.join(", ")}): ${description}${final ? " (ends the episode)" : ""}`;
  });
  return `# The tasks' tools\n${lines.join("\n") || "None."}`;
}

export const filesOf = ({ files }: Harness): string[] =>
  Object.keys(files)
    .sort()
    .map((path) => `# Harness file ${path}\n${files[path].trim()}`);

export const LAYERS =
  "overview.md, history.md, tools.md, tasks/TASK.md (a failed task's report), " +
  "episodes/TASK-SAMPLE.md (one episode) and raw/TASK-SAMPLE.json (each request as it was sent)";

/** Text by path. It is made only when it is read. */
export function evidenceOf({ digest, past }: Study, findings: Finding[]): Map<string, () => string> {
  const rawOf = ({ turns }: Trajectory): string =>
    JSON.stringify(
      turns.map(({ messages, text, calls, toolCalls, finish }) => ({
        messages,
        text,
        calls,
        toolCalls,
        finish,
      })),
      null,
      1,
    );
  const folder = new Map<string, () => string>([
    ["overview.md", () => overviewOf(digest, findings)],
    ["history.md", () => historyOf(past)],
    ["tools.md", () => toolsOf(digest)],
  ]);
  for (const finding of findings)
    folder.set(`tasks/${nameOf(finding.task)}.md`, () => reportOf(finding).join("\n\n"));
  for (const episode of digest.batch) {
    const name = `${nameOf(episode.taskId)}-${episode.sample}`;
    folder.set(`episodes/${name}.md`, () => `${taskOf(episode)}\n\n${transcriptOf(episode)}`);
    folder.set(`raw/${name}.json`, () => rawOf(episode));
  }
  return folder;
}
