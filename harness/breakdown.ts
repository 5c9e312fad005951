/**
 * Tells an episode that broke down from a setup in which every one would. Before such an episode is handed back, and
 * so stored for good, other tasks are tried; if none of them works either, the run stops.
 */
import { InputError } from "../core/errors.ts";
import { randomOf, shuffled } from "../core/random.ts";
import { type Environment, type Task, tasksOf } from "../tasks/environment.ts";

/** An episode that works vouches for this many that do not, and this many tasks are tried before the run stops. */
const TRIES = 8;
/** Slow failures are not waited for that often. */
const [FEWEST_TRIES, PATIENCE_MS] = [2, 60_000];

const records = new WeakMap<Environment, { credit: number; probe?: Promise<void> }>();

export function noteWorking(environment: Environment): void {
  records.set(environment, { credit: TRIES });
}

type Works = (task: Task) => Promise<boolean>;

async function probe(environment: Environment, failed: Task, cause: string, works: Works): Promise<void> {
  const others = tasksOf(environment, "train").filter(({ id }) => id !== failed.id);
  const deadline = Date.now() + PATIENCE_MS;
  let tried = 0;
  for (const task of shuffled(others, randomOf("probe")).slice(0, TRIES)) {
    if (await works(task)) return noteWorking(environment);
    if (++tried >= FEWEST_TRIES && Date.now() > deadline) break;
  }
  if (tried > 0)
    throw new InputError(`${tried + 1} tasks were tried, and none worked. On ${failed.id}: ${cause}`);
}

/** Throws unless some task works. */
export async function noteBreakdown(
  environment: Environment,
  task: Task,
  cause: string,
  works: Works,
): Promise<void> {
  const record = records.get(environment) ?? { credit: 0 };
  records.set(environment, record);
  if (record.credit-- > 0) return;
  record.probe ??= probe(environment, task, cause, works).finally(() => {
    record.probe = undefined;
  });
  await record.probe;
}
