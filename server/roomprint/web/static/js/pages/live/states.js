import { badge } from "../../ui/parts.js";

/** @type {Record<Api.State, [Tone, string, string]>} Each with its word and its meaning. */
export const STATES = {
  present: ["good", "Present", ""],
  unsure: ["warn", "Unsure", "Another zone fits its signals too. It may be on the move."],
  stale: ["plain", "Stale", "It has gone quiet. This is where it was last heard."],
  outside: ["info", "Outside", "Its signals are like nothing in the survey."],
  unavailable: ["bad", "Unavailable", "The monitors that would hear it are not listening."],
  away: ["plain", "Away", "No monitor has heard it lately."],
};

/** @param {Api.State} state */
export const stateBadge = (state) => badge(STATES[state][0], STATES[state][1]);
