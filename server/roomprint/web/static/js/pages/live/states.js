import { badge } from "../../ui/parts.js";

/** @typedef {Api.State | "never_heard"} Shown An API state, or "away" for a device that was never heard. */

/** @type {Record<Shown, [Tone, string, string]>} Each with its word and its meaning. */
export const STATES = {
  present: ["good", "Present", ""],
  unsure: ["warn", "Unsure", "Another zone fits its signals too. It may be on the move."],
  stale: ["plain", "Stale", "It has gone quiet. This is where it was last heard."],
  outside: ["info", "Outside", "Its signals are like nothing in the survey."],
  unavailable: ["bad", "Unavailable", "The monitors that would hear it are not listening."],
  away: ["plain", "Away", "No monitor has heard it lately."],
  never_heard: [
    "warn",
    "Never heard",
    "No monitor has heard it yet. If it is nearby and awake, check its identity.",
  ],
};

/** @param {Shown} state @param {boolean} isOld whether the page has stopped being refreshed */
export function stateBadge(state, isOld = false) {
  const [tone, word] = STATES[state];
  return isOld ? badge("plain", `Was ${word.toLowerCase()}`) : badge(tone, word);
}

/** The state of an enrolled device, as its own estimate would give it. @param {Api.EstimatePage} page */
export function statesOf({ estimates, unavailable }) {
  /** @type {Map<string, Api.State>} */
  const states = new Map(unavailable.map((name) => [name, "unavailable"]));
  for (const { kind, device, state } of estimates) if (kind === "enrolled") states.set(device, state);
  /** @param {Api.DeviceInfo} device @returns {Shown} */
  return ({ name, never_heard }) => {
    const state = states.get(name) ?? "away";
    return never_heard && (state === "away" || state === "unavailable") ? "never_heard" : state;
  };
}
