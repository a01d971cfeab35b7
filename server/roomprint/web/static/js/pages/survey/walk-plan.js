// The plan during a walk: what is covered, the suggested path, and where the surveyor is.

import { contains, cornersOf, distance, distanceToOutline, nearest, rounded } from "../../stage/geometry.js";
import { monitorMarker, PlanStage } from "../../stage/plan-stage.js";
import { stamper } from "../../stage/symbols.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { colour } from "../../ui/theme.js";
import { suggestPath } from "./path.js";

// A mark this near a suggested point has seen to it.
const NEAR_M = 1.5;
// At this scale a thumb lands within half a metre.
const THUMB_PX_PER_M = 22;
// A tap this near a zone is on its wall, or in its doorway.
const BESIDE_ZONE_M = 0.5;
// A stay that was paused sooner than this has not seen to its point.
const LEAST_STAY_MS = 5000;

/** @param {Api.Mark | Api.CoveredPoint} thing @returns {Point | undefined} */
export const placeOf = ({ x, y }) => (x == null || y == null ? undefined : [x, y]);

export class WalkPlan {
  /** @type {import("./path.js").Stop[]} */
  path = [];
  /** @type {import("./path.js").Stop[]} Those still to be visited. */
  ahead = [];
  /** @type {Api.Mark[]} */
  #marks = [];
  #isRecording = false;
  #isNewFloor = true;

  /**
   * @param {Page} page @param {Building} building @param {Api.Walk} walk
   * @param {Api.CoveredPoint[]} earlier from stored surveys @param {(at: Point) => void} onTap
   */
  constructor(page, building, walk, earlier, onTap) {
    this.building = building;
    this.walk = walk;
    this.earlier = earlier;
    this.stage = new PlanStage(page, {
      paint: (pen) => this.#paint(pen),
      markers: () => this.#markers(),
      tap: (at) => onTap(rounded(at)),
    });
  }

