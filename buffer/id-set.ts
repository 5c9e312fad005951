import { createHash } from "node:crypto";

/** A key is 96 bits of an id's hash, three words, of which the first is never 0. */
const WORDS = 3;

function keyOf(id: string): number[] {
  const digest = createHash("sha256").update(id).digest();
  return [digest.readInt32LE(0) || 1, digest.readInt32LE(4), digest.readInt32LE(8)];
}

/** A set of ids in one typed array: a `Set` of strings takes many times the memory, and stops at 16 million. */
export class IdSet {
  private slots = new Int32Array(WORDS * 1024);
  private size = 0;

  has(id: string): boolean {
    return this.slots[this.placeOf(keyOf(id))] !== 0;
  }

  add(id: string): void {
    const key = keyOf(id);
    const place = this.placeOf(key);
    if (this.slots[place] !== 0) return;
    this.slots.set(key, place);
    if (2 * WORDS * ++this.size <= this.slots.length) return;
    const old = this.slots;
    this.slots = new Int32Array(2 * old.length);
    for (let at = 0; at < old.length; at += WORDS) {
      const moved = [old[at], old[at + 1], old[at + 2]];
      if (moved[0] !== 0) this.slots.set(moved, this.placeOf(moved));
    }
  }

  /** Where `key` is, or the free slot where it would go. */
  private placeOf([a, b, c]: number[]): number {
    const { slots } = this;
    let at = WORDS * ((b >>> 0) % (slots.length / WORDS));
    while (slots[at] !== 0 && (slots[at] !== a || slots[at + 1] !== b || slots[at + 2] !== c)) {
      at = (at + WORDS) % slots.length;
    }
    return at;
  }
}
