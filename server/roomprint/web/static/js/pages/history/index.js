// How zones were used, and where an enrolled device has been. Every choice is kept in the address.

import { Problem } from "../../api.js";
import { namesOf } from "../../building.js";
import { button, check, select } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { save } from "../../ui/download.js";
import { byName } from "../../ui/format.js";
import { heading, notice } from "../../ui/parts.js";
import { deviceCard, dwellCard, flowsCard, occupancyCard, weekCard } from "./cards.js";
import { OccupancyChart } from "./charts.js";
import { headCountCard } from "./people.js";
import { SiteTime } from "./site-time.js";
import { askedOf, between, periodFor, spanControls } from "./span.js";

/**
 * What the cards are drawn from.
 * @typedef {Awaited<ReturnType<typeof fetchAnswers>> & {
 *   page: Page, time: SiteTime, devices: string[], zoneNames: string[], reload: () => unknown,
 *   chart: OccupancyChart, choose: (name: string, value: string) => unknown
 * }} View
 */

const MOST_PERIODS = 750;
const MOST_SPARK_PERIODS = 170;

/** @param {Page} page */
export async function history(page) {
  /** @type {[Api.SiteInfo, Api.ZoneInfo[], Api.ZoneGroup[], Api.DeviceInfo[]]} */
  const [{ settings }, zones, groups, enrolled] = await Promise.all([
    page.api.get(""),
    page.api.list("zones"),
    page.api.list("groups"),
    page.api.list("devices"),
  ]);
  const [time, devices] = [new SiteTime(settings.time_zone), namesOf(enrolled).sort(byName)];
  const zoneNames = namesOf(zones).sort(byName);
  const deviceFirst = page.params.has("device");
  const param = (/** @type {string} */ name) => page.params.get(name) ?? "";
  /** @type {View | undefined} */
  let view;
  let [loads, refusal] = [0, ""];

  /** @param {string} name @param {string} value */
  function choose(name, value) {
    page.navigate(name, value);
    return load();
  }

  async function load() {
    const turn = ++loads;
    const answers = await fetchAnswers(page, devices).catch((error) => {
      if (error instanceof Problem && !error.passing) return error;
      throw error;
    });
    if (turn !== loads) return; // a later choice has overtaken it
    if (answers instanceof Problem) [view, refusal] = [undefined, answers.message];
    else {
      const chart = new OccupancyChart(answers.periods, answers.span, draw, (...ends) =>
        choose("span", between(...ends)),
      );
      [view, refusal] = [{ ...answers, page, time, devices, zoneNames, chart, choose, reload: load }, ""];
    }
    draw();
    // Once it has been edited, an input no longer follows its attribute.
    for (const input of page.element.querySelectorAll("input"))
      if (input.type === "date" && input !== document.activeElement) input.value = input.defaultValue;
  }

  function controls() {
    /** @type {[string, string][]} */
    const places = [["", "All zones"]];
    for (const { name } of groups) places.push([`group:${name}`, `All of ${name}`]);
    for (const name of zoneNames) places.push([`zone:${name}`, name]);
    if (!places.some(([value]) => value === param("place"))) places.push([param("place"), placeOf(page)[1]]);
    const span = view?.span ?? { since: page.now() - 3600, until: page.now() };
    /** @type {Props["onchange"]} */
    const onchange = ({ target }) => choose("hours", target.checked ? "open" : "");
    return h(
      "div.card.history-controls",
      select({ "aria-label": "Zone" }, places, param("place"), (place) => choose("place", place)),
      spanControls(param("span"), span, time, page.now(), (chosen) => choose("span", chosen)),
      settings.opening_hours && check("Opening hours only", { checked: param("hours") === "open", onchange }),
    );
  }

  function draw() {
    const lead = [
      `Counts are of devices, unless they say people. Times are in ${time.zone}. `,
      page.isAdmin && time.zone === "UTC" && h("a", { href: page.link("settings") }, "Set the time zone"),
    ];
    const report = async () =>
      save("report.html", await page.api.file("/report", { ...view?.span, ...view?.filter }));
    const ofDevice = view?.device && deviceCard(view);
    page.show(
      heading("History", lead, button("Report", report, { icon: "download", disabled: !view })),
      controls(),
      refusal && notice("bad", refusal),
      deviceFirst && ofDevice,
      view && [occupancyCard(view), weekCard(view)],
      view && devices.length > 0 && h("div.history-pair", dwellCard(view), flowsCard(view)),
      !deviceFirst && ofDevice,
      view && headCountCard(view),
    );
  }

  page.onParamsChange = load;
  await load();
}

/** "zone" or "group", and its name. @param {Page} page */
const placeOf = (page) => (page.params.get("place") ?? "").split(/:(.*)/s);

/** @param {Page} page @param {string[]} devices */
async function fetchAnswers(page, devices) {
  const [now, [kind, name]] = [page.now(), placeOf(page)];
  const filter = {
    zone: kind === "zone" ? name : null,
    group: kind === "group" ? name : null,
    open_only: page.params.get("hours") === "open" ? "true" : null,
  };
  const asked = askedOf(page.params.get("span") ?? "", now);
  const period = periodFor(asked, MOST_PERIODS, now);
  // The first answer settles the span, so that all the cards and downloads have the same one.
  const { since, until, periods } = await page.api.get("/occupancy/periods", {
    ...asked,
    ...filter,
    period: "span",
  });
  const span = { since: Number(since), until: Number(until) };
  const query = { ...span, ...filter };
  const device = page.params.get("device") || (devices.at(0) ?? "");
  const isKnown = devices.includes(device);
  /** @param {string} path @param {import("../../api.js").Query} query */
  async function all(path, query) {
    const rows = [];
    for await (const part of page.api.pages(path, query))
      rows.push(Object.values(part).find(Array.isArray) ?? []);
    return rows.flat();
  }
  /** @type {[Api.PeriodUse[], Api.PeriodUse[], Api.HourlyUse[], Api.Dwell[], Api.Flow[], Api.StayInfo[], Api.Gap[], Api.HeadCountInfo[]]} */
  const [totals, sparks, week, dwell, flows, stays, gaps, headCounts] = await Promise.all([
    all("/occupancy/periods", { ...query, period, total: "true" }),
    all("/occupancy/periods", { ...query, period: periodFor(asked, MOST_SPARK_PERIODS, now) }),
    all("/utilisation", { ...query, total: "true" }),
    all("/dwell", { ...query, by: filter.zone ? "device" : "zone" }),
    all("/flows", query),
    isKnown ? all("/stays", { ...span, device, limit: 10000 }) : [],
    isKnown ? all("/gaps", span) : [],
    all("/head-counts", { zone: filter.zone, group: filter.group }),
  ]);
  const zones = /** @type {Api.PeriodUse[]} */ (periods);
  return {
    span,
    filter,
    period,
    device,
    zones,
    periods: totals,
    sparks,
    week,
    dwell,
    flows,
    stays,
    gaps,
    headCounts,
  };
}
