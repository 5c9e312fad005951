/** The rule of GAIA's leaderboard, on what follows the last "FINAL ANSWER:", or on the whole reply without one. */
import type { Match } from "./verifier.ts";

const DIGITS = String.raw`\d+(?:_\d+)*`;
/** The finite numbers that Python's float() reads. JavaScript's Number() also reads "" and "0x10". */
const FLOAT = new RegExp(`^[+-]?(?:${DIGITS}(?:\\.(?:${DIGITS})?)?|\\.${DIGITS})(?:e[+-]?${DIGITS})?$`, "i");
const PUNCTUATION = /[!-/:-@[-`{-~]/g;

const floatOf = (text: string): number | null =>
  FLOAT.test(text.trim()) ? Number(text.replaceAll("_", "")) : null;

const squeezed = (text: string): string => text.replace(/\s/g, "").toLowerCase();

function same(given: string, wanted: string, normal: (text: string) => string): boolean {
  const number = floatOf(wanted);
  return number === null ? normal(given) === normal(wanted) : floatOf(given.replace(/[$%,]/g, "")) === number;
}

export const gaia: Match = {
  matches(reply, answer) {
    const given = [...reply.matchAll(/FINAL ANSWER:\s*(.*)/gi)].at(-1)?.[1] ?? reply;
    if (!/[,;]/.test(answer)) return same(given, answer, (text) => squeezed(text).replace(PUNCTUATION, ""));
    const [items, wanted] = [given.split(/[,;]/), answer.split(/[,;]/)];
    return items.length === wanted.length && wanted.every((item, i) => same(items[i], item, squeezed));
  },
};
