// A surface to pan and zoom. What there are thousands of is painted on a canvas; what can be read or
// pressed is an element over it.

import { iconButton } from "../ui/controls.js";
import { h, render } from "../ui/dom.js";
import { boxOf, cornersOf } from "./geometry.js";
import { listen, ZOOM_STEP } from "./gestures.js";

const MARGIN_PX = 24;
// As multiples of the scale that fits everything.
const ZOOM_LIMITS = [0.25, 100];
const KEYS = "Arrow keys pan, plus and minus zoom, 0 fits, and Space presses at the centre.";

export class Stage {
  element = Object.assign(document.createElement("div"), { className: "stage" });
  surface = Object.assign(document.createElement("div"), {
    className: "surface",
    tabIndex: 0,
    role: "application",
  });
  #back = document.createElement("canvas");
  #front = document.createElement("canvas");
  #markers = Object.assign(document.createElement("div"), { className: "markers" });
  /** @type {Box} */
  #bounds = [0, 0, 1, 1];
  #fitScale = 1;
  #fitted = true;
  #backIsStale = true;
  #frame = 0;
  width = 0;
  height = 0;
  /** Pixels per unit. */
  scale = 1;
  /** @type {Point} Where the origin is, in pixels. */
  origin = [0, 0];
  /** 1 where y runs down the screen, and -1 where it runs up. */
  down = 1;

  /** @param {string} label @param {Scene} scene @param {AbortSignal} signal */
  constructor(label, scene, signal) {
    this.scene = scene;
    this.surface.ariaLabel = label;
    this.surface.setAttribute("aria-description", KEYS);
    this.surface.append(this.#back, this.#front, this.#markers);
    const zoom = h(
      "div.zoom",
      iconButton("plus", "Zoom in", () => this.zoom(ZOOM_STEP), { "data-repeats": true }),
      iconButton("minus", "Zoom out", () => this.zoom(1 / ZOOM_STEP), { "data-repeats": true }),
      iconButton("fit", "Fit to view", () => this.fit()),
    );
    render(this.element, this.surface, zoom);
    listen(this, this.surface, signal);
    const sizes = new ResizeObserver(([{ contentRect }]) =>
      this.#resize(contentRect.width, contentRect.height),
    );
    sizes.observe(this.surface);
    signal.addEventListener("abort", () => sizes.disconnect());
    addEventListener("theme", () => this.redrawAll(), { signal });
  }

  /** @returns {Point} */
  get centre() {
    return [this.width / 2, this.height / 2];
  }

  /** @param {Point} point @returns {Point} */
  toScreen([x, y]) {
    return [this.origin[0] + x * this.scale, this.origin[1] + y * this.scale * this.down];
  }

  /** @param {Point} pixel @returns {Point} */
  toWorld([x, y]) {
    return [(x - this.origin[0]) / this.scale, ((y - this.origin[1]) / this.scale) * this.down];
  }

  /** Show all of a box, and keep it all in view until the user pans or zooms. @param {Box} bounds */
  fit(bounds = this.#bounds) {
    const [left, top, right, bottom] = bounds;
    const room = (/** @type {number} */ side) => Math.max(1, side - 2 * Math.min(MARGIN_PX, this.width / 40));
    this.scale = Math.min(room(this.width) / (right - left || 1), room(this.height) / (bottom - top || 1));
    this.origin = [
      (this.width - (left + right) * this.scale) / 2,
      (this.height - (top + bottom) * this.scale * this.down) / 2,
    ];
    [this.#bounds, this.#fitScale, this.#fitted] = [bounds, this.scale, true];
    this.redrawAll();
  }

  /** @param {Point} by pixels */
  pan(by) {
    this.origin = [this.origin[0] + by[0], this.origin[1] + by[1]];
    this.#fitted = false;
    this.redrawAll();
  }

  /** @param {number} factor @param {Point} about the pixel that stays put */
  zoom(factor, about = this.centre) {
    const [least, most] = ZOOM_LIMITS.map((limit) => limit * this.#fitScale);
    const change = Math.min(most, Math.max(least, this.scale * factor)) / this.scale;
    this.scale *= change;
    this.pan([(about[0] - this.origin[0]) * (1 - change), (about[1] - this.origin[1]) * (1 - change)]);
  }

  /** Bring a point well into view, at no less than this scale. @param {Point} point */
  approach(point, leastScale = 0) {
    if (this.scale < leastScale) this.zoom(leastScale / this.scale);
    else if (this.#fitted || this.sees(this.toScreen(point), -2 * MARGIN_PX)) return;
    const box = boxOf(cornersOf(this.#bounds).map((corner) => this.toScreen(corner)));
    const [x, y] = [this.width, this.height].map((side, axis) => {
      const [low, high] = [box[axis] - MARGIN_PX, box[axis + 2] + MARGIN_PX];
      if (high - low < side) return (side - low - high) / 2;
      // Towards the middle, but not so far that the view is half empty.
      return Math.min(-low, Math.max(side - high, side / 2 - this.toScreen(point)[axis]));
    });
    this.pan([x, y]);
  }

  /** @param {Point} pixel @param {number} margin */
  sees([x, y], margin) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  /** The scene has changed. It is painted once, at the next frame. */
  redraw() {
    this.#frame ||= requestAnimationFrame(() => this.#paint());
  }

  redrawAll() {
    this.#backIsStale = true;
    this.redraw();
  }

  /** What lies under the scene, and changes only with the view. @param {Pen} _pen */
  paintBackdrop(_pen) {}

  /** @param {Pen} pen @param {Point[]} points */
  trace(pen, points, closed = true) {
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.toScreen(point));
    if (closed) pen.closePath();
  }

  /** @param {number} width @param {number} height */
  #resize(width, height) {
    if (!width || !height) return;
    [this.width, this.height] = [width, height];
    if (this.#fitted) this.fit();
    this.#backIsStale = true;
    this.#paint();
  }

  #paint() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (!this.width || !this.element.isConnected) return;
    if (this.#backIsStale) {
      this.#backIsStale = false;
      this.#paintOn(this.#back, (pen) => this.paintBackdrop(pen));
      this.surface.dataset.view = [...this.origin, this.scale, this.scale * this.down].join(" ");
    }
    this.#paintOn(this.#front, (pen) => this.scene.paint(pen));
    const markers = (this.scene.markers?.() ?? []).map(({ key, at, content, isUnstacked }) => {
      const [x, y] = this.toScreen(at).map(Math.round);
      /** @type {Props["style"]} */
      const style = isUnstacked ? { left: `${x}px`, top: `${y}px` } : { translate: `${x}px ${y}px` };
      return h("div", { key, style }, content);
    });
    render(this.#markers, markers);
  }

  /** @param {HTMLCanvasElement} canvas @param {(pen: Pen) => void} paint */
  #paintOn(canvas, paint) {
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = /** @type {Pen} */ (canvas.getContext("2d"));
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = pen.lineCap = "round";
    paint(pen);
  }
}
