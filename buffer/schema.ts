/**
 * What the segments hold. To add a column, add its line here: older segments read it as NULL.
 * Top-level names are the fields of core/types.ts, and become snake_case in SQL.
 */
import type { DuckDBType } from "@duckdb/node-api";
import type {
  CandidateRecord,
  CycleRecord,
  MetaCall,
  RevisedTask,
  UpdateRecord,
  UsageRecord,
} from "../core/types.ts";
import { api } from "./duckdb.ts";

const { BIGINT, BOOLEAN, DOUBLE, FLOAT, INTEGER, LIST, STRUCT, VARCHAR } = api;

export interface Records {
  candidates: CandidateRecord;
  updates: UpdateRecord;
  cycles: CycleRecord;
  meta_calls: MetaCall;
  usage: UsageRecord;
  revised_tasks: RevisedTask;
}
export type RecordTable = keyof Records;
export type Table = "episodes" | "summaries" | RecordTable;

const RECORDS: { [T in RecordTable]: Record<keyof Records[T], DuckDBType> } = {
  candidates: {
    id: VARCHAR,
    cycle: INTEGER,
    parentVersion: VARCHAR,
    harnessVersion: VARCHAR,
    edit: VARCHAR,
    shipped: BOOLEAN,
    reason: VARCHAR,
    manifest: VARCHAR,
    pairs: INTEGER,
    effect: DOUBLE,
    effectLow: DOUBLE,
    effectHigh: DOUBLE,
    pairIds: VARCHAR,
    stage: VARCHAR,
    callsSpent: INTEGER,
    callsSaved: INTEGER,
    diff: VARCHAR,
    risk: VARCHAR,
    serves: VARCHAR,
    approval: VARCHAR,
    verdict: VARCHAR,
    fixPrecision: DOUBLE,
    fixRecall: DOUBLE,
    regressionPrecision: DOUBLE,
    regressionRecall: DOUBLE,
  },
  updates: {
    cycle: INTEGER,
    parentVersion: VARCHAR,
    modelVersion: VARCHAR,
    served: BOOLEAN,
    reason: VARCHAR,
    groups: INTEGER,
    crossHarnessGroups: INTEGER,
    episodes: INTEGER,
    steps: INTEGER,
    tokens: BIGINT,
    lossTokens: BIGINT,
    loss: DOUBLE,
    clipFraction: DOUBLE,
    mismatch: DOUBLE,
    kl: DOUBLE,
    ratioByAge: VARCHAR,
    crossOnlyGroups: INTEGER,
  },
  cycles: {
    cycle: INTEGER,
    harnessVersion: VARCHAR,
    modelVersion: VARCHAR,
    bestModelVersion: VARCHAR,
    trainReward: DOUBLE,
    testReward: DOUBLE,
    testSuccess: DOUBLE,
    testErrors: INTEGER,
    harnessNote: VARCHAR,
    modelNote: VARCHAR,
    tokens: BIGINT,
    seconds: DOUBLE,
  },
  meta_calls: {
    id: VARCHAR,
    cycle: INTEGER,
    stage: VARCHAR,
    request: VARCHAR,
    reply: VARCHAR,
    finish: VARCHAR,
    promptTokens: INTEGER,
    completionTokens: INTEGER,
  },
  usage: {
    cycle: INTEGER,
    role: VARCHAR,
    calls: BIGINT,
    promptTokens: BIGINT,
    completionTokens: BIGINT,
    cost: DOUBLE,
  },
  revised_tasks: { taskId: VARCHAR, cycle: INTEGER },
};

/** Of the records that share a key, the one with the highest `revision` counts. */
export const KEYS: { [T in RecordTable]: (keyof Records[T] & string)[] } = {
  candidates: ["id"],
  updates: ["cycle", "modelVersion"],
  cycles: ["cycle"],
  meta_calls: ["id"],
  usage: ["cycle", "role"],
  revised_tasks: ["taskId"],
};

