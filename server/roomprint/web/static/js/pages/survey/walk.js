// A walk in progress, laid out for one thumb. The page says where; a laptop or the monitors do the listening.

import { Problem } from "../../api.js";
import { Building } from "../../building.js";
import { floorPicker } from "../../stage/plan-stage.js";
import { button, copyable, iconButton, segments, select } from "../../ui/controls.js";
import { ask, askFirst, Dialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { clock, counted, listed } from "../../ui/format.js";
import { badge, bar, item, levels, notice } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";
import { Outbox, secondsLeft } from "./outbox.js";
import { WalkPlan } from "./walk-plan.js";

const REFRESH_MS = 1000;
const CLOCK_MS = 250;
const STAYS_S = [10, 15, 30, 60];
// A zone is strolled through, which takes longer than standing at a point.
const STROLL_FACTOR = 3;
const BUZZ_MS = 200;

/** @param {Page} page @param {number} id */
export async function walking(page, id) {
  /** @type {[Building, Api.Walk]} */
  const [building, walk] = await Promise.all([Building.load(page.api), page.api.get(`/walks/${id}`)]);
  const view = new Walking(page, building, walk, await page.api.list("coverage", { radio: walk.radio }));
  if (page.signal.aborted) return;
  const timer = setInterval(() => view.draw(), CLOCK_MS);
  page.signal.addEventListener("abort", () => clearInterval(timer));
  keepAwake(page.signal);
  await page.every(REFRESH_MS, () => view.refresh());
}

class Walking {
  /** @type {"stay" | "move"} */
  kind = "stay";
  stayS = 15;
  isOffline = false;
  #wasRecording = false;

  /** @param {Page} page @param {Building} building @param {Api.Walk} walk @param {Api.CoveredPoint[]} earlier */
  constructor(page, building, walk, earlier) {
    this.page = page;
    this.building = building;
    this.outbox = new Outbox(page, walk);
    this.plan = new WalkPlan(page, building, walk, earlier, (at) => this.markPoint(at));
    this.plan.openFloor(page.params.get("floor"));
  }

  get walk() {
    return this.outbox.walk;
  }

  async refresh() {
    const refusals = this.outbox.refused.length;
    try {
      await this.outbox.exchange();
      if (this.outbox.refused.length > refusals) await this.reloadBuilding();
      this.isOffline = false;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.isOffline = error.passing;
      if (error.status === 404) return this.leave("This walk has been discarded.");
      if (!error.passing) toast(error.message, "bad");
    }
    if (this.walk.state === "finished")
      return this.leave(
        `Survey saved: ${counted(this.walk.fingerprints, "fingerprint")}. The map is being built.`,
      );
    this.draw();
  }

  /** A mark is most often refused because someone has renamed or deleted its zone or floor. */
  async reloadBuilding() {
    const earlier = this.building;
    this.building = this.plan.building = await Building.load(this.page.api);
    this.plan.openFloor(this.building.floorAfter(earlier, this.plan.stage.floor.name).name);
  }

  /** @param {string} message */
  leave(message) {
    if (this.page.signal.aborted || !location.hash.includes("walk=")) return;
    this.outbox.letters = [];
    toast(message);
    this.page.go("survey");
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

  /** @param {Point} at */
  markPoint([x, y]) {
    const { name, plan, scale } = this.plan.stage.floor;
    if (plan && !scale) return toast("This floor's plan has no scale yet, so pick a zone instead.", "bad");
    this.mark({
      kind: this.kind,
      floor: name || null,
      x,
      y,
      seconds: this.kind === "stay" ? this.stayS : null,
    });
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
          iconButton("remove", "Discard the walk", () => this.discard()),
          button("Finish", () => this.finish(), { icon: "good" }),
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
          this.refusals(),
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

  refusals() {
    const { refused } = this.outbox;
    if (!refused.length) return null;
    const places = refused.map(
      ({ zone, x, y, time }) => `${zone ?? `${x} m, ${y} m`} (${clock(time / 1000)})`,
    );
    const dismiss = () => {
      this.outbox.refused = [];
      this.draw();
    };
    return notice(
      "bad",
      `Nothing was recorded at ${listed(places)}. ${refused[refused.length - 1].reason} Go back and mark it again.`,
      button("OK", dismiss),
    );
  }

  trouble() {
    const { walk, page } = this;
    const waiting = this.outbox.letters.filter(({ mark }) => mark && mark.kind !== "pause").length;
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

  /** @param {import("./outbox.js").TimedMark | undefined} recording @param {boolean} begun */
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

  /** @param {Api.Mark | undefined} recording @param {Api.Mark[]} marks */
  controls(recording, marks) {
    const { next } = this.plan;
    const last = marks.findLast((mark) => mark.kind !== "pause");
    const takeBack = () => {
      if (last) this.outbox.takeBack(last.id);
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
    /** @param {Partial<Pick<Walking, "kind" | "stayS">>} choice */
    const choose = (choice) => Object.assign(this, choice).draw();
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
            this.kind,
            (kind) => choose({ kind }),
          ),
          select(
            { "aria-label": "Time at each point" },
            STAYS_S.map((seconds) => [String(seconds), `${seconds} s a point`]),
            String(this.stayS),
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
          this.mark({ kind: "stay", zone: name, seconds: this.stayS * STROLL_FACTOR });
        };
        return item(
          { key: name, onclick },
          h("span", name),
          badge(enough ? "good" : "plain", counted(visits, "visit")),
        );
      });
    dialog.show(h("ul.items.large", rows));
  }

  finish() {
    const lacking = this.walk.zones.filter((zone) => !zone.enough).map((zone) => zone.zone);
    const body = [
      h("p", "It is stored as a survey, and the map is built again."),
      lacking.length > 0 &&
        notice(
          "info",
          `A zone can be judged once it has had two separate visits. Still short: ${listed(lacking)}.`,
        ),
    ];
    if (secondsLeft(this.outbox.marks.at(-1))) this.mark({ kind: "pause" });
    return ask({ title: "Finish this walk?", confirm: "Finish and save", body }, async () => {
      const refusals = this.outbox.refused.length;
      await this.outbox.exchange();
      if (this.outbox.refused.length > refusals)
        throw new Problem("A mark was refused just now. Cancel to see which, or finish without it.");
      await this.page.api.post(`/walks/${this.walk.id}/finish`);
      await this.refresh();
    });
  }

  discard() {
    const text = `The ${counted(this.walk.fingerprints, "fingerprint")} recorded so far will be lost.`;
    return askFirst("Discard this walk?", text, "Discard", async () => {
      await this.page.api.delete(`/walks/${this.walk.id}`);
      this.leave("The walk has been discarded.");
    });
  }
}

/** @param {Api.Mark} mark */
function whileRecording({ kind, zone }) {
  if (kind === "move") return ["Walk straight, at a steady pace", "Tap each corner as you reach it."];
  return zone ? [`Stroll around ${zone}`, "Stay inside it."] : ["Stand here", "Turn slowly on the spot."];
}

/** @param {WalkPlan} plan @param {boolean} begun */
function whereNext({ next, path }, begun) {
  if (!next)
    return [begun && path.length ? "This floor is done" : "Tap where you are", "Nothing is being recorded."];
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
