/** Test curves with their bands. Under them, a lane for each line marks its shipped edits and model updates. */
import * as Plot from "@observablehq/plot";
import type { CurvePoint, Metric } from "../compare/scores.ts";
import type { Comparison } from "../compare/summary.ts";
import { percent } from "../text.ts";
import { editsOf, LANE, laneOf } from "./change-marks.ts";
import { bottomAxis, draw, NARROW, nameOf, valueAxis, WIDTHS } from "./charts.ts";
import { compact, decimal, type Html, html, legend, wholePercent } from "./html.ts";
import type { Line } from "./lines.ts";
import { colourOf } from "./style.ts";

interface CurveOptions {
  by: "cycle" | "tokens";
  metric: Metric;
  /** What plain resampling buys, drawn as a level. */
  resampling?: Comparison["resampling"];
}

export const AXES = { cycle: "Cycle", tokens: "Policy tokens spent" };
export const TITLES: Record<Metric, string> = { success: "Test success", reward: "Test reward" };
export const FORMATS: Record<Metric, (value: number | undefined) => string> = {
  success: percent,
  reward: decimal,
};

const LABEL = 21;
const MAX_LINES = 12;
const MAX_DOTS = 12;
const MAX_POINTS = 300;

/** It keeps the last point. */
const thinned = (curve: CurvePoint[]): CurvePoint[] =>
  curve.filter((_, i) => (curve.length - 1 - i) % Math.ceil(curve.length / MAX_POINTS) === 0);

const dashOf = (colour: number): string | undefined =>
  colour < 3 ? undefined : ["2 5", "8 5", "10 5 2 5"][colour % 3];

/** Positions in pixels from the top, in order, moved apart until their labels do not overlap. */
function spaced(wanted: number[], bottom: number): number[] {
  const placed = [...wanted];
  for (let i = 1; i < placed.length; i++) placed[i] = Math.max(placed[i], placed[i - 1] + LABEL);
  return placed.map((y, i) => Math.min(y, bottom - LABEL * (placed.length - 1 - i)));
}

