// The pieces that pages are laid out from.

import { h } from "./dom.js";
import { dbm } from "./format.js";
import { icon } from "./icons.js";

/** @param {string} title @param {Child} lead @param {...Child} actions */
export function heading(title, lead, ...actions) {
  return h("header.heading", h("div", h("h1", title), lead && h("p", lead)), h("div.row", actions));
}

/** @param {{title: string, lead?: Child, actions?: Child}} head @param {...Child} content */
export function card({ title, lead, actions }, ...content) {
  return h(
    "section.card",
    { "aria-label": title },
    h("header", h("div", h("h2", title), lead && h("p", lead)), h("div.row", actions)),
    content,
  );
}

/** A state in a shape and a word, and so never in colour alone. @param {Tone} tone @param {Child} text */
export function badge(tone, text) {
  return h("span.badge", { "data-tone": tone }, icon(tone), text);
}

/** @param {Tone} tone @param {Child} text @param {...Child} actions */
export function notice(tone, text, ...actions) {
  const role = tone === "bad" ? "alert" : "status";
  return h(
    "div.notice",
    { "data-tone": tone, role },
    icon(tone),
    h("div", text),
    actions.some(Boolean) && h("div.row", actions),
  );
}

/** @param {IconName} picture @param {string} title @param {Child} text @param {...Child} actions */
export function empty(picture, title, text, ...actions) {
  return h("div.empty", h("span.medal", icon(picture)), h("h3", title), h("p", text), h("div.row", actions));
}

/** @param {...([string, Child, Child?] | false)} figures each a label, a value and a remark */
export function stats(...figures) {
  return h(
    "dl.stats",
    figures.map(
      (each) => each && h("div", h("dt", each[0]), h("dd", h("b", each[1]), each[2] && h("small", each[2]))),
    ),
  );
}

/**
 * On a phone each row becomes a card. A heading that starts with "#" is over numbers, and "" over buttons.
 * @param {string[]} headings @param {{key: string | number, cells: Child[]}[]} rows
 */
export function table(headings, rows) {
  const labels = headings.map((text) => text.replace("#", ""));
  const kinds = headings.map((text) => (text ? (text[0] === "#" ? ".figure" : "") : ".actions"));
  const head = labels.map((text, at) =>
    h(`th${kinds[at]}`, { scope: "col" }, text || h("span.unseen", "Actions")),
  );
  const body = rows.map(({ key, cells }) =>
    h(
      "tr",
      { key },
      cells.map((cell, at) => h(`td${kinds[at]}`, { "data-label": labels[at] }, h("div", cell))),
    ),
  );
  return h("div.table", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** The server writes commands between backticks. @param {string} text */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

/** @param {number} share from 0 to 1 */
export function bar(share) {
  return h("span.bar", { style: { "--share": Math.min(1, Math.max(0, share)).toFixed(3) } });
}

/** @param {[string, number, string][]} rows each a label, a share and its figure */
export function bars(rows) {
  return h(
    "ul.bars",
    rows.map(([label, share, figure]) =>
      h("li", h("span", { title: label }, label), bar(share), h("span", figure)),
    ),
  );
}

/** From the faintest that a receiver decodes to a device beside it. @param {number} level dBm */
export const loudness = (level) => (level + 100) / 65;

/** The loudest first. @param {Record<string, number>} heard dBm by monitor */
export function levels(heard) {
  const loudest = Object.entries(heard).sort((a, b) => b[1] - a[1]);
  return bars(loudest.map(([monitor, level]) => [monitor, loudness(level), dbm(level)]));
}

/** @param {string} label @param {number} share */
export function progress(label, share) {
  const aria = { role: "progressbar", "aria-label": label, "aria-valuenow": Math.round(share * 100) };
  return h("div.progress", aria, h("span", label), bar(Math.max(share, 0.02)));
}

/** A row of a side panel that can be chosen. @param {Props} props @param {...Child} content */
export function item(props, ...content) {
  return h("li", { key: props.key }, h("button.item", { type: "button", ...props }, content));
}
