import { expect, test } from "vitest";
import { advantagesView, DEFAULT_ADVANTAGES } from "../../grpo/advantages.ts";
import { trajectoryOf } from "./samples.ts";
import { column, openBuffer } from "./setup.ts";

test("versions of a task never share a group, and an unchanged task keeps its one", async () => {
  const buffer = await openBuffer();
  await buffer.defineView("advantages", advantagesView({ ...DEFAULT_ADVANTAGES, tokenizer: "t" }));
  const versions = {
    same: [undefined, "a"],
    changed: [undefined, "a", "a", "b"],
    revised: [undefined, "b"],
    old: [undefined, undefined],
  };
  await buffer.append(
    Object.entries(versions).flatMap(([taskId, list]) =>
      list.map((taskVersion, i) =>
        trajectoryOf(`${taskId}${i}`, { taskId, taskVersion, tokenizer: "t", reward: i % 2 }),
      ),
    ),
  );
  await buffer.record("revised_tasks", [{ taskId: "revised", cycle: 1 }]);
  const groups = await buffer.query("SELECT group_id, size, has_signal FROM groups ORDER BY 1");
  expect(groups.map(Object.values)).toEqual([
    ['["changed",""]', 1, false],
    ['["changed","a"]', 2, true],
    ['["changed","b"]', 1, false],
    ['["revised",""]', 1, false],
    ['["revised","b"]', 1, false],
    ["old", 2, true],
    ["same", 2, true],
  ]);
  expect(await column(buffer, "SELECT tasks FROM pass_at_k ORDER BY k")).toEqual([7, 3]);
  expect((await buffer.read("task_id = 'same'")).map(({ taskVersion }) => taskVersion)).toEqual([
    undefined,
    "a",
  ]);
});
