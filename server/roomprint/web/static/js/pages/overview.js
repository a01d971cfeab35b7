// Where the site stands in the cycle, and what to do next.

import { Building, healthOf, namesOf, radiosOf } from "../building.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, listed, number, RADIO_NAMES, sentence } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { bar, card, heading, notice, stats } from "../ui/parts.js";
import { waitingNotices } from "./versions.js";

const REFRESH_MS = 3000;

/**
 * @typedef {{site: Api.SiteInfo, building: Building, maps: Api.MapInfo[], jobs: Api.JobInfo[], heard: number}} Facts
 * @typedef {{title: string, done: boolean, text: string, page: string, action: string}} Step
 */

/** @param {Page} page */
export async function overview(page) {
  await page.every(REFRESH_MS, async () => {
    const [site, building, maps, jobs, occupancy] = await Promise.all([
      page.api.get(""),
      Building.load(page.api),
      page.api.list("maps"),
      page.canRead ? page.api.list("jobs") : [],
      /** @type {Promise<Api.Occupancy> | null} */ (page.canRead ? page.api.get("/occupancy") : null),
    ]);
    const heard = occupancy?.zones.reduce((sum, zone) => sum + zone.devices, occupancy.unplaced) ?? 0;
    draw(page, { site, building, maps, jobs, heard });
  });
}

/** @param {Page} page @param {Facts} facts */
function draw(page, facts) {
  const { site, building } = facts;
  const steps = [...settingUp(facts), ...(page.canRead ? refining(facts) : [])];
  const next = steps.find((step) => !step.done);
  const done = steps.filter((step) => step.done).length;
  const up = building.monitors.filter((monitor) => healthOf(radiosOf(monitor))[0] === "good").length;
  const active = facts.maps.filter((map) => map.active);
  const count = h("span.tally", bar(done / steps.length), `${done} of ${steps.length}`);
  page.show(
    heading(
      site.name,
      next ? `Next: ${next.title.toLowerCase()}.` : "This site is live.",
      page.canRead && active.length > 0 && button("Open live view", page.link("live"), { icon: "live" }),
    ),
    warnings(page, facts),
    building.monitors.length > 0 &&
      stats(
        ["Monitors up", up, `of ${building.monitors.length}`],
        ["Zones", building.zones.length, `on ${counted(building.floors.length, "floor")}`],
        [
          "Active map",
          active.map((map) => `v${map.version}`).join(", ") || "–",
          active.map((map) => RADIO_NAMES[map.radio]).join(", "),
        ],
        page.canRead && ["Devices heard", number(facts.heard)],
      ),
    card(
      { title: "From an empty site to live rooms", actions: count },
      h(
        "ol.steps",
        steps.map((step, index) => stepRow(page, step, index, step === next)),
      ),
    ),
  );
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

/** @param {Facts} facts @returns {Step[]} */
function settingUp({ site, building: { floors, zones, monitors }, maps }) {
  const unscaled = floors.filter((floor) => floor.plan && !floor.scale);
  const planned = floors.filter((floor) => floor.plan && floor.scale);
  const silent = monitors.filter((monitor) => !radiosOf(monitor).length);
  const unplaced = monitors.filter((monitor) => monitor.x === null);
  const needs = Object.values(site.needs);
  const active = maps.filter((map) => map.active);
  const fingerprints = active.reduce((sum, map) => sum + map.fingerprints, 0);
  const unsurveyed = zones.filter(({ name }) => needs.every((need) => need.unsurveyed_zones.includes(name)));
  return [
    step(
      "Add a floor plan",
      "plan",
      unscaled.length ? "Set the scale" : "Upload a plan",
      `${counted(planned.length, "floor")} with a plan to scale.`,
      [
        !planned.length &&
          !unscaled.length &&
          "Upload a picture of each floor, and set its scale from a distance that you know.",
        unscaled.length > 0 && `Set the scale of ${listed(namesOf(unscaled))}.`,
      ],
    ),
    step(
      "Draw the zones",
      "plan",
      "Draw zones",
      `${counted(zones.length, "zone")}: ${listed(namesOf(zones))}.`,
      [!zones.length && "Outline the rooms or areas that you want to tell apart."],
    ),
    step(
      "Connect the monitors",
      "monitors",
      "Add monitors",
      `${counted(monitors.length, "monitor")} connected.`,
      [
        !monitors.length &&
          "Each one joins with a single line, pasted on a Raspberry Pi or any Linux machine.",
        silent.length > 0 && `Nothing has come yet from ${listed(namesOf(silent))}.`,
      ],
    ),
    step("Place the monitors", "plan", "Place monitors", "Each has its place on the plan.", [
      !monitors.length && "Show where each one stands on the plan.",
      unplaced.length > 0 && `Not on the plan yet: ${listed(namesOf(unplaced))}.`,
    ]),
    step(
      "Survey the zones",
      "survey",
      "Start a survey",
      `${counted(fingerprints, "fingerprint")} in the active map.`,
      [
        !site.counts.surveys && "Walk the site with a phone in your hand, or import a table.",
        !active.length &&
          (needs.some((need) => need.building) ? "The first map is being built." : "No map is active."),
        unsurveyed.length > 0 && `No fingerprints yet in ${listed(namesOf(unsurveyed))}.`,
      ],
    ),
  ];
}

/** @param {Facts} facts @returns {Step[]} */
function refining({ site, jobs }) {
  const diagnosed = jobs.some((job) => job.kind === "diagnose" && job.state === "done");
  return [
    step(
      "Diagnose the map",
      "diagnose",
      "Diagnose",
      "Diagnose again after each change, to see whether it helped.",
      [!diagnosed && "See whether the zones can be told apart, and what to change."],
    ),
    step(
      "Enrol a device",
      "devices",
      "Enrol",
      `${counted(site.counts.devices, "device")} with a name and a history.`,
      [
        !site.counts.devices &&
          "Strangers are only counted. Name a tag or a phone to follow it from room to room.",
      ],
    ),
  ];
}

/**
 * @param {string} title @param {string} page @param {string} action @param {string} whenDone
 * @param {(string | false)[]} obstacles the first that holds is shown @returns {Step}
 */
function step(title, page, action, whenDone, obstacles) {
  const obstacle = obstacles.find(Boolean);
  return { title, page, action, done: !obstacle, text: obstacle || whenDone };
}

/** What has gone wrong or drifted since it was set up. @param {Page} page @param {Facts} facts */
function warnings(page, { site, building }) {
  const ailing = building.monitors.filter((monitor) => radiosOf(monitor).some(({ problem }) => problem));
  const needs = Object.values(site.needs);
  const again = needs.flatMap((need) => need.walk_again);
  const zones = [...new Set(again.flatMap((each) => each.zones))];
  return h(
    "div.stack",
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
        `New or moved since the survey: ${listed(again.map((each) => each.monitor))}. Walk ${listed(zones)} again to make use of ${again.length > 1 ? "them" : "it"}.`,
        page.canSurvey && button("Survey", page.link("survey")),
      ),
  );
}
