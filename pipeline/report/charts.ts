/** Charts as SVG text. Their colours are CSS variables, so one drawing serves light and dark. */
import * as Plot from "@observablehq/plot";
import { raw } from "hono/html";
import { parseHTML } from "linkedom";
import { inert } from "../text.ts";
import { type Html, html, short } from "./html.ts";
import { colourOf } from "./style.ts";

const { document } = parseHTML("<!doctype html><html></html>");

/** A chart is drawn again at this width for phones, where the wide one's type would shrink too far. */
export const NARROW = 380;
export const WIDTHS = { full: 1110, half: 526 };

/** An SVG file is XML, which has no place for control characters. */
export const nameOf = (text: string, limit: number): string =>
  inert(short(text, limit)).replace(/[\ufffe\uffff]/g, "");

/** `kind` is `wide` or `narrow` for a chart that has both. */
export function draw(
  label: string,
  kind: string,
  options: Plot.PlotOptions & { width: number; height: number },
): Html {
  const svg = Plot.plot({ ...options, document: document as unknown as Document });
  svg.querySelector("style")?.remove();
  const { width, height } = options;
  return html`<svg class="chart ${kind}" role="img" aria-label="${label}" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" fill="currentColor" text-anchor="middle">${raw(svg.innerHTML)}</svg>`;
}

export const valueAxis = (format: (value: number) => string, ticks = 5): Plot.Markish[] => [
  Plot.gridY({ ticks, stroke: "var(--line)", strokeOpacity: 1 }),
  Plot.axisY({ ticks, tickSize: 0, tickPadding: 8, tickFormat: format, label: null }),
];

/** Whole cycles only, and at most about ten. */
function cycleTicks(cycles: number[]): number[] {
  const distinct = [...new Set(cycles)].sort((a, b) => a - b);
  return distinct.filter((_, i) => i % Math.ceil(distinct.length / 10) === 0);
}

export const bottomAxis = (label: string, options: Plot.AxisXOptions): Plot.Markish =>
  Plot.axisX({
    tickSize: 0,
    tickPadding: 8,
    label,
    labelAnchor: "center",
    labelArrow: "none",
    labelOffset: 40,
    ...options,
  });

const cycleAxis = (rows: { cycle: number }[]): Plot.Markish =>
  bottomAxis("Cycle", { ticks: cycleTicks(rows.map(({ cycle }) => cycle)), tickFormat: "d" });

const MARGINS = { marginTop: 12, marginRight: 12, marginBottom: 44, marginLeft: 56 };

interface Bar {
  cycle: number;
  name: string;
  colour: number;
  value: number;
}

export function stackChart(
  label: string,
  bars: Bar[],
  format: (value: number) => string,
  size: keyof typeof WIDTHS = "full",
): Html {
  const cycles = new Set(bars.map(({ cycle }) => cycle)).size;
  const tallest = bars.reduce((most, { value }) => Math.max(most, value), 0);
  const at = (width: number, kind: string): Html =>
    draw(label, kind, {
      ...MARGINS,
      width,
      height: 280,
      x: { type: "band", padding: cycles < 3 ? 0.7 : 0.35 },
      y: { nice: 5, domain: tallest > 0 ? undefined : [0, 1] },
      color: { type: "identity" },
      marks: [
        valueAxis(format),
        cycleAxis(bars),
        Plot.barY(bars, {
          x: "cycle",
          y: "value",
          fill: ({ colour }) => colourOf(colour),
          stroke: cycles < 40 ? "var(--card)" : undefined,
          title: ({ name, cycle, value }) => `${short(name, 60)}, cycle ${cycle}: ${format(value)}`,
        }),
        // Where there is room, a segment names itself.
        width / cycles > 110
          ? Plot.text(
              bars,
              Plot.stackY({
                x: "cycle",
                y: "value",
                text: ({ name, value }) => (value > tallest / 10 ? short(name, 12) : ""),
                fill: "var(--card)",
                fontWeight: 600,
              }),
            )
          : null,
      ],
    });
  return html`${at(WIDTHS[size], "wide")}${at(NARROW, "narrow")}`;
}

export function trendChart(
  label: string,
  all: { cycle: number; value: number | null }[],
  format: (value: number) => string,
): Html {
  const values = all.filter(({ value }) => Number.isFinite(value));
  const place = { x: "cycle", y: "value" };
  return draw(`${label} by cycle`, "", {
    ...MARGINS,
    width: 332,
    height: 180,
    x: { inset: 10 },
    y: { nice: 3, zero: true, domain: values.some(({ value }) => value !== 0) ? undefined : [0, 1] },
    marks: [
      valueAxis(format, 3),
      cycleAxis(values),
      Plot.areaY(values, { ...place, fill: colourOf(0), fillOpacity: 0.08 }),
      Plot.line(values, { ...place, stroke: colourOf(0), strokeWidth: 2 }),
      values.length <= 60
        ? Plot.dot(values, {
            ...place,
            r: 3.5,
            fill: colourOf(0),
            title: ({ cycle, value }) => `Cycle ${cycle}: ${format(value)}`,
          })
        : null,
    ],
  });
}
