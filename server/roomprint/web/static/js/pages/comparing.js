// Whether one version of a map is better than another.

import { Problem } from "../api.js";
import { stepOf } from "../page.js";
import { button } from "../ui/controls.js";
import { Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { badge, notice, progress, table } from "../ui/parts.js";

/** @type {Record<Api.Comparison["verdict"], [Tone, string]>} */
const VERDICTS = {
  better: ["good", "Better"],
  worse: ["bad", "Worse"],
  mixed: ["warn", "Mixed"],
  unclear: ["info", "No clear change"],
};
const MEASURES = { accuracy: "Right zone", floor_accuracy: "Right floor", mean_error_m: "Mean error" };

/** Activate a version. The newest is not pinned, so that later surveys still take effect. @param {Page} page @param {Api.MapInfo} map @param {Api.MapInfo[]} all */
export function activate(page, { radio, version }, all) {
  const isNewest = !all.some((other) => other.radio === radio && other.version > version);
  const active = all.find((other) => other.radio === radio && other.active);
  const api = active ? page.api.ifUnchanged(active) : page.api.ifAbsent();
  return api.post(isNewest ? `/maps/${radio}/unpin` : `/maps/${radio}/${version}/activate`);
}

/** @param {Page} page @param {Api.MapInfo} before @param {Api.MapInfo} after @param {Api.MapInfo[]} all */
export async function compare(page, before, after, all) {
  const job = await page.api.post(`/maps/${after.radio}/compare`, {
    before: before.version,
    version: after.version,
  });
  const dialog = new Dialog(`Version ${after.version} against version ${before.version}`);
  /** @param {Api.MapInfo} map @param {string} verb */
  const choose = (map, verb) =>
    !map.active &&
    button(`${verb} version ${map.version}`, async () => {
      await activate(page, map, all).finally(() => dialog.close());
    });
  try {
    /** @type {Api.Comparison} */
    const found = await page.finished(
      job,
      (now) => dialog.show(progress(stepOf(now), now.progress)),
      dialog.signal,
    );
    dialog.show(
      [
        notice(VERDICTS[found.verdict][0], found.summary),
        found.changes.length > 0 &&
          table(
            ["Held-out test", `#v${before.version}`, `#v${after.version}`, "Change"],
            found.changes.map(row),
          ),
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
  } catch (error) {
    // Nobody is waiting for it any more, and it would hold up other jobs.
    if (dialog.signal.aborted) await page.api.delete(`/jobs/${job.id}`);
    else if (error instanceof Problem) dialog.show(notice("bad", error.message));
    else throw error;
  }
  await dialog.closed;
}

/** @param {Api.MeasureChange} change */
function row({ measure, before, after, verdict }) {
  const figure = (/** @type {number} */ value) =>
    measure === "mean_error_m" ? `${value.toFixed(2)} m` : `${(100 * value).toFixed(1)}%`;
  return {
    key: measure,
    cells: [MEASURES[measure], figure(before), figure(after), badge(...VERDICTS[verdict])],
  };
}
