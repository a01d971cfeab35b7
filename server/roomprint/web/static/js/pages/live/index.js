// Where devices are now.

import { at, Problem } from "../../api.js";
import { Building, radiosOf, surveyedPoints } from "../../building.js";
import { floorPicker } from "../../stage/plan-stage.js";
import { button, segments } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { byName, duration, number } from "../../ui/format.js";
import { heading, notice } from "../../ui/parts.js";
import { correctionsOf } from "./corrections.js";
import { LivePlan, SHADES } from "./live-plan.js";
import { deviceList, eventList, explanation, zoneList } from "./panel.js";

// The server works out new estimates once a second.
const REFRESH_MS = 1000;
const BUILDING_MS = 5000;
// More dots than this say nothing that the shading does not. Counts always take in every device.
const MOST_DOTS = 5000;
const MOST_EVENTS = 40;

/** @param {Page} page */
export async function live(page) {
  const view = new Live(page);
  await page.every(BUILDING_MS, () => view.loadSite());
  if (!view.plan.building.floors.length || view.plan.building.floors.some((floor) => !floor.plan))
    view.plan.surveyed = await surveyedPoints(page.api);
  await page.every(REFRESH_MS, () => view.refresh());
}

class Live {
  hasMap = false;
  /** @type {Api.DeviceInfo[]} */
  enrolled = [];
  /** @type {Api.Estimate[]} */
  estimates = [];
  /** @type {Api.Occupancy} */
  occupancy = { window_s: 0, zones: [], unplaced: 0 };
  /** @type {Api.EventInfo[]} */
  events = [];
  /** @type {Api.ExplainedEstimate | undefined} */
  explained;
  /** @type {Api.CorrectionInfo[]} of the chosen device */
  corrections = [];
  /** @type {"devices" | "zones" | "events"} */
  tab = "devices";
  search = "";
  #asked = 0;

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.plan = new LivePlan(page, new Building([], [], []), (device) => this.choose(device));
  }

  get chosen() {
    return this.page.params.get("device") ?? "";
  }

  async loadSite() {
    const { api } = this.page;
    const [site, building, devices] = await Promise.all([
      api.get(""),
      Building.load(api),
      api.list("devices"),
    ]);
    this.hasMap = Object.keys(site.maps).length > 0;
    this.plan.building = building;
    this.enrolled = devices.toSorted((a, b) => byName(a.name, b.name));
    await this.#loadCorrections();
  }

  async refresh() {
    const { page } = this;
    const asked = ++this.#asked;
    const [estimates, occupancy, explained, events] = await Promise.all([
      this.#estimates(),
      page.api.get("/occupancy"),
      this.#explain(),
      this.tab === "events" ? page.api.get("/events", { order: "newest", limit: MOST_EVENTS }) : this,
    ]);
    if (asked !== this.#asked) return; // the user has chosen something else meanwhile
    Object.assign(this, { estimates, occupancy, explained, events: events.events });
    // The view follows the chosen device up and down the stairs.
    if (explained?.floor) page.remember("floor", explained.floor);
    this.plan.update(page.params.get("floor"), estimates, occupancy, this.chosen);
    this.draw();
  }

  /** Strangers may be cut off at the limit, but never the enrolled. */
  async #estimates() {
    const { api } = this.page;
    const all = await api.list("estimates", { limit: MOST_DOTS });
    if (all.length < MOST_DOTS) return all;
    const enrolled = await api.list("estimates", { limit: 50000, kind: "enrolled" });
    return [...enrolled, ...all.filter(({ kind }) => kind !== "enrolled")];
  }

  /** @returns {Promise<Api.ExplainedEstimate | undefined>} */
  async #explain() {
    try {
      return this.chosen ? await this.page.api.get(at`/devices/${this.chosen}/estimate`) : undefined;
    } catch (error) {
      if (!(error instanceof Problem) || error.passing) throw error;
      this.page.remember("device", ""); // it has been deleted or renamed
    }
  }

  async #loadCorrections() {
    if (!this.enrolled.some(({ name }) => name === this.chosen)) return;
    this.corrections = (await this.page.api.get(at`/devices/${this.chosen}/corrections`)).corrections;
  }

  /** @param {string} device */
  async choose(device) {
    this.page.remember("device", device);
    await this.#loadCorrections();
    await this.refresh();
  }

  draw() {
    const { page, plan, occupancy } = this;
    const { building, stage } = plan;
    const openFloor = (/** @type {string} */ name) => {
      page.remember("floor", name);
      return this.choose("");
    };
    const sum = (/** @type {"devices" | "enrolled" | "stable" | "randomised"} */ kind) =>
      number(occupancy.zones.reduce((total, zone) => total + zone[kind], 0));
    const lead = [
      h("b", `Devices in zones: ${sum("devices")}`),
      ` · ${sum("enrolled")} enrolled · ${sum("stable")} stable and ${sum("randomised")} randomised addresses`,
      occupancy.unplaced > 0 && ` · ${number(occupancy.unplaced)} more in no zone`,
    ];

    page.show(
      heading("Live", lead, floorPicker(building, stage.floor.name, openFloor)),
      this.#trouble(),
      h(
        "div.workspace",
        plan.isDrawn
          ? h("div.card.canvas-card", stage.element, this.#legend())
          : h("div.card", this.#tiles()),
        h(
          "aside.card.panel",
          { "aria-label": "Details" },
          this.explained ? this.#device(this.explained) : this.#lists(),
        ),
      ),
    );
  }

  /** @param {Api.ExplainedEstimate} estimate */
  #device(estimate) {
    const { page, occupancy } = this;
    const own = this.corrections.filter(({ device }) => device === estimate.device);
    const changed = () => this.loadSite().then(() => this.refresh());
    const zones = occupancy.zones.map(({ zone }) => zone);
    return explanation(
      page,
      estimate,
      () => this.choose(""),
      correctionsOf(page, estimate, zones, own, changed),
    );
  }

  #trouble() {
    const { page } = this;
    const radios = this.plan.building.monitors.flatMap(radiosOf);
    if (!this.hasMap)
      return notice(
        "info",
        "There is no map yet, so devices are heard but not placed. Say which room each monitor is in.",
        button("Go to Monitors", page.link("monitors")),
      );
    if (radios.some(({ status, mode }) => status === "up" && mode === "capture")) return null;
    return notice(
      "warn",
      "No monitor is capturing, so nothing here is up to date.",
      button("See monitors", page.link("monitors")),
    );
  }

  #legend() {
    return h(
      "div.hint.legend",
      h("span", "0", h("i.ramp", { style: { "--most": `${SHADES[1] * 100}%` } }), number(this.plan.most)),
      h("span", h("i.dot", { style: { color: "var(--enrolled)" } }), "Enrolled"),
      this.page.session.who.strangers
        ? h("span", h("i.dot.small", { style: { color: "var(--stranger)" } }), "Stranger")
        : h("span", "Strangers are in the counts only"),
      h("span.spacer"),
      h("span", `Devices heard in the last ${duration(this.occupancy.window_s)}, not people`),
    );
  }

  /** For a floor of which nothing is drawn. */
  #tiles() {
    const { building, stage } = this.plan;
    const here = this.occupancy.zones.filter((zone) => building.floorOf(zone) === stage.floor.name);
    const most = Math.max(1, ...here.map(({ devices }) => devices));
    const tiles = here.map(({ zone, devices }) =>
      h(
        "li",
        { style: { "--shade": `${(100 * SHADES[1] * devices) / most}%` } },
        h("span", zone),
        h("b.place", number(devices)),
      ),
    );
    return [
      h("ul.tiles", tiles),
      h("p.muted", "Once this floor has a plan and its zones are drawn, devices appear on it."),
    ];
  }

  #lists() {
    const { page, tab } = this;
    const open = (/** @type {Live["tab"]} */ wanted) => {
      [this.tab, this.search] = [wanted, ""];
      return this.refresh();
    };
    /** @type {Props["oninput"]} */
    const oninput = ({ target }) => {
      this.search = target.value.trim().toLowerCase();
      this.draw();
    };
    return h(
      "section",
      segments(
        "List",
        [
          ["devices", "Devices"],
          ["zones", "Zones"],
          ["events", "Events"],
        ],
        tab,
        open,
      ),
      tab === "devices" &&
        this.enrolled.length > 8 &&
        h("input", {
          type: "search",
          "aria-label": "Search devices",
          placeholder: "Search",
          value: this.search,
          oninput,
        }),
      tab === "devices" &&
        deviceList(page, this.enrolled, this.estimates, this.search, (device) => this.choose(device)),
      tab === "zones" && zoneList(this.occupancy),
      tab === "events" && eventList(this.events),
    );
  }
}
