// Finding a device's address by holding it next to a monitor.

import { at, Problem } from "../api.js";
import { namesOf, radiosOf } from "../building.js";
import { field, select } from "../ui/controls.js";
import { ask, Dialog, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { byName, dbm, RADIO_NAMES } from "../ui/format.js";
import { bar, item, loudness, notice, progress } from "../ui/parts.js";

const POLL_MS = 1000;

/** @param {Page} page @returns {Promise<Api.Candidate | undefined>} */
export async function findNearMonitor(page) {
  const title = "Hold the device near a monitor";
  const listening = (await page.api.list("monitors")).filter((monitor) =>
    radiosOf(monitor).some(({ status, mode }) => status === "up" && mode === "capture"),
  );
  if (!listening.length)
    throw new Problem("No monitor is capturing. Connect one first, or enter the address.");
  const body = [
    h(
      "p",
      "For one minute, the monitor lists the loudest devices that are not enrolled. Nothing is stored but the one that you choose.",
    ),
    field("Monitor", select({ name: "monitor" }, namesOf(listening).sort(byName))),
  ];
  const opened = await ask({ title, confirm: "Listen", body }, async (values) => {
    const path = at`/monitors/${textOf(values, "monitor")}/enrolment`;
    return { path, seconds: (await page.api.post(path)).seconds_left };
  });
  if (!opened) return;

  const dialog = new Dialog(title);
  /** @type {Api.Candidate | undefined} */
  let chosen;
  /** @param {Api.Candidate} candidate */
  function row(candidate) {
    const onclick = () => {
      chosen = candidate;
      dialog.close();
    };
    const about = [RADIO_NAMES[candidate.radio], candidate.warning].filter(Boolean).join(" · ");
    return item(
      { key: candidate.address, onclick },
      h("span", h("code", candidate.address), h("small", about)),
      bar(loudness(candidate.rssi)),
      dbm(candidate.rssi),
    );
  }
  const look = async () => {
    /** @type {Api.Window} */
    const { seconds_left, candidates } = await page.api.get(opened.path);
    dialog.show(
      seconds_left
        ? [
            progress(`Listening for ${Math.ceil(seconds_left)} s more`, seconds_left / opened.seconds),
            candidates.length
              ? h("p", "Choose yours. It should be the first, by far the loudest.")
              : h("p.waiting", "Nothing heard yet. Wake the device, or shake it."),
            h("ul.items", candidates.map(row)),
          ]
        : notice("info", "The minute is over, and what was heard is forgotten. Close this to listen again."),
    );
  };
  await page.every(POLL_MS, look, dialog.signal);
  await dialog.closed;
  await page.api.delete(opened.path);
  return chosen;
}
