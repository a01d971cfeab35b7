// Charts over a span of time. Marks stretch with the page, and labels are ordinary text beside them.

import { roundStep } from "../../stage/geometry.js";
import { h } from "../../ui/dom.js";
import { duration, number } from "../../ui/format.js";
import { peopleText } from "./people.js";

/** @typedef {import("./span.js").Span} Span @typedef {import("./site-time.js").SiteTime} SiteTime */

const DAY_S = 86400;
const TICK_STEPS_S = [60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600];
const MOST_TICKS = 6;
// A shorter drag with the mouse is a click.
const DRAG_PX = 8;
// A mark of seconds still gets a sliver that can be seen, in hundredths of the width.
const SLIVER = 0.2;

/** @param {Span} span @param {number} time */
const across = ({ since, until }, time) => (100 * (time - since)) / (until - since);

/** @param {number | null} value */
export const figure = (value) => (value === null ? "–" : value.toFixed(value < 100 ? 1 : 0));

/** Labels at round times of the site's day. @param {Span} span @param {Api.PeriodUse[]} periods @param {SiteTime} time */
export function timeAxis(span, periods, time) {
  const step = TICK_STEPS_S.find((seconds) => (span.until - span.since) / seconds <= MOST_TICKS) ?? DAY_S;
  const round = periods
    .map(({ start }) => start)
    .filter((start) => across(span, start) > 3 && across(span, start) < 95 && time.ofDay(start) % step === 0);
  const labels = round
    .filter((_, index) => index % Math.ceil(round.length / MOST_TICKS) === 0)
    .map((start) => {
      const text = time.format(
        start,
        time.ofDay(start) ? { timeStyle: "short" } : { day: "numeric", month: "short" },
      );
      return h("span", { style: { left: `${across(span, start)}%` } }, text);
    });
  return h("div.time-axis", { "aria-hidden": true }, labels);
}

/** A path of rectangles, one unit high. @param {Span} span @param {number[][]} parts each a start and an end */
function blocks(span, parts) {
  const block = (/** @type {number[]} */ [start, end]) => {
    const left = Math.min(100 - SLIVER, across(span, start));
    return `M${left} 0h${Math.max(SLIVER, across(span, end) - left)}v1H${left}z`;
  };
  return parts.map(block).join("");
}

/** Hatching behind a chart. @param {Span} span @param {number[][]} gaps each a start, an end and optionally the share that is unknown */
function hatched(span, gaps) {
  return gaps.map(([start, end, opacity = 1]) =>
    h("i.gap", {
      style: {
        opacity,
        left: `${across(span, start)}%`,
        width: `${across(span, end) - across(span, start)}%`,
      },
    }),
  );
}

/** Runs of periods, as their start, their end and the share of their time that is unknown, in tenths. @param {Api.PeriodUse[]} periods */
export function unknownSpans(periods) {
  /** @type {number[][]} */
  const runs = [];
  for (const { start, end, seconds, listened_s } of periods) {
    const [last, unknown] = [runs.at(-1), Math.round(10 - (10 * listened_s) / seconds) / 10];
    if (last?.[1] === start && last[2] === unknown) last[1] = end;
    else if (unknown > 0) runs.push([start, end, unknown]);
  }
  return runs;
}

/** Means over peaks, with nothing drawn where nothing is known. @param {Api.PeriodUse[]} periods @param {Span} span @param {number} top the value at the upper edge */
export function steps(periods, span, top) {
  const known = periods.filter(({ mean }) => mean !== null);
  /** @param {(period: Api.PeriodUse) => number | null} heightOf */
  const area = (heightOf) =>
    known.map(
      (each) =>
        `M${across(span, each.start)} ${top}v${-(heightOf(each) ?? 0)}H${across(span, each.end)}V${top}z`,
    );
  const line = known.map(({ start, end, mean }, index) => {
    const from = known[index - 1]?.end === start ? "V" : `M${across(span, start)} `;
    return `${from}${top - Number(mean)}H${across(span, end)}`;
  });
  return [
    hatched(span, unknownSpans(periods)),
    h(
      "svg.steps-chart",
      { viewBox: `0 0 100 ${top}`, preserveAspectRatio: "none", "aria-hidden": true },
      h("path.peak", { d: area(({ peak }) => peak).join("") }),
      h("path.area", { d: area(({ mean }) => mean).join("") }),
      h("path.line", { d: line.join("") }),
    ),
  ];
}

/** @param {Api.PeriodUse[]} periods */
export const highest = (periods) =>
  periods.reduce((top, { peak, mean }) => Math.max(top, peak ?? mean ?? 0), 1);

/** The chart of counts. Pointing, touching or the arrow keys read a period, and dragging the mouse zooms. */
export class OccupancyChart {
  /** @type {Api.PeriodUse | undefined} */
  pointed;
  /** @type {{x: number, from: number, to: number} | undefined} */
  #drag;

  /** @param {Api.PeriodUse[]} periods @param {Span} span @param {() => void} redraw @param {(since: number, until: number) => void} zoom */
  constructor(periods, span, redraw, zoom) {
    this.periods = periods;
    this.span = span;
    this.redraw = redraw;
    this.zoom = zoom;
  }

