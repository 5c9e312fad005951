/** Locks that the kernel frees when their process ends, however it ends. */
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "fs-native-extensions";

/** `isLocked` holds a lock for a moment, so one refusal proves nothing. */
const [TRIES, PAUSE_MS] = [5, 20];

/** Gives the function that frees the lock, or null if another holds it. */
export async function takeLock(path: string): Promise<(() => void) | null> {
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(path, "a");
  for (let tries = 0; tries < TRIES; tries++) {
    if (tryLock(file)) return () => closeSync(file);
    await sleep(PAUSE_MS);
  }
  closeSync(file);
  return null;
}

export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const file = openSync(path, "r");
  try {
    return !tryLock(file, { shared: true });
  } finally {
    closeSync(file);
  }
}
