// What a diagnosis found, with what can be done about each finding.

import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { counted, number, percent, sentence } from "../../ui/format.js";
import { badge, bars, card, prose, table } from "../../ui/parts.js";
import { acceptZones, exclude, merge } from "./remedies.js";

const MOST_OUTLIERS = 25;
const MOST_MONITORS = 25;

/** @param {import("./explorer.js").Explorer} explorer @param {() => unknown} propose */
export function findings(explorer, propose) {
  const { page, report } = explorer;
  const { advice, overlaps, outliers, evaluation, monitors, notes, proposed_zones } = report.diagnosis;
  const drawable = proposed_zones.filter((zone) => zone.polygon.length > 2);

  /** @param {number[]} indices @param {Api.Position | null} [spot] */
  const show = (indices, spot) =>
    button(
      "Show",
      () => {
        explorer.select(indices, false, spot);
        explorer.embedding.element.scrollIntoView({ block: "nearest" });
      },
      { look: "quiet" },
    );
  /** @param {string[]} zones */
  const mergeButton = (zones) => page.isAdmin && button("Merge", () => merge(page, zones));
  /** @param {number[]} rows */
  const excludeButton = (rows, label = "Exclude") =>
    page.isAdmin && button(label, () => exclude(page, report, rows));

  /** @param {Api.Advice} each */
  function remedy({ kind, zones, rows, gain }) {
    if (kind === "merge") return mergeButton(zones);
    // Where leaving them out would do harm, the advice is to check them.
    if (kind === "drop")
      return (
        !(
          gain && (gain.after - (gain.before ?? gain.after)) * (gain.measure === "mean_error_m" ? -1 : 1) < 0
        ) && excludeButton(rows)
      );
    if (kind === "zones")
      return page.isAdmin && drawable.length > 0 && button("Accept zones", () => acceptZones(page, drawable));
    return (
      page.isAdmin &&
      (kind === "survey" ? button("Survey", page.link("survey")) : button("Open the plan", page.link("plan")))
    );
  }

  const adviceRows = advice.map((each) => {
    const indices = each.rows.length ? report.indicesOf(each.rows) : report.indicesIn(each.zones);
    return finding(
      each.sentence,
      (indices.length > 0 || each.position) && show(indices, each.position),
      remedy(each),
    );
  });
  const overlapRows = overlaps.map(({ zones, share }) =>
    finding(
      [
        h("b", zones[0]),
        " and ",
        h("b", zones[1]),
        h("small", `${percent(share)} of their rows are taken for the other.`),
      ],
      show(report.indicesIn(zones)),
      mergeButton(zones),
    ),
  );
  const outlierRows = outliers.slice(0, MOST_OUTLIERS).map(({ row, zone, reason }) => {
    const origin = report.originOf(row);
    return finding(
      [
        h("b", `Row ${row}`),
        zone && ` in ${zone}`,
        h("small", sentence(reason)),
        h("small", `Survey ${origin.survey}, row ${origin.row} of its table.`),
      ],
      show(report.indicesOf([row])),
      excludeButton([row]),
    );
  });
  const canPropose = page.isAdmin && report.views.plan_maps.length > 0;
  return [
    card(
      {
        title: "Advice",
        lead: "The most useful first.",
        actions: canPropose && button("Propose zones", propose, { icon: "polygon" }),
      },
      list(adviceRows, "There is nothing to change."),
    ),
    h(
      "div.columns",
      card(
        { title: "Overlaps", lead: "Zones that are taken for each other." },
        list(overlapRows, "No two zones overlap."),
      ),
      card(
        {
          title: "Outliers",
          lead:
            outliers.length > MOST_OUTLIERS
              ? `The first ${MOST_OUTLIERS} of ${number(outliers.length)} rows that do not fit their place.`
              : "Rows whose signals do not fit their place.",
          actions:
            outliers.length > 1 &&
            excludeButton(
              outliers.map(({ row }) => row),
              `Exclude all ${number(outliers.length)}`,
            ),
        },
        list(outlierRows, "Every row fits."),
      ),
      evaluation && evaluation.zones.length > 0 && zoneCard(evaluation.zones),
      monitorCard(monitors),
    ),
    notes.length > 0 &&
      h(
        "ul.notes",
        notes.map((note) => h("li", prose(note))),
      ),
  ];
}

/** @param {Child} text @param {...Child} actions */
const finding = (text, ...actions) => h("li", h("div", text), h("div.row", actions));

/** @param {Child[]} rows @param {string} none */
const list = (rows, none) => (rows.length ? h("ul.findings", rows) : h("p", badge("good", none)));

/** @param {Api.ZoneScore[]} zones */
function zoneCard(zones) {
  const worstFirst = zones.toSorted((a, b) => (a.accuracy ?? -1) - (b.accuracy ?? -1));
  return card(
    { title: "Accuracy by zone", lead: "Of held-out rows, the share placed in the right zone." },
    bars(
      worstFirst.map(({ zone, accuracy }) => [
        zone,
        accuracy ?? 0,
        accuracy === null ? "unjudged" : percent(accuracy),
      ]),
    ),
  );
}

/** @param {Api.MonitorValue[]} monitors */
function monitorCard(monitors) {
  const rows = monitors
    .slice(0, MOST_MONITORS)
    .map(({ monitor, heard, accuracy_lost, error_added_m, spare }) => {
      const worth =
        accuracy_lost !== null
          ? `${(100 * accuracy_lost).toFixed(1)} points`
          : error_added_m !== null
            ? `${error_added_m.toFixed(2)} m`
            : "–";
      return {
        key: monitor,
        cells: [h("span.row", monitor, spare && badge("plain", "Spare")), percent(heard), worth],
      };
    });
  const lead =
    monitors.length > MOST_MONITORS
      ? `The ${MOST_MONITORS} most valuable of ${counted(monitors.length, "monitor")}.`
      : "What the map would lose without each.";
  return card({ title: "Monitors", lead }, table(["Monitor", "#Hears", "#Worth"], rows));
}
