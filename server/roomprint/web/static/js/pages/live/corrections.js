// "No, it is in the kitchen": correcting a device's zone, and undoing that.

import { at, unlessGone } from "../../api.js";
import { button } from "../../ui/controls.js";
import { askName } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { byName, moment, number } from "../../ui/format.js";
import { toast } from "../../ui/toast.js";

// More buttons than this would push the rest of the panel off a phone's screen.
const MOST_ZONES = 14;
const MOST_CORRECTIONS = 5;
const REACHES = {
  device: "for this device",
  enrolled: "for enrolled devices",
  map: "for all devices",
  replaced: "replaced by a later one",
};

/**
 * @typedef {object} Correcting
 * @property {() => string} device the one to correct
 * @property {string[]} zones all of the site's
 * @property {Api.CorrectionInfo[]} made those to list, the oldest first
 * @property {(change: {added?: Api.CorrectionInfo, undone?: number}) => unknown} changed
 */

/** @param {Page} page @param {Correcting} correcting */
export function correctionsOf(page, { device, zones, made, changed }) {
  /** @param {string} zone */
  async function correct(zone) {
    const added = await page.api.post(at`/devices/${device()}/corrections`, { zone });
    toast(`${added.device} is in ${added.zone}, and this spot is remembered.`);
    await changed({ added });
  }
  /** @param {Api.CorrectionInfo} correction */
  async function undo({ id }) {
    await page.api.delete(`/corrections/${id}`).catch(unlessGone);
    toast("The correction is undone.");
    await changed({ undone: id });
  }
  const question = () => ({
    title: `Where is ${device()}?`,
    confirm: "It is there",
    taken: [],
    known: zones,
  });
  const hint = "A name that the site does not have yet becomes a new zone.";
  const rows = made
    .toReversed()
    .map((correction) =>
      h(
        "li",
        { key: correction.id },
        h(
          "span",
          h("b", page.canRead ? correction.zone : `${correction.device} in ${correction.zone}`),
          h("small", `${moment(correction.until)} · ${REACHES[correction.reach]}`),
        ),
        page.canSurvey && button("Undo", () => undo(correction), { look: "quiet" }),
      ),
    );
  return [
    page.canSurvey &&
      h(
        "section",
        h("h3", "Wrong room? Say where it is"),
        h(
          "div.row.zone-buttons",
          offered(zones, made).map((zone) => button(zone, () => correct(zone), { key: `zone ${zone}` })),
          button("Another room…", async () => askName({ ...question(), hint }, correct), { key: "another" }),
        ),
      ),
    rows.length > 0 &&
      h(
        "section",
        h("h3", "Corrections"),
        h("ul.corrections", rows.slice(0, MOST_CORRECTIONS)),
        rows.length > MOST_CORRECTIONS &&
          h(
            "p.muted",
            `${number(rows.length - MOST_CORRECTIONS)} older ones are listed by “roomprint corrections”${page.canRead ? "" : ", for an admin"}.`,
          ),
      ),
  ];
}

/**
 * The buttons must not move under a finger, so they do not follow the estimate from second to second.
 * A large site offers the zones that this device has been corrected to before.
 * @param {string[]} zones @param {Api.CorrectionInfo[]} made
 */
function offered(zones, made) {
  const earlier = new Set(made.map(({ zone }) => zone));
  const few = zones.length <= MOST_ZONES ? zones : zones.filter((zone) => earlier.has(zone));
  return few.toSorted(byName).slice(0, MOST_ZONES);
}
