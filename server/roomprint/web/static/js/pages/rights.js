// What tokens and accounts may do, as their forms ask it and their tables show it.

import { check, field, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";

/** @type {[string, string][]} */
const ROLES = [
  ["read", "Read: sees enrolled devices and counts"],
  ["survey", "Survey: records surveys, sees no devices"],
  ["admin", "Admin: may do everything"],
];

/** @param {{role: string, strangers: boolean}} [now] */
export function rightsFields(now) {
  return [
    field("Role", select({ name: "role" }, ROLES, now?.role)),
    check(
      "May follow single strangers",
      { name: "strangers", checked: now?.role === "read" && now.strangers },
      "For the role Read. It shows where each device that is not enrolled is, and not only how many there are.",
    ),
  ];
}

/** @param {FormData} values */
export const rightsOf = (values) => ({ role: values.get("role"), strangers: values.has("strangers") });

/** @param {{role: string, strangers: boolean}} rights */
export function rightsCell({ role, strangers }) {
  return [role === "join" ? "join code" : role, role === "read" && strangers && h("small", "Sees strangers")];
}
