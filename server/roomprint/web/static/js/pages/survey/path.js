// A path to walk: points spread evenly through each zone, and the zones in order of nearness.

import { boxOf, distance, middleOf, nearest, rounded, spansAt } from "../../stage/geometry.js";

// Indoors, signals stay alike over two or three metres, so closer points add little.
const SPACING_M = 3;
// A hall gets a wider spacing rather than an hour's walk.
const MOST_PER_ZONE = 30;

/** @typedef {{at: Point, zone: string}} Stop */

/** The middles of equal parts of a span. @param {number} from @param {number} to @param {number} spacing */
function spread(from, to, spacing) {
  const count = Math.max(1, Math.round((to - from) / spacing));
  return Array.from({ length: count }, (_, index) => from + ((index + 0.5) * (to - from)) / count);
}

/** Back and forth, as one mows a lawn. @param {Point[]} polygon @returns {Point[]} */
function sweep(polygon, spacing = SPACING_M) {
  const [, top, , bottom] = boxOf(polygon);
  const points = spread(top, bottom, spacing).flatMap((y, row) => {
    const xs = spansAt(polygon, y).flatMap(([from, to]) => spread(from, to, spacing));
    return (row % 2 ? xs.reverse() : xs).map((x) => rounded([x, y]));
  });
  if (points.length > MOST_PER_ZONE) return sweep(polygon, spacing * 1.25);
  return points.length ? points : [middleOf(polygon).at];
}

/** @param {{name: string, polygon: Point[]}[]} zones @returns {Stop[]} */
export function suggestPath(zones) {
  // Each zone can be swept from either end.
  let ways = zones.flatMap(({ name, polygon }) => {
    const stops = sweep(polygon).map((at) => ({ at, zone: name }));
    return [stops, stops.toReversed()];
  });
  /** @type {Stop[]} */
  const path = [];
  const [left, top] = boxOf(zones.flatMap(({ polygon }) => polygon));
  while (ways.length) {
    const here = path.at(-1)?.at ?? [left, top];
    const way = nearest(ways, ([first]) => distance(first.at, here)) ?? ways[0];
    path.push(...way);
    ways = ways.filter(([first]) => first.zone !== way[0].zone);
  }
  return path;
}
