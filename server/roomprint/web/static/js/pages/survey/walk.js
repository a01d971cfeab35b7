// A walk in progress, laid out for one thumb. The page says where; a laptop or the monitors do the listening.

import { Problem, unlessGone } from "../../api.js";
import { Building } from "../../building.js";
import { distance } from "../../stage/geometry.js";
import { floorPicker } from "../../stage/plan-stage.js";
import { button, check, copyable, iconButton, segments, select } from "../../ui/controls.js";
import { ask, Dialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, listed } from "../../ui/format.js";
import { badge, bar, item, levels, notice } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";
import { discard, finish } from "./finishing.js";
import { placeInWords, refusedNotice, unsent } from "./lost-marks.js";
import { Outbox, secondsLeft } from "./outbox.js";
import { placeOf, WalkPlan } from "./walk-plan.js";

/** @typedef {import("./walk-storage.js").TimedMark} TimedMark */

const REFRESH_MS = 1000;
const CLOCK_MS = 250;
const STAYS_S = [10, 15, 30, 60];
// A zone is strolled through, which takes longer than standing at a point.
const STROLL_FACTOR = 3;
const BUZZ_MS = 200;
// A second tap this soon and this near is a bounce of the thumb: nobody walks that little.
const BOUNCE = { ms: 1000, metres: 1.5 };

/** @param {Page} page @param {number} id */
export async function walking(page, id) {
  /** @type {[Building, Api.Walk | undefined]} */
  const [building, walk] = await Promise.all([
    Building.load(page.api),
    page.api.get(`/walks/${id}`).catch(unlessGone),
  ]);
  if (walk?.state !== "open") return leave(page, `Walk ${id} has already ended.`);
  const view = new Walking(page, building, walk, await page.api.list("coverage", { radio: walk.radio }));
  if (page.signal.aborted) return;
  const timer = setInterval(() => view.draw(), CLOCK_MS);
  page.signal.addEventListener("abort", () => clearInterval(timer));
  keepAwake(page.signal);
  await page.every(REFRESH_MS, () => view.refresh());
}

/** The walk's address is replaced, so that Back does not lead into it again. @param {Page} page @param {string} message */
function leave(page, message, to = "survey") {
  if (page.signal.aborted || !location.hash.includes("walk=")) return;
  toast(message);
  location.replace(page.link(to));
}

export class Walking {
  isOffline = false;
  #wasRecording = false;

  /** @param {Page} page @param {Building} building @param {Api.Walk} walk @param {Api.CoveredPoint[]} earlier */
  constructor(page, building, walk, earlier) {
    this.page = page;
    this.building = building;
    this.outbox = new Outbox(page, walk);
    this.storage = this.outbox.storage;
    this.plan = new WalkPlan(page, building, walk, earlier, (at) => this.tap(at));
    this.plan.openFloor(page.params.get("floor"));
  }

  get walk() {
    return this.outbox.walk;
  }

  async refresh() {
    const refusals = this.storage.state.refused.length;
    try {
      await this.outbox.exchange();
      if (this.storage.state.refused.length > refusals) await this.reloadBuilding();
      this.isOffline = false;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.isOffline = error.passing;
      if (error.status === 404) return this.leave("This walk has been discarded.");
      if (!error.passing) toast(error.message, "bad");
    }
    this.leaveIfFinished();
    this.draw();
  }

  leaveIfFinished() {
    if (this.walk.state === "finished")
      this.leave(`Survey saved: ${counted(this.walk.fingerprints, "fingerprint")}. The map is being built.`);
  }

  /** A mark is most often refused because someone has renamed or deleted its zone or floor. */
  async reloadBuilding() {
    const earlier = this.building;
    this.building = this.plan.building = await Building.load(this.page.api);
    this.plan.openFloor(this.building.floorAfter(earlier, this.plan.stage.floor.name).name);
  }

  /** @param {string} message @param {string} [to] a page */
  leave(message, to) {
    leave(this.page, message, to);
  }

  /** @param {Omit<Api.Mark, "id">} where */
  mark(where) {
    this.outbox.mark(where);
    this.sent();
  }

  sent() {
    this.draw();
    this.refresh();
  }

