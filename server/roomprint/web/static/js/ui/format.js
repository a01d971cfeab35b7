export const RADIO_NAMES = { ble: "BLE", wifi: "Wi-Fi" };

const NUMBERS = new Intl.NumberFormat("en");
const MOMENTS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** Orders names as people do: "room 2" before "room 10". */
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** @param {number} value */
export const number = (value) => NUMBERS.format(value);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number | null | undefined} share from 0 to 1 */
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);

/** @param {number} level */
export const dbm = (level) => `${Math.round(level)} dBm`.replace("-", "−");

/** The date and the time, to the minute. @param {number} time Unix seconds */
export const moment = (time) => MOMENTS.format(time * 1000);

/** The date and the time, to the second. @param {number} time Unix seconds */
export const clock = (time) => CLOCK.format(time * 1000);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/** @param {string[]} names */
export function listed(names, most = 4) {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

/** The server's messages are written to follow "error:". @param {string} message */
export function sentence(message) {
  return message.charAt(0).toUpperCase() + message.slice(1) + (/[.?!]$/.test(message) ? "" : ".");
}

/** @param {Api.SurveyInfo} survey */
export const surveyName = ({ id, name }) => name || `survey ${id}`;
