// The mode that a monitor is in, the one that it was told to be in, and the controls that tell it.

import { segments, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { duration, RADIO_NAMES } from "../ui/format.js";

/** @type {Record<Api.Mode, string>} */
const NAMES = { capture: "Capture", beacon: "Beacon", idle: "Idle" };
const UNKNOWN = "Not known";

/** Other makers' nodes cannot beacon. @param {Api.RadioInfo[]} radios @returns {[string, string][]} */
function modesOffered(radios) {
  const canBeacon = !radios.length || radios.some(({ health }) => health?.takes_orders !== false);
  return Object.entries(NAMES).filter(([mode]) => mode !== "beacon" || canBeacon);
}

/**
 * A mode shows as chosen only once every radio that is up says that it is in it.
 * @param {Api.RadioInfo[]} radios @param {(mode: string) => unknown} choose
 */
export function modeOfAll(radios, choose) {
  const up = radios.filter(({ status }) => status === "up");
  const modes = new Set(up.map(({ health }) => health?.mode ?? "capture"));
  return segments("Mode of all", modesOffered(radios), modes.size === 1 ? [...modes][0] : undefined, choose);
}

/** @param {Page} page @param {string} monitor @param {Api.RadioInfo} radio @param {(mode: string) => unknown} choose */
export function modeOf(page, monitor, radio, choose) {
  const { mode, mode_until, health, status } = radio;
  const isUp = status === "up";
  // One that reports no health is taken to capture, as on the server.
  const actual = health?.mode ?? "capture";
  const props = { "aria-label": `${RADIO_NAMES[radio.radio]} mode of ${monitor}` };
  const offered = modesOffered([radio]);
  const lasting = mode !== "capture" && mode_until ? ` for ${duration(mode_until - page.now())}` : "";
  if (!isUp)
    return [
      page.isAdmin
        ? select(props, [["", UNKNOWN], ...offered], "", (wanted) => wanted && choose(wanted))
        : UNKNOWN,
      h("small", `Told to ${mode}${lasting}`),
    ];
  return [
    page.isAdmin ? select(props, offered, mode, choose) : NAMES[actual],
    actual === mode ? lasting && h("small", lasting) : h("small", `Told to ${mode}, but still in ${actual}`),
  ];
}
