// How each survey row looks, in the embedding and on the plan alike.

import { SHAPES } from "../../stage/symbols.js";
import { colour, series } from "../../ui/theme.js";

/** @typedef {"zones" | "proposed" | "arrows" | "colours" | "signal"} Layer */
/** @typedef {import("./report.js").Signals[string]} Signal */
/** @typedef {{fill: string, shape?: number, arrow?: number[], faint?: boolean}} Look */

// Viridis at five even steps: its order survives every common kind of colour blindness.
const RAMP = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
// Colours are rounded to this many steps, so that few stamps serve many rows.
const STEPS = 24;

/** @param {number} share from 0 to 1 */
export function ramp(share) {
  const place = (Math.round(Math.min(1, Math.max(0, share)) * STEPS) / STEPS) * (RAMP.length - 1);
  const [low, high] = [RAMP[Math.floor(place)], RAMP[Math.ceil(place)]];
  return `rgb(${low.map((part, at) => Math.round(part + (high[at] - part) * (place % 1))).join(" ")})`;
}

/** @param {number} index of a zone in the report */
export const zoneStyle = (index) => ({ series: series(index), shape: index % SHAPES.length });

/** The faintest and the loudest level. @param {Signal} [signal] */
export function rangeOf(signal) {
  const levels = signal?.dbm.toSorted((a, b) => a - b) ?? [];
  return [levels.at(0) ?? 0, levels.at(-1) ?? 0];
}

/**
 * @param {import("./report.js").Report} report @param {Layer} layer @param {boolean} zoomed
 * @param {Signal} [signal] of the chosen monitor @returns {Look[]} by row
 */
export function looksOf(report, layer, zoomed, signal) {
  const { rows, views } = report;
  const groups = report.groups(layer);
  /** @type {Look} */
  const blank =
    layer === "zones" && !groups.length
      ? { fill: colour("accent") }
      : { fill: colour("line-strong"), faint: true };
  const looks = rows.row.map(() => blank);
  groups.forEach(({ indices }, order) => {
    const { series, shape } = zoneStyle(order);
    for (const index of indices) looks[index] = { fill: colour(series), shape };
  });
  if (layer === "signal") {
    const [low, high] = rangeOf(signal);
    signal?.index.forEach((index, at) => {
      looks[index] = { fill: ramp((signal.dbm[at] - low) / (high - low || 1)) };
    });
  }
  if (layer !== "arrows" && layer !== "colours") return looks;
  for (const map of views.plan_maps.filter(({ zoom }) => zoom === zoomed)) {
    map.index.forEach((index, at) => {
      const [x, y, shade] = map.coordinates[at];
      const coarse = map.colours[at].replace(/#(.).(.).(.)./, "#$1$2$3");
      looks[index] =
        layer === "arrows" ? { fill: ramp(0.1 + 0.4 * (shade + 1)), arrow: [x, y] } : { fill: coarse };
    });
  }
  return looks;
}
