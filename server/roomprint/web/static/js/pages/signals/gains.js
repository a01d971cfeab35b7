// Monitors' gains: seeing them, typing one, and measuring them all on a walk.

import { at, Problem } from "../../api.js";
import { namesOf } from "../../building.js";
import { stepOf } from "../../page.js";
import { button, field, iconButton, numberInput, select } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { EditedForm } from "../../ui/edited-form.js";
import { byName, moment, sentence } from "../../ui/format.js";
import { card, notice, progress, table } from "../../ui/parts.js";
import { WalkStorage } from "../survey/walk-storage.js";

/** @typedef {import("./index.js").View} View */

// As on the server.
const MOST_GAIN_DB = 30;

/** Such as "+1.5 dB". @param {number} db */
export const signedDb = (db) => `${db > 0 ? "+" : db < 0 ? "−" : ""}${Math.abs(db).toFixed(1)} dB`;

/** @param {Api.MonitorInfo} monitor @param {Api.Radio} radio */
const radioOf = ({ radios }, radio) => radios.find((each) => each.radio === radio);

/** @param {View} view @param {boolean} hasMap @param {Api.JobInfo} [measurement] the last one */
export function gainsCard(view, hasMap, measurement) {
  const { page, building, radio } = view;
  const rows = building.monitors.map((monitor) => {
    const { gain_db = 0, learned_gain_db = 0 } = radioOf(monitor, radio) ?? {};
    const cells = [
      h("b", monitor.name),
      signedDb(gain_db),
      learned_gain_db ? signedDb(learned_gain_db) : "–",
      page.isAdmin && iconButton("edit", `Set the gain of ${monitor.name}`, () => type(view, monitor)),
    ];
    return { key: monitor.name, cells };
  });
  return card(
    {
      title: "Gains",
      lead: "How much louder each monitor reads than when the site was surveyed. That is taken off its readings.",
      actions: page.isAdmin && button("Measure on a walk", () => measure(view, hasMap), { icon: "survey" }),
    },
    measurement && outcome(page, measurement),
    rows.length
      ? table(["Monitor", "#Gain", "#Further gain learned from use", ""], rows)
      : h("p.muted", "There are no monitors yet."),
  );
}

/** @param {Page} page @param {Api.JobInfo} job */
function outcome(page, job) {
  if (job.state === "done") return notice("info", `The gains were last measured on ${moment(job.created)}.`);
  if (job.state !== "failed") return progress(stepOf(job), job.progress);
  return notice(
    "bad",
    `The measurement of ${moment(job.created)} changed nothing, and left its walk open. ${sentence(job.error ?? "it failed")}`,
    page.isAdmin && button("Open walks", page.link("survey")),
  );
}

/** @param {View} view @param {Api.MonitorInfo} monitor */
function type({ page, radio, refresh }, monitor) {
  const valuesOf = (/** @type {Api.MonitorInfo} */ stored) => ({
    gain: radioOf(stored, radio)?.gain_db ?? 0,
  });
  const form = new EditedForm(page.api, at`/monitors/${monitor.name}`, monitor, valuesOf, { gain: "Gain" });
  const body = field(
    "Gain, in dB",
    numberInput("gain", valuesOf(monitor).gain, { min: -MOST_GAIN_DB, max: MOST_GAIN_DB }),
    "Positive if it now reads louder, as with a better antenna.",
  );
  return ask({ title: `Gain of ${monitor.name}`, confirm: "Save", body }, (values) =>
    form.save({ gain: Number(values.get("gain")) }, ({ gain }) => ({ gains_db: { [radio]: gain } })),
  ).finally(refresh);
}

/** @param {View} view @param {boolean} hasMap */
async function measure({ page, radio }, hasMap) {
  if (!hasMap) throw new Problem("Gains are measured against the map, and there is none yet.");
  const devices = namesOf(await page.api.list("devices")).sort(byName);
  if (!devices.length) throw new Problem("Enrol a device to carry first, on the Devices page.");
  const body = [
    h(
      "p",
      "Carry a device through a few zones that are on the map, and mark each. The walk is compared with the map, and is not stored.",
    ),
    field("Device", select({ name: "device" }, devices)),
  ];
  /** @type {Api.Walk | undefined} */
  const walk = await ask({ title: "Measure the gains", confirm: "Start", body }, (values) =>
    page.api.post("/walks", { radio, device: values.get("device") }),
  );
  if (!walk) return;
  new WalkStorage(page.site, walk.id).update({ purpose: "gains" });
  page.go("survey", { walk: String(walk.id) });
}
