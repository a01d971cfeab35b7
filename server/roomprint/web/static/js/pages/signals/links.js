// A self-survey's links: the level at which each monitor heard each other, on the plan and as a table.

import { floorPicker, monitorMarker, PlanStage } from "../../stage/plan-stage.js";
import { button, select } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { byName, clock, dbm, listed, number, sentence } from "../../ui/format.js";
import { card, empty, loudness, notice, progress, table } from "../../ui/parts.js";
import { colour } from "../../ui/theme.js";
import { startSelfSurvey } from "../survey/starting.js";
import { signedDb } from "./gains.js";

/** @typedef {import("./index.js").View} View */

// A hundred monitors have thousands of links, which nobody reads in one table.
const MOST_ROWS = 100;
const WIDEST_LINE_PX = 7;

export class Links {
  /** @type {Api.LinkInfo[]} */
  #shown = [];
  /** @type {import("../../building.js").PlacedMonitor[]} */
  #placed = [];
  /** @type {Api.Result["findings"]} */
  #findings = {};

  /** @param {Page} page */
  constructor(page) {
    this.stage = new PlanStage(page, {
      paint: (pen) => this.#paint(pen),
      markers: () => [
        ...this.stage.zoneLabels(),
        ...this.#placed.map((monitor) =>
          monitorMarker(monitor, Object.hasOwn(this.#findings, monitor.name) ? "warn" : "plain"),
        ),
      ],
    });
  }

  /** @param {View} view @param {Api.SelfSurveyInfo[]} selfSurveys of its radio, the oldest first */
  card(view, selfSurveys) {
    const { page, building, radio, refresh } = view;
    const running = selfSurveys.find(({ result }) => !result);
    const done = selfSurveys.flatMap(({ result, ...rest }) => (result ? [{ ...rest, result }] : []));
    const index = done.findIndex(({ id }) => String(id) === page.params.get("run"));
    const [chosen, earlier] = [done.at(index), done.slice(0, index).at(-1)];
    const start = () => startSelfSurvey(page, building, radio).then(refresh);
    const actions = [
      done.length > 1 &&
        select(
          { "aria-label": "Self-survey" },
          done.toReversed().map(({ id, started }) => [String(id), clock(started)]),
          String(chosen?.id),
          chooser(view, "run"),
        ),
      page.canSurvey && button("Self-survey", start, { icon: "monitor", disabled: Boolean(running) }),
    ];
    return card(
      {
        title: "Links",
        lead:
          chosen &&
          `The level at which each monitor heard each other, in the self-survey of ${clock(chosen.started)}.`,
        actions,
      },
      running &&
        progress(
          "The monitors are surveying each other…",
          (page.now() - running.started) / (running.ends - running.started),
        ),
      chosen
        ? this.#result(view, chosen.result, earlier?.result)
        : empty(
            "monitor",
            "No self-survey yet",
            "In a self-survey the monitors take turns to beacon, with no walk.",
          ),
    );
  }

  /** @param {View} view @param {Api.Result} result @param {Api.Result} [earlier] the one before */
  #result(view, result, earlier) {
    const { page, building } = view;
    const monitor = result.monitors.find((name) => name === page.params.get("monitor")) ?? "";
    this.#shown = result.links
      .filter(({ sender, listener }) => !monitor || sender === monitor || listener === monitor)
      .sort((a, b) => byName(a.listener, b.listener) || b.rssi - a.rssi);
    this.stage.showFloor(building, page.params.get("floor"));
    const floor = this.stage.floor.name;
    [this.#placed, this.#findings] = [building.monitorsOn(floor), result.findings];
    const findings = Object.entries(result.findings).map(([name, finding]) => `${name} (${finding})`);
    return [
      findings.length > 0 && notice("warn", `It found trouble with ${listed(findings)}.`),
      result.note && notice("info", sentence(result.note)),
      h(
        "div.row",
        select(
          { "aria-label": "Links of" },
          [["", "All monitors"], ...result.monitors],
          monitor,
          chooser(view, "monitor"),
        ),
        floorPicker(building, floor, chooser(view, "floor")),
      ),
      this.#placed.length > 0 && h("div.links-plan", this.stage.element),
      this.#table(earlier),
      gainsOf(result),
    ];
  }

  /** @param {Api.Result} [earlier] */
  #table(earlier) {
    if (!this.#shown.length) return h("p.muted", "No link was heard.");
    const keyOf = (/** @type {Api.LinkInfo} */ { sender, listener }) => JSON.stringify([sender, listener]);
    const before = new Map(earlier?.links.map((link) => [keyOf(link), link.rssi]));
    const rows = this.#shown.slice(0, MOST_ROWS).map((link) => {
      const was = before.get(keyOf(link));
      const change = was === undefined ? "–" : signedDb(link.rssi - was);
      return { key: keyOf(link), cells: [h("b", link.listener), link.sender, dbm(link.rssi), change] };
    });
    return [
      table(["Monitor", "Heard", "#Level", "#Since the one before"], rows),
      this.#shown.length > MOST_ROWS &&
        h(
          "p.muted",
          `These are ${MOST_ROWS} of ${number(this.#shown.length)} links. Choose a monitor to see its own.`,
        ),
    ];
  }

  /** The louder a link, the wider its line. @param {Pen} pen */
  #paint(pen) {
    const { stage } = this;
    for (const { polygon } of stage.zones) stage.paintZone(pen, polygon, "muted", 0);
    const places = new Map(this.#placed.map(({ name, x, y }) => [name, /** @type {Point} */ ([x, y])]));
    Object.assign(pen, { strokeStyle: colour("accent"), globalAlpha: 0.35 });
    for (const { sender, listener, rssi } of this.#shown) {
      const [from, to] = [places.get(sender), places.get(listener)];
      if (!from || !to) continue;
      pen.lineWidth = Math.max(1, WIDEST_LINE_PX * loudness(rssi));
      stage.trace(pen, [from, to], false);
      pen.stroke();
    }
  }
}

/** Makes the handler of a choice that is kept in the address. @param {View} view @param {string} name */
const chooser =
  ({ page, draw }, name) =>
  (/** @type {string} */ value) => {
    page.remember(name, value);
    draw();
  };

/** @param {Api.Result} result */
function gainsOf({ gains_db, gains_applied }) {
  const gains = Object.entries(gains_db).map(([monitor, db]) => `${monitor} ${signedDb(db)}`);
  const fate = gains_applied
    ? "They were applied."
    : "They were not applied: that needs every survey to be made with the monitors beaconing, and no monitor to have changed.";
  return gains.length > 0 && h("p.muted", `It measured these gains: ${listed(gains, 20)}. ${fate}`);
}
