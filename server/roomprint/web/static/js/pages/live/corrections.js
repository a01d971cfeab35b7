// "No, it is in the kitchen": correcting a device's zone, and undoing that.

import { at } from "../../api.js";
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
 * @param {Page} page @param {Api.ExplainedEstimate} estimate @param {string[]} zones all of the site's
 * @param {Api.CorrectionInfo[]} made the device's, the oldest first @param {() => Promise<unknown>} changed
 */
export function correctionsOf(page, estimate, zones, made, changed) {
  /** @param {string} zone */
  async function correct(zone) {
    const said = await page.api.post(at`/devices/${estimate.device}/corrections`, { zone });
    toast(`${said.device} is in ${said.zone}, and this spot is remembered.`);
    await changed();
  }
  /** @param {Api.CorrectionInfo} correction */
  async function undo({ id }) {
    await page.api.delete(`/corrections/${id}`);
    toast("The correction is undone.");
    await changed();
  }
  const question = { title: `Where is ${estimate.device}?`, confirm: "It is there", taken: [], known: zones };
  const hint = "A name that the site does not have yet becomes a new zone.";
  const rows = made
    .toReversed()
    .map((correction) =>
      h(
        "li",
        { key: correction.id },
        h(
          "span",
          h("b", correction.zone),
          h("small", `${moment(correction.until)} · ${REACHES[correction.reach]}`),
        ),
        page.isAdmin && button("Undo", () => undo(correction), { look: "quiet" }),
      ),
    );
  return [
    page.isAdmin &&
      h(
        "section",
        h("h3", "Wrong room? Say where it is"),
        h(
          "div.row",
          offered(zones, made).map((zone) => button(zone, () => correct(zone), { key: `zone ${zone}` })),
          button("Another room…", () => askName({ ...question, hint }, correct), { key: "another" }),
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
            `${number(rows.length - MOST_CORRECTIONS)} older ones are listed by “roomprint corrections”.`,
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
