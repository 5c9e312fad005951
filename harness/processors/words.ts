/** Runs of letters and digits, with the hyphens, dots and the like inside them. */
export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}]+(?:[-_.@/][\p{L}\p{N}]+)*/gu) ?? [];
}

/** The distinct words of a text, in lower case. */
export const termsOf = (text: string): string[] => [...new Set(wordsOf(text.toLowerCase()))];

export function countsOf(terms: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  return counts;
}