  /** @param {SiteTime} time */
  draw(time) {
    const { periods, span, pointed } = this;
    const peak = highest(periods);
    const step = roundStep(Math.max(1, peak / 2));
    const lines = Math.floor(peak / step) + 1;
    const drag = this.#drag;
    const [from, to] =
      drag && drag.from !== drag.to
        ? [drag.from, drag.to].sort((a, b) => a - b)
        : [pointed?.start, pointed?.end];
    return h(
      "div.chart",
      h("p.readout", { "aria-live": "polite" }, pointed ? readout(pointed, time) : LEGEND),
      h(
        "div.plot",
        { role: "img", tabindex: 0, "aria-label": `Devices over time, at most ${peak}`, ...this.#handlers },
        Array.from({ length: lines + 1 }, (_, index) =>
          h(
            "div.gridline",
            { style: { bottom: `${(100 * index) / lines}%` } },
            h("span", number(index * step)),
          ),
        ),
        h("div.marks", steps(periods, span, lines * step)),
        from &&
          to &&
          h("i.cursor", { style: { left: `${across(span, from)}%`, right: `${100 - across(span, to)}%` } }),
      ),
      timeAxis(span, periods, time),
    );
  }

  /** @type {Props} */
  #handlers = {
    onpointerdown: (event) => {
      const at = this.#point(event);
      if (event.pointerType !== "mouse" || event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      this.#drag = { x: event.clientX, from: at, to: at };
    },
    onpointermove: (event) => this.#point(event),
    onpointerup: ({ clientX }) => {
      const drag = this.#drag;
      this.#drag = undefined;
      if (drag && Math.abs(clientX - drag.x) > DRAG_PX)
        this.zoom(Math.min(drag.from, drag.to), Math.max(drag.from, drag.to));
    },
    onkeydown: (event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!by) return;
      const index = this.pointed ? this.periods.indexOf(this.pointed) + by : this.periods.length - 1;
      this.pointed = this.periods[index] ?? this.pointed;
      this.redraw();
    },
  };

  /** @param {{clientX: number, currentTarget: Element}} event */
  #point({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    const { since, until } = this.span;
    const at = since + Math.min(1, Math.max(0, (clientX - left) / width)) * (until - since);
    this.pointed = this.periods.find(({ end }) => at < end) ?? this.periods.at(-1);
    if (this.#drag) this.#drag.to = at;
    this.redraw();
    return at;
  }
}

const LEGEND = h(
  "span.key",
  h("span", h("i.mean"), "Mean"),
  h("span", h("i.peak"), "Peak"),
  h("span", h("i.gap"), "Not listened to"),
);

/** @param {Api.PeriodUse} period @param {SiteTime} time */
function readout(period, time) {
  const { start, end, seconds, listened_s, mean, peak, peak_time, people } = period;
  const when = h("b", `${time.moment(start)}, for ${duration(end - start)}`);
  if (mean === null) return [when, seconds ? ": not listened to" : ": closed"];
  const at =
    peak_time &&
    (end - start > DAY_S + 3600 ? time.moment(peak_time) : time.format(peak_time, { timeStyle: "medium" }));
  const unheard = seconds - listened_s;
  return [
    when,
    `: mean ${figure(mean)}`,
    peak !== null && `, peak ${number(peak)}${at ? ` at ${at}` : ""}`,
    people !== null && `. People: ${peopleText(period)}`,
    unheard > 0.02 * seconds && `. ${duration(unheard)} of it is not known`,
  ];
}

/** One lane a zone. @param {Api.StayInfo[]} stays @param {Api.Gap[]} gaps @param {Span} span @param {Child} axis */
export function timeline(stays, gaps, span, axis) {
  const gapsOf = Map.groupBy(gaps, (gap) => gap.zone);
  const lanes = [...Map.groupBy(stays, (stay) => stay.zone)]
    .map(([zone, own]) => ({ zone, own, seconds: own.reduce((sum, stay) => sum + stay.seconds, 0) }))
    .sort((a, b) => b.seconds - a.seconds);
  return h(
    "div.timeline",
    lanes.map(({ zone, own, seconds }) => [
      h("span", { title: zone }, zone),
      h(
        "div.lane",
        hatched(
          span,
          (gapsOf.get(zone) ?? []).map(({ start, end }) => [start, end]),
        ),
        h(
          "svg",
          { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": true },
          h("path", {
            d: blocks(
              span,
              own.map(({ since, until }) => [since, until]),
            ),
          }),
        ),
      ),
      h("small", duration(seconds)),
    ]),
    axis,
  );
}

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = Array.from({ length: 24 }, (_, hour) => hour);

/** The mean at each hour of each weekday, with its figure in the cell. @param {Api.HourlyUse[]} rows */
export function weekGrid(rows) {
  const most = Math.max(...rows.map(({ mean }) => mean ?? 0)) || 1;
  const byDay = Map.groupBy(rows, ({ weekday }) => Number(weekday));
  /** @param {Api.HourlyUse} [use] */
  const cell = (use) => {
    if (!use) return h("td");
    if (use.mean === null) return h("td.gap", h("span.unseen", "Not listened to"));
    const props = { style: { "--share": (use.mean / most).toFixed(2) } };
    return h("td.heat", props, use.mean.toFixed(most < 10 ? 1 : 0));
  };
  return h(
    "div.week",
    { tabindex: 0, role: "group", "aria-label": "Mean devices by weekday and hour" },
    h(
      "table",
      h(
        "tr",
        h("td"),
        HOURS.map((hour) => h("th", { scope: "col" }, hour)),
      ),
      [...byDay].map(([weekday, own]) =>
        h(
          "tr",
          h("th", { scope: "row" }, WEEKDAYS[weekday - 1]),
          HOURS.map((hour) => cell(own.find((use) => use.hour === hour))),
        ),
      ),
    ),
  );
}
