// Live, for a surveyor, who may correct a device's room but not see where anything is.

import { Problem } from "../../api.js";
import { namesOf } from "../../building.js";
import { linkedDevice } from "../../session.js";
import { field, textInput } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { heading } from "../../ui/parts.js";
import { correctionsOf } from "./corrections.js";

const REFRESH_MS = 5000;

/** @param {Page} page */
export async function liveForSurveyor(page) {
  // The server lists no corrections to a surveyor, so the tab keeps its own for undoing.
  const key = `roomprint.corrections.${page.site}`;
  /** @returns {Api.CorrectionInfo[]} */
  const made = () => JSON.parse(sessionStorage.getItem(key) ?? "[]");
  /** @type {string[]} */
  let zones = [];
  page.remember("device", page.params.get("device") ?? linkedDevice());

  function device() {
    const name = page.params.get("device");
    if (!name) throw new Problem("Type the name of the device first.");
    return name;
  }

  /** @param {{added?: Api.CorrectionInfo, undone?: number}} change */
  function changed({ added, undone }) {
    const kept = made().filter(({ id }) => id !== undone);
    sessionStorage.setItem(key, JSON.stringify(added ? [...kept, added] : kept));
    draw();
  }

  function draw() {
    const input = textInput("device", {
      value: page.params.get("device"),
      oninput: ({ target }) => page.remember("device", target.value.trim()),
    });
    page.show(
      heading("Live", "A surveyor can say which room a device is in, but cannot see where devices are."),
      h(
        "div.card.panel",
        h(
          "section",
          field("Device", input, "Its name, as it was enrolled. It must be awake, and in that room now."),
        ),
        correctionsOf(page, { device, zones, made: made(), changed }),
      ),
    );
  }

  await page.every(REFRESH_MS, async () => {
    zones = namesOf(await page.api.list("zones"));
    draw();
  });
}
