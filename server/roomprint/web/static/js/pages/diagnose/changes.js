// What has been done to the site since a diagnosis. It is read from the server, so every visitor sees the same.

import { namesOf } from "../../building.js";
import { distance } from "../../stage/geometry.js";
import { surveyName } from "../../ui/format.js";

/** @typedef {import("./report.js").Report} Report */

// A monitor this close to the advised place counts as being there.
const NEAR_M = 5;

export class Changes {
  /**
   * @param {Report} report @param {Building} building @param {Api.SurveyInfo[]} surveys
   * @param {Api.MapInfo} [diagnosed] the version that the report is of @param {Api.MapInfo} [newest]
   */
  constructor(report, building, surveys, diagnosed, newest) {
    this.report = report;
    this.building = building;
    this.coverageThen = diagnosed?.coverage ?? {};
    this.coverageNow = newest?.coverage ?? {};
    this.hasMoreRows = (newest?.fingerprints ?? 0) > (diagnosed?.fingerprints ?? Infinity);
    this.surveys = new Map(
      surveys.map((survey) => [
        survey.id,
        {
          survey,
          excluded: new Set(survey.excluded_rows),
          labels: new Map(survey.relabelled_rows.map((label) => [label.row, label])),
        },
      ]),
    );
  }

  /** Where a row is stored, in the Survey page's words. @param {number} row the report's number */
  sourceOf(row) {
    const origin = this.report.originOf(row);
    const survey = this.surveys.get(origin.survey)?.survey;
    return `Row ${origin.row} of ${survey ? surveyName(survey) : "a deleted survey"}`;
  }

  /** What has become of a row; "" if nothing has. @param {number} row the report's number */
  ofRow(row) {
    const { rows, indexOfRow } = this.report;
    const origin = this.report.originOf(row);
    const stored = this.surveys.get(origin.survey);
    if (!stored) return "Deleted";
    if (stored.excluded.has(origin.row)) return "Excluded";
    if (!stored.survey.enabled) return "Set aside";
    // A label that the report already has was given before the diagnosis.
    const [label, index] = [stored.labels.get(origin.row), indexOfRow.get(row) ?? -1];
    const isNew =
      label &&
      ((label.zone && label.zone !== rows.zone[index]) ||
        label.x !== rows.x[index] ||
        label.y !== rows.y[index]);
    return isNew ? "Relabelled" : "";
  }

  /** Those that are still as the diagnosis found them. @param {number[]} rows the report's numbers */
  untouched(rows) {
    return rows.filter((row) => !this.ofRow(row));
  }

  /** Whether the site still has these zones under these names. @param {string[]} zones */
  hasZones(zones) {
    return zones.every((zone) => this.building.zoneNamed.has(zone));
  }

  /** Whether one zone now has the rows of all of these. @param {string[]} zones */
  areMerged(zones) {
    const left = zones.filter((zone) => this.hasZones([zone]));
    const rows = zones.map((zone) => this.coverageThen[zone]?.fingerprints ?? Infinity);
    const heirs = left.length
      ? left
      : Object.keys(this.coverageNow).filter((zone) => !(zone in this.coverageThen));
    return left.length < 2 && heirs.some((zone) => this.coverageNow[zone]?.fingerprints > Math.max(...rows));
  }

  /** @param {Api.ProposedZone[]} proposed */
  areDrawn(proposed) {
    const outlines = new Set(this.building.zones.map(({ polygon }) => String(polygon)));
    return proposed.every(({ polygon }) => outlines.has(String(polygon)));
  }

  /** @param {Api.ProposedZone[]} proposed */
  haveFloors(proposed) {
    return proposed.every(({ floor }) => !floor || namesOf(this.building.floors).includes(floor));
  }

  /** Whether each of the zones has had another visit; with none, whether anything has. @param {string[]} zones */
  areSurveyed(zones) {
    const visits = (/** @type {Api.MapInfo["coverage"]} */ coverage, /** @type {string} */ zone) =>
      coverage[zone]?.visits ?? 0;
    return (
      this.hasMoreRows &&
      zones.every((zone) => visits(this.coverageNow, zone) > visits(this.coverageThen, zone))
    );
  }

  /** Whether a monitor that the diagnosis did not know is at the advised place. @param {Api.Advice} advice */
  hasMonitorAt({ zones, position }) {
    const { building } = this;
    const known = new Set(this.report.diagnosis.monitors.map(({ monitor }) => monitor));
    const near = position
      ? building
          .monitorsOn(building.floorOf(position))
          .filter(({ x, y }) => distance([x, y], [position.x, position.y]) <= NEAR_M)
      : [];
    const inZone = building.monitors.filter(({ zone }) => zone && zones.includes(zone));
    return [...near, ...inZone].some(({ name }) => !known.has(name));
  }
}
