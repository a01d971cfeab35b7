// The card of alert rules, and the form that edits one.

import { at } from "../../api.js";
import { namesOf } from "../../building.js";
import { button, check, field, iconButton, numberInput, select, textInput } from "../../ui/controls.js";
import { ask, askFirst, nameOf, textOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { EditedForm } from "../../ui/edited-form.js";
import { duration, listed } from "../../ui/format.js";
import { badge, card, table } from "../../ui/parts.js";
import {
  checkList,
  devicesInWords,
  FILTER_LABELS,
  filterFields,
  filterOf,
  loadChoices,
  ticked,
  zonesInWords,
} from "./filters.js";

/** @type {Record<Api.RuleKind, {title: string, hint: string, minutes: number | null}>} */
const KINDS = {
  left: {
    title: "A device leaves",
    hint: "The zones that you choose are one area. The alert closes when the device is back in it.",
    minutes: 0,
  },
  entered: {
    title: "A device enters",
    hint: "The zones that you choose are one area. The alert closes when the device has left it.",
    minutes: 0,
  },
  stayed: {
    title: "A device stays too long",
    hint: "The zones that you choose are one area. The alert closes when the device has left it.",
    minutes: null,
  },
  unseen: {
    title: "A device goes unseen",
    hint: "Only time in which its last zone was listened to counts. Zones choose where it was last seen.",
    minutes: null,
  },
  over_capacity: {
    title: "A zone is over capacity",
    hint: "Each zone is counted alone, and each group as a whole. It counts devices, and not people.",
    minutes: 1,
  },
  monitor_down: {
    title: "A monitor is down",
    hint: "The alert closes when the monitor is back.",
    minutes: 1,
  },
};
const LABELS = {
  name: "Name",
  ...FILTER_LABELS,
  monitors: "Monitors",
  for_s: "For at least, in minutes",
  limit: "Most devices",
  hours: "Hours",
  notifiers: "Tell only these notifiers",
  enabled: "It is switched on",
};

/** @param {Page} page @param {Api.RuleInfo[]} rules @param {() => Promise<unknown>} refresh */
export function rulesCard(page, rules, refresh) {
  /** @param {Api.RuleInfo} rule */
  function row(rule) {
    const { name, kind, enabled, for_s, limit, hours, notifiers, warning } = rule;
    const remove = () =>
      askFirst(`Delete ${name}?`, "Its alerts are closed, and stay in the history.", "Delete", () =>
        page.api.ifUnchanged(rule).delete(at`/rules/${name}`).finally(refresh),
      );
    const when = [
      for_s > 0 && `for ${duration(for_s)}`,
      limit !== null && `more than ${limit}`,
      hours && (/^(open|closed)$/.test(hours) ? `while ${hours}` : hours),
    ];
    const cells = [
      [h("b", name), !enabled && [" ", badge("plain", "Off")], warning && h("small.fix", warning)],
      [KINDS[kind].title, h("small", when.filter(Boolean).join(", "))],
      [devicesInWords(rule) || listed(rule.monitors) || "Any", h("small", zonesInWords(rule) || "Anywhere")],
      notifiers ? listed(notifiers) || "Nobody" : "All notifiers",
      page.isAdmin && [
        iconButton("edit", `Edit ${name}`, () => edit(page, rules, kind, rule).finally(refresh)),
        iconButton("remove", `Delete ${name}`, remove),
      ],
    ];
    return { key: name, cells };
  }

  async function add() {
    const options = Object.entries(KINDS).map(
      ([kind, { title }]) => /** @type {[string, string]} */ ([kind, title]),
    );
    const body = field("Alert when", select({ name: "kind" }, options, "left"));
    const kind = await ask({ title: "New rule", confirm: "Next", body }, (values) => textOf(values, "kind"));
    if (kind) await edit(page, rules, /** @type {Api.RuleKind} */ (kind)).finally(refresh);
  }

  return card(
    { title: "Rules", actions: page.isAdmin && button("New rule", add, { icon: "plus" }) },
    rules.length
      ? table(["Rule", "When", "About", "Tells", ""], rules.map(row))
      : h(
          "p.muted",
          "There are none yet. A rule can tell you when a pump leaves a ward, or when a monitor is down.",
        ),
  );
}

/** @param {Page} page @param {Api.RuleInfo[]} rules @param {Api.RuleKind} kind @param {Api.RuleInfo} [rule] */
async function edit(page, rules, kind, rule) {
  const [choices, monitors, notifiers] = await Promise.all([
    loadChoices(page),
    page.api.list("monitors"),
    page.api.list("notifiers"),
  ]);
  const form =
    rule && new EditedForm(page.api, at`/rules/${rule.name}`, rule, (each) => ({ ...each }), LABELS);
  const { title, hint, minutes } = KINDS[kind];
  const body = [
    h("p.muted", hint, " Where you choose nothing, everything counts."),
    field(LABELS.name, textInput("name", { value: rule?.name })),
    kind === "monitor_down"
      ? checkList("monitors", LABELS.monitors, namesOf(monitors), rule?.monitors)
      : filterFields(["tags", "devices"], choices, rule),
    filterFields(["groups", "zones"], choices, rule),
    field(LABELS.for_s, numberInput("minutes", rule ? rule.for_s / 60 : minutes, { min: 0 })),
    kind === "over_capacity" &&
      field(
        LABELS.limit,
        numberInput("limit", rule?.limit ?? null, {
          required: false,
          min: 0,
          step: 1,
          placeholder: "The zones' capacity",
        }),
      ),
    field(
      LABELS.hours,
      textInput("hours", { value: rule?.hours, required: false, maxlength: 1000, placeholder: "Always" }),
      "Such as “Mon-Fri 18:00-07:00”. Write “open” or “closed” to follow the site's opening hours.",
    ),
    checkList("notifiers", LABELS.notifiers, namesOf(notifiers), rule?.notifiers ?? []),
    check(
      "Tell no notifier",
      { name: "quiet", checked: rule?.notifiers?.length === 0 },
      "Its alerts still go to this page, webhooks and MQTT.",
    ),
    check(LABELS.enabled, { name: "enabled", checked: rule?.enabled ?? true }),
  ];
  await ask({ title, confirm: "Save", body }, (values) => {
    const name = nameOf(
      values,
      namesOf(rules).filter((other) => other !== rule?.name),
    );
    const told = ticked(values, "notifiers", rule?.notifiers ?? []);
    const typed = {
      name,
      ...filterOf(values, rule),
      monitors: ticked(values, "monitors", rule?.monitors),
      for_s: Math.round(Number(values.get("minutes")) * 60),
      limit: textOf(values, "limit") ? Number(values.get("limit")) : null,
      hours: textOf(values, "hours") || null,
      notifiers: values.has("quiet") ? [] : told.length ? told : null,
      enabled: values.has("enabled"),
    };
    return form?.save(typed) ?? page.api.ifAbsent().put(at`/rules/${name}`, { kind, ...typed });
  });
}
