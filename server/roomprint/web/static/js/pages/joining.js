// Adding a monitor: the line to paste on it, and the wait for its first word.

import { at } from "../api.js";
import { button, copyable } from "../ui/controls.js";
import { askName, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { notice, prose } from "../ui/parts.js";

const POLL_MS = 1000;
// A batch from the agent before may still arrive this long after another has joined.
const LAST_BATCH_S = 2;
// After joining, the service starts and reports in less than this.
const START_S = 30;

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

/**
 * @param {Page} page @param {string} name @param {Api.JoinCode} code
 * @param {Api.Installation} [before] as it was until the code was issued
 */
export async function showInstallLine(page, name, code, before) {
  const dialog = new Dialog(`Install ${name}`);
  const joinedBefore = before?.joined ?? null;
  /** @param {Api.MonitorInfo} [monitor] */
  function draw(monitor) {
    const joined = monitor?.installation.joined;
    dialog.show(
      monitor && joined && joined !== joinedBefore
        ? [h("p", "The line has been used, and will not work again."), sinceJoining(page, monitor, joined)]
        : [
            h("p", "Paste this line into a terminal on the monitor. Its code works once, within a day."),
            copyable(code.command),
            code.warning && notice("warn", prose(sentence(code.warning))),
            before?.code_expires &&
              h("p.muted", "A line that you copied earlier still works, until either is used."),
            before?.state === "installed" &&
              notice(
                "info",
                `${name} is installed already. The machine that runs this line takes its place.`,
              ),
            h("p.waiting", "Waiting for the line to be run. You need not stay."),
          ],
      button("Done", () => dialog.close(), { look: "primary" }),
    );
  }
  draw();
  page.poll(POLL_MS, async () => draw(await page.api.get(at`/monitors/${name}`)), dialog.signal);
  await dialog.closed;
}

/** @param {Page} page @param {Api.MonitorInfo} monitor @param {number} joined Unix seconds */
function sinceJoining(page, { installation: { problem, fix }, radios }, joined) {
  if (
    radios.some(({ status, last_contact }) => status === "up" && Number(last_contact) > joined + LAST_BATCH_S)
  )
    return notice("good", "It is connected and reporting.");
  if (page.now() < joined + START_S) return h("p.waiting", "It has joined. Waiting for its first report.");
  const advice = problem ? `${sentence(problem)} ${sentence(fix ?? "")}` : "It has stopped reporting.";
  return notice("warn", prose(advice));
}
