// The plan editor's state, and what its stage shows.

import { Problem, tagsOf } from "../../api.js";
import { Building } from "../../building.js";
import { RETRY_MS } from "../../polling.js";
import { PlanStage } from "../../stage/plan-stage.js";
import { stamper } from "../../stage/symbols.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { colour, series } from "../../ui/theme.js";
import { toast } from "../../ui/toast.js";
import { paintDoorways } from "./doorways.js";
import { move } from "./monitors.js";
import { suggestionMarkers, zoneFigures } from "./prediction.js";
import { Predictor } from "./predictor.js";
import { grab, handles, nudged, snapped, tap } from "./tools.js";
import { notSaved, UndoStack } from "./undo.js";

/** @typedef {"select" | "draw" | "scale" | "place"} Tool */

export class Editor {
  building = new Building([], [], []);
  /** @type {Api.CoveredPoint[]} Where surveys were made, to line the picture and the zones up with. */
  surveyed = [];
  /** @type {Api.Doorways} */
  doorways = { doorways: [], listed: false, touching: [] };
  /** @type {Tool} */
  tool = "select";
  /** @type {{zone?: string, monitor?: string}} */
  chosen = {};
  /** @type {Point[]} The corners of a zone being drawn, or the ends of a measure. */
  draft = [];
  /** @type {Point | undefined} */
  cursor;
  /** @type {Point[] | undefined} Where the chosen zone or monitor is while it is being dragged. */
  carried;
  /** @type {Point[]} */
  #dots = [];
  /** @type {Promise<[Building, Api.Doorways]> | undefined} The plan as it was last asked for. */
  #loading;
  /** Whether the plan could not be read again after an edit. */
  #isBehind = false;
  /** @type {WeakMap<object, {saved: object, waiting: number}>} What `saveShown` has changed: as last saved, and how many saves wait. */
  #unsaved = new WeakMap();

