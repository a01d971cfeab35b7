// The cards of notifiers and webhooks: where alerts are sent, and how that is going.

import { at, Problem } from "../../api.js";
import { namesOf } from "../../building.js";
import { button, copyable, field, iconButton, textInput } from "../../ui/controls.js";
import { ask, askFirst, Dialog, nameOf, textOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { EditedForm } from "../../ui/edited-form.js";
import { counted, listed, sentence } from "../../ui/format.js";
import { badge, card, prose, table } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";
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

const ALERT_EVENTS = ["alert_opened", "alert_acknowledged", "alert_closed"];
const EVENTS = [...ALERT_EVENTS, "enter", "leave", "monitor_down", "monitor_up"];
const LABELS = { url: "URL", kinds: "Events", ...FILTER_LABELS };
const URL_INPUT = { maxlength: 2000 };

/** @typedef {() => Promise<unknown>} Refresh */

/** @param {Page} page @param {Api.NotifierInfo[]} notifiers @param {Refresh} refresh */
export function notifiersCard(page, notifiers, refresh) {
  /** @param {Api.NotifierInfo} [notifier] */
  function edit(notifier) {
    const body = [
      !notifier && field("Name", textInput("name")),
      field(
        "Apprise URL",
        textInput("url", URL_INPUT),
        prose(
          "Such as `mailtos://user:password@example.org?to=ward@example.org`, or the webhook address that Slack, Teams or Discord gives you. It is never shown again.",
        ),
      ),
    ];
    return ask(
      { title: notifier ? `Replace the URL of ${notifier.name}` : "New notifier", confirm: "Save", body },
      (values) => {
        const api = notifier ? page.api.ifUnchanged(notifier) : page.api.ifAbsent();
        const name = notifier?.name ?? nameOf(values, namesOf(notifiers));
        return api.put(at`/notifiers/${name}`, { url: textOf(values, "url") }).finally(refresh);
      },
    );
  }

  const rows = notifiers.map((each) => ({
    key: each.name,
    cells: [
      h("b", each.name),
      each.service,
      state(each),
      actions(page, "notifiers", each, () => edit(each), refresh),
    ],
  }));
  return card(
    {
      title: "Mail and chat",
      lead: "A notifier is told when an alert opens, and when it clears.",
      actions: button("New notifier", () => edit(), { icon: "plus" }),
    },
    rows.length
      ? table(["Notifier", "Service", "Delivery", ""], rows)
      : h("p.muted", "Nobody is told by mail or chat yet."),
  );
}

/** @param {Page} page @param {Api.WebhookInfo[]} webhooks @param {Refresh} refresh */
export function webhooksCard(page, webhooks, refresh) {
  /** @param {Api.WebhookInfo} [hook] */
  async function edit(hook) {
    const form =
      hook && new EditedForm(page.api, at`/webhooks/${hook.name}`, hook, (each) => ({ ...each }), LABELS);
    const body = [
      !hook && field("Name", textInput("name")),
      field(LABELS.url, textInput("url", { ...URL_INPUT, type: "url", value: hook?.url })),
      checkList("kinds", LABELS.kinds, EVENTS, hook?.kinds ?? ALERT_EVENTS),
      h("p.muted", "To get only the events of some devices or zones, choose them here."),
      filterFields(["tags", "devices", "groups", "zones"], await loadChoices(page), hook),
    ];
    const saved = await ask(
      { title: hook ? `Edit ${hook.name}` : "New webhook", confirm: "Save", body },
      (values) => {
        const typed = {
          url: textOf(values, "url"),
          kinds: ticked(values, "kinds", hook?.kinds),
          ...filterOf(values, hook),
        };
        if (!typed.kinds.length) throw new Problem("Choose at least one kind of event.");
        if (typed.url !== hook?.url && typed.url.includes(":***@"))
          throw new Problem("Type the password again in place of ***.");
        const saving =
          form?.save(typed) ??
          page.api.ifAbsent().put(at`/webhooks/${nameOf(values, namesOf(webhooks))}`, typed);
        return saving.finally(refresh);
      },
    );
    if (saved?.secret)
      new Dialog("Copy the secret now").show([
        h("p", "Each request is signed with it. It is shown only this once."),
        copyable(saved.secret),
      ]);
  }

  const rows = webhooks.map((each) => ({
    key: each.name,
    cells: [
      // A URL's path is often its secret.
      [h("b", each.name), h("small", new URL(each.url).host), each.warning && h("small.fix", each.warning)],
      [
        each.kinds.length === EVENTS.length ? "All" : listed(each.kinds),
        h("small", [devicesInWords(each), zonesInWords(each)].filter(Boolean).join("; ")),
      ],
      state(each),
      actions(page, "webhooks", each, () => edit(each), refresh),
    ],
  }));
  return card(
    {
      title: "Webhooks",
      lead: "A webhook posts alerts or other events to a program.",
      actions: button("New webhook", () => edit(), { icon: "plus" }),
    },
    rows.length ? table(["Webhook", "Events", "Delivery", ""], rows) : h("p.muted", "There are none."),
  );
}

/** @param {Api.NotifierInfo | Api.WebhookInfo} receiver */
function state({ waiting, error }) {
  if (!error) return waiting ? badge("info", `Sending ${waiting}`) : badge("plain", "Nothing waits");
  return [
    badge("bad", "Failed"),
    h("small.fix", sentence(error), waiting > 0 && ` It will try ${counted(waiting, "event")} again.`),
  ];
}

/**
 * @param {Page} page @param {"notifiers" | "webhooks"} kind @param {{name: string, etag: string}} receiver
 * @param {() => unknown} edit @param {Refresh} refresh
 */
function actions(page, kind, receiver, edit, refresh) {
  const { name } = receiver;
  async function test() {
    const { error } = await page.api.post(at`/${kind}/${name}/test`);
    if (error) throw new Problem(`The test was not delivered: ${error}.`);
    toast("The test was delivered.");
  }
  const remove = () =>
    askFirst(`Delete ${name}?`, "What waits for it is not sent.", "Delete", () =>
      page.api.ifUnchanged(receiver).delete(at`/${kind}/${name}`).finally(refresh),
    );
  return [
    button("Test", test, { "aria-label": `Test ${name}` }),
    iconButton("edit", `Edit ${name}`, edit),
    iconButton("remove", `Delete ${name}`, remove),
  ];
}
