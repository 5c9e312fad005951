import { constants } from "node:os";
import { Stopped } from "../../core/errors.ts";

/** Time to store what has finished. Whatever takes longer is as safe to cut short as it is to kill. */
const GRACE_MS = 5000;

/** Aborts on Ctrl-C or SIGTERM. A second signal changes nothing: npx and terminals often deliver one twice. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => {
      process.exitCode ??= 128 + constants.signals[name];
      controller.abort(new Stopped());
      setTimeout(() => process.exit(), GRACE_MS).unref();
    });
  }
  return controller.signal;
}
