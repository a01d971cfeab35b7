// What a diagnosis found, with what can be done about each finding.

import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { counted, number, percent, sentence } from "../../ui/format.js";
import { badge, bars, card, prose, table } from "../../ui/parts.js";
import { acceptZones, exclude, merge, relabel } from "./remedies.js";

const MOST_OUTLIERS = 25;
const MOST_MONITORS = 25;
const DONE = badge("good", "Done");
const OUTDATED = badge("plain", "Changed since");

/**
 * @param {import("./explorer.js").Explorer} explorer @param {import("./changes.js").Changes} changes
 * @param {(() => unknown) | false} propose @param {() => Promise<unknown>} refresh
 */
export function findings(explorer, changes, propose, refresh) {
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
  /** @param {string} label @param {() => Promise<unknown>} remedy */
  const action = (label, remedy) => page.isAdmin && button(label, () => remedy().finally(refresh));

  /** @param {string[]} zones */
  function mergeAction(zones) {
    if (changes.areMerged(zones)) return DONE;
    return changes.hasZones(zones) ? action("Merge", () => merge(page, zones)) : OUTDATED;
  }

  /** @param {number[]} rows */
  function rowActions(rows, which = "") {
    const left = changes.untouched(rows);
    if (!left.length) return rows.length > 1 ? DONE : badge("good", changes.ofRow(rows[0]));
    return [
      // Rows that resemble different zones have no one label to be given.
      changes.building.zones.length > 0 &&
        report.lookAlike(left) &&
        action(`Relabel${which}`, () => relabel(page, changes, left)),
      action(`Exclude${which}`, () => exclude(page, report, left)),
    ];
  }

  /** @param {Api.Advice} each */
  function remedy(each) {
    const { kind, zones, rows } = each;
    if (kind === "merge") return mergeAction(zones);
    if (kind === "drop") return rowActions(rows);
    if (kind === "zones") {
      if (!drawable.length) return null;
      if (changes.areDrawn(drawable)) return DONE;
      return changes.haveFloors(drawable)
        ? action("Accept zones", () => acceptZones(page, drawable))
        : OUTDATED;
    }
    if (kind === "survey")
      return changes.areSurveyed(zones) ? DONE : page.isAdmin && button("Survey", page.link("survey"));
    return changes.hasMonitorAt(each) ? DONE : page.isAdmin && button("Open the plan", page.link("plan"));
  }

  const adviceRows = advice.map((each) => {
    const indices = each.rows.length ? report.indicesOf(each.rows) : report.indicesIn(each.zones);
    return finding(
      each.sentence,
      (indices.length > 0 || each.position) && show(indices, each.position),
      remedy(each),
    );
  });
  const overlapRows = overlaps.map(({ zones, share, can_merge }) =>
    finding(
      [
        h("b", zones[0]),
        " and ",
        h("b", zones[1]),
        h("small", `${percent(share)} of their rows are taken for the other.`),
        can_merge === false && h("small", "They do not adjoin, so they cannot be merged."),
      ],
      show(report.indicesIn(zones)),
      can_merge !== false && mergeAction(zones),
    ),
  );
  const outlierRows = outliers
    .slice(0, MOST_OUTLIERS)
    .map(({ row, reason }) =>
      finding(
        [h("b", changes.sourceOf(row)), h("small", sentence(reason))],
        show(report.indicesOf([row])),
        rowActions([row]),
      ),
    );
  const openOutliers = changes.untouched(outliers.map(({ row }) => row));
  const isJudged = report.diagnosis.verdict.grade !== "unjudged";
  const zoneScores = evaluation?.zones ?? [];
  const everyZoneJudged =
    isJudged && zoneScores.length > 0 && zoneScores.every(({ accuracy }) => accuracy !== null);
  return [
    card(
      {
        title: "Advice",
        lead: "The most useful first.",
        actions: propose && button("Propose zones", propose, { icon: "polygon" }),
      },
      list(adviceRows, isJudged, "There is nothing to change.", "No advice can be given yet."),
    ),
    h(
      "div.columns",
      card(
        { title: "Overlaps", lead: "Zones that are taken for each other." },
        list(overlapRows, everyZoneJudged, "No two zones overlap.", "None found where zones can be judged."),
      ),
      card(
        {
          title: "Outliers",
          lead:
            outliers.length > MOST_OUTLIERS
              ? `The first ${MOST_OUTLIERS} of ${number(outliers.length)} rows that do not fit their place.`
              : "Rows whose signals do not fit their place.",
          actions: openOutliers.length > 1 && rowActions(openOutliers, ` all ${number(openOutliers.length)}`),
        },
        list(outlierRows, isJudged, "Every row fits.", "None found, but not every row can be checked."),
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

/** Finding nothing is good news only where the survey could be judged. @param {Child[]} rows @param {boolean} isJudged @param {string} none @param {string} unknown */
function list(rows, isJudged, none, unknown) {
  if (rows.length) return h("ul.findings", rows);
  return isJudged ? h("p", badge("good", none)) : h("p.muted", unknown);
}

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
