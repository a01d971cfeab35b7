// Where the site stands in the cycle, and what to do next.

import { Building, healthOf, isListening, namesOf, radiosOf } from "../building.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, listed, number, RADIO_NAMES, sentence } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { bar, card, heading, notice, stats } from "../ui/parts.js";
import { listeningNotice } from "./listening.js";
import { goingLive, improving } from "./steps.js";
import { waitingNotices } from "./versions.js";

const REFRESH_MS = 3000;
// The pages that a surveyor may not open.
const FOR_READERS = ["live", "devices", "diagnose"];

/** @typedef {import("./steps.js").Facts} Facts @typedef {import("./steps.js").Step} Step */

/** @param {Page} page */
export async function overview(page) {
  await page.every(REFRESH_MS, async () => {
    const [site, building, maps, jobs, occupancy] = await Promise.all([
      page.api.get(""),
      Building.load(page.api),
      page.api.list("maps", { newest: 0 }),
      page.canRead ? page.api.list("jobs") : [],
      /** @type {Promise<Api.Occupancy> | null} */ (page.canRead ? page.api.get("/occupancy") : null),
    ]);
    const heard = occupancy?.zones.reduce((sum, zone) => sum + zone.devices, occupancy.unplaced) ?? 0;
    page.onStaleChange = () => draw(page, { site, building, maps, jobs, heard });
    page.onStaleChange();
  });
}

/** @param {Page} page @param {Facts} facts */
function draw(page, facts) {
  const { site, building } = facts;
  const mayRead = (/** @type {Step} */ step) => page.canRead || !FOR_READERS.includes(step.page);
  const [first, later] = [goingLive(facts), improving(facts)].map((steps) => steps.filter(mayRead));
  const next = first.find((step) => !step.done && !step.optional);
  const up = building.monitors.filter((monitor) =>
    radiosOf(monitor).some(({ status }) => status === "up"),
  ).length;
  const capturing = building.monitors.filter(isListening).length;
  const active = facts.maps.filter((map) => map.active);
  page.show(
    heading(
      site.name,
      summary(page, building, next),
      page.canRead && active.length > 0 && button("Open live view", page.link("live"), { icon: "live" }),
    ),
    warnings(page, facts),
    building.monitors.length > 0 &&
      stats(
        [
          "Monitors up",
          up,
          `of ${building.monitors.length}${capturing < up ? `, ${capturing} capturing` : ""}`,
        ],
        [
          "Zones",
          building.zones.length,
          building.floors.length > 0 && `on ${counted(building.floors.length, "floor")}`,
        ],
        [
          "Active map",
          active.map((map) => `v${map.version}`).join(", ") || "–",
          active.map((map) => RADIO_NAMES[map.radio]).join(", "),
        ],
        page.canRead && ["Devices heard", capturing ? number(facts.heard) : "–"],
      ),
    stepCard(page, "From an empty site to live rooms", "This needs no plan and no survey.", first, next),
    stepCard(page, "Make it better", "Each of these is optional. You can plan before you buy.", later),
  );
}

/** @param {Page} page @param {Building} building @param {Step} [next] */
function summary(page, building, next) {
  if (next) return `Next: ${next.title.toLowerCase()}.`;
  if (page.staleReason) return "Whether this site is live is not known.";
  if (!building.monitors.some(isListening)) return "This site is not live.";
  return building.floorsNotListenedTo.length ? "Only part of this site is live." : "This site is live.";
}

/** @param {Page} page @param {string} title @param {string} lead @param {Step[]} steps @param {Step} [next] */
function stepCard(page, title, lead, steps, next) {
  const counting = steps.filter((step) => !step.optional);
  const done = counting.filter((step) => step.done).length;
  const actions = h("span.tally", bar(done / counting.length), `${done} of ${counting.length}`);
  const rows = steps.map((step, index) => stepRow(page, step, index, step === next));
  return card({ title, lead, actions }, h("ol.steps", rows));
}

/** @param {Page} page @param {Step} step @param {number} index @param {boolean} isNext */
function stepRow(page, step, index, isNext) {
  const mayOpen = page.isAdmin || (step.page === "survey" && page.canSurvey);
  return h(
    "li",
    { "data-done": step.done, "aria-current": isNext ? "step" : null },
    h(
      "span.number",
      { role: "img", "aria-label": step.done ? "Done" : "To do" },
      step.done ? icon("good") : index + 1,
    ),
    h("div", h("h3", step.title), h("p", step.text)),
    mayOpen &&
      button(step.done ? "Open" : step.action, page.link(step.page), { look: isNext ? "primary" : "quiet" }),
  );
}

/** What has gone wrong or drifted since it was set up. @param {Page} page @param {Facts} facts */
function warnings(page, { site, building }) {
  const ailing = building.monitors.filter((monitor) => ["warn", "bad"].includes(healthOf(monitor)[0]));
  const working = building.monitors.filter((monitor) => !ailing.includes(monitor));
  const needs = Object.values(site.needs);
  const again = needs.flatMap((need) => need.walk_again);
  const zones = [...new Set(again.flatMap((each) => each.zones))];
  return h(
    "div.stack",
    building.radios.length > 0 && listeningNotice(page, building, working),
    ailing.length > 0 &&
      notice(
        "warn",
        `Something is wrong with ${listed(namesOf(ailing))}.`,
        button("See why", page.link("monitors")),
      ),
    waitingNotices(page, site.needs),
    needs.map(({ error }) => error && notice("bad", `The last map could not be built. ${sentence(error)}`)),
    zones.length > 0 &&
      notice(
        "warn",
        `New or moved since the survey: ${listed(again.map((each) => each.monitor))}. ${again.length > 1 ? "They are" : "It is"} learned as enrolled devices are carried through ${listed(zones)}, or at once from a survey there.`,
        page.canSurvey && button("Survey", page.link("survey")),
      ),
  );
}
