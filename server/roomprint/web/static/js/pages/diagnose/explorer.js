// The embedding beside the floor plan. What is selected in one is marked in the other.

import { namesOf } from "../../building.js";
import { contains, middleOf } from "../../stage/geometry.js";
import { floorPicker, monitorMarker, PlanStage } from "../../stage/plan-stage.js";
import { Stage } from "../../stage/stage.js";
import { SHAPES } from "../../stage/symbols.js";
import { segments, select } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { byName, dbm, percent } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { looksOf, ramp, rangeOf, zoneStyle } from "./layers.js";
import { Scatter } from "./scatter.js";

/** @typedef {import("./report.js").Report} Report @typedef {import("./layers.js").Layer} Layer */

/** @type {[string, string][]} */
const METHODS = [
  ["tsne", "t-SNE"],
  ["pca", "PCA"],
  ["lda", "LDA"],
  ["kernel-pca", "Kernel PCA"],
  ["isomap", "Isomap"],
  ["lle", "LLE"],
];
/** @type {[Layer, string][]} */
const LAYERS = [
  ["zones", "Zones"],
  ["proposed", "Proposed"],
  ["arrows", "Arrows"],
  ["colours", "Colours"],
  ["signal", "Signal"],
];
const MEANINGS = {
  arrows:
    "Places with like arrows have like signals. A zone is easy to tell when its arrows agree, and differ from its neighbours'.",
  colours: "Places with like colours have like signals. The arrows show the same without relying on colour.",
};

