/** The SQL views. The same definitions serve this library and, through views.sql, any other DuckDB. */
import type { Manifest } from "./folder.ts";
import {
  COLUMNS,
  columnOf,
  columnsOf,
  KEYS,
  orderOf,
  type RecordTable,
  TABLES,
  type Table,
} from "./schema.ts";

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

function perTable(text: (table: Table) => string): Record<Table, string> {
  return Object.fromEntries(TABLES.map((table) => [table, text(table)])) as Record<Table, string>;
}

const NO_ROWS = perTable((table) => {
  const columns = Object.entries(COLUMNS[table]).map(
    ([field, type]) => `NULL::${type} AS ${columnOf(field)}`,
  );
  return `SELECT ${columns.join(", ")} WHERE false`;
});
const NAMES = perTable(columnsOf);

export function parquetOf(paths: string[], options = ""): string {
  // DuckDB reads a path as a glob, and a folder such as seed=1 as a column.
  const files = paths.map((path) => literal(path.replace(/[[*?]/g, "[$&]")));
  return `read_parquet([${files.join(", ")}], union_by_name = true, hive_partitioning = false${options})`;
}

/** The rows of `paths` with exactly this release's columns, whichever release wrote them. */
export function tableSelect(table: Table, paths: string[]): string {
  if (paths.length === 0) return NO_ROWS[table];
  return `SELECT ${NAMES[table]} FROM (${NO_ROWS[table]}\nUNION ALL BY NAME FROM ${parquetOf(paths)})`;
}

function latest(table: RecordTable): string {
  const key = KEYS[table].map(columnOf).join(", ");
  return `SELECT * EXCLUDE (revision) FROM _${table}
QUALIFY revision = max(revision) OVER (PARTITION BY ${key}) ORDER BY ${orderOf(table)}`;
}

const CONTEXT = "task_id, split, cycle, origin, harness_version, model_version";
const VERSION = "split, harness_version, model_version";
/** Whether an episode succeeded. One with an error did not. */
export const SOLVED = "coalesce(success, reward >= 1, false)";
const CALLS_OF_MESSAGE = "[{id: c.id, name: c.name, arguments: texts[c.arguments]} FOR c IN m.calls]";

/**
 * `trajectories`, where an episode without a task version (an import, or one from an earlier release) takes
 * its task's if the task has only ever had one, and otherwise the empty one.
 */
export const VERSIONED = `(SELECT t.* REPLACE (coalesce(task_version, sole, '') AS task_version) FROM trajectories t LEFT JOIN (
    SELECT task_id, min(task_version) AS sole FROM trajectories ANTI JOIN revised_tasks USING (task_id)
    GROUP BY task_id HAVING sole = max(task_version)
  ) USING (task_id))`;

/** Each view follows those that it reads. */
export const BUILT_IN_VIEWS: Record<string, string> = {
  trajectories: "FROM _summaries",

  turns: `SELECT id AS trajectory_id, turn, ${CONTEXT}, texts[s.text] AS text,
  [{role: m.role, content: texts[m.content], tool_calls: ${CALLS_OF_MESSAGE}, tool_call_id: m.answers}
    FOR m IN list_select(pool, s.messages)] AS messages,
  if(len(s.prompt) = 1, tape[s.prompt[1].start + 1 : s.prompt[1].stop],
    flatten([tape[p.start + 1 : p.stop] FOR p IN s.prompt])) AS prompt_ids,
  tape[s.completion.start + 1 : s.completion.stop] AS completion_ids,
  scores[s.logprobs.start + 1 : s.logprobs.stop] AS logprobs,
  s.prompt_tokens, s.completion_tokens, s.temperature, constraints[s."constraint"] AS "constraint",
  s.finish, s.sampled, s.replayed, texts[s.tools] AS tools, texts[s.calls] AS calls, s.model, s.agent
FROM (SELECT *, unnest(steps) AS s, (generate_subscripts(steps, 1) - 1)::INTEGER AS turn FROM _episodes)`,

  tool_calls: `SELECT id AS trajectory_id, c.turn, ${CONTEXT}, c.id, c.name,
  texts[c.arguments] AS arguments, texts[c.result] AS result, c.error
FROM (SELECT *, unnest(calls) AS c FROM _episodes)`,

  messages: `SELECT id AS trajectory_id, position, ${CONTEXT}, m.role, texts[m.content] AS content,
  ${CALLS_OF_MESSAGE} AS tool_calls, m.answers AS tool_call_id
FROM (
  SELECT *, unnest(said) AS m, (generate_subscripts(said, 1) - 1)::INTEGER AS position
  FROM (
    SELECT *, list_select(pool, list_concat(steps[-1].messages, if(reply IS NULL, [], [reply]), closing)) AS said
    FROM _episodes))`,

  effects: `SELECT id AS trajectory_id, e.turn, ${CONTEXT}, e.processor, e.hook
FROM (SELECT *, unnest(effects) AS e FROM trajectories)`,

  candidates: latest("candidates"),
  updates: latest("updates"),
  cycles: latest("cycles"),
  meta_calls: latest("meta_calls"),
  usage: latest("usage"),
  revised_tasks: latest("revised_tasks"),

  task_scores: `SELECT ${VERSION}, task_id, count(*) AS runs, count(*) FILTER (${SOLVED}) AS successes,
  avg(reward) AS mean_reward, task_version
FROM ${VERSIONED} WHERE reward IS NOT NULL GROUP BY ALL`,

  version_scores: `SELECT ${VERSION}, min(cycle) AS first_cycle, count(DISTINCT task_id) AS tasks, count(*) AS runs,
  count(reward) AS scored, avg(reward) AS mean_reward, avg(${SOLVED}::INTEGER) FILTER (reward IS NOT NULL) AS success_rate,
  avg(turn_count) AS mean_turns, avg(prompt_tokens + completion_tokens) AS mean_tokens,
  sum(prompt_tokens)::BIGINT AS prompt_tokens, sum(completion_tokens)::BIGINT AS completion_tokens
FROM trajectories GROUP BY ALL ORDER BY first_cycle, ${VERSION}`,

  // C(c, k) / C(n, k) is the product of (c - i) / (n - i) for i below k.
  pass_at_k: `SELECT ${VERSION}, k, count(*) AS tasks, 1 - avg(none_pass) AS pass_at_k, avg(all_pass) AS pass_hat_k
FROM (
  SELECT *, product(greatest(runs - successes - k + 1, 0) / (runs - k + 1)) OVER draws AS none_pass,
    product(greatest(successes - k + 1, 0) / (runs - k + 1)) OVER draws AS all_pass
  FROM (SELECT *, unnest(range(1, runs + 1)) AS k FROM task_scores)
  WINDOW draws AS (PARTITION BY ${VERSION}, task_id, task_version ORDER BY k))
GROUP BY ALL ORDER BY ${VERSION}, k`,

  task_changes: `SELECT split, task_id, a.harness_version AS from_harness, a.model_version AS from_model,
  b.harness_version AS to_harness, b.model_version AS to_model,
  if(2 * b.successes > b.runs, 'fixed', 'broken') AS change,
  a.successes / a.runs AS from_rate, b.successes / b.runs AS to_rate, a.runs AS from_runs, b.runs AS to_runs
FROM task_scores a JOIN task_scores b USING (split, task_id, task_version)
WHERE (2 * a.successes > a.runs) <> (2 * b.successes > b.runs)`,

  processors_fired: `SELECT split, harness_version, processor, hook, sum(fired)::BIGINT AS fired, count(*) AS trajectories,
  avg(reward) AS mean_reward
FROM (
  SELECT id, split, harness_version, reward, e.processor, e.hook, count(*) AS fired
  FROM (SELECT *, unnest(effects) AS e FROM trajectories) GROUP BY ALL)
GROUP BY ALL ORDER BY ALL`,

  tool_errors: `SELECT split, harness_version, name, count(*) AS calls, count(*) FILTER (error) AS errors,
  avg(error::INTEGER) AS error_rate, min(left(result, 200)) FILTER (error) AS example
FROM tool_calls GROUP BY ALL ORDER BY errors DESC, split, harness_version, name`,
};

/** Views over `advantages`, which the campaign defines. */
export const GROUP_VIEWS: Record<string, string> = {
  groups: `SELECT group_id, task_id, count(*) AS size, count(DISTINCT harness_version) AS harnesses,
  avg(reward) AS mean_reward, min(reward) AS min_reward, max(reward) AS max_reward,
  bool_or(advantage <> 0) AS has_signal
FROM advantages GROUP BY ALL`,
};

/** Every view by name, in an order in which they can be created. Those that start with _ are the stored rows. */
export function viewsOf(manifest: Manifest, pathOf: (file: string) => string): Map<string, string> {
  const views = new Map<string, string>();
  for (const table of TABLES) {
    const paths = manifest.tables[table].map(({ file }) => pathOf(file));
    views.set(`_${table}`, tableSelect(table, paths));
  }
  for (const [name, select] of Object.entries(BUILT_IN_VIEWS)) views.set(name, select);
  for (const [name, select] of Object.entries(manifest.views)) {
    views.set(name, select);
    if (name === "advantages") for (const view of Object.entries(GROUP_VIEWS)) views.set(...view);
  }
  return views;
}

export function viewsScript(manifest: Manifest): string {
  const statements = [...viewsOf(manifest, (file) => `segments/${file}`)].map(
    ([name, select]) => `CREATE OR REPLACE TEMP VIEW "${name}" AS\n${select}\n;\n`,
  );
  return `-- coevo's replay buffer at revision ${manifest.revision}. coevo rewrites this file at every commit.
-- Run it in this folder, or after SET file_search_path = '<this folder>'. Run it again to see newer rows.

${statements.join("\n")}`;
}
