// Where devices are now.

import { at, Problem, unlessGone } from "../../api.js";
import { Building, isListening, surveyedPoints } from "../../building.js";
import { floorPicker } from "../../stage/plan-stage.js";
import { button, segments } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { byName, duration, number } from "../../ui/format.js";
import { heading, notice } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";
import { SiteTime } from "../history/site-time.js";
import { listeningNotice } from "../listening.js";
import { correctionsOf } from "./corrections.js";
import { LivePlan, SHADES } from "./live-plan.js";
import { deviceList, eventList, explanation, zoneList } from "./panel.js";
import { liveForSurveyor } from "./surveyor.js";

// The server works out new estimates once a second.
const REFRESH_MS = 1000;
const BUILDING_MS = 5000;
// More dots than this say nothing that the shading does not. Counts always take in every device.
const MOST_DOTS = 5000;
const MOST_EVENTS = 40;
/** @type {[string, string][]} */
const TABS = [
  ["devices", "Devices"],
  ["zones", "Zones"],
  ["events", "Events"],
];

/** @param {Page} page */
export async function live(page) {
  if (!page.canRead) return liveForSurveyor(page);
  const view = new Live(page);
  await page.every(BUILDING_MS, () => view.loadSite());
  if (!view.plan.building.floors.length || view.plan.building.floors.some((floor) => !floor.plan))
    view.plan.surveyed = await surveyedPoints(page.api);
  await page.every(REFRESH_MS, () => view.refresh());
  page.onStaleChange = () => view.draw();
  page.onParamsChange = () => view.followAddress();
}

