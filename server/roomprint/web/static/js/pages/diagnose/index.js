// Whether the radio map can tell the zones apart, and what to change.

import { Problem } from "../../api.js";
import { Building } from "../../building.js";
import { stepOf } from "../../page.js";
import { button, field, numberInput, segments } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { save } from "../../ui/download.js";
import { counted, listed, moment, RADIO_NAMES, sentence } from "../../ui/format.js";
import { empty, heading, notice, progress } from "../../ui/parts.js";
import { compare } from "../comparing.js";
import { Changes } from "./changes.js";
import { Explorer } from "./explorer.js";
import { findings } from "./findings.js";
import { exclude, relabel } from "./remedies.js";
import { Report } from "./report.js";

const REFRESH_MS = 1500;
/** @type {Record<Api.Verdict["grade"], Tone>} */
const TONES = { good: "good", fair: "warn", poor: "bad", unjudged: "info" };

/** @param {Page} page */
export async function diagnose(page) {
  const [site, jobs] = await Promise.all([page.api.get(""), page.api.list("jobs")]);
  const radios = /** @type {Api.Radio[]} */ (Object.keys(site.needs));
  const view = new Diagnosing(page, radios);
  const own = jobs.filter(({ kind, radio }) => kind === "diagnose" && radio === view.radio);
  const [done, running] = [
    own.findLast(({ state }) => state === "done"),
    own.findLast(({ state }) => state === "queued" || state === "running"),
  ];
  if (done) await view.open(done);
  await page.every(REFRESH_MS, () => view.refresh());
  if (running) await view.follow(running);
}

class Diagnosing {
  /** @type {Api.MapInfo[] | undefined} The diagnosed, the active and the newest, the oldest first. */
  maps;
  /** @type {Api.MapNeeds | undefined} */
  needs;
  building = new Building([], [], []);
  /** @type {Api.SurveyInfo[]} */
  surveys = [];
  /** @type {Explorer | undefined} */
  explorer;
  /** @type {Api.JobInfo | undefined} */
  running;
  failure = "";
  #shown = new AbortController();

  /** @param {Page} page @param {Api.Radio[]} radios those with a survey */
  constructor(page, radios) {
    this.page = page;
    this.radios = radios;
    this.radio = radios.find((radio) => radio === page.params.get("radio")) ?? radios.at(0) ?? "ble";
  }

  get newest() {
    return this.maps?.at(-1);
  }

  /** The version that the diagnosis on show is of. One asked for through the API may name none. */
  get diagnosed() {
    const job = this.explorer?.report.job;
    return (
      job &&
      this.maps?.findLast((map) =>
        job.options.version ? map.version === job.options.version : map.created <= job.created,
      )
    );
  }

  async refresh() {
    const { api } = this.page;
    const [site, maps, building, surveys] = await Promise.all([
      api.get(""),
      this.#versions(this.explorer?.report.job),
      Building.load(api),
      api.list("surveys"),
    ]);
    [this.building, this.surveys] = [building, surveys];
    [this.needs, this.maps] = [site.needs[this.radio], maps];
    this.draw();
  }

