// Choosing the devices and zones that a rule or a webhook is about, and showing that choice.

import { namesOf } from "../../building.js";
import { check } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { byName, listed } from "../../ui/format.js";

/** @typedef {"devices" | "tags" | "zones" | "groups"} Part */
/** @typedef {Record<Part, string[]>} Filter */

export const FILTER_LABELS = {
  devices: "Devices",
  tags: "Tags",
  zones: "Zones",
  groups: "Groups and floors",
};

/** What the site has to choose from. @param {Page} page @returns {Promise<Filter>} */
export async function loadChoices(page) {
  const [devices, zones] = await Promise.all([page.api.list("devices"), page.api.list("zones")]);
  return {
    devices: namesOf(devices),
    tags: devices.flatMap(({ tags }) => tags),
    zones: namesOf(zones),
    groups: zones.flatMap(({ floor, groups }) => (floor ? [floor, ...groups] : groups)),
  };
}

/**
 * Any number of a list's names, folded away until it is opened. Nothing is drawn if there are none.
 * @param {string} name @param {string} label @param {string[]} known @param {string[]} [chosen]
 */
export function checkList(name, label, known, chosen = []) {
  const all = [...new Set([...chosen, ...known])].sort(byName);
  return (
    all.length > 0 &&
    h(
      "details.check-list",
      { key: name, open: chosen.length > 0 },
      h("summary", label),
      h(
        "div",
        { role: "group", "aria-label": label },
        all.map((value) => check(value, { name, value, checked: chosen.includes(value) })),
      ),
    )
  );
}

/** @param {Part[]} parts @param {Filter} choices @param {Filter} [stored] */
export const filterFields = (parts, choices, stored) =>
  parts.map((part) => checkList(part, FILTER_LABELS[part], choices[part], stored?.[part]));

/** The ticked names, in the stored order if they are the stored ones. @param {FormData} values @param {string} name @param {string[]} [stored] */
export function ticked(values, name, stored = []) {
  const names = values.getAll(name).map(String);
  return names.length === stored.length && stored.every((each) => names.includes(each)) ? stored : names;
}

/** @param {FormData} values @param {Filter} [stored] @returns {Filter} */
export const filterOf = (values, stored) => ({
  devices: ticked(values, "devices", stored?.devices),
  tags: ticked(values, "tags", stored?.tags),
  zones: ticked(values, "zones", stored?.zones),
  groups: ticked(values, "groups", stored?.groups),
});

/** @param {Filter} filter */
export const devicesInWords = ({ devices, tags }) =>
  listed([...devices, ...tags.map((tag) => `tagged ${tag}`)]);

/** @param {Filter} filter */
export const zonesInWords = ({ zones, groups }) => listed([...groups, ...zones]);
