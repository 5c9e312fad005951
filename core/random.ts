/** Hashes and seeded randomness: everything random in coevo derives from named parts. */
import { createHash } from "node:crypto";

export function hashOf(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/** A key for a Map. V8 hashes only the length of a long string, so long keys of one length would all collide. */
export const mapKeyOf = (text: string): string => (text.length < 2 ** 14 ? text : hashOf(text));

/** A 31-bit seed, which every model server accepts. */
export function seedOf(...parts: unknown[]): number {
  return Number.parseInt(hashOf(...parts).slice(0, 8), 16) >>> 1;
}

/** Uniform numbers in [0, 1). */
export type Random = () => number;

/** The sfc32 generator, started from the hash of `parts`. */
export function randomOf(...parts: unknown[]): Random {
  const hash = hashOf(...parts);
  const word = (i: number): number => Number.parseInt(hash.slice(8 * i, 8 * i + 8), 16);
  let [a, b, c, d] = [word(0), word(1), word(2), word(3)];
  return () => {
    const t = (a + b + d) | 0;
    d = (d + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + t) | 0;
    return (t >>> 0) / 2 ** 32;
  };
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, key: random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}