  /** @param {Api.JobInfo} [job] a diagnosis, whose version is wanted too @returns {Promise<Api.MapInfo[]>} */
  async #versions(job, newest = 1) {
    const version = job?.options.version;
    const maps = await this.page.api.list("maps", {
      newest,
      ...(version ? { version } : job && { at: job.created }),
    });
    return maps.filter(({ radio }) => radio === this.radio);
  }

  /** @param {Api.JobInfo} job */
  async open(job) {
    const { page } = this;
    const [report, building, maps] = await Promise.all([
      Report.load(page, job),
      Building.load(page.api),
      this.#versions(job),
    ]);
    this.maps = maps;
    const earlier = this.explorer && report.hasRowsOf(this.explorer.report) ? this.explorer : undefined;
    if (earlier) report.inherit(earlier.report);
    this.#shown.abort();
    this.#shown = new AbortController();
    this.explorer = new Explorer(
      page,
      building,
      report,
      () => this.draw(),
      AbortSignal.any([page.signal, this.#shown.signal]),
    );
    if (earlier) this.explorer.carryOn(earlier);
  }

  /** @param {Api.JobInfo} job */
  async follow(job) {
    this.failure = "";
    try {
      await this.page.finished(job, (latest) => {
        this.running = latest;
        this.draw();
      });
      await this.open(job);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.failure = error.status === 404 ? "" : error.message; // gone means cancelled
    }
    this.running = undefined;
    this.draw();
  }

  /** @param {Api.MapInfo | undefined} map @param {Partial<Parameters<typeof Report.ask>[2]>} wish */
  async run(map, wish = {}) {
    if (!this.page.isAdmin)
      throw new Problem("That view has not been made yet, and making it needs an admin token.");
    if (this.running) throw new Problem("Wait for the diagnosis that is under way, or cancel it.");
    if (map)
      this.follow(
        await Report.ask(this.page, map, { view: { method: "tsne", vectors: "ternary" }, ...wish }),
      );
  }

  draw() {
    const { page, explorer, running, needs, newest } = this;
    if (!this.maps) return;
    const { report } = explorer ?? {};
    const lead = report
      ? `${this.diagnosed ? `Version ${this.diagnosed.version}` : "The surveys"}: ${counted(report.diagnosis.survey.rows, "row")}, diagnosed ${moment(report.job.created)}.`
      : "Whether the map can tell your zones apart, and what to change.";
    const download = async () =>
      save("report.html", await page.api.file(`/jobs/${report?.job.id}/files/report.html`));
    page.show(
      heading(
        "Diagnose",
        lead,
        this.radios.length > 1 &&
          segments(
            "Radio",
            this.radios.map((radio) => [radio, RADIO_NAMES[radio]]),
            this.radio,
            (radio) => page.go("diagnose", { radio }),
          ),
        report && button("Report", download, { icon: "download" }),
        report && button("Versions", page.link("maps"), { icon: "maps" }),
      ),
      h(
        "div.stack",
        this.failure && notice("bad", `The diagnosis failed. ${this.failure}`),
        needs?.error && notice("bad", `The last map could not be built. ${sentence(needs.error)}`),
        running ? this.#progress(running) : report && this.#outdated(),
        report && verdictNotice(report.diagnosis.verdict),
        report?.diagnosis.warnings?.map((warning) => notice("warn", warning)),
      ),
      explorer ? this.#results(explorer) : !running && h("div.card", this.#nothingYet(newest)),
    );
  }

  /** Whether another view of the diagnosed version can be asked for now. */
  get #canRun() {
    return this.page.isAdmin && !this.running && this.diagnosed !== undefined;
  }

  /** @param {Explorer} explorer */
  #results(explorer) {
    const { report } = explorer;
    const changes = new Changes(report, this.building, this.surveys, this.diagnosed, this.newest);
    const propose = this.#canRun && report.views.plan_maps.length > 0 && (() => this.#propose(explorer));
    return [
      explorer.view((view) => this.#switchView(explorer, view), this.#selection(explorer, changes)),
      findings(explorer, changes, propose, () => this.refresh()),
    ];
  }

  /** @param {Api.MapInfo} [newest] */
  #nothingYet(newest) {
    const { page } = this;
    if (this.needs?.building)
      return empty("maps", "The map is being built", "It can be diagnosed in a moment.");
    if (!newest)
      return empty(
        "diagnose",
        "Nothing to diagnose yet",
        "A diagnosis needs a survey.",
        button("Go to Survey", page.link("survey"), { look: "primary" }),
      );
    const text =
      "A diagnosis tests the map on rows that it has not seen, draws the signals beside the plan, and says what would help most.";
    return empty(
      "diagnose",
      `Version ${newest.version} has not been diagnosed`,
      text,
      page.isAdmin && button("Run a diagnosis", () => this.run(newest), { look: "primary" }),
    );
  }

  /** @param {Api.JobInfo} job */
  #progress(job) {
    const cancel =
      this.page.isAdmin && button("Cancel", () => this.page.api.delete(`/jobs/${job.id}`), { look: "quiet" });
    return h("div.card.running", progress(stepOf(job), job.progress), cancel);
  }

  #outdated() {
    const { page, newest, diagnosed } = this;
    if (this.needs?.building) return notice("info", "A new version of the map is being built…");
    if (!newest || newest === diagnosed) return null;
    return notice(
      "info",
      `Version ${newest.version} has been built since${newest.active ? ", and is active" : ", and is waiting"}.`,
      page.isAdmin &&
        diagnosed &&
        button(`Compare with version ${diagnosed.version}`, () => this.#compare(diagnosed, newest)),
      page.isAdmin && button("Diagnose it", () => this.run(newest), { look: "primary" }),
    );
  }

  /** @param {Api.MapInfo} diagnosed @param {Api.MapInfo} newest */
  async #compare(diagnosed, newest) {
    // If the newest was held back, those between say whether going back must pin the diagnosed one.
    const between = newest.problems.length ? newest.version - diagnosed.version : 1;
    await compare(this.page, diagnosed, newest, await this.#versions(this.explorer?.report.job, between));
  }

  /** @param {Explorer} explorer @param {import("./report.js").ViewChoice} view */
  async #switchView(explorer, view) {
    const { zoom, index } = explorer.projection;
    const made = explorer.report.projection(view, zoom);
    if (made) explorer.project(made);
    this.draw();
    const { report } = explorer;
    const propose = report.diagnosis.proposed_zones.length || undefined;
    if (!made) await this.run(this.diagnosed, { view, zoom: zoom ? zonesOf(report, index) : [], propose });
  }

  /** @param {Explorer} explorer @param {Changes} changes */
  #selection(explorer, changes) {
    const { page } = this;
    const { report, projection } = explorer;
    const indices = [...explorer.selected];
    const zones = zonesOf(report, indices);
    const rows = page.isAdmin ? changes.untouched(indices.map((index) => report.rows.row[index])) : [];
    // A version goes by today's names, so it does not know a zone that has been renamed since the diagnosis.
    const canZoom = this.#canRun && zones.length > 0 && zones.every((zone) => zone in changes.coverageThen);
    const unzoom = () => {
      explorer.project(report.projection(projection.view, false) ?? report.views.projections[0]);
      this.draw();
    };
    return h(
      "div.toolbar.selection",
      h(
        "span",
        { role: "status" },
        indices.length
          ? [h("b", `${counted(indices.length, "row")} selected`), zones.length > 0 && ` in ${listed(zones)}`]
          : h("span.muted", "Drag a loop around points, in either view, to see them in the other."),
      ),
      h("span.spacer"),
      projection.zoom && button("Show all zones", unzoom),
      indices.length > 0 && [
        canZoom &&
          button(`Zoom to ${counted(zones.length, "zone")}`, () =>
            this.run(this.diagnosed, { view: projection.view, zoom: zones }),
          ),
        rows.length > 0 && [
          this.building.zones.length > 0 && button("Relabel these rows", () => relabel(page, changes, rows)),
          button("Exclude these rows", () => exclude(page, report, rows)),
        ],
        button("Clear", () => explorer.select([]), { look: "quiet" }),
      ],
    );
  }

  /** @param {Explorer} explorer */
  #propose({ report, projection }) {
    const count = numberInput("count", Math.min(200, Math.max(2, report.zones.length || 4)), {
      min: 2,
      max: 200,
      step: 1,
    });
    const body = field(
      "How many zones?",
      count,
      "They follow the signals' own clusters, and are shown dashed on the plan until you accept them.",
    );
    return ask({ title: "Propose zones", confirm: "Propose", body }, (values) =>
      this.run(this.diagnosed, { view: projection.view, propose: Number(values.get("count")) }),
    );
  }
}

/** @param {Api.Verdict} verdict */
const verdictNotice = ({ grade, sentence, tracking }) =>
  notice(TONES[grade], [h("b", sentence), tracking && h("div", tracking)]);

/** @param {Report} report @param {number[]} indices */
const zonesOf = ({ rows }, indices) => [...new Set(indices.map((index) => rows.zone[index]))].filter(Boolean);
