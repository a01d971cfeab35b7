// A stage in metres, with a floor's picture under it.

import { at } from "../api.js";
import { RETRY_MS } from "../polling.js";
import { sleep } from "../sleep.js";
import { segments, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { colour, isDark } from "../ui/theme.js";
import { area, boxOf, contains, nearest, roundStep, widestSpan } from "./geometry.js";
import { Stage } from "./stage.js";

// The largest side that a phone's canvas is sure to take.
const MOST_PIXELS = 4096;
// How wide a floor is taken to be until its scale is set.
const GUESSED_WIDTH_M = 30;
const LEAST_LABEL_PX = 30;
const LABEL_INSET_PX = 15;
// About the size of a zone's name, with a figure beside it.
const LABEL_PX = { letter: 7, rest: 56, height: 20 };
// Half the side of a monitor's icon.
const MONITOR_PX = 12;
// A label that a monitor would cover moves down by up to this many lines.
const MOST_LABEL_STEPS = 3;
const MOST_FLOOR_BUTTONS = 4;

/** @param {Api.FloorInfo} floor @returns {Api.Scale} */
export function scaleOf({ scale, plan }) {
  return (
    scale ?? { metres_per_pixel: GUESSED_WIDTH_M / (plan?.width ?? 1), origin_x: 0, origin_y: 0, y_up: false }
  );
}

/** @param {Api.Scale} scale @param {Point} pixel of the picture @returns {Point} */
function toMetres({ metres_per_pixel: size, origin_x, origin_y, y_up }, [x, y]) {
  return [(x - origin_x) * size, (y - origin_y) * size * (y_up ? -1 : 1)];
}

export class PlanStage extends Stage {
  /** @type {Api.FloorInfo} */
  floor = { name: "", plan: null, scale: null, etag: "" };
  /** @type {import("../building.js").DrawnZone[]} */
  zones = [];
  /** @type {Point[]} */
  #monitors = [];
  /** @type {Map<string, Blob>} by digest */
  #files = new Map();
  /** @type {{digest: string, bitmap: ImageBitmap, toned?: HTMLCanvasElement, dark?: boolean} | undefined} */
  #picture;
  #framed = "";
  /** Under data, a picture is grey and faint, so that every colour means something. */
  faded = true;

  /** @param {Pick<Page, "api" | "signal">} page @param {Scene} scene */
  constructor(page, scene) {
    super("Floor plan", scene, page.signal);
    this.api = page.api;
    this.signal = page.signal;
  }

  /**
   * @param {Building} building @param {string | null} name of a floor
   * @param {Point[]} points to keep in view as well
   */
  showFloor(building, name, points = []) {
    const floor = building.floor(name);
    [this.floor, this.zones] = [floor, building.zonesOn(floor.name)];
    this.#monitors = building.monitorsOn(floor.name).map(({ x, y }) => [x, y]);
    const framed = JSON.stringify(floor);
    if (framed === this.#framed) return this.redraw();
    this.#framed = framed;
    this.down = floor.scale?.y_up ? -1 : 1;
    const drawn = [...this.zones.flatMap((zone) => zone.polygon), ...this.#monitors, ...points];
    const [left, top, right, bottom] = drawn.length
      ? boxOf(drawn)
      : [0, 0, GUESSED_WIDTH_M, GUESSED_WIDTH_M * 0.6];
    this.fit(
      floor.plan
        ? boxOf([...this.#pictureCorners(), ...(floor.scale ? drawn : [])])
        : [left - 1, top - 1, right + 1, bottom + 1],
    );
    this.#loadPicture(floor);
  }

  /** Until the next `showFloor`. @param {Box} box */
  closeUp(box) {
    this.#framed = "";
    this.fit(box);
  }

  /** The smallest zone around a point. @param {Point} point */
  zoneAt(point) {
    const around = this.zones.filter((zone) => contains(zone.polygon, point));
    return nearest(around, (zone) => area(zone.polygon));
  }

  /** @param {Pen} pen @param {Point[]} polygon @param {string} name of a colour @param {number} shade from 0 to 1 */
  paintZone(pen, polygon, name, shade, bold = false) {
    this.trace(pen, polygon);
    pen.fillStyle = pen.strokeStyle = colour(name);
    pen.globalAlpha = shade;
    if (shade) pen.fill();
    pen.globalAlpha = bold ? 1 : 0.5;
    pen.lineWidth = bold ? 2 : 1;
    pen.stroke();
    pen.globalAlpha = 1;
  }

  /** Names for the zones that are wide enough on screen. @param {(zone: string) => Child} [extra] @returns {(Marker & {box: Box})[]} with about the pixels that each covers */
  zoneLabels(extra) {
    const monitors = this.#monitors.map((monitor) => this.toScreen(monitor));
    const isClear = (/** @type {{box: Box}} */ { box: [left, top, right, bottom] }) =>
      !monitors.some(
        ([x, y]) =>
          left < x + MONITOR_PX && x - MONITOR_PX < right && top < y + MONITOR_PX && y - MONITOR_PX < bottom,
      );
    return this.zones.flatMap(({ name, polygon }) => {
      const places = this.#labelPlaces(name, polygon);
      if (!places.length || !this.sees(this.toScreen(places[0].at), places[0].room)) return [];
      const { at, room, box } = places.find(isClear) ?? places[0];
      const content = h(
        "span.zone-label",
        { style: { "max-width": `${room}px` } },
        h("span", name),
        extra?.(name),
      );
      return [{ key: `zone ${name}`, at, content, box, isUnstacked: true }];
    });
  }

  /** Where a zone's label fits. The top comes first, since devices gather in the middle. @param {string} name @param {Point[]} polygon */
  #labelPlaces(name, polygon) {
    const [, low, , high] = boxOf(polygon);
    const heightPx = (high - low) * this.scale;
    const inset = Math.min(LABEL_INSET_PX, heightPx / 2);
    const lines = Array.from({ length: MOST_LABEL_STEPS + 1 }, (_, step) =>
      Math.min(inset + step * LABEL_PX.height, heightPx - inset),
    );
    const places = [...lines, heightPx / 2].map((depthPx) => {
      const level = this.down > 0 ? low + depthPx / this.scale : high - depthPx / this.scale;
      const [from, to] = widestSpan(polygon, level);
      const [[left, centre], width] = [this.toScreen([from, level]), (to - from) * this.scale];
      const right = left + Math.min(width, LABEL_PX.letter * name.length + LABEL_PX.rest);
      /** @type {{at: Point, room: number, box: Box}} */
      const place = {
        at: [from, level],
        room: Math.round(width) - 8,
        box: [left, centre - LABEL_PX.height / 2, right, centre + LABEL_PX.height / 2],
      };
      return place;
    });
    const middle = places[places.length - 1];
    // A pointed top has no room.
    return places.filter(({ room }) => room >= Math.max(LEAST_LABEL_PX, middle.room / 2));
  }

  /** @override @param {Pen} pen */
  paintBackdrop(pen) {
    const picture = this.#picture;
    if (!this.floor.plan) this.#paintGrid(pen);
    else if (picture?.digest === this.floor.plan.digest) {
      if (picture.dark !== isDark())
        Object.assign(picture, { toned: toned(picture.bitmap, this.faded), dark: isDark() });
      const [[left, top], [right, bottom]] = this.#pictureCorners().map((corner) => this.toScreen(corner));
      pen.imageSmoothingQuality = "medium";
      pen.drawImage(picture.toned ?? picture.bitmap, left, top, right - left, bottom - top);
    }
    if (this.floor.scale || !this.floor.plan) this.#paintRuler(pen);
  }

  get pictureBox() {
    return boxOf(this.#pictureCorners());
  }

  #pictureCorners() {
    const { width = 0, height = 0 } = this.floor.plan ?? {};
    return [toMetres(scaleOf(this.floor), [0, 0]), toMetres(scaleOf(this.floor), [width, height])];
  }

  /** @param {Api.FloorInfo} floor */
  async #loadPicture({ name, plan }) {
    if (!plan || plan.digest === this.#picture?.digest) return;
    let file = this.#files.get(plan.digest);
    while (!file) {
      this.signal.throwIfAborted();
      // The page itself tells of a lost connection.
      file = await this.api
        .file(at`/floors/${name}/plan`)
        .catch((error) => (error.passing ? sleep(RETRY_MS) : Promise.reject(error)));
    }
    this.#files.set(plan.digest, file);
    const resizeWidth = Math.ceil(plan.width * Math.min(1, MOST_PIXELS / Math.max(plan.width, plan.height)));
    const bitmap = await createImageBitmap(file, { resizeWidth, resizeQuality: "high" });
    if (this.floor.plan?.digest === plan.digest) this.#picture = { digest: plan.digest, bitmap };
    this.redrawAll();
  }

  /** @param {Pen} pen */
  #paintGrid(pen) {
    const step = roundStep(80 / this.scale) * this.scale;
    for (let x = this.origin[0] % step; x < this.width; x += step) pen.rect(Math.round(x), 0, 1, this.height);
    for (let y = this.origin[1] % step; y < this.height; y += step) pen.rect(0, Math.round(y), this.width, 1);
    pen.fillStyle = colour("sunken");
    pen.fill();
  }

  /** @param {Pen} pen */
  #paintRuler(pen) {
    const metres = roundStep(90 / this.scale);
    const [left, y, length] = [14, this.height - 14, metres * this.scale];
    pen.fillStyle = colour("muted");
    pen.fillRect(left, y, length, 1);
    for (const x of [left, left + length - 1]) pen.fillRect(x, y - 4, 1, 4);
    pen.font = `11px ${colour("font")}`;
    pen.fillText(`${Number(metres.toPrecision(1))} m`, left + length + 6, y + 2);
  }
}

/** The picture with the page's own colour for its paper, and light lines in the dark. @param {ImageBitmap} bitmap @param {boolean} faded */
function toned(bitmap, faded) {
  const canvas = Object.assign(document.createElement("canvas"), {
    width: bitmap.width,
    height: bitmap.height,
  });
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  /** @param {GlobalCompositeOperation} blend @param {string} paint */
  const wash = (blend, paint) => {
    Object.assign(pen, { globalCompositeOperation: blend, fillStyle: paint });
    pen.fillRect(0, 0, canvas.width, canvas.height);
  };
  wash("source-over", "#fff");
  pen.globalAlpha = faded || isDark() ? 0.5 : 0.8;
  pen.drawImage(bitmap, 0, 0);
  pen.globalAlpha = 1;
  if (faded || isDark()) wash("saturation", "#fff");
  if (isDark()) {
    wash("difference", "#fff");
    wash("screen", colour("surface"));
  }
  return canvas;
}

/** @param {Building} building @param {string} chosen @param {(floor: string) => unknown} choose */
export function floorPicker({ floors }, chosen, choose) {
  const names = floors.map(({ name }) => name);
  if (names.length < 2) return null;
  return names.length > MOST_FLOOR_BUTTONS
    ? select({ "aria-label": "Floor" }, names, chosen, choose)
    : segments(
        "Floor",
        names.map((name) => [name, name]),
        chosen,
        choose,
      );
}

/**
 * A monitor that is there to be seen, not pressed.
 * @param {import("../building.js").PlacedMonitor} monitor @param {Tone} tone
 * @param {string} [stopped] why it is not listening @returns {Marker}
 */
export function monitorMarker({ name, x, y }, tone, stopped) {
  const troubled = tone === "bad" || tone === "warn";
  const title = stopped ? `${name}: ${stopped}` : name;
  const props = {
    title,
    role: "img",
    "aria-label": title,
    "data-tone": tone,
    "data-stopped": Boolean(stopped),
  };
  return {
    key: `monitor ${name}`,
    at: [x, y],
    content: h("span.monitor.small", props, icon(troubled ? "warn" : stopped ? "pause" : "monitor")),
  };
}
