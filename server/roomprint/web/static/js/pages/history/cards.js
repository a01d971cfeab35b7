// The History page's cards. Each download is the server's table for the very span that the card shows.

import { button, select } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { save } from "../../ui/download.js";
import { byName, counted, duration, number, percent } from "../../ui/format.js";
import { card, empty, notice, table } from "../../ui/parts.js";
import { figure, highest, steps, timeAxis, timeline, weekGrid } from "./charts.js";
import { peopleText } from "./people.js";
import { zoomButtons } from "./span.js";

/** @typedef {import("./index.js").View} View */

const MOST_ROWS = 10;
/** @type {Record<string, string>} */
const ENDINGS = { moved: "Left the zones", silence: "Fell silent", outage: "Outage" };

/** @param {View} view @param {string} name @param {string} path @param {import("../../api.js").Query} query */
function download({ page, span }, name, path, query) {
  const fetched = async () => (await page.api.file(path, { ...span, ...query, format: "csv" })).text();
  return button("Download", async () => save(`${name}.csv`, await fetched()), { icon: "download" });
}

/** @param {unknown[]} rows @param {string} noun */
const rest = (rows, noun) =>
  rows.length > MOST_ROWS && h("p.muted", `The download has all ${counted(rows.length, noun)}.`);

/** @param {View} view */
export function occupancyCard(view) {
  const { page, span, time, filter, period, chart, zones, sparks, choose } = view;
  if (zones.every(({ mean }) => mean === null)) {
    const text = "A zone is counted while it is on a map and its monitors are listening.";
    return card({ title: "Occupancy" }, empty("history", "Nothing was counted in this span", text));
  }
  const [top, sparksOf] = [highest(sparks), Map.groupBy(sparks, ({ zone }) => zone)];
  const hasCapacity = zones.some(({ capacity }) => capacity);
  const peopleOf = new Map(zones.map((use) => [use.zone, peopleText(use, figure)]));
  const hasPeople = [...peopleOf.values()].some(Boolean);
  const rows = zones
    .toSorted((a, b) => byName(String(a.zone), String(b.zone)))
    .map(({ zone, mean, peak, peak_time, in_use, utilisation, listened_s, seconds }) => ({
      key: String(zone),
      cells: [
        h("b", zone),
        h("div.spark", steps(sparksOf.get(zone) ?? [], span, top)),
        figure(mean),
        peak === null ? "–" : number(peak),
        peak_time ? time.moment(peak_time) : "–",
        percent(in_use),
        ...(hasCapacity ? [percent(utilisation)] : []),
        percent(listened_s / seconds),
        ...(hasPeople ? [peopleOf.get(zone) || "–"] : []),
      ],
    }));
  const centre = chart.pointed && (chart.pointed.start + chart.pointed.end) / 2;
  const actions = [
    zoomButtons(span, centre, page.now(), (chosen) => choose("span", chosen)),
    download(view, "occupancy", "/occupancy/periods", { ...filter, period }),
  ];
  const headings = [
    "Zone",
    "Over time",
    "#Mean",
    "#Peak",
    "Peak at",
    "#In use",
    ...(hasCapacity ? ["#Of capacity"] : []),
    "#Listened to",
    ...(hasPeople ? ["#Mean people"] : []),
  ];
  return card({ title: "Occupancy", actions }, chart.draw(time), table(headings, rows));
}

/** @param {View} view */
export function weekCard(view) {
  const actions = download(view, "utilisation", "/utilisation", view.filter);
  return (
    view.week.some(({ mean }) => mean !== null) &&
    card({ title: "By hour and weekday", lead: "The mean number of devices.", actions }, weekGrid(view.week))
  );
}

/** @param {View} view */
export function dwellCard(view) {
  const { dwell, filter } = view;
  const by = filter.zone ? "device" : "zone";
  const rows = dwell.slice(0, MOST_ROWS).map((each) => ({
    key: String(each[by]),
    cells: [h("b", each[by]), number(each.stays), duration(each.seconds), duration(each.median_s)],
  }));
  const actions = download(view, "dwell", "/dwell", filter);
  return card(
    { title: "Dwell", lead: "How long enrolled devices stayed.", actions },
    rows.length
      ? table([filter.zone ? "Device" : "Zone", "#Stays", "#In all", "#Median"], rows)
      : h("p.muted", "None was here in this span."),
    dwell.length > MOST_ROWS && h("p.muted", "The download has every zone and device."),
  );
}

/** @param {View} view */
export function flowsCard(view) {
  const rows = view.flows.slice(0, MOST_ROWS).map(({ origin, destination, moves, devices }) => ({
    key: `${origin}\n${destination}`,
    cells: [h("b", origin), destination, number(moves), number(devices)],
  }));
  const actions = download(view, "flows", "/flows", view.filter);
  return card(
    { title: "Flows", lead: "Where enrolled devices went next.", actions },
    rows.length
      ? table(["From", "To", "#Moves", "#Devices"], rows)
      : h("p.muted", "None moved in this span."),
    rest(view.flows, "flow"),
  );
}

/** @param {View} view */
export function deviceCard(view) {
  const { device, devices, stays, gaps, span, time, chart, choose } = view;
  const isKnown = devices.includes(device);
  const options = isKnown ? devices : [/** @type {[string, string]} */ (["", "Choose a device"]), ...devices];
  const chooser = select({ "aria-label": "Device" }, options, isKnown ? device : "", (name) =>
    choose("device", name),
  );
  if (!isKnown) {
    const text = `This site has no device “${device}”. It may have been renamed or deleted.`;
    return card({ title: "Device history", actions: devices.length > 0 && chooser }, notice("warn", text));
  }
  const recent = stays
    .slice(-MOST_ROWS)
    .reverse()
    .map(({ id, zone, start, end, ended_by, destination }) => ({
      key: id,
      cells: [
        h("b", zone),
        time.moment(start),
        end === null ? "still there" : duration(end - start),
        destination ? `Went to ${destination}` : ended_by && ENDINGS[ended_by],
      ],
    }));
  const actions = [chooser, stays.length > 0 && download(view, "device-history", "/stays", { device })];
  return card(
    {
      title: "Device history",
      lead: `${counted(stays.length, "stay")}, in any zone and at any hour.`,
      actions,
    },
    stays.length
      ? [
          timeline(stays, gaps, span, timeAxis(span, chart.periods, time)),
          table(["Latest stays", "Entered", "#Stayed", "Then"], recent),
          rest(stays, "stay"),
        ]
      : h("p.muted", `${device} was not heard in any zone during this span.`),
  );
}
