import { join } from "node:path";
import { expect, test } from "vitest";
import { importTrajectories } from "../../buffer/import/import.ts";
import type { Trajectory } from "../../core/types.ts";
import { openBuffer, scratch, write } from "./setup.ts";

async function imported(name: string, value: object): Promise<Trajectory[]> {
  const buffer = await openBuffer();
  await importTrajectories(buffer, [write(scratch(), name, JSON.stringify(value, null, 2))]);
  return buffer.read("true");
}

const ASK = { source: "user", message: [{ type: "text", text: "List the files." }, { type: "image" }] };
const ACT = {
  source: "agent",
  message: "Listing.",
  tool_calls: [{ tool_call_id: "c1", function_name: "bash", arguments: { command: "ls" } }],
  observation: { results: [{ content: "a.txt" }] },
  metrics: { prompt_token_ids: [1, 2], completion_token_ids: [3], logprobs: [-0.5] },
};
const atif = (steps: object[], fields: object = {}): object => ({
  schema_version: "ATIF-v1.8",
  agent: { name: "shell", version: "2", model_name: "small" },
  steps,
  ...fields,
});

test("ATIF keeps token ids, and copied steps are not the agent's own", async () => {
  const [trajectory] = await imported("t.json", atif([ASK, { ...ACT, is_copied_context: true }, ACT]));
  expect(trajectory).toMatchObject({
    prompt: "List the files.\n[image]",
    reward: null,
    harnessVersion: "shell@2",
  });
  expect(trajectory.turns.map(({ sampled, messages }) => [sampled, messages.length])).toEqual([
    [false, 1],
    [true, 3],
  ]);
  expect(trajectory.turns[1]).toMatchObject({
    promptIds: Int32Array.of(1, 2),
    logprobs: Float32Array.of(-0.5),
    promptTokens: 2,
    toolCalls: [{ name: "bash", arguments: '{"command":"ls"}', result: "a.txt" }],
  });
});

test("a Harbor job gives one trajectory for each finished trial, with its reward", async () => {
  const [buffer, job] = [await openBuffer(), scratch()];
  const put = (name: string, value: object): string => write(job, name, JSON.stringify(value));
  const trial = (id: string, fields: object): object => ({ id, task_name: "ls", source: "bench", ...fields });
  put("result.json", { n_total_trials: 4 });
  for (const id of ["a", "b"]) {
    put(`${id}/result.json`, trial(id, { verifier_result: { rewards: { reward: 1, speed: 0.2 } } }));
    put(
      `${id}/agent/trajectory.json`,
      atif([ASK, ACT], { continued_trajectory_ref: "trajectory.cont-1.json" }),
    );
    put(`${id}/agent/trajectory.cont-1.json`, atif([ASK, { ...ACT, is_copied_context: true }, ACT]));
    put(`${id}/agent/trajectory.summarization-1-summary.json`, atif([ASK, ACT]));
  }
  put("c/result.json", trial("c", { exception_info: { exception_type: "BuildError" } }));
  put("d/config.json", {});
  put("d/agent/trajectory.json", atif([ASK]));
  expect((await importTrajectories(buffer, [job])).skipped).toContain(join(job, "d"));
  expect((await importTrajectories(buffer, [join(job, "a/agent/trajectory.json")])).added).toBe(0);
  const done = { task_id: "harbor/bench/ls", status: "completed", reward: 1, turn_count: 2 };
  expect(
    await buffer.query("SELECT task_id, status, reward, turn_count FROM trajectories ORDER BY status"),
  ).toEqual([done, done, { ...done, status: "error", reward: null, turn_count: 0 }]);
});

test("tau-bench pairs answers with calls that reuse an id, and a crashed run has no reward", async () => {
  const round = (content: string): object[] => [
    {
      role: "assistant",
      content: null,
      tool_calls: [{ id: "c", function: { name: "book", arguments: "{" } }],
    },
    { role: "tool", tool_call_id: "c", content },
  ];
  const traj = [{ role: "user", content: "Hi" }, ...round("Error: no seats"), ...round("booked")];
  const runs = await imported("results.json", [
    { task_id: 0, trial: 0, reward: 1, traj, info: { task: { instruction: "Book a flight." } } },
    { task_id: 0, trial: 1, reward: 0, traj: [], info: { error: "timeout" } },
  ]);
  const [good, crashed] = runs.sort((a, b) => a.sample - b.sample);
  expect(good).toMatchObject({
    prompt: "Book a flight.",
    modelVersion: "results",
    success: true,
    closing: [{ content: "booked" }],
  });
  expect(good.turns.flatMap(({ toolCalls }) => toolCalls)).toMatchObject([
    { arguments: "{", result: "Error: no seats", error: true },
    { result: "booked", error: false },
  ]);
  expect(crashed).toMatchObject({ taskId: good.taskId, status: "error", reward: null });
});

test("NeMo Gym's items fold into one turn for each model call", async () => {
  const tokens = { prompt_token_ids: [1], generation_token_ids: [2, 3], generation_log_probs: [-1, -2] };
  const output = [
    { type: "reasoning", summary: [{ type: "summary_text", text: "Add." }] },
    { type: "message", role: "assistant", content: [{ type: "output_text", text: "Adding." }] },
    { type: "function_call", call_id: "a", name: "add", arguments: "{}" },
    { type: "function_call", call_id: "b", name: "check", arguments: "{}", ...tokens },
    { type: "function_call_output", call_id: "b", output: "ok" },
    { type: "function_call_output", call_id: "a", output: "7" },
    { type: "message", role: "assistant", content: "7" },
  ];
  const record = {
    responses_create_params: { input: "3 + 4?" },
    response: { output, model: "small" },
    reward: 0.5,
  };
  const [trajectory] = await imported("rollouts.jsonl", record);
  expect(trajectory).toMatchObject({ prompt: "3 + 4?", reward: 0.5, modelVersion: "small" });
  expect(trajectory.turns).toMatchObject([
    {
      text: "<think>Add.</think>Adding.",
      completionIds: Int32Array.of(2, 3),
      toolCalls: [{ result: "7" }, { result: "ok" }],
    },
    { text: "7", completionIds: null },
  ]);
});

test("SWE-agent's actions are tool calls, and its demonstrations are no turns", async () => {
  const [trajectory] = await imported("owner__repo-1.traj", {
    history: [
      { role: "user", content: "An example", is_demo: true },
      { role: "assistant", content: "pwd", action: "pwd", is_demo: true },
      { role: "user", content: "Fix the bug." },
      { role: "assistant", content: "Look first.", action: "ls -a\n" },
    ],
    trajectory: [{ action: "ls -a\n", observation: "a.py" }],
    info: { exit_status: "exit_context", model_stats: { tokens_sent: 90, tokens_received: 9 } },
  });
  expect(trajectory).toMatchObject({
    taskId: "swe-agent/owner__repo-1",
    prompt: "Fix the bug.",
    status: "context_overflow",
    reward: null,
    turns: [
      { promptTokens: 90, toolCalls: [{ name: "ls", arguments: '{"command":"ls -a"}', result: "a.py" }] },
    ],
  });
});