export class Explorer {
  /** @type {import("./layers.js").Look[]} */
  looks = [];
  /** @type {Set<number>} indices of rows */
  selected = new Set();
  lasso = true;
  /** @type {Layer} */
  layer = "zones";
  monitor = "";
  /** @type {import("./report.js").Signals} */
  #signals = {};
  /** @type {Api.Position | null} A place that some advice points to. */
  #spot = null;
  #inEmbedding = new Scatter(this, () => this.embedding);
  #onPlan = new Scatter(this, () => this.plan, {
    at: (point) => {
      const zone = this.plan.zoneAt(point);
      return zone ? this.report.indicesIn([zone.name]) : [];
    },
    // A row without a position is caught with the middle of its zone.
    within: (loop) => {
      const zones = this.plan.zones.filter(({ polygon }) => contains(loop, middleOf(polygon).at));
      return this.report.indicesIn(namesOf(zones)).filter((index) => this.report.rows.x[index] === null);
    },
  });

  /**
   * @param {Page} page @param {Building} building @param {Report} report @param {() => void} onChange
   * @param {AbortSignal} signal aborts when another takes its place
   */
  constructor(page, building, report, onChange, signal) {
    this.page = page;
    this.building = building;
    this.report = report;
    this.onChange = onChange;
    /** @param {Scatter} scatter @returns {Scene} */
    const scene = (scatter) => ({
      paint: (pen) => scatter.paint(pen),
      tap: (at, event) => scatter.tap(at, event),
      grab: (from, _, event) => scatter.grab(from, event),
    });
    /** @type {Stage} */
    this.embedding = new Stage("Embedding", scene(this.#inEmbedding), signal);
    /** @type {PlanStage} */
    this.plan = new PlanStage(
      { api: page.api, signal },
      { ...scene(this.#onPlan), paint: (pen) => this.#paintPlan(pen), markers: () => this.#markers() },
    );
    this.projection = report.views.projections.find(({ zoom }) => zoom) ?? report.views.projections[0];
    if (report.diagnosis.proposed_zones.length) this.layer = "proposed";
    addEventListener("theme", () => this.#restyle(), { signal });
    this.project(this.projection);
  }

  /** Keep the selection, layer and tool of an earlier view of the same rows. @param {Explorer} earlier */
  carryOn(earlier) {
    [this.selected, this.lasso, this.monitor] = [earlier.selected, earlier.lasso, earlier.monitor];
    [this.#spot, this.#signals] = [earlier.#spot, earlier.#signals];
    const [had, has] = [earlier, this].map(({ report }) => report.diagnosis.proposed_zones.length);
    // New proposals were asked for, so they are shown.
    if (has ? has === had : earlier.layer !== "proposed") this.layer = earlier.layer;
    this.#restyle();
  }

  /** @param {Api.Projection} projection */
  project(projection) {
    this.projection = projection;
    this.#inEmbedding.points = new Map(
      projection.index.map((index, at) => [
        index,
        [projection.coordinates[at][0], -projection.coordinates[at][1]],
      ]),
    );
    this.embedding.fit(this.#inEmbedding.box());
    this.#openFloor(this.#floorWithMost(projection.zoom ? projection.index : []));
    this.#restyle();
  }

  /** @param {number[]} indices @param {boolean} [add] @param {Api.Position | null} spot */
  select(indices, add, spot = null) {
    this.selected = new Set(add ? [...this.selected, ...indices] : indices);
    this.#spot = spot;
    if (spot) this.#openFloor(this.building.floorOf(spot));
    else if (indices.length && !indices.some((index) => this.#onPlan.points.has(index)))
      this.#openFloor(this.#floorWithMost(indices));
    this.#changed();
  }

  /** @param {Layer} layer @param {string} [monitor] */
  async showLayer(layer, monitor = this.monitor) {
    if (layer === "signal") this.#signals = await this.report.signals();
    const here = this.building.monitorsOn(this.plan.floor.name).find(({ name }) => name in this.#signals);
    [this.layer, this.monitor] = [layer, monitor || (here?.name ?? Object.keys(this.#signals)[0] ?? "")];
    this.#restyle();
    this.onChange();
  }

  /** @param {number} index */
  #floorOf(index) {
    const { floor, zone } = this.report.rows;
    return this.building.floorOf({ floor: floor[index], zone: zone[index] });
  }

  /** @param {number[]} indices */
  #floorWithMost(indices) {
    const floors = [...Map.groupBy(indices, (index) => this.#floorOf(index))].sort(
      (a, b) => b[1].length - a[1].length,
    );
    return floors[0]?.[0] ?? this.page.params.get("floor");
  }

  /** @param {string | null} name */
  #openFloor(name) {
    const { x, y } = this.report.rows;
    const floor = this.building.floor(name).name;
    const shown = this.projection.zoom ? this.projection.index : [...x.keys()];
    const placed = shown.filter((index) => x[index] !== null && this.#floorOf(index) === floor);
    this.#onPlan.points = new Map(placed.map((index) => [index, [Number(x[index]), Number(y[index])]]));
    this.plan.showFloor(this.building, floor, [...this.#onPlan.points.values()]);
    if (this.projection.zoom && placed.length) {
      const zones = new Set(placed.map((index) => this.report.rows.zone[index]));
      const corners = this.plan.zones.flatMap(({ name, polygon }) => (zones.has(name) ? polygon : []));
      this.plan.closeUp(this.#onPlan.box(corners));
    }
    this.page.remember("floor", floor);
  }

  #restyle() {
    this.looks = looksOf(this.report, this.layer, this.projection.zoom, this.#signals[this.monitor]);
    this.embedding.redraw();
    this.plan.redraw();
  }

  #changed() {
    this.embedding.redraw();
    this.plan.redraw();
    this.onChange();
  }

  /** @param {Pen} pen */
  #paintPlan(pen) {
    const { plan, report } = this;
    // Rows with a zone and no position have no point, so their zone is marked instead.
    const marked = new Set(
      [...this.selected]
        .filter((index) => report.rows.x[index] === null)
        .map((index) => report.rows.zone[index]),
    );
    for (const { name, polygon } of plan.zones) {
      const index = this.layer === "zones" ? report.zones.indexOf(name) : -1;
      plan.paintZone(
        pen,
        polygon,
        index < 0 ? "muted" : zoneStyle(index).series,
        marked.has(name) ? 0.35 : index < 0 ? 0 : 0.07,
        marked.has(name),
      );
    }
    pen.setLineDash([6, 5]);
    for (const [order, zone] of this.layer === "proposed" ? report.diagnosis.proposed_zones.entries() : []) {
      if (this.building.floorOf(zone) === plan.floor.name)
        plan.paintZone(pen, zone.polygon, zoneStyle(order).series, 0.14, true);
    }
    pen.setLineDash([]);
    this.#onPlan.paint(pen);
  }

  /** @returns {Marker[]} */
  #markers() {
    const { plan, building } = this;
    const spot = this.#spot;
    return [
      ...(this.layer === "proposed" ? [] : plan.zoneLabels()),
      ...building
        .monitorsOn(plan.floor.name)
        .map((monitor) =>
          monitorMarker(monitor, this.layer === "signal" && monitor.name === this.monitor ? "info" : "plain"),
        ),
      ...(spot && building.floorOf(spot) === plan.floor.name
        ? [
            {
              key: "spot",
              at: /** @type {Point} */ ([spot.x, spot.y]),
              content: h("span.next-stop", { role: "img", "aria-label": "The advised place" }, icon("plus")),
            },
          ]
        : []),
    ];
  }

  /** @param {(view: import("./report.js").ViewChoice) => unknown} switchView @param {Child} selection what can be done with it */
  view(switchView, selection) {
    const { view, purity, perplexity, how_to_read } = this.projection;
    const usable = METHODS.filter(([method]) =>
      this.page.isAdmin
        ? method !== "lda" || this.report.zones.length > 1
        : this.report.projection({ ...view, method }, false),
    );
    const openFloor = (/** @type {string} */ name) => {
      this.#openFloor(name);
      this.onChange();
    };
    const useTool = (/** @type {string} */ tool) => {
      this.lasso = tool === "lasso";
      this.onChange();
    };
    const { diagnosis, views } = this.report;
    const layers = LAYERS.filter(([layer]) =>
      layer === "proposed" ? diagnosis.proposed_zones.length : !(layer in MEANINGS) || views.plan_maps.length,
    );
    return h(
      "div.card.canvas-card.explorer",
      h(
        "div.toolbar",
        segments("Layer", layers, this.layer, (layer) => this.showLayer(layer)),
        this.layer === "signal" &&
          select(
            { "aria-label": "Monitor" },
            Object.keys(this.#signals).sort(byName),
            this.monitor,
            (monitor) => this.showLayer("signal", monitor),
          ),
        h("span.spacer"),
        segments(
          "Dragging",
          [
            ["lasso", "Select", "lasso"],
            ["pan", "Pan", "move"],
          ],
          this.lasso ? "lasso" : "pan",
          useTool,
        ),
      ),
      h(
        "div.pair",
        h(
          "div",
          h(
            "div.toolbar",
            select({ "aria-label": "Projection" }, usable, view.method, (method) =>
              switchView({ ...view, method }),
            ),
            select(
              { "aria-label": "Representation" },
              [
                ["ternary", "Ternary"],
                ["raw", "Raw dBm"],
              ],
              view.vectors,
              (vectors) => switchView({ ...view, vectors }),
            ),
            h("span.spacer"),
            purity !== null &&
              h(
                "small",
                { title: "Of each point's five nearest here, the share in its own zone" },
                `Purity ${percent(purity)}`,
              ),
          ),
          this.embedding.element,
        ),
        h(
          "div",
          h(
            "div.toolbar",
            floorPicker(this.building, this.plan.floor.name, openFloor) ?? h("small", "Floor plan"),
          ),
          this.plan.element,
        ),
      ),
      h("div.hint.legend", this.#legend()),
      how_to_read &&
        h("div.hint", how_to_read, perplexity && ` The perplexity is ${Math.round(perplexity)}.`),
      selection,
    );
  }

  #legend() {
    const { layer, report } = this;
    if (layer === "colours") return MEANINGS.colours;
    if (layer === "arrows")
      return [
        h("span", "↗ Two of a row's three t-SNE numbers, not a heading"),
        h("span", rampKey(), "The third"),
        h("span", MEANINGS.arrows),
      ];
    if (layer === "signal") {
      const [low, high] = rangeOf(this.#signals[this.monitor]).map(dbm);
      return [
        h("span", low, rampKey(), high),
        h("span", h("i.dot.small", { style: { color: "var(--line-strong)" } }), "Not heard"),
      ];
    }
    const keys = report.groups(layer).map(({ name, indices }, index) => {
      const { series, shape } = zoneStyle(index);
      const symbol = h(
        "svg.symbol",
        { viewBox: "-1.5 -1.5 3 3", "aria-hidden": true, style: { color: `var(--${series})` } },
        h("path", { d: SHAPES[shape] }),
      );
      return h(
        "button",
        { type: "button", onclick: (event) => this.select(indices, event.shiftKey) },
        symbol,
        name,
      );
    });
    return keys.length ? keys : "These rows are in no zone yet. Draw some, or let the signals propose them.";
  }
}

function rampKey() {
  const background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(ramp).join()})`;
  return h("i.ramp", { style: { background } });
}
