// Ending a walk: as a survey, as a measurement of the monitors' gains, or with nothing kept.

import { Problem } from "../../api.js";
import { check } from "../../ui/controls.js";
import { ask, askFirst } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, listed } from "../../ui/format.js";
import { notice } from "../../ui/parts.js";

/** The recording goes on behind the question, so that Cancel loses nothing. @param {import("./walk.js").Walking} view */
export function finish(view) {
  const { page, outbox, walk } = view;
  const { storage } = outbox;
  const lacking = walk.zones.filter((zone) => !zone.enough).map((zone) => zone.zone);
  const { purpose } = storage.state;
  /** @param {typeof purpose} value @param {string} label @param {string} hint */
  const choice = (value, label, hint) =>
    check(label, { type: "radio", name: "purpose", value, checked: value === purpose }, hint);
  const body = [
    page.isAdmin && walk.device
      ? [
          choice("survey", "Store it as a survey", "The map is built again."),
          choice("gains", "Measure the monitors' gains", "It is compared with the map, and is not stored."),
        ]
      : h("p", "It is stored as a survey, and the map is built again."),
    purpose === "survey" &&
      lacking.length > 0 &&
      notice(
        "info",
        `A zone can be judged once it has had two separate visits. Still short: ${listed(lacking)}.`,
      ),
  ];
  return ask({ title: "Finish this walk?", confirm: "Finish and save", body }, async (values) => {
    const refusals = storage.state.refused.length;
    await outbox.exchange();
    if (storage.state.refused.length > refusals)
      throw new Problem("A mark was refused just now. Cancel to see which, or finish without it.");
    if (values.get("purpose") === "gains") {
      await page.api.post(`/walks/${walk.id}/gains`);
      return view.leave("The walk is being compared with the map.", "signals");
    }
    outbox.walk = await page.api.post(`/walks/${walk.id}/finish`);
    view.leaveIfFinished();
  });
}

/** @param {import("./walk.js").Walking} view */
export function discard(view) {
  const { page, outbox, walk } = view;
  const text = `The ${counted(walk.fingerprints, "fingerprint")} recorded so far will be lost.`;
  return askFirst("Discard this walk?", text, "Discard", async () => {
    await page.api.delete(`/walks/${walk.id}`);
    outbox.storage.clear();
    view.leave("The walk has been discarded.");
  });
}
