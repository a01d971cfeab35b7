// Which agents are out of date, and upgrading them from the server.

import { button, field, numberInput } from "../ui/controls.js";
import { ask, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, sentence } from "../ui/format.js";
import { notice, progress, prose } from "../ui/parts.js";

/** @param {Api.MonitorInfo} monitor */
const canUpgrade = ({ agent, radios }) =>
  agent?.out_of_date && !agent.problem && radios.some((radio) => radio.status === "up");

/**
 * The site's rollout, and the offer to start one.
 * @param {Page} page @param {Api.MonitorInfo[]} monitors @param {Api.Rollout} rollout @param {() => unknown} refresh
 */
export function rolloutNotices(page, monitors, { state, upgrades }, refresh) {
  const inState = (/** @type {string} */ wanted) => upgrades.filter((upgrade) => upgrade.state === wanted);
  const end = (/** @type {string} */ label) =>
    page.isAdmin && button(label, () => page.api.delete("/rollout").then(refresh));
  const done = inState("upgraded").length;
  if (state === "running") {
    const all = upgrades.length - inState("skipped").length;
    return notice("info", progress(`Upgrading agents: ${done} of ${all} done`, done / all), end("Stop"));
  }

  const old = monitors.filter((monitor) => monitor.agent?.out_of_date).length;
  const ready = monitors.filter(canUpgrade).length;
  const failures = inState("failed").map(({ monitor, problem, fix }) =>
    h("p", `The upgrade stopped at ${monitor}: ${problem}. `, fix && prose(`${fix}.`)),
  );
  return [
    state === "stopped" && notice("bad", failures, end("Dismiss")),
    old > 0 &&
      notice(
        "warn",
        `${counted(old, "agent")} ${old === 1 ? "is" : "are"} out of date. ` +
          (ready < old ? `${ready || "None"} can be upgraded from here; see each monitor below.` : ""),
        page.isAdmin && ready > 0 && button("Upgrade agents", () => askToStart(page, ready).then(refresh)),
      ),
  ];
}

/** @param {Page} page @param {number} count */
function askToStart(page, count) {
  const body = [
    h(
      "p",
      "One monitor goes first, and then a few at a time. Each stops listening for some seconds. If one does not come back, the rest are left as they are.",
    ),
    field("At a time", numberInput("at_once", 3, { min: 1, max: 50, step: 1 })),
  ];
  return ask({ title: `Upgrade ${counted(count, "agent")}?`, confirm: "Upgrade", body }, (values) =>
    page.api.post("/rollout", { at_once: Number(textOf(values, "at_once")) }),
  );
}

/** For a monitor's row. @param {Api.MonitorInfo} monitor @param {Api.Rollout} rollout */
export function agentRemark({ name, agent }, { upgrades }) {
  const state = upgrades.find((upgrade) => upgrade.monitor === name)?.state;
  if (state === "upgrading") return h("small.fix", "Its agent is being upgraded.");
  if (!agent?.out_of_date) return null;
  return [
    h(
      "small.fix",
      h("b", "Out of date. "),
      state === "waiting" && "It waits for its turn.",
      agent.problem && sentence(agent.problem),
    ),
    agent.fix && h("small.fix", h("b", "Fix: "), prose(agent.fix)),
  ];
}
