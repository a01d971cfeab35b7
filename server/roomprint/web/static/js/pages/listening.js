// Notices for the parts of a site that no monitor is listening to.

import { isListening, whyNotListening } from "../building.js";
import { button } from "../ui/controls.js";
import { listed } from "../ui/format.js";
import { notice } from "../ui/parts.js";

/**
 * The widest gap first: the whole site, then whole floors, then single monitors.
 * @param {Page} page @param {Building} building @param {Api.MonitorInfo[]} [inView] the monitors worth naming
 */
export function listeningNotice(page, building, inView = building.monitors) {
  const link = button("See monitors", page.link("monitors"));
  const withReasons = (/** @type {Api.MonitorInfo[]} */ monitors) =>
    listed(monitors.map((monitor) => `${monitor.name} (${whyNotListening(monitor)})`));
  if (!building.monitors.some(isListening))
    return notice("warn", "No monitor is capturing, so nothing here is up to date.", link);
  const floors = building.floorsNotListenedTo;
  if (floors.length)
    return notice(
      "warn",
      `No monitor is capturing on ${floors.length > 1 ? "the floors" : "the floor"} ${listed(floors)}, so nothing there is up to date.`,
      link,
    );
  const stopped = inView.filter(
    (monitor) => !isListening(monitor) && monitor.radios.some((radio) => radio.last_contact),
  );
  return stopped.length > 0 && notice("info", `Not capturing: ${withReasons(stopped)}.`, link);
}
