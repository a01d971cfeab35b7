// Whether one version of a map is better than another.

import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { badge, notice, table } from "../ui/parts.js";
import { goTo, showJob } from "./versions.js";

/** @type {Record<Api.Comparison["verdict"], [Tone, string]>} */
const VERDICTS = {
  better: ["good", "Better"],
  worse: ["bad", "Worse"],
  mixed: ["warn", "Mixed"],
  unclear: ["info", "No clear change"],
};
const MEASURES = { accuracy: "Right zone", floor_accuracy: "Right floor", mean_error_m: "Mean error" };

/** Activate a version. The newest is not pinned, so that later surveys still take effect. @param {Page} page @param {Api.MapInfo} map @param {Api.MapInfo[]} all */
export function activate(page, { radio, version, problems }, all) {
  const isNewest = !all.some((map) => map.radio === radio && map.version > version && !map.problems.length);
  return goTo(page, radio, isNewest && !problems.length ? "latest" : version, all);
}

/** @param {Page} page @param {Api.MapInfo} before @param {Api.MapInfo} after @param {Api.MapInfo[]} all */
export async function compare(page, before, after, all) {
  const job = await page.api.post(`/maps/${after.radio}/compare`, {
    before: before.version,
    version: after.version,
  });
  /** @type {Api.MapInfo | undefined} */
  let chosen;
  const title = `Version ${after.version} against version ${before.version}`;
  await showJob(page, job, title, (/** @type {Api.Comparison} */ found, dialog) => {
    /** @param {Api.MapInfo} map @param {string} verb */
    const choose = (map, verb) =>
      !map.active &&
      button(`${verb} version ${map.version}`, () => {
        chosen = map;
        dialog.close();
      });
    dialog.show(
      [
        notice(VERDICTS[found.verdict][0], found.summary),
        found.changes.length > 0 &&
          table(
            ["Held-out test", `#v${before.version}`, `#v${after.version}`, "Change"],
            found.changes.map((change) => row(change, found)),
          ),
        found.changes.length > 0 &&
          h("p.muted", "Under each figure is its likely range with another device, or on another day."),
        found.differences.length > 0 &&
          h(
            "ul.notes",
            found.differences.map((text) => h("li", sentence(text))),
          ),
      ],
      [
        choose(before, "Roll back to"),
        choose(after, "Activate"),
        button("Close", () => dialog.close(), { look: "primary" }),
      ],
    );
  });
  if (chosen) await activate(page, chosen, all);
}

/** Each version's own figure, which is the one in its diagnosis. @param {Api.MeasureChange} change @param {Api.Comparison} found */
function row({ measure, verdict }, { before, after }) {
  return {
    key: measure,
    cells: [MEASURES[measure], figure(before, measure), figure(after, measure), badge(...VERDICTS[verdict])],
  };
}

/** @param {Api.Evaluation} evaluation @param {Api.MeasureChange["measure"]} measure */
function figure(evaluation, measure) {
  const [value, range] = {
    accuracy: /** @type {const} */ ([evaluation.accuracy, evaluation.accuracy_range]),
    floor_accuracy: /** @type {const} */ ([evaluation.floor_accuracy, null]),
    mean_error_m: /** @type {const} */ ([
      evaluation.expected_error_m ?? evaluation.error?.mean_m ?? null, // older jobs have only the second
      evaluation.mean_error_range_m,
    ]),
  }[measure];
  if (value === null) return "–";
  const [scale, digits, unit] = measure === "mean_error_m" ? [1, 1, " m"] : [100, 0, "%"];
  const text = (/** @type {number[]} */ ...values) =>
    values.map((each) => (scale * each).toFixed(digits)).join("–") + unit;
  return [h("div", text(value)), range && h("small.muted", text(range.low, range.high))];
}