  /** @param {Page} page @param {() => void} onChange */
  constructor(page, onChange) {
    this.page = page;
    this.api = page.api;
    this.onChange = onChange;
    this.edits = new UndoStack(page.api, {
      floor: () => this.floor.name,
      started: onChange,
      settled: (isReachable) => this.#settled(isReachable),
    });
    page.poll(RETRY_MS, async () => this.#isBehind && this.reload());
    this.predictor = new Predictor(this, () => this.#show());
    this.stage = new PlanStage(page, {
      paint: (pen) => this.#paint(pen),
      markers: () => [
        ...this.stage.zoneLabels(zoneFigures(this)),
        ...this.#monitorMarkers(),
        ...handles(this),
        ...suggestionMarkers(this), // last: they come and go, and markers after them would lose the focus
      ],
      tap: (point) => tap(this, point),
      grab: (from, target) => grab(this, from, target),
      hover: (point) => {
        this.cursor = this.tool === "select" ? undefined : snapped(this, point);
        if (this.cursor) this.stage.redraw();
      },
    });
    this.stage.faded = false;
  }

  get floor() {
    return this.building.floor(this.page.params.get("floor"));
  }

  get zone() {
    return this.building.zoneNamed.get(this.chosen.zone ?? "");
  }

  get monitor() {
    return this.building.monitors.find(({ name }) => name === this.chosen.monitor);
  }

  /** Nothing can be drawn in metres until the picture has a scale. */
  get needsScale() {
    return Boolean(this.floor.plan && !this.floor.scale);
  }

  /**
   * A floor, zone or monitor as the page now shows it. A conflict reloads the page under an open dialog.
   * @template {"floors" | "zones" | "monitors"} Kind
   * @param {Kind} kind @param {string} name @returns {Building[Kind][number]}
   */
  shown(kind, name) {
    const found = this.building[kind].find((thing) => thing.name === name);
    if (found) return found;
    throw new Problem(
      `Someone else has renamed or deleted “${name}”, so this cannot be saved. Cancel, and do it again on the plan as it is now.`,
    );
  }

  /** What is drawn on a floor relies on its name and its scale. @param {...(string | null)} names */
  floorTags(...names) {
    return tagsOf("floors", ...names.flatMap((name) => (name ? [this.shown("floors", name)] : [])));
  }

  /** Read the plan again. Overlapping calls all wait for the newest answer, so none returns with an old plan. */
  async reload() {
    this.#loading = Promise.all([Building.load(this.api), this.api.get("/doorways")]);
    let awaited;
    do {
      awaited = this.#loading;
      await awaited;
    } while (awaited !== this.#loading);
    const [building, doorways] = await awaited;
    if (this.edits.busy) return; // a later edit reloads in its turn
    const open = this.floor.name;
    const { name } = building.floorAfter(this.building, open);
    if (open && name !== open) this.page.remember("floor", name);
    [this.building, this.doorways, this.#isBehind] = [building, doorways, false];
    this.draw();
  }

  /** A failure to read the plan again says nothing of the edit, so it is left to the poll. @param {boolean} isReachable */
  async #settled(isReachable) {
    this.#isBehind = true;
    try {
      if (isReachable) await this.reload();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
    if (this.#isBehind) this.draw();
  }

  /**
   * Save an edit whose values are shown meanwhile, so that a drag does not jump back. If it fails, they go.
   * @template {object} Thing
   * @param {Thing} thing @param {Partial<Thing>} values @param {import("./undo.js").Edit} edit
   */
  async saveShown(thing, values, edit) {
    const state = this.#unsaved.get(thing) ?? { saved: { ...thing }, waiting: 0 };
    this.#unsaved.set(thing, state);
    state.waiting += 1;
    Object.assign(thing, values);
    try {
      await this.edits.make(edit);
      Object.assign(state.saved, values);
    } catch (error) {
      throw notSaved(edit.what, error);
    } finally {
      state.waiting -= 1;
      if (!state.waiting) Object.assign(thing, state.saved);
      this.draw();
    }
  }

  /** Undo or redo an edit where it can be seen, and say which. @param {"undo" | "redo"} direction */
  async replay(direction) {
    const edit = await this.edits[direction]();
    if (!edit) return;
    const elsewhere = this.building.floors.find(
      ({ name }) => name === edit.floor && name !== this.floor.name,
    );
    if (elsewhere) this.openFloor(elsewhere.name);
    toast(
      `${direction === "undo" ? "Undid" : "Redid"} ${edit.what}${elsewhere ? `, on ${elsewhere.name}` : ""}.`,
    );
  }

  draw() {
    if (this.needsScale) this.tool = "scale";
    else if (this.tool === "scale" && !this.floor.plan) this.tool = "select";
    this.stage.surface.dataset.tool = this.tool;
    const here = this.surveyed.filter((point) => this.building.floorOf(point) === this.floor.name);
    this.#dots = this.needsScale ? [] : here.map(({ x, y }) => [x, y]);
    this.stage.showFloor(this.building, this.floor.name, this.#dots);
    this.onChange();
    this.predictor.refresh();
  }

  /** Show the chosen zone or monitor here while it is dragged, or with no points as it is stored. @param {Point[]} [points] */
  carry(points) {
    this.carried = points;
    this.#show();
    this.predictor.refresh();
  }

  #show() {
    this.stage.redraw();
    this.onChange();
  }

  /** @param {string} name */
  openFloor(name) {
    this.page.remember("floor", name);
    this.chosen = {};
    this.use("select");
  }

  /** @param {Tool} tool */
  use(tool) {
    this.tool = tool;
    this.clearDraft();
  }

  /** @param {Editor["chosen"]} chosen */
  choose(chosen) {
    this.chosen = chosen;
    this.draw();
  }

  clearDraft() {
    [this.draft, this.cursor] = [[], undefined];
    this.draw();
  }

  /** @param {Pen} pen */
  #paint(pen) {
    const { stage, draft, cursor } = this;
    stage.zones.forEach(({ name, polygon }, index) => {
      const isChosen = name === this.chosen.zone;
      stage.paintZone(
        pen,
        (isChosen && this.carried) || polygon,
        isChosen ? "accent" : series(index),
        isChosen ? 0.22 : 0.14,
        isChosen,
      );
    });
    paintDoorways(this, pen);
    this.#dots
      .map((dot) => stage.toScreen(dot))
      .forEach(stamper(pen, { fill: colour("muted"), radius: 1.5 }));
    const points = cursor && !(this.tool === "scale" && draft.length > 1) ? [...draft, cursor] : draft;
    stage.paintZone(pen, points, "accent", 0.15, true);
    for (const point of points) {
      pen.beginPath();
      pen.arc(...stage.toScreen(point), 4, 0, 2 * Math.PI);
      pen.fillStyle = colour("surface");
      pen.fill();
      pen.stroke();
    }
  }

  /** @returns {Marker[]} */
  #monitorMarkers() {
    return this.building.monitorsOn(this.floor.name).map((monitor) => {
      const { name, x, y } = monitor;
      const isChosen = name === this.chosen.monitor;
      /** @param {KeyboardEvent} event */
      const onkeydown = (event) => {
        const to = nudged(this, event, [monitor.x, monitor.y]);
        if (to) move(this, monitor, to);
      };
      const props = {
        "aria-label": `Monitor ${name}`,
        "aria-pressed": isChosen,
        "data-monitor": name,
        onkeydown,
        onclick: () => this.choose({ monitor: name }),
      };
      return {
        key: `monitor ${name}`,
        at: (isChosen && this.carried?.[0]) || [x, y],
        content: h("button.monitor", props, icon("monitor"), h("span.tag", name)),
      };
    });
  }
}