export function drawCurves(
  all: Line[],
  { by, metric, resampling }: CurveOptions,
  width: number,
  kind = "",
): Html {
  const lines = all.filter(({ curve }) => curve.length > 0).slice(0, MAX_LINES);
  const format = FORMATS[metric];
  const level =
    metric === "success" && resampling
      ? { name: `resampling, pass@${resampling.k}`, value: resampling.success.mean }
      : null;
  const points = lines.flatMap(({ curve }) => curve);
  const low = Math.min(0, ...points.map((point) => point[metric].low));
  const peak = Math.max(level?.value ?? 0, ...points.map((point) => point[metric].high));
  const high = Math.max(0.1, Math.ceil(peak * 10 - 1e-9) / 10);
  const end = Math.max(1, ...points.map((point) => point[by]));
  const axis = { by, end, width };
  const lanes = lines.filter(({ changes }) => changes.length > 0);
  const [isWide, top] = [width > WIDTHS.half, 14];
  const plotHeight = isWide ? 340 : 230;
  const laneHeight = lanes.length > 0 ? LANE * lanes.length + 12 : 0;

  function bandOf({ colour, curve }: Line): Plot.Markish {
    const band = {
      x: by,
      y1: (point: CurvePoint) => point[metric].low,
      y2: (point: CurvePoint) => point[metric].high,
    };
    return curve.length > 1
      ? Plot.areaY(thinned(curve), {
          ...band,
          fill: colourOf(colour),
          fillOpacity: lines.length > 3 ? 0.08 : 0.15,
        })
      : Plot.ruleX(curve, { ...band, stroke: colourOf(colour), strokeWidth: 6, strokeOpacity: 0.25 });
  }

  function lineOf({ name, colour, curve }: Line): Plot.Markish[] {
    const y = (point: CurvePoint): number => point[metric].mean;
    const title = ({ cycle, tokens, [metric]: { mean, low, high } }: CurvePoint): string =>
      `${nameOf(name, 60)}, cycle ${compact(cycle)}, ${compact(tokens)} tokens: ${format(mean)} (${format(low)} to ${format(high)})`;
    // A frozen agent is measured once, and stays at that level.
    const path =
      name === "frozen" && curve.length === 1 ? [curve[0], { ...curve[0], [by]: end }] : thinned(curve);
    return [
      Plot.line(path, {
        x: by,
        y,
        stroke: colourOf(colour),
        strokeWidth: 2.5,
        strokeDasharray: dashOf(colour),
      }),
      Plot.dot(curve.length > MAX_DOTS ? curve.slice(-1) : curve, {
        x: by,
        y,
        r: 4.5,
        fill: colourOf(colour),
        stroke: "var(--card)",
        title,
      }),
    ];
  }

  function endLabels(): Plot.Markish[] {
    const ends = lines.map(({ name, colour, curve }) => ({
      name,
      value: curve[curve.length - 1][metric].mean,
      paint: colourOf(colour),
    }));
    const labels = [...ends, ...(level ? [{ ...level, paint: "var(--soft)" }] : [])].sort(
      (a, b) => b.value - a.value,
    );
    const ys = spaced(
      labels.map(({ value }) => (plotHeight * (high - value)) / (high - low)),
      plotHeight,
    );
    return labels.map(({ name, value, paint }, i) => {
      const at = {
        frameAnchor: "top-right",
        textAnchor: "start",
        lineAnchor: "middle",
        dy: ys[i],
        fontSize: 14,
      } as const;
      return [
        Plot.text([format(value)], { ...at, dx: 62, textAnchor: "end", fill: paint, fontWeight: 700 }),
        Plot.text([nameOf(name, 32)], { ...at, dx: 70, fill: "var(--ink)" }),
      ];
    });
  }

  const longest = Math.max(level?.name.length ?? 0, ...lines.map(({ name }) => nameOf(name, 32).length));
  const ticks =
    by === "tokens"
      ? { ticks: isWide ? 7 : 4, tickFormat: compact }
      : { ticks: Math.min(Math.floor(end), 8), tickFormat: "d" };
  return draw(`${TITLES[metric]} by ${AXES[by].toLowerCase()}`, kind, {
    width,
    height: top + plotHeight + laneHeight + 46,
    marginTop: top,
    marginBottom: 46,
    marginLeft: 46,
    marginRight: isWide ? 84 + 8 * longest : 14,
    x: { domain: [0, end], insetLeft: 8 },
    y: { domain: [low, high], insetBottom: laneHeight },
    marks: [
      valueAxis(metric === "success" ? wholePercent : decimal),
      bottomAxis(AXES[by], end === 1 ? { ticks: [0], tickFormat: "d" } : ticks),
      lines.map(bandOf),
      lines.length === 1 && lines[0].seeds === 1 ? editsOf(lines[0], axis) : null,
      level && Plot.ruleY([level], { y: "value", strokeDasharray: "12 4", title: "name" }),
      lines.toReversed().map(lineOf),
      lanes.map((line, i) => laneOf(line, axis, lanes.length - 1 - i, isWide && lines.length > 1)),
      isWide ? endLabels() : null,
    ],
  });
}

export const CHANGES = "◆ shipped edit   | model update";

export function curveChart(lines: Line[], options: CurveOptions, size: keyof typeof WIDTHS): Html {
  const drawn = lines.filter(({ curve }) => curve.length > 0);
  const key = legend(
    lines.length > 1 ? drawn.slice(0, MAX_LINES).map(({ name, colour }) => [name, colour]) : [],
    drawn.some(({ changes }) => changes.length > 0) &&
      CHANGES.split("   ").map((text) => html`<li>${text}</li>`),
    options.resampling &&
      options.metric === "success" &&
      html`<li>╌ resampling, pass@${options.resampling.k}</li>`,
    drawn.length > MAX_LINES && html`<li>${drawn.length - MAX_LINES} more are not drawn</li>`,
  );
  return html`${key}${drawCurves(lines, options, WIDTHS[size], "wide")}${drawCurves(lines, options, NARROW, "narrow")}`;
}
