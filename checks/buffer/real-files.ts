/**
 * Imports files that other tools published, and compares SQL's answers with counts taken from the files.
 * Usage: npx tsx checks/buffer/real-files.ts DATA, the folder with the sets named below.
 */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ReplayBuffer } from "../../buffer/buffer.ts";
import { importTrajectories } from "../../buffer/import/import.ts";

/** Steps, tool calls, prompt and completion tokens, and turns with token ids and as many log-probs. */
const ATIF = `SELECT (SELECT count(*) FROM messages WHERE role <> 'tool'), (SELECT count(*) FROM tool_calls),
  coalesce(prompt_tokens, 0), coalesce(completion_tokens, 0),
  (SELECT count(*) FROM turns WHERE len(prompt_ids) > 0 AND len(completion_ids) = len(logprobs)), reward
  FROM trajectories`;
/** Reward and output items: what the file's first sampled turn had not seen. */
const NEMO = `SELECT any_value(reward), count_if(content <> '' OR role <> 'assistant') + sum(coalesce(len(tool_calls), 0))
  FROM messages m JOIN trajectories t ON t.id = trajectory_id
  WHERE position >= (SELECT min(len(messages)) FROM turns WHERE sampled AND trajectory_id = t.id)
  GROUP BY t.id ORDER BY 2`;
/** Steps, answered tool calls, history messages, exit status and reward. */
const SWE = `SELECT turn_count, (SELECT count(result) FROM tool_calls), (SELECT count(*) FROM messages), feedback, reward
  FROM trajectories`;
const TAU = `SELECT sum(runs), count(*), sum(successes), count_if(successes = 0), count_if(successes = runs),
  (SELECT count(*) FROM messages), (SELECT count(*) FROM tool_calls) FROM task_scores`;
const PASS = `SELECT string_agg(printf('%.4f', pass_hat_k), ' ' ORDER BY k),
  string_agg(printf('%.4f', pass_at_k), ' ' ORDER BY k) FROM pass_at_k`;

const TRUTHS: [path: string, sql: string, ...rows: unknown[][]][] = [
  ["atif-harbor-golden/harbor_terminus2_summarization.json", ATIF, [10, 7, 6502, 690, 7, null]],
  ["atif-harbor-golden/harbor_terminus2_sub_summary.json", ATIF, [5, 2, 500, 200, 1, null]],
  ["atif-harbor-golden/harbor_terminus2_sub_questions.json", ATIF, [2, 0, 100, 20, 1, null]],
  ["atif-harbor-golden/harbor_terminus2_sub_answers.json", ATIF, [7, 2, 700, 120, 1, null]],
  ["atif-harbor-golden/harbor_openhands.json", ATIF, [6, 2, 220, 80, 0, null]],
  ["atif-nvidia/exmp01_atif.json", ATIF, [5, 0, 0, 0, 0, null]],
  ["atif-nvidia/exmp02_atif.json", ATIF, [3, 1, 0, 0, 0, null]],
  ["atif-nvidia/exmp04_atif.json", ATIF, [3, 1, 0, 0, 0, null]],
  ["nemo-gym-rollouts/harbor-terminus2.jsonl.gz", NEMO, [0, 34], [1, 57]],
  ["nemo-gym-rollouts/swebench-verified-mini-swe.jsonl.gz", NEMO, [1, 20], [0, 55]],
  ["nemo-gym-rollouts/tau2.jsonl.gz", NEMO, [1, 5], [1, 5], [1, 5]],
  ["swe-agent/pydicom__pydicom-1458.traj", SWE, [12, 12, 26, "submitted", null]],
  ["swe-agent/marshmallow-code__marshmallow-1867.traj", SWE, [11, 11, 24, "submitted", null]],
  ["tau-bench", TAU, [100, 25, 49, 8, 8, 2526, 577]],
  ["tau-bench", PASS, ["0.4900 0.3867 0.3400 0.3200", "0.4900 0.5933 0.6500 0.6800"]],
];

assert.ok(process.argv[2], "name the data folder");
for (const [path, sql, ...expected] of TRUTHS) {
  const dir = mkdtempSync(join(tmpdir(), "coevo-import-"));
  const buffer = await ReplayBuffer.open(dir, { create: true });
  const paths = [join(process.argv[2], path)];
  await importTrajectories(buffer, paths);
  assert.equal((await importTrajectories(buffer, paths)).added, 0, `${path} was added twice`);
  const rows = (await buffer.query(sql)).map((row) => Object.values(row));
  console.log(path, JSON.stringify(rows));
  assert.deepEqual(rows, expected);
  await buffer.close();
  rmSync(dir, { recursive: true });
}
