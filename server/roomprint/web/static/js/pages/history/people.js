// Estimated people, and the head counts that calibrate them.

import { unlessGone } from "../../api.js";
import { button, field, iconButton, numberInput, select } from "../../ui/controls.js";
import { ask, askFirst, textOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, number } from "../../ui/format.js";
import { card, table } from "../../ui/parts.js";

/** @typedef {import("./index.js").View} View */

const MOST_ROWS = 10;

/**
 * An estimate is never shown without its range.
 * @param {Api.ZoneCount | Api.PeriodUse} count @param {(people: number) => string} format
 */
export function peopleText(
  { people, people_low, people_high },
  format = (value) => number(Math.round(value)),
) {
  if (people === null) return "";
  const [low, high] = [Math.floor(Number(people_low)), Math.ceil(Number(people_high))];
  return `about ${format(people)} (${number(low)}–${number(high)})`;
}

/** @param {View} view */
export function headCountCard({ page, time, zoneNames, filter, headCounts, reload }) {
  async function add() {
    const body = [
      field("Zone", select({ name: "zone" }, zoneNames, filter.zone ?? zoneNames[0])),
      field("People", numberInput("people", null, { min: 0, max: 100000, step: 1 })),
      field(
        "Time",
        h("input", { name: "time", type: "datetime-local" }),
        `In ${time.zone}. Empty means now.`,
      ),
    ];
    await ask({ title: "Enter a head count", body, confirm: "Save" }, (values) =>
      page.api.post("/head-counts", {
        zone: values.get("zone"),
        people: Number(values.get("people")),
        time: textOf(values, "time") || null,
      }),
    );
    await reload();
  }
  /** @param {Api.HeadCountInfo} count */
  async function remove({ id, zone, time: when }) {
    const text = `The people in ${zone} will be estimated without the head count of ${time.moment(when)}.`;
    await askFirst("Delete this head count?", text, "Delete", () =>
      page.api.delete(`/head-counts/${id}`).catch(unlessGone),
    );
    await reload();
  }
  const rows = headCounts
    .toReversed()
    .slice(0, MOST_ROWS)
    .map((count) => ({
      key: count.id,
      cells: [
        h("b", count.zone),
        time.moment(count.time),
        number(count.people),
        count.devices.toFixed(1),
        page.isAdmin && iconButton("remove", "Delete", () => remove(count)),
      ],
    }));
  const lead =
    "A zone shows estimated people once it has head counts. Take about ten, on different days, and one while it is empty.";
  return (
    (page.isAdmin || rows.length > 0) &&
    zoneNames.length > 0 &&
    card(
      { title: "Head counts", lead, actions: page.isAdmin && button("Enter a head count", add) },
      rows.length > 0 && table(["Zone", "Time", "#People", "#Devices", ""], rows),
      headCounts.length > MOST_ROWS &&
        h("p.muted", `“roomprint head-counts” lists all ${counted(headCounts.length, "head count")}.`),
    )
  );
}
