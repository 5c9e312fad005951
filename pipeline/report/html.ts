/** The parts that pages are made of. `html` escapes every value that it is given, unless that is `Html` itself. */
import { html as template } from "hono/html";
import type { HtmlEscapedString } from "hono/utils/html";
import { inert, NONE } from "../text.ts";
import { COLOURS } from "./style.ts";

export type Html = HtmlEscapedString;
export type Content = Html | string | number | false | null | undefined | Content[];

export const html = template as (strings: TemplateStringsArray, ...values: Content[]) => Html;

type Maybe = number | null | undefined;

function format(options: Intl.NumberFormatOptions): (value: Maybe) => string {
  const formatter = new Intl.NumberFormat("en-US", options);
  return (value) => (value == null ? NONE : formatter.format(value).replace(/^-/, "−"));
}
const digits = (count: number) => ({ minimumFractionDigits: count, maximumFractionDigits: count });

export const whole = format(digits(0));
export const decimal = format(digits(2));
export const signed = format({ ...digits(2), signDisplay: "exceptZero" });
export const wholePercent = format({ style: "percent" });
export const compact = format({ notation: "compact", maximumSignificantDigits: 3 });
const significant = format({ maximumSignificantDigits: 3 });
export const precise = (value: Maybe): string =>
  value && Math.abs(value) < 1e-3 ? value.toExponential(1) : significant(value);
export const money = (value: Maybe): string => (value && value < 0.1 ? significant(value) : decimal(value));
const signedTenths = format({ ...digits(1), signDisplay: "exceptZero" });
export const points = (share: number): string => signedTenths(100 * share);
export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${whole(count)} ${count === 1 ? noun : plural}`;
export const sum = (values: Maybe[]): number =>
  values.reduce<number>((total, value) => total + (value ?? 0), 0);

/** Spells out control characters, and those that would make text or code read in another order than it has. */
export const visible = (text: string): string =>
  text.replace(/[^\P{Cc}\n\r\t]|[\u202a-\u202e\u2066-\u2069]/gu, inert);

/** For a name or a line. */
export const short = (text: string | null | undefined, limit = 120): string =>
  visible(text && text.length > limit ? `${text.slice(0, limit - 1)}…` : (text ?? ""));

/** For a passage: it keeps both ends, and says how much is missing between them. */
export function clipped(text: string, limit: number): Content {
  if (text.length <= limit) return visible(text);
  const cut = html`<span class="cut">${counted(text.length - limit, "character")} left out</span>`;
  return [visible(text.slice(0, limit / 2)), cut, visible(text.slice(-limit / 2))];
}

export type Tone = "good" | "bad" | "plain";

export const badge = (text: Content, tone: Tone = "plain"): Html =>
  html`<span class="badge ${tone}">${text}</span>`;
export const code = (text: string | null | undefined): Html => html`<code>${short(text, 60)}</code>`;
export const note = (text: Content): Html => html`<p class="note">${text}</p>`;
export const empty = (text: Content): Html => html`<p class="card empty">${text}</p>`;
export const columns = (...cards: Content[]): Html => html`<div class="columns">${cards}</div>`;

export function card(title: Content, about: Content, ...body: Content[]): Html {
  return html`<section class="card"><h2>${title}</h2>${about && html`<p class="about">${about}</p>`}${body}</section>`;
}

export function tiles(items: [label: string, value: Content, detail?: Content][]): Html {
  const tile = ([label, value, detail]: (typeof items)[number]): Html =>
    html`<div class="card"><dt>${label}</dt><dd>${value}</dd>${detail && html`<dd class="detail">${detail}</dd>`}</div>`;
  return html`<dl class="tiles">${items.map(tile)}</dl>`;
}

export function facts(items: Record<string, Content>): Html {
  const given = Object.entries(items).filter(([, value]) => value || value === 0);
  return html`<dl class="facts">${given.map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;
}

const MAX_ROWS = 300;

/** A heading that starts with # is that of a column of numbers. A long table keeps its last rows. */
export function table<T>(label: string, rows: T[], cells: Record<string, (row: T) => Content>): Html {
  const kinds = Object.keys(cells).map((heading) => heading.startsWith("#") && html` class="n"`);
  const head = Object.keys(cells).map(
    (text, i) => html`<th scope="col"${kinds[i]}>${text.replace(/^#/, "")}</th>`,
  );
  const line = (row: T): Html =>
    html`<tr>${Object.values(cells).map((cell, i) => html`<td${kinds[i]}>${cell(row)}</td>`)}</tr>`;
  return html`<div class="scroll" role="region" aria-label="${label}" tabindex="0"><table><thead><tr>${head}</tr></thead><tbody>${rows.slice(-MAX_ROWS).map(line)}</tbody></table></div>${
    rows.length > MAX_ROWS && note(`The first ${counted(rows.length - MAX_ROWS, "row")} are left out.`)
  }`;
}

/** An interval and its estimate, on a scale from `min` to `max` that shows where 0 is. */
export function whisker(mean: number, low: number, high: number, [min, max]: number[], tone: string): Html {
  const x = (value: number): string => (8 + (144 * (value - min)) / (max - min || 1)).toFixed(1);
  return html`<svg class="whisker ${tone}" viewBox="0 0 160 20" aria-hidden="true"><path class="zero" d="M8 10H152M${x(0)} 1V19"/><path d="M${x(low)} 10H${x(high)}"/><circle cx="${x(mean)}" cy="10" r="4.5"/></svg>`;
}

export const swatch = (colour: number): Html => html`<i class="swatch c${colour % COLOURS}"></i>`;

/** Each name beside its colour's number in the palette. */
export function legend(items: [name: string, colour: number][], ...more: Content[]): Html {
  const item = ([name, colour]: [string, number]): Html => html`<li>${swatch(colour)}${short(name, 60)}</li>`;
  return html`<ul class="legend">${items.map(item)}${more}</ul>`;
}
