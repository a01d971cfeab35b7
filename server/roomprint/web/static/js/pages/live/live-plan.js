// The plan with zones shaded by their counts, strangers as dots, and enrolled devices as pins.

import { healthOf, isListening, whyNotListening } from "../../building.js";
import { between, middleOf } from "../../stage/geometry.js";
import { monitorMarker, PlanStage } from "../../stage/plan-stage.js";
import { stamper } from "../../stage/symbols.js";
import { h } from "../../ui/dom.js";
import { number, percent } from "../../ui/format.js";
import { colour } from "../../ui/theme.js";
import { STATES } from "./states.js";
import { placeTags } from "./tags.js";

const GLIDE_MS = 600;
// More names than this cannot be read. The rest are dots, and can be found in the list.
const MOST_PINS = 40;
export const SHADES = [0.08, 0.42];
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** @typedef {{estimate: Api.Estimate, from: Point, to: Point}} Dot */

export class LivePlan {
  /** @type {Map<string, Dot>} */
  #dots = new Map();
  /** @type {Dot[]} */
  #pins = [];
  /** @type {Map<string, number>} */
  #counts = new Map();
  #updated = 0;
  #chosen = "";
  /** The greatest count on the floor in view. */
  most = 1;
  /** @type {Api.CoveredPoint[]} They frame a floor that has no picture. */
  surveyed = [];
  isDrawn = false;

  /** @param {Page} page @param {Building} building @param {(device: string) => void} choose */
  constructor(page, building, choose) {
    this.building = building;
    this.choose = choose;
    this.stage = new PlanStage(page, {
      paint: (pen) => this.#paint(pen),
      markers: () => this.#markers(),
      tap: () => choose(""),
    });
  }

