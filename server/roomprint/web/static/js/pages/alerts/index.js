// Open and past alerts, the rules that open them, and where they are sent.

import { button, segments } from "../../ui/controls.js";
import { askFirst } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { save } from "../../ui/download.js";
import { duration, moment } from "../../ui/format.js";
import { badge, card, heading, table } from "../../ui/parts.js";
import { notifiersCard, webhooksCard } from "./receivers.js";
import { rulesCard } from "./rules.js";

const REFRESH_MS = 3000;
const MOST_ROWS = 100;
const CLOSED = { cleared: "Cleared", by_hand: "Closed by hand", no_longer_applies: "No longer applies" };

/** @param {Page} page */
export async function alerts(page) {
  const canAcknowledge = page.isAdmin || Boolean(page.session.who.account);
  const chosen = () => (page.params.get("show") === "closed" ? "closed" : "open");

  async function refresh() {
    const state = chosen();
    const [found, rules, notifiers, webhooks] = await Promise.all([
      page.api.get("/alerts", { state, limit: MOST_ROWS }),
      page.api.list("rules"),
      page.isAdmin && page.api.list("notifiers"),
      page.isAdmin && page.api.list("webhooks"),
    ]);
    if (state !== chosen()) return;
    page.show(
      heading(
        "Alerts",
        "An alert opens once, and closes when its cause is over. An outage is never taken for a missing device.",
      ),
      alertsCard(found.alerts, found.next !== null),
      rulesCard(page, rules, refresh),
      notifiers && notifiersCard(page, notifiers, refresh),
      webhooks && webhooksCard(page, webhooks, refresh),
    );
  }

  /** @param {Api.AlertInfo[]} found @param {boolean} hasMore */
  function alertsCard(found, hasMore) {
    const isOpen = chosen() === "open";
    const choose = (/** @type {string} */ state) => {
      page.remember("show", state);
      return refresh();
    };
    const download = async () => save("alerts.csv", await page.api.file("/alerts", { format: "csv" }));
    return card(
      {
        title: isOpen ? "Open alerts" : "Closed alerts",
        lead: hasMore && `The newest ${MOST_ROWS} are shown. The download has all of them.`,
        actions: [
          segments(
            "Show",
            [
              ["open", "Open"],
              ["closed", "Closed"],
            ],
            chosen(),
            choose,
          ),
          button("Download", download, { icon: "download" }),
        ],
      },
      found.length
        ? table(["Alert", "Opened", "State", ""], found.map(row))
        : h("p.muted", isOpen ? "No alert is open." : "No alert has closed."),
    );
  }

  /** @param {Api.AlertInfo} alert */
  function row(alert) {
    const { id, rule, message, state, device, opened } = alert;
    const act = (/** @type {string} */ action) => page.api.post(`/alerts/${id}/${action}`).finally(refresh);
    const close = () =>
      askFirst(
        "Close this alert?",
        `${message} It opens again only after its cause has ended and come back.`,
        "Close the alert",
        () => act("close"),
      );
    const cells = [
      [
        h("b", message),
        h("small", rule, device && [" · ", h("a", { href: page.link("history", { device }) }, "History")]),
      ],
      [moment(opened), h("small", page.ago(opened))],
      stateCell(alert),
      [
        state === "open" && canAcknowledge && button("Acknowledge", () => act("acknowledge")),
        state !== "closed" && page.isAdmin && button("Close", close, { look: "quiet" }),
      ],
    ];
    return { key: id, cells };
  }

  await page.every(REFRESH_MS, refresh);
}

/** @param {Api.AlertInfo} alert */
function stateCell({ opened, acknowledged, acknowledged_by, closed, closed_because }) {
  const who = acknowledged && h("small", `Acknowledged by ${acknowledged_by}, ${moment(acknowledged)}`);
  if (closed && closed_because)
    return [badge("plain", CLOSED[closed_because]), h("small", `After ${duration(closed - opened)}`), who];
  return [who ? badge("warn", "Acknowledged") : badge("bad", "Open"), who];
}
