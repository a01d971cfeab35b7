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

/** @param {Shown} state */
export const stateBadge = (state) => badge(STATES[state][0], STATES[state][1]);
