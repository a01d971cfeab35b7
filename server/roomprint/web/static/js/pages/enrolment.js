// Finding a device's address by holding it next to a monitor.

import { at, Problem } from "../api.js";
import { isListening, namesOf } from "../building.js";
import { field, select } from "../ui/controls.js";
import { ask, Dialog, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { byName, dbm, RADIO_NAMES } from "../ui/format.js";
import { bar, item, loudness, notice, progress } from "../ui/parts.js";

const POLL_MS = 1000;
const COUNTDOWN_MS = 250;

/** @param {Page} page @returns {Promise<Api.Candidate | undefined>} */
export async function findNearMonitor(page) {
  const title = "Hold the device near a monitor";
  const listening = (await page.api.list("monitors")).filter(isListening);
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
  // The countdown runs by this browser's clock, so that it goes on when the server does not answer.
  let ends = Date.now() + 1000 * opened.seconds;
  /** @type {Api.Candidate[]} */
  let candidates = [];
  const draw = () => {
    const left = (ends - Date.now()) / 1000;
    if (left <= 0)
      return dialog.show(
        notice("info", "The minute is over, and what was heard is forgotten. Close this to listen again."),
      );
    dialog.show([
      progress(`Listening for ${Math.ceil(left)} s more`, left / opened.seconds),
      candidates.length
        ? h("p", "Choose yours. It should be the first, by far the loudest.")
        : h("p.waiting", "Nothing heard yet. Wake the device, or shake it."),
      h("ul.items", candidates.map(row)),
    ]);
  };
  const look = async () => {
    /** @type {Api.Window} */
    const heard = await page.api.get(opened.path);
    [ends, candidates] = [Date.now() + 1000 * heard.seconds_left, heard.candidates];
  };
  draw();
  const countdown = setInterval(draw, COUNTDOWN_MS);
  page.poll(POLL_MS, look, dialog.signal);
  await dialog.closed;
  clearInterval(countdown);
  // The window ends by itself within the minute, so the choice need not wait for this, nor be lost with it.
  page.api.delete(opened.path).catch((error) => error.passing || Promise.reject(error));
  return chosen;
}
