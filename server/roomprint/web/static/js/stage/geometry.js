/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {Point} a @param {Point} b @param {number} share of the way from a to b @returns {Point} */
export const between = (a, b, share = 0.5) => [a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share];

/** To the centimetre. @param {Point} point @returns {Point} */
export const rounded = ([x, y]) => [Math.round(x * 100) / 100, Math.round(y * 100) / 100];

/** @param {Point[]} polygon @returns {[Point, Point][]} */
export const edges = (polygon) => polygon.map((corner, at) => [corner, polygon[(at + 1) % polygon.length]]);

/** @param {Point[]} points @returns {Box} */
export function boxOf(points) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points) {
    [left, top, right, bottom] = [
      Math.min(left, x),
      Math.min(top, y),
      Math.max(right, x),
      Math.max(bottom, y),
    ];
  }
  return [left, top, right, bottom];
}

/** @param {Box} box @returns {Point[]} */
export function cornersOf([left, top, right, bottom]) {
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

/** @param {Point[]} polygon */
export function area(polygon) {
  return Math.abs(edges(polygon).reduce((sum, [a, b]) => sum + a[0] * b[1] - b[0] * a[1], 0)) / 2;
}

/** The stretches of a level line that lie inside a polygon. @param {Point[]} polygon @param {number} y @returns {Point[]} each [from x, to x] */
export function spansAt(polygon, y) {
  const xs = edges(polygon)
    .filter(([a, b]) => a[1] > y !== b[1] > y)
    .map(([a, b]) => between(a, b, (y - a[1]) / (b[1] - a[1]))[0])
    .sort((a, b) => a - b);
  return xs.flatMap((x, at) => (at % 2 ? [] : [/** @type {Point} */ ([x, xs[at + 1]])]));
}

/** @param {Point[]} polygon @param {Point} point */
export function contains(polygon, [x, y]) {
  return spansAt(polygon, y).some(([from, to]) => from <= x && x <= to);
}

/** @param {Point[]} polygon @param {Point} point */
export function distanceToOutline(polygon, point) {
  const gaps = edges(polygon).map(([a, b]) => {
    const along = (point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1]);
    return distance(point, between(a, b, Math.min(1, Math.max(0, along / distance(a, b) ** 2 || 0))));
  });
  return Math.min(...gaps);
}

/** Whether two edges that are not neighbours cross or touch. @param {Point[]} corners of a polygon, or of an open path */
export function crossesItself(corners, closed = true) {
  const sides = edges(corners)
    .slice(0, closed ? undefined : -1)
    .filter(([a, b]) => distance(a, b) > 0);
  return sides.some((one, index) =>
    sides.slice(index + 2, closed && !index ? -1 : undefined).some((other) => meet(one, other)),
  );
}

/** @param {[Point, Point]} one @param {[Point, Point]} other */
function meet(one, other) {
  /** @param {[Point, Point]} line @param {Point} point */
  const side = ([a, b], [x, y]) => Math.sign((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]));
  const [a, b] = [boxOf(one), boxOf(other)];
  const boxesMeet = a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
  return (
    boxesMeet &&
    side(one, other[0]) * side(one, other[1]) <= 0 &&
    side(other, one[0]) * side(other, one[1]) <= 0
  );
}

/** @param {Point[]} polygon @param {number} y @returns {Point} [from x, to x] */
export function widestSpan(polygon, y) {
  return nearest(spansAt(polygon, y), ([from, to]) => from - to) ?? [polygon[0][0], polygon[0][0]];
}

/**
 * A middle that is inside even an L-shaped room, and the room's size there.
 * @param {Point[]} polygon @returns {{at: Point, width: number, height: number}}
 */
export function middleOf(polygon) {
  const [, top, , bottom] = boxOf(polygon);
  const y = (top + bottom) / 2;
  const [from, to] = widestSpan(polygon, y);
  return { at: [(from + to) / 2, y], width: to - from, height: bottom - top };
}

/**
 * @template T
 * @param {Iterable<T>} things @param {(thing: T) => number} distanceOf @param {number} reach
 */
export function nearest(things, distanceOf, reach = Infinity) {
  let [best, least] = [/** @type {T | undefined} */ (undefined), reach];
  for (const thing of things) {
    const gap = distanceOf(thing);
    if (gap < least) [best, least] = [thing, gap];
  }
  return best;
}

/** The greatest of 1, 2, 5, 10, 20... times a power of ten that is within the limit. @param {number} limit */
export function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((step) => step * power <= limit) ?? 1);
}