  /** @param {string | null} floor @param {Api.Estimate[]} estimates @param {Api.Occupancy} occupancy @param {string} chosen */
  update(floor, estimates, occupancy, chosen) {
    const { stage, building } = this;
    const here = estimates.filter(
      (estimate) => estimate.state !== "outside" && building.floorOf(estimate) === building.floor(floor).name,
    );
    const surveyed = this.surveyed.filter((point) => building.floorOf(point) === building.floor(floor).name);
    stage.showFloor(
      building,
      floor,
      surveyed.map(({ x, y }) => [x, y]),
    );
    this.isDrawn = Boolean(stage.floor.plan || stage.zones.length || surveyed.length);
    const middles = new Map(stage.zones.map(({ name, polygon }) => [name, middleOf(polygon)]));
    const [before, share] = [this.#dots, this.#glided()];
    this.#dots = new Map();
    for (const estimate of here) {
      const to = placeOf(estimate, middles.get(estimate.zone ?? ""));
      const old = before.get(keyOf(estimate));
      if (to)
        this.#dots.set(keyOf(estimate), { estimate, to, from: old ? between(old.from, old.to, share) : to });
    }
    const enrolled = [...this.#dots.values()].filter((dot) => dot.estimate.kind === "enrolled");
    this.#pins =
      enrolled.length > MOST_PINS ? enrolled.filter((dot) => dot.estimate.device === chosen) : enrolled;
    this.#counts = new Map(occupancy.zones.map(({ zone, devices }) => [zone, devices]));
    this.most = Math.max(1, ...stage.zones.map(({ name }) => this.#counts.get(name) ?? 0));
    [this.#updated, this.#chosen] = [performance.now(), chosen];
  }

  /** Bring the chosen device's pin into view, both on the plan and in the window. */
  reveal() {
    const pin = this.#pins.find(({ estimate }) => estimate.device === this.#chosen);
    if (!pin) return;
    this.stage.approach(pin.to);
    this.stage.element.scrollIntoView({ block: "nearest" });
  }

  /** How far the dots have come towards their new places, from 0 to 1. */
  #glided() {
    const time = stillness.matches ? 1 : Math.min(1, (performance.now() - this.#updated) / GLIDE_MS);
    return time * (2 - time);
  }

  /** @param {Pen} pen */
  #paint(pen) {
    const { stage } = this;
    for (const { name, polygon } of stage.zones) {
      const count = this.#counts.get(name) ?? 0;
      stage.paintZone(
        pen,
        polygon,
        count ? "accent" : "muted",
        count && SHADES[0] + ((SHADES[1] - SHADES[0]) * count) / this.most,
      );
    }
    const share = this.#glided();
    const radius = this.#dots.size > 300 ? 1.75 : 3;
    const stranger = stamper(pen, { fill: colour("stranger"), radius });
    const enrolled = stamper(pen, {
      fill: colour("enrolled"),
      outline: colour("surface"),
      radius: radius + 1.5,
      shape: 3,
    });
    const pinned = new Set(this.#pins);
    for (const dot of this.#dots.values()) {
      if (!pinned.has(dot))
        (dot.estimate.kind === "enrolled" ? enrolled : stranger)(
          stage.toScreen(between(dot.from, dot.to, share)),
        );
    }
    const chosen = this.#pins.find((dot) => dot.estimate.device === this.#chosen);
    if (chosen?.estimate.radius_m) {
      pen.beginPath();
      pen.arc(
        ...stage.toScreen(between(chosen.from, chosen.to, share)),
        chosen.estimate.radius_m * stage.scale,
        0,
        2 * Math.PI,
      );
      Object.assign(pen, { fillStyle: colour("enrolled"), strokeStyle: colour("enrolled"), lineWidth: 1.5 });
      pen.setLineDash([4, 5]);
      pen.stroke();
      pen.globalAlpha = 0.12;
      pen.fill();
    }
    if (share < 1) stage.redraw();
  }

  /** @returns {Marker[]} */
  #markers() {
    const { stage } = this;
    const share = this.#glided();
    const count = (/** @type {string} */ zone) =>
      Boolean(this.#counts.get(zone)) && h("b.count", number(this.#counts.get(zone) ?? 0));
    const labels = stage.zoneLabels(count);
    const places = placeTags(
      this.#pins.map(({ to, estimate }) => ({ pixel: stage.toScreen(to), name: estimate.device })),
      labels.map(({ box }) => box),
      [stage.width, stage.height],
    );
    const pins = this.#pins.map(({ estimate: { device, state, zone, confidence }, from, to }, index) => {
      const place = places[index];
      const label = `${device}: ${zone ?? "no zone"}, ${STATES[state][1].toLowerCase()}`;
      const props = {
        "aria-label": label,
        "aria-pressed": device === this.#chosen,
        "data-state": state,
        "data-tag": place ? (place.below ? "below" : "above") : "crowded",
        style: { "--lift": `${place?.lift ?? 0}px`, "--shift": `${place?.shift ?? 0}px` },
        onclick: () => this.choose(device),
      };
      return {
        key: `device ${device}`,
        at: between(from, to, share),
        content: h("button.pin", props, h("span.tag", h("span", device), h("small", percent(confidence)))),
      };
    });
    const monitors = this.building.monitorsOn(stage.floor.name).map((monitor) => {
      const [tone] = healthOf(monitor);
      return monitorMarker(
        monitor,
        tone === "good" ? "plain" : tone,
        isListening(monitor) ? undefined : whyNotListening(monitor),
      );
    });
    return [...monitors, ...labels, ...pins];
  }
}

/** An enrolled device could be given a stranger's pseudonym for a name. @param {Api.Estimate} estimate */
const keyOf = ({ kind, device }) => kind[0] + device;

/**
 * A map surveyed by zone gives no positions. An enrolled device then gets a steady place within its zone.
 * @param {Api.Estimate} estimate @param {ReturnType<typeof middleOf>} [middle] of its zone @returns {Point | undefined}
 */
function placeOf({ x, y, kind, device }, middle) {
  if (x !== null && y !== null) return [x, y];
  if (!middle || kind !== "enrolled") return;
  const angle = [...device].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0) * 2.4;
  const reach = Math.min(middle.width, middle.height) / 3;
  return [middle.at[0] + reach * Math.cos(angle), middle.at[1] + reach * Math.sin(angle)];
}
