// Occupancy over time, and where an enrolled device has been.

import { namesOf } from "../../building.js";
import { button, segments, select } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { csv, save } from "../../ui/download.js";
import { byName, counted, duration, moment, number } from "../../ui/format.js";
import { card, empty, heading, table } from "../../ui/parts.js";
import { occupancyChart, steps, timeline } from "./charts.js";
import { staysOf, totalOf } from "./series.js";

/** @type {[number, string][]} In seconds. */
const SPANS = [
  [900, "15 min"],
  [3600, "Hour"],
  [86400, "Day"],
  [7 * 86400, "Week"],
  [30 * 86400, "30 days"],
];
const PARTS = 180;
const PAGE_ROWS = 10000;
const RECENT_STAYS = 8;

/** @param {number | null} time */
const iso = (time) => (time === null ? null : new Date(time * 1000).toISOString());

/** @param {Page} page */
export async function history(page) {
  const seconds = SPANS.find(([length]) => String(length) === page.params.get("span"))?.[0] ?? 3600;
  const asked = { since: page.now() - seconds, until: page.now() };
  const open = (/** @type {Record<string, string>} */ change) =>
    page.go("history", { ...Object.fromEntries(page.params), ...change });
  const head = heading(
    "History",
    "Counts are of devices, not people. Only enrolled devices have a history of their own.",
    segments("Span", SPANS, seconds, (length) => open({ span: String(length) })),
  );

  const devices = namesOf(await page.api.list("devices")).sort(byName);
  const counts = await loadCounts(page, asked, (rows) =>
    page.show(
      head,
      h("div.card", h("p.waiting", { role: "status" }, `Loading: ${number(rows)} counts so far`)),
    ),
  );
  // Before the first count nothing is known, and zeros there would drag the means down.
  const span = { ...asked, since: Math.max(asked.since, counts.at(0)?.time ?? 0) };
  const ofZone = Map.groupBy(counts, (count) => count.zone);
  const series = new Map(
    [...ofZone].sort((a, b) => byName(a[0], b[0])).map(([zone, own]) => [zone, totalOf(own, span, PARTS)]),
  );
  const total = totalOf(counts, span, PARTS);
  let device = devices.find((name) => name === page.params.get("device")) ?? devices.at(0);
  let stays = device ? await loadStays(page, device, span) : [];
  let zone = "";
  /** @type {number | undefined} */
  let pointed;

  function draw() {
    const cards = [occupancyCard(), device && deviceCard(device)];
    page.show(head, deviceFirst ? cards.reverse() : cards);
  }

  function occupancyCard() {
    if (!counts.length)
      return card(
        { title: "Occupancy" },
        empty(
          "history",
          "Nothing was counted in this span",
          "Counts are kept from the moment that a map places a device.",
        ),
      );
    const choose = (/** @type {string} */ name) => {
      zone = name;
      draw();
    };
    const point = (/** @type {number | undefined} */ part) => {
      pointed = part;
      draw();
    };
    const download = () => {
      const rows = (ofZone.get(zone) ?? counts).map((count) => [
        iso(Math.max(count.time, span.since)),
        count.zone,
        count.devices,
        count.enrolled,
        count.stable,
        count.randomised,
      ]);
      save("occupancy.csv", csv(["time", "zone", "devices", "enrolled", "stable", "randomised"], rows));
    };
    const top = Math.max(1, ...[...series.values()].map(({ peak }) => peak));
    const rows = [...series].map(([name, { peaks, peak, mean, last }]) => ({
      key: name,
      cells: [h("b", name), h("div.spark", steps(peaks, top)), number(last), mean.toFixed(1), number(peak)],
    }));
    const actions = [
      select({ "aria-label": "Zone" }, [["", "All zones"], ...series.keys()], zone, choose),
      button("Download", download, { icon: "download" }),
    ];
    return card(
      { title: "Occupancy", actions },
      occupancyChart(series.get(zone) ?? total, span, pointed, point),
      table(["Zone", "Over time", "#Latest", "#Mean", "#Peak"], rows),
    );
  }

  /** @param {string} name */
  function deviceCard(name) {
    const choose = async (/** @type {string} */ wanted) => {
      [stays, device] = [await loadStays(page, wanted, span), wanted];
      page.remember("device", wanted);
      draw();
    };
    const download = () => {
      const rows = stays.map((stay) => [
        name,
        stay.zone,
        iso(stay.entered),
        iso(stay.left),
        stay.left && Math.round(stay.left - stay.entered),
      ]);
      save("device-history.csv", csv(["device", "zone", "entered", "left", "seconds"], rows));
    };
    const recent = stays
      .slice(-RECENT_STAYS)
      .reverse()
      .map(({ zone: where, entered, left }) => ({
        key: entered,
        cells: [h("b", where), moment(entered), left ? duration(left - entered) : "still there"],
      }));
    const actions = [
      select({ "aria-label": "Device" }, devices, name, choose),
      button("Download", download, { icon: "download", disabled: !stays.length }),
    ];
    return card(
      { title: "Device history", lead: counted(stays.length, "stay"), actions },
      stays.length
        ? [timeline(stays, span), table(["Latest stays", "Entered", "#Stayed"], recent)]
        : h("p.muted", `${name} was in no zone during this span.`),
    );
  }

  const deviceFirst = page.params.has("device");
  draw();
}

/** @param {Page} page @param {import("./series.js").Span} span @param {(rows: number) => void} onProgress */
async function loadCounts(page, span, onProgress) {
  /** @type {Api.CountInfo[]} */
  const counts = [];
  for await (const part of page.api.pages("/occupancy/history", { ...span, limit: PAGE_ROWS })) {
    page.signal.throwIfAborted();
    counts.push(...part.before, ...part.counts);
    if (part.next) onProgress(counts.length);
  }
  return counts.sort((a, b) => a.time - b.time);
}

/** With the stay that was under way as the span began. @param {Page} page @param {string} device @param {import("./series.js").Span} span */
async function loadStays(page, device, span) {
  /** @type {Api.EventInfo[]} */
  const events = (await page.api.get("/events", { device, until: span.since, order: "newest", limit: 1 }))
    .events;
  for await (const part of page.api.pages("/events", { device, ...span, limit: PAGE_ROWS }))
    events.push(...part.events);
  return staysOf(events);
}