  /** A tap on the plan, which may be a slip. @param {Point} at */
  async tap(at) {
    const { plan, scale } = this.plan.stage.floor;
    if (plan && !scale) return toast("This floor's plan has no scale yet, so pick a zone instead.", "bad");
    const last = this.outbox.marks.at(-1);
    const lastAt = last && Date.now() - last.time < BOUNCE.ms && placeOf(last);
    if (lastAt && distance(lastAt, at) < BOUNCE.metres) return;
    const where = this.plan.whereIs(at);
    if (where === "off the plan") return toast("That spot is off the plan, so it was not marked.", "bad");
    if (where === "inside" || !this.storage.state.asksOutsideZones) return this.markPoint(at);
    const body = [
      h("p", "Mark it only if you really are there, as in a corridor that has not been drawn."),
      check("Do not ask again during this walk", { name: "always" }),
    ];
    await ask({ title: "That spot is in no zone", confirm: "I am there", body }, (values) => {
      this.storage.update({ asksOutsideZones: !values.has("always") });
      this.markPoint(at);
    });
  }

  /** @param {Point} at */
  markPoint([x, y]) {
    const { kind, stayS } = this.storage.state;
    const floor = this.plan.stage.floor.name || null;
    this.mark({ kind, floor, x, y, seconds: kind === "stay" ? stayS : null });
  }

