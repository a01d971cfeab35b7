// Survey rows as points on a stage, to be selected by a click or a lasso.

import { boxOf, contains, distance, nearest } from "../../stage/geometry.js";
import { stamper } from "../../stage/symbols.js";
import { colour } from "../../ui/theme.js";

const REACH_PX = 14;
const ARROW_PX = 22;
// Past this many, rings around the selected would hide them.
const MOST_RINGS = 60;

/** @typedef {import("./layers.js").Look} Look */
/** @typedef {{looks: Look[], selected: Set<number>, lasso: boolean, select(indices: number[], add?: boolean): void}} Link what the two scatters share */

export class Scatter {
  /** @type {Map<number, Point>} by index of row */
  points = new Map();
  /** @type {Point[]} */
  #loop = [];

  /** @param {Link} link @param {() => Stage} stageOf @param {boolean} showsArrows */
  constructor(link, stageOf, showsArrows) {
    this.link = link;
    this.stageOf = stageOf;
    this.showsArrows = showsArrows;
  }

  /** @param {number} margin as a share of the longer side @returns {Box} */
  box(margin) {
    const [left, top, right, bottom] = boxOf([...this.points.values()]);
    const by = margin * Math.max(right - left, bottom - top) || 1;
    return [left - by, top - by, right + by, bottom + by];
  }

  /** @param {Point} at @param {{shiftKey: boolean}} event */
  tap(at, { shiftKey }) {
    const reach = REACH_PX / this.stageOf().scale;
    const hit = nearest(this.points.values(), (point) => distance(point, at), reach);
    // On the plan, many rows share one point.
    this.#take((point) => hit !== undefined && distance(point, hit) === 0, shiftKey);
  }

  /** @param {Point} from @param {PointerEvent} event @returns {Drag | undefined} */
  grab(from, { shiftKey }) {
    if (!this.link.lasso) return;
    const show = (/** @type {Point[]} */ loop) => {
      this.#loop = loop;
      this.stageOf().redraw();
    };
    show([from]);
    return {
      move: (to) => show([...this.#loop, to]),
      drop: () => {
        this.#take((point) => contains(this.#loop, point), shiftKey);
        show([]);
      },
      cancel: () => show([]),
    };
  }

  /** @param {(point: Point) => boolean} wanted @param {boolean} add */
  #take(wanted, add) {
    this.link.select(
      [...this.points].filter(([, point]) => wanted(point)).map(([index]) => index),
      add,
    );
  }

  /** @param {Pen} pen */
  paint(pen) {
    const { selected } = this.link;
    const all = [...this.points.keys()];
    const radius = all.length > 1500 ? 2.5 : 3.5;
    pen.globalAlpha = selected.size ? 0.16 : 0.85;
    this.#stamp(
      pen,
      all.filter((index) => !selected.has(index)),
      radius,
    );
    pen.globalAlpha = 1;
    const chosen = all.filter((index) => selected.has(index));
    this.#stamp(pen, chosen, radius + 1, colour("surface"));
    const stage = this.stageOf();
    Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 1.25 });
    for (const index of chosen.length > MOST_RINGS ? [] : chosen) {
      pen.beginPath();
      pen.arc(...stage.toScreen(/** @type {Point} */ (this.points.get(index))), radius + 5, 0, 2 * Math.PI);
      pen.stroke();
    }
    pen.setLineDash([4, 4]);
    stage.trace(pen, this.#loop);
    pen.stroke();
    pen.setLineDash([]);
  }

  /** @param {Pen} pen @param {number[]} indices @param {number} radius @param {string} [outline] */
  #stamp(pen, indices, radius, outline) {
    const stage = this.stageOf();
    const { looks } = this.link;
    const groups = [...Map.groupBy(indices, (index) => looks[index].fill + looks[index].shape).values()];
    for (const group of groups.sort((a, b) => Number(!looks[a[0]].faint) - Number(!looks[b[0]].faint))) {
      const { fill, shape, faint, arrow } = looks[group[0]];
      const asArrows = arrow && this.showsArrows;
      const stamp = stamper(pen, { fill, shape, outline, radius: faint || asArrows ? 1.75 : radius });
      pen.beginPath();
      for (const index of group) {
        const pixel = stage.toScreen(/** @type {Point} */ (this.points.get(index)));
        if (!stage.sees(pixel, ARROW_PX)) continue;
        stamp(pixel);
        if (asArrows) traceArrow(pen, pixel, looks[index].arrow ?? arrow);
      }
      Object.assign(pen, { strokeStyle: fill, lineWidth: 1.5 });
      pen.stroke();
    }
  }
}

/** @param {Pen} pen @param {Point} from @param {number[]} direction each from -1 to 1 */
function traceArrow(pen, [x, y], [dx, dy]) {
  const [tipX, tipY, angle] = [x + dx * ARROW_PX, y - dy * ARROW_PX, Math.atan2(-dy, dx)];
  pen.moveTo(x, y);
  pen.lineTo(tipX, tipY);
  for (const side of [-0.5, 0.5]) {
    pen.moveTo(tipX, tipY);
    pen.lineTo(tipX - 5 * Math.cos(angle + side), tipY - 5 * Math.sin(angle + side));
  }
}
