// Survey rows as points on a stage, to be selected by a click or a lasso.

import { boxOf, contains, distance, nearest } from "../../stage/geometry.js";
import { stamper } from "../../stage/symbols.js";
import { colour } from "../../ui/theme.js";

const REACH_PX = 14;
const ARROW_PX = 22;
// As a share of the longer side.
const MARGIN = 0.04;
// Past this many, rings around the selected would hide them.
const MOST_RINGS = 60;
// The dots are painted this far beyond the view, so that a pan only moves their picture.
const OVERSCAN_PX = 300;

/** @typedef {import("./layers.js").Look} Look */
/** @typedef {{at: Point, look: Look, isSelected: boolean}} Dot */
/** @typedef {{looks: Look[], selected: Set<number>, lasso: boolean, select(indices: number[], add?: boolean): void}} Link what the two scatters share */
/** @typedef {{at(point: Point): number[], within(loop: Point[]): number[]}} Areas the rows that zones stand for */

export class Scatter {
  /** @type {Map<number, Point>} by index of row */
  points = new Map();
  /** @type {Point[]} */
  #loop = [];
  /** @type {{from: unknown[], batches: Dot[][]}} */
  #sorted = { from: [], batches: [] };
  /** @type {{from: unknown[], origin: Point, picture: HTMLCanvasElement}} */
  #painted = { from: [], origin: [0, 0], picture: document.createElement("canvas") };

  /** @param {Link} link @param {() => Stage} stageOf @param {Areas} [areas] on a plan */
  constructor(link, stageOf, areas) {
    this.link = link;
    this.stageOf = stageOf;
    this.areas = areas;
  }

  /** Around the points and some others, with a margin. @param {Point[]} others @returns {Box} */
  box(others = []) {
    const [left, top, right, bottom] = boxOf([...this.points.values(), ...others]);
    const by = MARGIN * Math.max(right - left, bottom - top) || 1;
    return [left - by, top - by, right + by, bottom + by];
  }

  /** @param {Point} at @param {{shiftKey: boolean}} event */
  tap(at, { shiftKey }) {
    const reach = REACH_PX / this.stageOf().scale;
    const hit = nearest(this.points.values(), (point) => distance(point, at), reach);
    // On the plan, many rows share one point.
    const indices = hit ? this.#where((point) => distance(point, hit) === 0) : this.areas?.at(at);
    this.link.select(indices ?? [], shiftKey);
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
        const inside = this.#where((point) => contains(this.#loop, point));
        this.link.select([...inside, ...(this.areas?.within(this.#loop) ?? [])], shiftKey);
        show([]);
      },
      cancel: () => show([]),
    };
  }

  /** @param {(point: Point) => boolean} wanted @returns {number[]} indices of rows */
  #where(wanted) {
    return [...this.points].filter(([, point]) => wanted(point)).map(([index]) => index);
  }

  /** Rows that look alike, in the order to paint them. Kept, so that a pan does not sort thousands again. */
  #batches() {
    const { looks, selected } = this.link;
    const from = [this.points, looks, selected];
    if (from.some((source, at) => source !== this.#sorted.from[at])) {
      const rows = [...this.points].map(([index, at]) => ({
        at,
        look: looks[index],
        isSelected: selected.has(index),
      }));
      const groups = Map.groupBy(rows, ({ look, isSelected }) => `${look.fill} ${look.shape} ${isSelected}`);
      const height = (/** @type {Dot[]} */ [{ look, isSelected }]) =>
        2 * Number(isSelected) + Number(!look.faint);
      this.#sorted = { from, batches: [...groups.values()].sort((a, b) => height(a) - height(b)) };
    }
    return this.#sorted.batches;
  }

  /** @param {Pen} pen */
  paint(pen) {
    const stage = this.stageOf();
    const { size } = this.link.selected;
    const radius = this.points.size > 1500 ? 2.5 : 3.5;
    const { picture, origin } = this.#picture(radius);
    const [x, y] = [0, 1].map((axis) => (stage.origin[axis] - origin[axis] - OVERSCAN_PX) * devicePixelRatio);
    pen.save();
    pen.resetTransform();
    pen.drawImage(picture, Math.round(x), Math.round(y));
    pen.restore();
    Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 1.25 });
    for (const index of size > MOST_RINGS ? [] : this.link.selected) {
      const at = this.points.get(index);
      pen.beginPath();
      if (at) pen.arc(...stage.toScreen(at), radius + 5, 0, 2 * Math.PI);
      pen.stroke();
    }
    pen.setLineDash([4, 4]);
    stage.trace(pen, this.#loop);
    pen.stroke();
    pen.setLineDash([]);
  }

  /** The dots, painted again only if they or the scale have changed, or the view has moved far. @param {number} radius */
  #picture(radius) {
    const { scale, down, width, height, origin } = this.stageOf();
    const [batches, { picture }] = [this.#batches(), this.#painted];
    const from = [batches, scale, down, width, height, devicePixelRatio];
    const isNear = origin.every((at, axis) => Math.abs(at - this.#painted.origin[axis]) <= OVERSCAN_PX);
    if (isNear && from.every((source, at) => source === this.#painted.from[at])) return this.#painted;
    [picture.width, picture.height] = [width, height].map(
      (side) => (side + 2 * OVERSCAN_PX) * devicePixelRatio,
    );
    const pen = /** @type {Pen} */ (picture.getContext("2d"));
    const shift = Math.round(OVERSCAN_PX * devicePixelRatio);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, shift, shift);
    pen.lineJoin = pen.lineCap = "round";
    for (const batch of batches) {
      const [{ isSelected }] = batch;
      pen.globalAlpha = isSelected ? 1 : this.link.selected.size ? 0.16 : 0.85;
      this.#stamp(pen, batch, radius + Number(isSelected), isSelected ? colour("surface") : undefined);
    }
    this.#painted = { from, origin, picture };
    return this.#painted;
  }

  /** @param {Pen} pen @param {Dot[]} batch @param {number} radius @param {string} [outline] */
  #stamp(pen, batch, radius, outline) {
    const stage = this.stageOf();
    const { fill, shape, faint, arrow } = batch[0].look;
    const asArrows = arrow && this.areas;
    const stamp = stamper(pen, { fill, shape, outline, radius: faint || asArrows ? 1.75 : radius });
    pen.beginPath();
    for (const { at, look } of batch) {
      const pixel = stage.toScreen(at);
      if (!stage.sees(pixel, OVERSCAN_PX + ARROW_PX)) continue;
      if (asArrows) traceArrow(pen, pixel, look.arrow ?? arrow);
      stamp(pixel);
    }
    Object.assign(pen, { strokeStyle: fill, lineWidth: 1.5 });
    pen.stroke();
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