const SUMMARY = {
  id: VARCHAR,
  taskId: VARCHAR,
  split: VARCHAR,
  cycle: INTEGER,
  sample: INTEGER,
  origin: VARCHAR,
  harnessVersion: VARCHAR,
  modelVersion: VARCHAR,
  tokenizer: VARCHAR,
  status: VARCHAR,
  reward: DOUBLE,
  success: BOOLEAN,
  turnCount: INTEGER,
  promptTokens: BIGINT,
  completionTokens: BIGINT,
  trainable: BOOLEAN,
  prompt: VARCHAR,
  feedback: VARCHAR,
  expected: VARCHAR,
  effects: LIST(STRUCT({ processor: VARCHAR, hook: VARCHAR, turn: INTEGER })),
  taskVersion: VARCHAR,
};

const SPAN = STRUCT({ start: INTEGER, stop: INTEGER });

/** The rest of an episode; codec.ts says how its parts point at each other. */
const TRANSCRIPT = {
  texts: LIST(VARCHAR),
  tape: LIST(INTEGER),
  scores: LIST(FLOAT),
  constraints: LIST(STRUCT({ choices: LIST(VARCHAR), prefixes: LIST(VARCHAR) })),
  pool: LIST(
    STRUCT({
      role: VARCHAR,
      content: INTEGER,
      calls: LIST(STRUCT({ id: VARCHAR, name: VARCHAR, arguments: INTEGER })),
      answers: VARCHAR,
    }),
  ),
  steps: LIST(
    STRUCT({
      messages: LIST(INTEGER),
      text: INTEGER,
      prompt: LIST(SPAN),
      completion: SPAN,
      logprobs: SPAN,
      prompt_tokens: INTEGER,
      completion_tokens: INTEGER,
      temperature: DOUBLE,
      constraint: INTEGER,
      finish: VARCHAR,
      sampled: BOOLEAN,
      replayed: BOOLEAN,
      tools: INTEGER,
      calls: INTEGER,
      model: VARCHAR,
      agent: VARCHAR,
    }),
  ),
  calls: LIST(
    STRUCT({
      turn: INTEGER,
      id: VARCHAR,
      name: VARCHAR,
      arguments: INTEGER,
      result: INTEGER,
      error: BOOLEAN,
    }),
  ),
  reply: INTEGER,
  closing: LIST(INTEGER),
};

/**
 * `summaries` repeats the light columns of `episodes`. It compacts into far fewer files, which keeps
 * questions about rewards quick, and it can always be rebuilt.
 */
export const COLUMNS: Record<Table, Record<string, DuckDBType>> = {
  episodes: { ...SUMMARY, ...TRANSCRIPT },
  summaries: SUMMARY,
  candidates: { ...RECORDS.candidates, revision: BIGINT },
  updates: { ...RECORDS.updates, revision: BIGINT },
  cycles: { ...RECORDS.cycles, revision: BIGINT },
  meta_calls: { ...RECORDS.meta_calls, revision: BIGINT },
  usage: { ...RECORDS.usage, revision: BIGINT },
  revised_tasks: { ...RECORDS.revised_tasks, revision: BIGINT },
};
export const TABLES = Object.keys(COLUMNS) as Table[];

export function nameOf(field: string): string {
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** The quoted SQL name of a field. */
export function columnOf(field: string): string {
  return `"${nameOf(field)}"`;
}

export function columnsOf(table: Table): string {
  return Object.keys(COLUMNS[table]).map(columnOf).join(", ");
}

/** Selects a table's columns under the names of their fields. */
export function fieldsOf(table: Table): string {
  const fields = Object.keys(COLUMNS[table]).filter((field) => field !== "revision");
  return fields.map((field) => `${columnOf(field)} AS "${field}"`).join(", ");
}

export function orderOf(table: RecordTable): string {
  return [...new Set(["cycle", ...KEYS[table]])].map(columnOf).join(", ");
}
