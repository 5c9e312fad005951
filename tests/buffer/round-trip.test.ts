import fc from "fast-check";
import { expect, test } from "vitest";
import { encode } from "../../buffer/encode.ts";
import { SPLITS, type Trajectory, type Turn } from "../../core/types.ts";
import { episodeOf, trajectoryOf } from "./samples.ts";
import { manifestOf, openBuffer } from "./setup.ts";

const maybe = <T>(values: fc.Arbitrary<T>): fc.Arbitrary<T | null> => fc.option(values, { freq: 4 });
const few = <T>(values: fc.Arbitrary<T>): fc.Arbitrary<T[]> => fc.array(values, { maxLength: 3 });
const unit = fc.oneof(
  fc.constantFrom("\0", "\ud800", "\udfff", "\ufeff", "'", '"', "\\", "\n", "🦆"),
  fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
);
const text = fc.oneof(fc.string({ unit, maxLength: 20 }), fc.constantFrom("", "again"));
const call = { id: text, name: text, arguments: text };
const message = fc.record(
  {
    role: fc.constantFrom("system", "user", "assistant", "tool"),
    content: text,
    toolCalls: few(fc.record(call, { requiredKeys: ["name", "arguments"] })),
    toolCallId: text,
  },
  { requiredKeys: ["role", "content"] },
);
const token = fc.oneof(fc.integer({ min: 0, max: 2 }), fc.integer());

/** A turn keeps some of the history before it, or all, and adds to that. */
const step = fc.record({
  kept: fc.oneof(fc.nat(12), fc.constant(1000)),
  added: maybe(fc.array(token, { maxLength: 6 })),
  completion: maybe(fc.array(fc.tuple(token, fc.float()), { maxLength: 6 })),
  scored: fc.boolean(),
  messages: few(message),
  rest: fc.record({
    text,
    promptTokens: maybe(fc.nat()),
    completionTokens: maybe(fc.nat()),
    temperature: maybe(fc.constantFrom(0, 0.7, 1)),
    constraint: maybe(fc.record({ choices: few(text), prefixes: few(text) })),
    finish: maybe(fc.constantFrom("stop", "length")),
    sampled: fc.boolean(),
    replayed: fc.boolean(),
    toolCalls: few(fc.record({ ...call, result: maybe(text), error: fc.boolean() })),
  }),
});

const turns = fc.array(step, { maxLength: 6 }).map((steps) => {
  const made: Turn[] = [];
  for (const { kept, added, completion, scored, messages, rest } of steps) {
    const last = made.at(-1);
    const history = [...(last?.promptIds ?? []), ...(last?.completionIds ?? [])];
    made.push({
      ...rest,
      messages: [...(last?.messages.slice(0, kept) ?? []), ...messages],
      promptIds: added && Int32Array.from([...history.slice(0, kept), ...added]),
      completionIds: completion && Int32Array.from(completion, ([id]) => id),
      logprobs: completion && scored ? Float32Array.from(completion, ([, logprob]) => logprob) : null,
    });
  }
  return made;
});

const fields = fc.record({
  taskId: text,
  prompt: text,
  split: fc.constantFrom(...SPLITS),
  cycle: fc.nat(5),
  harnessVersion: text,
  tokenizer: maybe(text),
  reward: maybe(fc.double({ min: -1e100, max: 1e100, noNaN: true })),
  success: maybe(fc.boolean()),
  feedback: maybe(text),
  turns,
  effects: few(fc.record({ processor: text, hook: text, turn: fc.nat(5) })),
  closing: fc.option(few(message), { nil: undefined }),
});

/** `value` with its text as UTF-8 holds it. */
function asUtf8<T>(value: T): T {
  if (typeof value === "string") return Buffer.from(value).toString() as T;
  if (Array.isArray(value)) return value.map(asUtf8) as T;
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asUtf8(item)])) as T;
}

test("any trajectory comes back the same, from the library and from SQL, before and after compaction", async () => {
  const buffer = await openBuffer();
  const all: Trajectory[] = [];
  const list = (values: Iterable<number> | null): number[] | null => values && [...values];
  await fc.assert(
    fc.asyncProperty(fc.array(fields, { minLength: 1, maxLength: 6 }), async (drawn) => {
      const given = drawn.map((part, i) => trajectoryOf(`${all.length + i}`.padStart(6, "0"), part));
      const [expected, ids] = [asUtf8(given), given.map(({ id }) => id)];
      all.push(...expected);
      await buffer.append(given);
      expect(await buffer.read("id IN $ids", { ids })).toEqual(expected);
      const sql = `SELECT text, prompt_ids, completion_ids, logprobs, "constraint", [m.content FOR m IN messages] AS said
        FROM turns WHERE trajectory_id IN $ids ORDER BY trajectory_id, turn`;
      expect(await buffer.query(sql, { ids })).toEqual(
        expected.flatMap((trajectory) =>
          trajectory.turns.map((turn) => ({
            text: turn.text,
            prompt_ids: list(turn.promptIds),
            completion_ids: list(turn.completionIds),
            logprobs: list(turn.logprobs),
            constraint: turn.constraint,
            said: turn.messages.map(({ content }) => content),
          })),
        ),
      );
    }),
    { seed: 3, numRuns: 60 },
  );
  expect(manifestOf(buffer.dir).tables.episodes.length).toBeLessThan(45);
  expect(await buffer.read("true")).toEqual(all);
});

test("history that turns repeat is stored once", () => {
  const trajectory = episodeOf("a", 10);
  for (const turn of trajectory.turns) turn.constraint = { choices: ["yes", "no"], prefixes: [] };
  const { tape, texts, constraints, pool } = encode(trajectory);
  expect(tape.length).toBe(300 + 10 * 150);
  // The system prompt, and for each turn its observation, its reply and, but for the last, its call.
  expect(texts.length).toBe(1 + 10 * 3 - 1);
  expect([pool.length, constraints.length]).toEqual([21, 1]);
});

test("a batch of more rows than a DuckDB vector holds is stored whole, and once", async () => {
  const buffer = await openBuffer();
  const given = Array.from({ length: 4200 }, (_, i) =>
    trajectoryOf(`${10_000 + i}`, { reward: i % 3 ? i : null }),
  );
  await buffer.append(given.slice(0, 4000));
  await (await openBuffer(buffer.dir)).append(given);
  await buffer.append(given);
  expect(await buffer.read("true")).toEqual(given);
  expect(await buffer.query("SELECT count(*) AS n FROM trajectories")).toEqual([{ n: 4200 }]);
});