  /** @param {string | null} name */
  openFloor(name) {
    const { stage } = this;
    const floor = this.building.floor(name).name;
    stage.showFloor(this.building, floor, this.#here(this.earlier, floor));
    this.#isNewFloor = true;
    const wholeFloor =
      stage.floor.plan && stage.floor.scale ? [{ name: "", polygon: cornersOf(stage.pictureBox) }] : [];
    this.path = suggestPath([this.lacking, stage.zones].find((zones) => zones.length) ?? wholeFloor);
  }

  /** The zones of the floor in view that have not had enough visits. */
  get lacking() {
    return this.stage.zones.filter(({ name }) => !this.walk.zones.find(({ zone }) => zone === name)?.enough);
  }

  /** @param {Api.Walk} walk @param {import("./walk-storage.js").TimedMark[]} marks @param {boolean} isRecording */
  update(walk, marks, isRecording) {
    const hasPaused = this.#isRecording && !isRecording;
    [this.walk, this.#marks, this.#isRecording] = [walk, marks, isRecording];
    const completed = marks.filter(({ kind, time }, index) => {
      const next = marks.at(index + 1);
      return kind !== "stay" || next?.kind !== "pause" || next.time - time >= LEAST_STAY_MS;
    });
    const visited = [...this.#here(completed), ...this.#here(walk.points)];
    const strolled = new Set(completed.filter((mark) => !placeOf(mark)).map((mark) => mark.zone));
    const isNear = (/** @type {import("./path.js").Stop} */ stop, /** @type {Point} */ at) =>
      distance(at, stop.at) < NEAR_M && (!stop.zone || this.stage.zoneAt(at)?.name === stop.zone);
    this.ahead = this.path.filter(
      (stop) => !strolled.has(stop.zone) && !visited.some((at) => isNear(stop, at)),
    );
    const { stage, next } = this;
    if (next && stage.width && (hasPaused || this.#isNewFloor))
      stage.approach(next.at, this.#isNewFloor ? THUMB_PX_PER_M : 0);
    if (stage.width) this.#isNewFloor = false;
    stage.redraw();
  }

  /** With neither zones nor a picture, any point may be inside. @param {Point} at */
  whereIs(at) {
    const { stage } = this;
    const isBeside = stage.zones.some(({ polygon }) => distanceToOutline(polygon, at) < BESIDE_ZONE_M);
    if (isBeside || stage.zoneAt(at)) return "inside";
    if (stage.floor.plan && !contains(cornersOf(stage.pictureBox), at)) return "off the plan";
    return stage.zones.length ? "in no zone" : "inside";
  }

  /** The first that is left of the path, counting on from where the surveyor last was. */
  get next() {
    const last = this.#here(this.#marks).at(-1);
    const from = last && nearest(this.path, (stop) => distance(stop.at, last));
    return (
      this.ahead.find((stop) => from && this.path.indexOf(stop) >= this.path.indexOf(from)) ??
      this.ahead.at(0)
    );
  }

  /** The places of those that are on the floor in view. @param {(Api.Mark | Api.CoveredPoint)[]} things */
  #here(things, floor = this.stage.floor.name) {
    return things
      .filter((thing) => this.building.floorOf(thing) === floor)
      .map(placeOf)
      .filter((at) => at !== undefined);
  }

  /** @param {Pen} pen */
  #paint(pen) {
    const { stage, walk } = this;
    const last = this.#marks.at(-1);
    for (const { name, polygon } of stage.zones) {
      const { enough, visits } = walk.zones.find((each) => each.zone === name) ?? {};
      const isCurrent = this.#isRecording && last?.zone === name;
      stage.paintZone(
        pen,
        polygon,
        isCurrent ? "accent" : visits ? "good" : "muted",
        enough || isCurrent ? 0.11 : visits ? 0.04 : 0,
        isCurrent,
      );
    }
    /** @param {Point[]} points @param {Parameters<typeof stamper>[1]} look */
    const dots = (points, look) => points.map((at) => stage.toScreen(at)).forEach(stamper(pen, look));
    dots(this.#here(this.earlier), { fill: colour("line-strong"), radius: 2 });
    Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 1.5, globalAlpha: 0.5 });
    pen.setLineDash([2, 5]);
    // Only within zones: between them, the way is through doors that the plan does not know of.
    for (const stops of Map.groupBy(this.ahead, (stop) => stop.zone).values()) {
      stage.trace(
        pen,
        stops.map((stop) => stop.at),
        false,
      );
      pen.stroke();
    }
    pen.globalAlpha = 1;
    dots(
      this.ahead.map((stop) => stop.at),
      { fill: colour("surface"), outline: colour("accent"), radius: 2.5 },
    );
    dots(this.#here(this.#marks), { fill: colour("muted"), radius: 3 });
    dots(this.#here(walk.points), { fill: colour("good"), outline: colour("surface"), radius: 5 });
  }

  /** @returns {Marker[]} */
  #markers() {
    const { stage, walk, next } = this;
    const you = this.#here(this.#marks.filter((mark) => mark.kind !== "pause").slice(-1)).at(0);
    const enough = new Set(walk.zones.filter((zone) => zone.enough).map((zone) => zone.zone));
    return [
      ...stage.zoneLabels((zone) => enough.has(zone) && icon("good")),
      ...this.building
        .monitorsOn(stage.floor.name)
        .map((monitor) => monitorMarker(monitor, monitor.name in walk.heard ? "good" : "plain")),
      ...(next
        ? [{ key: "next", at: next.at, content: h("span.next-stop", this.path.indexOf(next) + 1) }]
        : []),
      ...(you
        ? [
            {
              key: "you",
              at: you,
              content: h("span.you", {
                role: "img",
                "aria-label": "You",
                "data-recording": this.#isRecording,
              }),
            },
          ]
        : []),
    ];
  }
}
