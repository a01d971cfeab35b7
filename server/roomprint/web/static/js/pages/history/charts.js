// Charts over a span of time. Marks stretch with the page, and labels are ordinary text beside them.

import { roundStep } from "../../stage/geometry.js";
import { h } from "../../ui/dom.js";
import { duration, moment, number } from "../../ui/format.js";

/** @typedef {import("./series.js").Span} Span */

const DAY_S = 86400;
const TICK_STEPS_S = [60, 300, 900, 3600, 6 * 3600, 2 * DAY_S, 7 * DAY_S];
const MOST_TICKS = 6;

/** @param {Span} span @param {number} time */
const across = ({ since, until }, time) => (100 * (time - since)) / (until - since);

/** Labels at round times of the local day. @param {Span} span */
function timeAxis(span) {
  const step =
    TICK_STEPS_S.find((seconds) => (span.until - span.since) / seconds <= MOST_TICKS) ?? 30 * DAY_S;
  const format = new Intl.DateTimeFormat(
    undefined,
    step < DAY_S ? { timeStyle: "short" } : { day: "numeric", month: "short" },
  );
  const labels = [];
  for (let time = new Date(span.since * 1000).setHours(0, 0, 0, 0) / 1000; time < span.until; time += step) {
    const left = across(span, time);
    if (left > 3 && left < 95)
      labels.push(h("span", { style: { left: `${left}%` } }, format.format(time * 1000)));
  }
  return h("div.time-axis", { "aria-hidden": true }, labels);
}

/** @param {number[]} values @param {number} top the value at the upper edge */
export function steps(values, top) {
  const line = `M0 ${top - values[0]}${values.map((value, index) => `V${top - value}H${index + 1}`).join("")}`;
  return h(
    "svg.steps-chart",
    { viewBox: `0 0 ${values.length} ${top}`, preserveAspectRatio: "none", "aria-hidden": true },
    h("path.area", { d: `${line}V${top}H0z` }),
    h("path.line", { d: line }),
  );
}

/**
 * @param {import("./series.js").Series} series @param {Span} span
 * @param {number | undefined} pointed the part under the pointer @param {(part?: number) => void} point
 */
export function occupancyChart({ peaks, peak }, span, pointed, point) {
  const step = roundStep(Math.max(1, peak / 2));
  const lines = Math.floor(peak / step) + 1;
  /** @type {Props["onpointermove"]} */
  const onpointermove = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    point(Math.max(0, Math.min(peaks.length - 1, Math.floor(((clientX - left) / width) * peaks.length))));
  };
  const share = ((pointed ?? 0) + 0.5) / peaks.length;
  return h(
    "div.chart",
    h(
      "div.plot",
      {
        role: "img",
        "aria-label": `Devices over time, at most ${peak}`,
        onpointermove,
        onpointerleave: () => point(),
      },
      Array.from({ length: lines + 1 }, (_, index) =>
        h(
          "div.gridline",
          { style: { bottom: `${(100 * index) / lines}%` } },
          h("span", number(index * step)),
        ),
      ),
      steps(peaks, lines * step),
      pointed !== undefined &&
        h(
          "div.readout",
          { style: { "--at": `${100 * share}%` } },
          h(
            "span",
            h("b", number(peaks[pointed])),
            ` · ${moment(span.since + share * (span.until - span.since))}`,
          ),
        ),
    ),
    timeAxis(span),
  );
}

/** One lane a zone. @param {import("./series.js").Stay[]} stays @param {Span} span */
export function timeline(stays, span) {
  const lanes = [...Map.groupBy(stays, (stay) => stay.zone)].map(([zone, own]) => {
    const spans = own.map(({ entered, left }) => [
      Math.max(entered, span.since),
      Math.min(left ?? span.until, span.until),
    ]);
    const seconds = spans.reduce((sum, [from, to]) => sum + to - from, 0);
    // A stay of seconds still gets a sliver that can be seen.
    const d = spans
      .map(
        ([from, to]) =>
          `M${Math.min(99.8, across(span, from))} 0h${Math.max(0.2, across(span, to) - across(span, from))}v1H${Math.min(99.8, across(span, from))}z`,
      )
      .join("");
    return { zone, seconds, d };
  });
  return h(
    "div.timeline",
    lanes
      .sort((a, b) => b.seconds - a.seconds)
      .map(({ zone, seconds, d }) => [
        h("span", { title: zone }, zone),
        h(
          "svg",
          { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": true },
          h("path", { d }),
        ),
        h("small", duration(seconds)),
      ]),
    timeAxis(span),
  );
}
