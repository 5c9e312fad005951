/** Scores the model solutions that GSM8K publishes, and compares each verdict with the publisher's label. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { jsonRecords } from "../../core/json-records.ts";
import type { Task } from "../../tasks/environment.ts";
import { loadTasks, TaskSettings } from "../../tasks/sources.ts";

const PUBLISHED = {
  "6b_finetuning": 146,
  "6b_verification": 266,
  "175b_finetuning": 225,
  "175b_verification": 371,
};

const folder = process.argv[2];
const file = { train: join(folder, "train.jsonl.gz"), test: join(folder, "test.jsonl") };
const environment = await loadTasks(TaskSettings.parse({ file, verifier: "numeric" }));

const sums = { test: 0, others: 0 };
for (const task of environment.tasks) {
  const { expected } = await (await environment.start(task)).verify(null);
  sums[task.split === "test" ? "test" : "others"] += Number(expected?.replaceAll(",", ""));
}
assert.deepEqual([environment.tasks.length, sums], [1660, { test: 4705663, others: 306279824 }]);

const tasks = new Map(environment.tasks.map((task) => [task.prompt, task]));
const correct: Record<string, number> = {};
let differences = 0;
for await (const { value, line } of jsonRecords(join(folder, "example_model_solutions.jsonl.gz"))) {
  const session = await environment.start(tasks.get((value.question as string).trim()) as Task);
  for (const model of Object.keys(PUBLISHED)) {
    const { solution, is_correct } = value[model] as { solution: string; is_correct: boolean };
    const { reward, success, expected } = await session.verify(solution);
    correct[model] = (correct[model] ?? 0) + reward;
    if (success === is_correct) continue;
    differences++;
    console.log(
      `line ${line}, ${model}: labelled ${is_correct}; ${expected}: ${JSON.stringify(solution.slice(-80))}`,
    );
  }
}
console.log("Correct of 660:", correct, `${differences} verdicts differ from the labels.`);
assert.deepEqual([correct, differences], [PUBLISHED, 0]);
