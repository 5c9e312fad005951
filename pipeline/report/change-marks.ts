/** Shipped edits and model updates, as marks on a curve's chart. */
import * as Plot from "@observablehq/plot";
import { nameOf } from "./charts.ts";
import type { Change, Line } from "./lines.ts";
import { colourOf } from "./style.ts";

/** The x axis runs from 0 to `end`, in a chart of `width` pixels. */
interface Axis {
  by: "cycle" | "tokens";
  end: number;
  width: number;
}

export const LANE = 15;

const TICK: Plot.SymbolImplementation = {
  draw(path: CanvasPath) {
    path.moveTo(0, -(LANE - 2) / 2);
    path.lineTo(0, (LANE - 2) / 2);
  },
};

/** `below` is the number of lanes under this one. */
export function laneOf(
  { name, colour, changes }: Line,
  { by, end, width }: Axis,
  below: number,
  isNamed: boolean,
): Plot.Markish[] {
  const at = { frameAnchor: "bottom", dy: -LANE * below - 5 } as const;
  // One mark stands for all that fall within a few pixels.
  const apart = (kind: Change["kind"]): Change[] => {
    const own = changes.filter((change) => change.kind === kind && change[by] <= end * 1.005);
    return [...new Map(own.map((change) => [Math.round(((change[by] / end) * width) / 6), change])).values()];
  };
  const title = (change: Change): string =>
    `${change.kind === "edit" ? "Shipped" : "Served"} ${nameOf(change.name, 60)} in cycle ${change.cycle}`;
  const label = {
    ...at,
    frameAnchor: "bottom-right",
    textAnchor: "start",
    lineAnchor: "middle",
    dx: 18,
    fontSize: 11,
  } as const;
  return [
    Plot.frame({ anchor: "bottom", dy: at.dy, stroke: "var(--well)", strokeWidth: LANE - 2 }),
    Plot.dot(apart("update"), {
      x: by,
      ...at,
      symbol: TICK,
      stroke: colourOf(colour),
      strokeWidth: 2,
      title,
    }),
    Plot.dot(apart("edit"), {
      x: by,
      ...at,
      symbol: "diamond2",
      r: 5.2,
      fill: colourOf(colour),
      stroke: "var(--well)",
      strokeWidth: 1,
      title,
    }),
    isNamed ? Plot.text([nameOf(name, 32)], label) : null,
  ];
}

/** A lone campaign has room to name its edits. */
export function editsOf({ changes }: Line, { by, end }: Axis): Plot.Markish[] {
  const edits = changes.filter((change) => change.kind === "edit" && change[by] <= end);
  if (edits.length > 5) return [];
  const text = edits.map((edit, i) => {
    const side =
      edit[by] > 0.7 * end
        ? ({ textAnchor: "end", dx: -6 } as const)
        : ({ textAnchor: "start", dx: 6 } as const);
    const halo = { fill: "var(--ink)", stroke: "var(--card)", strokeWidth: 4 };
    return Plot.text([edit], {
      x: by,
      text: ({ name }) => nameOf(name, 20),
      frameAnchor: "top",
      dy: 6 + 17 * i,
      fontSize: 12,
      ...side,
      ...halo,
    });
  });
  return [Plot.ruleX(edits, { x: by, strokeDasharray: "2 3", strokeOpacity: 0.7, insetBottom: 12 }), text];
}
