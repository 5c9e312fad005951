/** The reply's final number: the first after its last `####` or `\boxed{`, and otherwise its last. */
import type { Match } from "./verifier.ts";

const DIGITS = String.raw`(?:(?:\d{1,3}(?:,\d{3}(?!\d)){1,99}|\d+)(?:\.\d+)?|(?<![\p{L}.])\.\d+)(?:e[+-]?\d+)?`;
/** A hyphen after a word or a number is no sign. */
const NUMBER = String.raw`(?:(?<![\p{L}\d)])(-))?\p{Sc}?(${DIGITS})(?:/(${DIGITS}))?`;
const [ANYWHERE, ALONE] = [new RegExp(NUMBER, "giu"), new RegExp(`^\\+?${NUMBER} ?[%\\p{Sc}]?$`, "iu")];
/** Markdown also starts headings with ####. */
const MARK = /####(?= *\p{Sc}?-?[\d,.]+ *$)|\\boxed\{/gmu;

function plain(text: string): string {
  return text
    .replaceAll("−", "-")
    .replace(/\{,\}|(?<=\d)\\,(?=\d)/g, ",")
    .replaceAll("\\$", "$")
    .replace(/\\[dt]?frac\{(-?[\d.]+)\}\{([\d.]+)\}/g, "$1/$2");
}

/** Whole numbers stay exact however long they are. */
function numberOf([, sign = "", above, below]: RegExpExecArray): number | bigint {
  const digits = sign + above.replaceAll(",", "");
  const value = Number(digits) / Number(below?.replaceAll(",", "") ?? 1);
  return !below && !Number.isSafeInteger(value) && /^-?\d{1,999}$/.test(digits) ? BigInt(digits) : value;
}

function finalNumber(reply: string): RegExpExecArray | undefined {
  const text = plain(reply);
  const mark = [...text.matchAll(MARK)].at(-1);
  const numbers = [...text.slice(mark?.index).matchAll(ANYWHERE)];
  return numbers.at(mark ? 0 : -1);
}

export const numeric: Match<{ tolerance?: number }> = {
  check(answer) {
    const found = ALONE.exec(plain(answer));
    if (found && !/^-?0,/.test(answer) && Number.isFinite(Number(numberOf(found)))) return undefined;
    return `${JSON.stringify(answer.slice(0, 80))} is not a number. Write it like 1234.5, 1,234.5 or 3/4`;
  },
  matches(reply, answer, { tolerance = 0 }) {
    const found = finalNumber(reply);
    if (!found) return false;
    const [given, wanted] = [numberOf(found), numberOf(ALONE.exec(plain(answer)) as RegExpExecArray)];
    if (typeof given === "bigint" && typeof wanted === "bigint" && tolerance === 0) return given === wanted;
    // Decimals are not exact in binary, which must not decide a reply that is off by just the tolerance.
    const rounding = tolerance && 4 * Number.EPSILON * Math.abs(Number(wanted));
    return Math.abs(Number(given) - Number(wanted)) <= tolerance + rounding;
  },
};
