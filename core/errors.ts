/** Something the user gave us is wrong. The message names the file, the place and the cause. */
export class InputError extends Error {
  override name = "InputError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A cap of the budget is reached. Raising it lets the same command go on. */
export class BudgetSpent extends Error {
  override name = "BudgetSpent";
}

/** The run was asked to stop. */
export class Stopped extends Error {
  override name = "Stopped";
  override message = "Stopped. The same command goes on from here.";
}
