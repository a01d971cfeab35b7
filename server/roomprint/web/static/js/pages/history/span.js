// The span of time on show. The address holds it as seconds up to now, or as "since..until".

import { button, iconButton, segments } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";

/** @typedef {{since: number, until: number}} Span in Unix seconds */

const DAY_S = 86400;
/** @type {[string, string][]} */
const RECENT = [
  ["3600", "Hour"],
  ["86400", "Day"],
  ["604800", "Week"],
  ["2592000", "30 days"],
  ["31536000", "Year"],
];
const SHORTEST_S = 600;
/** @type {[string, number][]} */
const PERIODS = [
  ["minute", 60],
  ["5min", 300],
  ["15min", 900],
  ["hour", 3600],
  ["day", DAY_S],
  ["week", 7 * DAY_S],
];
// The server keeps periods under a quarter of an hour for a day longer than this.
const MINUTES_KEPT_S = 34 * DAY_S;

/** The ends to ask for. A date stays text, for the server to read in the site's zone. @param {string} text @param {number} now */
export function askedOf(text, now) {
  const [since, until] = text.split("..");
  return until ? { since, until } : { since: Math.max(0, now - (Number(text) || 3600)), until: now };
}

/** The shortest period that cuts a span into no more than so many. @param {{since: string | number, until: string | number}} asked @param {number} most @param {number} now */
export function periodFor(asked, most, now) {
  const [since, until] = [asked.since, asked.until].map(
    (end) => Number(end) || Date.parse(String(end)) / 1000,
  );
  const shortest = Math.max((until - since) / most, since < now - MINUTES_KEPT_S ? 900 : 0);
  return PERIODS.find(([, seconds]) => seconds >= shortest)?.[0] ?? "month";
}

/** @param {number} since @param {number} until */
export const between = (since, until) =>
  `${Math.max(0, Math.floor(since))}..${Math.ceil(Math.max(until, since + SHORTEST_S))}`;

/**
 * @param {string} chosen as in the address @param {Span} span what that came to @param {import("./site-time.js").SiteTime} time
 * @param {number} now @param {(span: string) => unknown} choose
 */
export function spanControls(chosen, { since, until }, time, now, choose) {
  const [first, last] = [time.date(since), time.date(until - 1)];
  /** @param {string} from @param {string} to both included */
  const days = (from, to) =>
    choose(`${from}..${new Date(Date.parse(to) + 1000 * DAY_S).toISOString().slice(0, 10)}`);
  /** @param {string} label @param {string} value @param {(date: string) => unknown} pick */
  const picker = (label, value, pick) =>
    h(
      "label.inline",
      label,
      h("input", {
        type: "date",
        value,
        min: "2000-01-01",
        max: time.date(now),
        // A date is invalid while its year is being typed.
        onchange: ({ target }) => void (target.value && target.validity.valid && pick(target.value)),
      }),
    );
  const length = until - since;
  const upTo = (/** @type {number} */ end) => choose(end < now ? between(end - length, end) : String(length));
  return [
    segments("Span", RECENT, chosen || RECENT[0][0], choose),
    h(
      "div.row",
      picker("From", first, (date) => days(date, [date, last].sort()[1])),
      picker("To", last, (date) => days([date, first].sort()[0], date)),
    ),
    h(
      "div.row",
      button("Earlier", () => upTo(since)),
      button("Later", () => upTo(until + length), { disabled: until >= now - 60 }),
    ),
  ];
}

/** @param {Span} span @param {number | undefined} centre @param {number} now @param {(span: string) => unknown} choose */
export function zoomButtons({ since, until }, centre, now, choose) {
  /** @param {number} length */
  const zoom = (length) => {
    const end = Math.min(now, (centre ?? (since + until) / 2) + length / 2);
    return choose(between(end - length, end));
  };
  const length = until - since;
  return [
    iconButton("plus", "Zoom in", () => zoom(Math.max(SHORTEST_S, length / 3)), {
      disabled: length <= SHORTEST_S + 60,
    }),
    iconButton("minus", "Zoom out", () => zoom(3 * length)),
  ];
}