class Live {
  hasMap = false;
  siteTime = new SiteTime("UTC");
  /** @type {Api.DeviceInfo[]} */
  enrolled = [];
  /** @type {Api.EstimatePage} */
  listing = { estimates: [], unavailable: [] };
  /** @type {Api.Occupancy} */
  occupancy = { window_s: 0, zones: [], unplaced: 0 };
  /** @type {Api.EventInfo[] | undefined} */
  events;
  /** @type {Api.ExplainedEstimate | undefined} */
  explained;
  /** @type {Api.CorrectionInfo[]} of the chosen device */
  corrections = [];
  search = "";
  #asked = 0;
  /** The user has just chosen a device, which gets the focus once it has loaded. */
  #isOpening = false;

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.plan = new LivePlan(page, new Building([], [], []), (device) => this.choose(device));
  }

  get chosen() {
    return this.page.params.get("device") ?? "";
  }

  get tab() {
    return TABS.find(([name]) => name === this.page.params.get("list"))?.[0] ?? "devices";
  }

  async loadSite() {
    const { api } = this.page;
    const [site, building, devices] = await Promise.all([
      api.get(""),
      Building.load(api),
      api.list("devices"),
    ]);
    this.hasMap = Object.keys(site.maps).length > 0;
    this.siteTime = new SiteTime(site.settings.time_zone);
    this.plan.building = building;
    this.enrolled = devices.toSorted((a, b) => byName(a.name, b.name));
    await this.#loadCorrections();
  }

  async refresh() {
    const { page } = this;
    const asked = ++this.#asked;
    const [listing, occupancy, explained, events] = await Promise.all([
      this.#listing(),
      page.api.get("/occupancy"),
      this.#explain(),
      this.tab === "events" ? page.api.get("/events", { order: "newest", limit: MOST_EVENTS }) : null,
    ]);
    if (asked !== this.#asked) return; // the user has chosen something else meanwhile
    Object.assign(this, { listing, occupancy, explained, events: events?.events });
    // The view follows the chosen device up and down the stairs.
    if (explained?.floor) page.remember("floor", explained.floor);
    this.#update();
  }

  #update() {
    this.plan.update(this.page.params.get("floor"), this.listing.estimates, this.occupancy, this.chosen);
    this.draw();
    if (!this.#isOpening || this.explained?.device !== this.chosen) return;
    this.#isOpening = false;
    this.plan.reveal();
    this.#focus("aside h2");
  }

  /** Strangers may be cut off at the limit, but never the enrolled. @returns {Promise<Api.EstimatePage>} */
  async #listing() {
    const { api } = this.page;
    /** @type {Api.EstimatePage} */
    const all = await api.get("/estimates", { limit: MOST_DOTS });
    if (all.estimates.length < MOST_DOTS) return all;
    const enrolled = await api.list("estimates", { limit: 50000, kind: "enrolled" });
    return { ...all, estimates: [...enrolled, ...all.estimates.filter(({ kind }) => kind !== "enrolled")] };
  }

  /** @returns {Promise<Api.ExplainedEstimate | undefined>} */
  async #explain() {
    const { page, chosen } = this;
    try {
      return chosen ? await page.api.get(at`/devices/${chosen}/estimate`) : undefined;
    } catch (error) {
      if (!(error instanceof Problem) || error.passing || error.status === 401) throw error;
      if (chosen !== this.chosen) return;
      toast(`There is no device called “${chosen}”. It may have been renamed or deleted.`, "bad");
      page.remember("device");
    }
  }

  async #loadCorrections() {
    if (!this.enrolled.some(({ name }) => name === this.chosen)) return;
    const made = await this.page.api.get(at`/devices/${this.chosen}/corrections`).catch(unlessGone); // the refresh says so
    this.corrections = made?.corrections ?? [];
  }

  /** Open a device, or with "" go back to the lists. @param {string} device */
  choose(device) {
    const { page } = this;
    if (!device) return this.chosen && page.back("device");
    if (this.chosen) page.remember("device", device);
    else page.navigate("device", device);
    return this.followAddress();
  }

  /** Show what the address says, and move the focus with it. */
  async followAddress() {
    const { page, plan } = this;
    const closed = !this.chosen && this.explained?.device;
    if (closed) {
      // This needs no answer from the server, and the floor in view stays.
      this.#asked++;
      this.explained = undefined;
      page.remember("floor", plan.stage.floor.name);
      this.#update();
      this.#focus(`[data-device="${CSS.escape(closed)}"]`);
      return;
    }
    this.#isOpening = true;
    await this.#loadCorrections();
    await this.refresh();
  }

  /** @param {string} selector */
  #focus(selector) {
    const element = this.page.element.querySelector(selector);
    if (!(element instanceof HTMLElement)) return;
    element.focus({ preventScroll: true });
    element.scrollIntoView({ block: "nearest" });
  }

  draw() {
    const { page, plan, occupancy } = this;
    const { building, stage } = plan;
    const openFloor = (/** @type {string} */ name) => {
      page.remember("floor", name);
      this.#update();
      return this.choose("");
    };
    const sum = (/** @type {"devices" | "enrolled" | "stable" | "randomised"} */ kind) =>
      number(occupancy.zones.reduce((total, zone) => total + zone[kind], 0));
    const lead = !building.monitors.some(isListening)
      ? "Devices in zones: not known"
      : [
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
      correctionsOf(page, { device: () => estimate.device, zones, made: own, changed }),
    );
  }

  #trouble() {
    const { page } = this;
    const { building, stage } = this.plan;
    if (!this.hasMap)
      return notice(
        "info",
        "There is no map yet, so devices are heard but not placed. Say which room each monitor is in.",
        button("Go to Monitors", page.link("monitors")),
      );
    const onFloor = building.monitors.filter((monitor) => building.floorOf(monitor) === stage.floor.name);
    return listeningNotice(page, building, onFloor);
  }

  /** An empty zone that nothing listens to is not known to be empty. */
  #countFormat() {
    const { building } = this.plan;
    const [noneListens, silent] = [!building.monitors.some(isListening), building.floorsNotListenedTo];
    return (/** @type {Api.ZoneCount} */ zone) =>
      !zone.devices && (noneListens || silent.includes(building.floorOf(zone))) ? "–" : number(zone.devices);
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
    const countOf = this.#countFormat();
    const tiles = here.map((each) =>
      h(
        "li",
        { style: { "--shade": `${(100 * SHADES[1] * each.devices) / most}%` } },
        h("span", each.zone),
        h("b.place", countOf(each)),
      ),
    );
    return [
      h("ul.tiles", tiles),
      h("p.muted", "Once this floor has a plan and its zones are drawn, devices appear on it."),
    ];
  }

  #lists() {
    const { page, tab } = this;
    const open = (/** @type {string} */ wanted) => {
      page.remember("list", wanted);
      this.draw();
    };
    /** @type {Props["oninput"]} */
    const oninput = ({ target }) => {
      this.search = target.value;
      this.draw();
    };
    return h(
      "section",
      segments("List", TABS, tab, open),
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
        deviceList(page, this.enrolled, this.listing, this.search.trim().toLowerCase(), (device) =>
          this.choose(device),
        ),
      tab === "zones" && zoneList(this.occupancy, this.#countFormat()),
      tab === "events" && eventList(this.events, this.siteTime),
    );
  }
}
