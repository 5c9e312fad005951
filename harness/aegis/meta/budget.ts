/** Keeps evidence inside a token budget. No tokenizer is at hand, so a token is taken to be three bytes. */

const BYTES_PER_TOKEN = 3;

/** Keeps both ends, since an episode's start and its outcome say the most. */
export function clip(text: string, characters: number): string {
  if (text.length <= characters) return text;
  const mark = "\n[...]\n";
  const half = Math.floor((characters - mark.length) / 2);
  // The text is cut by code unit, and may end in half a character.
  return half > 0 ? Buffer.from(text.slice(0, half) + mark + text.slice(-half)).toString() : "";
}

/** Joins sections. Short ones stay whole, and long ones share what is left equally. */
export function within(sections: string[], tokens: number): string {
  const parts = sections.filter(Boolean);
  let left = tokens * BYTES_PER_TOKEN - 2 * parts.length;
  const bySize = [...parts.keys()].sort((a, b) => Buffer.byteLength(parts[a]) - Buffer.byteLength(parts[b]));
  for (const [done, i] of bySize.entries()) {
    const share = Math.max(0, left / (parts.length - done));
    const whole = parts[i];
    while (Buffer.byteLength(parts[i]) > share) {
      parts[i] = clip(whole, Math.floor((parts[i].length * share) / Buffer.byteLength(parts[i])));
    }
    left -= Buffer.byteLength(parts[i]);
  }
  return parts.filter(Boolean).join("\n\n");
}
