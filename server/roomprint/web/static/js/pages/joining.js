// Adding a monitor: the line to paste on it, and the wait for its first word.

import { at } from "../api.js";
import { radiosOf } from "../building.js";
import { button, copyable } from "../ui/controls.js";
import { askName, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { notice, prose } from "../ui/parts.js";

const POLL_MS = 1000;

/** @param {Page} page @param {string[]} taken @returns the new monitor's name */
export async function addMonitor(page, taken) {
  const hint = "Say where it hangs, such as pi-kitchen. Surveys know it by this name.";
  const added = await askName({ title: "Add a monitor", confirm: "Add", taken, hint }, async (name) => {
    return { name, code: await issueCode(page.api.ifAbsent(), name) };
  });
  if (added) await showInstallLine(page, added.name, added.code);
  return added?.name;
}

/** @param {import("../api.js").Client} api @param {string} name @returns {Promise<Api.JoinCode>} */
export const issueCode = (api, name) => api.post(at`/monitors/${name}/join-code`);

/** @param {Page} page @param {string} name @param {Api.JoinCode} code */
export async function showInstallLine(page, name, code) {
  const dialog = new Dialog(`Install ${name}`);
  /** @param {boolean} joined */
  const draw = (joined) =>
    dialog.show(
      [
        h("p", "Paste this line into a terminal on the monitor. Its code works once, within a day."),
        copyable(code.command),
        code.warning && notice("warn", prose(sentence(code.warning))),
        joined
          ? notice("good", "It is connected and reporting.")
          : h("p.waiting", "Waiting for its first report. You need not stay."),
      ],
      button("Done", () => dialog.close(), { look: "primary" }),
    );
  draw(false);
  const look = async () =>
    draw(radiosOf(await page.api.get(at`/monitors/${name}`)).some(({ status }) => status === "up"));
  await page.every(POLL_MS, look, dialog.signal);
  await dialog.closed;
}