  draw() {
    const { page, plan, walk } = this;
    const { marks } = this.outbox;
    const recording = secondsLeft(marks.at(-1)) ? marks.at(-1) : undefined;
    plan.update(walk, marks, Boolean(recording));

    if (this.#wasRecording && !recording && navigator.userActivation?.hasBeenActive)
      navigator.vibrate?.(BUZZ_MS);
    this.#wasRecording = Boolean(recording);
    const openFloor = (/** @type {string} */ name) => {
      page.remember("floor", name);
      plan.openFloor(name);
      this.draw();
    };
    page.show(
      h(
        "div.walk",
        h(
          "header",
          button(null, page.link("survey"), {
            icon: "back",
            look: "quiet",
            "data-square": true,
            "aria-label": "Back to surveys",
          }),
          h("div", h("h1", `Walk ${walk.id}`), h("p.muted", counted(walk.fingerprints, "fingerprint"))),
          iconButton("remove", "Discard the walk", () => discard(this)),
          button("Finish", () => finish(this), { icon: "good" }),
        ),
        h(
          "div.card.canvas-card",
          h(
            "div.toolbar",
            floorPicker(this.building, plan.stage.floor.name, openFloor),
            h("span.spacer"),
            this.hearing(),
          ),
          plan.stage.element,
        ),
        h(
          "div.card.controls",
          refusedNotice(this.storage, () => this.draw()),
          this.takenBack(),
          this.trouble(),
          this.status(recording, marks.length > 0),
          this.controls(recording, marks),
          this.details(),
        ),
      ),
    );
  }

  hearing() {
    const heard = Object.keys(this.walk.heard).length;
    if (this.isOffline) return badge("warn", "Offline");
    return heard ? badge("good", `${counted(heard, "monitor")} heard`) : badge("warn", "Nothing heard");
  }

  takenBack() {
    const marks = this.storage.state.takenBack;
    const last = marks.at(-1);
    if (!last) return null;
    const [at, { stage }] = [placeOf(last), this.plan];
    const drawn = at && this.building.floorOf(last) === stage.floor.name && stage.zoneAt(at)?.name;
    const zone = last.zone ?? drawn;
    const place = zone ? `in ${zone}` : `at ${placeInWords(last)}`;
    const more = marks.length > 1 ? `, and ${counted(marks.length - 1, "later mark")}` : "";
    const putBack = () => {
      this.outbox.putBack();
      this.sent();
    };
    return notice(
      "info",
      `Took back the mark ${place}${more}.`,
      button("Put back", putBack, { icon: "redo" }),
    );
  }

  trouble() {
    const { walk, page } = this;
    const waiting = unsent(this.storage.state.letters).missing.length;
    if (this.isOffline)
      return notice(
        "warn",
        `No connection. Keep going: ${waiting ? `${counted(waiting, "mark")} kept here` : "marks are kept here"}, to be sent later.`,
      );
    if (Object.keys(walk.heard).length || walk.fingerprints) return null;
    if (walk.device) return notice("info", `No monitor hears ${walk.device} yet. Is it on, and with you?`);
    const line = [
      "roomprint-agent survey --walk",
      walk.id,
      "--server",
      quoted(document.baseURI.replace(/\/?(#.*)?$/, "")),
      "--site",
      quoted(page.site),
      "--token TOKEN",
    ];
    return notice("info", [
      "Run this on the laptop that you carry, with a survey token:",
      copyable(line.join(" ")),
    ]);
  }

  /** @param {TimedMark | undefined} recording @param {boolean} begun */
  status(recording, begun) {
    const [title, text] = recording ? whileRecording(recording) : whereNext(this.plan, begun);
    const wholeS = recording?.seconds;
    return h(
      "div.doing",
      h("div", { role: "status" }, h("h2", title), h("p.muted", text)),
      wholeS && h("b", `${Math.ceil(secondsLeft(recording))} s`),
      bar(wholeS ? 1 - secondsLeft(recording) / wholeS : 0),
    );
  }

  /** @param {Api.Mark | undefined} recording @param {TimedMark[]} marks */
  controls(recording, marks) {
    const { next } = this.plan;
    const last = marks.findLast((mark) => mark.kind !== "pause");
    const takeBack = () => {
      if (last) this.outbox.takeBack(last);
      this.sent();
    };
    return h(
      "div.thumb",
      button("Take back", takeBack, { icon: "undo", disabled: !last }),
      button("Pick a zone", () => this.pickZone(), {
        icon: "polygon",
        disabled: !this.building.zones.length,
      }),
      button("Pause", () => this.mark({ kind: "pause" }), { icon: "pause", disabled: !recording }),
      next &&
        button(`I am at point ${this.plan.path.indexOf(next) + 1}`, () => this.markPoint(next.at), {
          look: "primary",
          icon: "live",
          disabled: recording?.kind === "stay",
        }),
    );
  }

  details() {
    const { walk } = this;
    const silent = walk.beacons.filter((beacon) => !beacon.beaconing).map((beacon) => beacon.monitor);
    const { kind, stayS } = this.storage.state;
    /** @param {Parameters<typeof this.storage.update>[0]} choice */
    const choose = (choice) => {
      this.storage.update(choice);
      this.draw();
    };
    return h(
      "details",
      { open: matchMedia("(min-width: 900px)").matches },
      h("summary", "Signals and options"),
      h(
        "div.stack",
        h(
          "div.row",
          segments(
            "A tap means",
            [
              ["stay", "Stand"],
              ["move", "Walk lines"],
            ],
            kind,
            (kind) => choose({ kind }),
          ),
          select(
            { "aria-label": "Time at each point" },
            STAYS_S.map((seconds) => [String(seconds), `${seconds} s a point`]),
            String(stayS),
            (value) => choose({ stayS: Number(value) }),
          ),
        ),
        silent.length > 0 && h("p.muted", `Not beaconing: ${listed(silent)}.`),
        levels(walk.heard),
      ),
    );
  }

  pickZone() {
    const dialog = new Dialog("Which zone are you in?");
    const floor = this.plan.stage.floor.name;
    const isHere = (/** @type {Api.ZoneInfo} */ zone) => Number(this.building.floorOf(zone) === floor);
    const rows = this.building.zones
      .toSorted((a, b) => isHere(b) - isHere(a))
      .map(({ name }) => {
        const { visits = 0, enough = false } = this.walk.zones.find((each) => each.zone === name) ?? {};
        const onclick = () => {
          dialog.close();
          this.mark({ kind: "stay", zone: name, seconds: this.storage.state.stayS * STROLL_FACTOR });
        };
        return item(
          { key: name, onclick },
          h("span", name),
          badge(enough ? "good" : "plain", counted(visits, "visit")),
        );
      });
    dialog.show(h("ul.items.large", rows));
  }
}

/** @param {Api.Mark} mark */
function whileRecording({ kind, zone }) {
  if (kind === "move") return ["Walk straight, at a steady pace", "Tap each corner as you reach it."];
  return zone ? [`Stroll around ${zone}`, "Stay inside it."] : ["Stand here", "Turn slowly on the spot."];
}

/** @param {WalkPlan} plan @param {boolean} begun */
function whereNext({ next, path, lacking }, begun) {
  if (!next && !(begun && path.length)) return ["Tap where you are", "Nothing is being recorded."];
  if (!next && lacking.length)
    return ["This round is done", "Each zone needs two visits, so finish this walk and start another."];
  if (!next) return ["This floor is done", "Nothing is being recorded."];
  const point = `point ${path.indexOf(next) + 1} of ${path.length}`;
  return [`Go to ${point}${next.zone && `, in ${next.zone}`}`, "Or tap wherever you are on the plan."];
}

/** One word to a shell, whatever is in it. @param {string} text */
const quoted = (text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** Where the browser allows it. Nothing depends on it, since a stay ends by itself. @param {AbortSignal} signal */
async function keepAwake(signal) {
  const lock = await navigator.wakeLock?.request("screen").catch(() => undefined);
  if (signal.aborted) lock?.release();
  signal.addEventListener("abort", () => lock?.release());
}
