// How each survey row looks, in the embedding and on the plan alike.

import { SHAPES } from "../../stage/symbols.js";
import { colour, series } from "../../ui/theme.js";

/** @typedef {"zones" | "arrows" | "colours" | "signal"} Layer */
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
export const SIGNAL_DBM = [-100, -40];

/** @param {number} share from 0 to 1 */
export function ramp(share) {
  const place = (Math.round(Math.min(1, Math.max(0, share)) * STEPS) / STEPS) * (RAMP.length - 1);
  const [low, high] = [RAMP[Math.floor(place)], RAMP[Math.ceil(place)]];
  return `rgb(${low.map((part, at) => Math.round(part + (high[at] - part) * (place % 1))).join(" ")})`;
}

/** @param {number} index of a zone in the report */
export const zoneStyle = (index) => ({ series: series(index), shape: index % SHAPES.length });

/**
 * @param {import("./report.js").Report} report @param {Layer} layer @param {boolean} zoomed
 * @param {{index: number[], dbm: number[]}} [signal] of the chosen monitor @returns {Look[]} by row
 */
export function looksOf({ rows, zones, views }, layer, zoomed, signal) {
  /** @type {Look} */
  const blank = { fill: colour("line-strong"), faint: true };
  if (layer === "zones") {
    const styles = zones.map((_, index) => zoneStyle(index));
    const looks = new Map(
      zones.map((zone, index) => [zone, { fill: colour(styles[index].series), shape: styles[index].shape }]),
    );
    const unzoned = { fill: colour(zones.length ? "muted" : "accent") };
    return rows.zone.map((zone) => looks.get(zone) ?? unzoned);
  }
  const looks = rows.row.map(() => blank);
  if (layer === "signal") {
    signal?.index.forEach((index, at) => {
      looks[index] = { fill: ramp((signal.dbm[at] - SIGNAL_DBM[0]) / (SIGNAL_DBM[1] - SIGNAL_DBM[0])) };
    });
    return looks;
  }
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
