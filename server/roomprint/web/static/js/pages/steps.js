// The steps from an empty site to a good map, and which of them are done.

import { namesOf, radiosOf } from "../building.js";
import { counted, listed } from "../ui/format.js";

/**
 * @typedef {{site: Api.SiteInfo, building: Building, maps: Api.MapInfo[], jobs: Api.JobInfo[], heard: number}} Facts
 * @typedef {{title: string, done: boolean, text: string, page: string, action: string, optional?: boolean}} Step
 */

/** The shortest way to live rooms. @param {Facts} facts @returns {Step[]} */
export function goingLive({ site, building: { zones, monitors }, maps }) {
  const silent = monitors.filter((monitor) => !radiosOf(monitor).length);
  const active = maps.filter((map) => map.active);
  // A survey, or a place on a plan with zones, says as much as a monitor's room does.
  const isSurveyed = active.some((map) => map.fingerprints > 0);
  const isDrawn = zones.some((zone) => zone.polygon);
  const roomless = monitors.filter(({ zone, x }) => !zone && !(isDrawn && x !== null));
  const { devices, corrections } = site.counts;
  return [
    step(
      "Connect the monitors",
      "monitors",
      "Add monitors",
      `${counted(monitors.length - silent.length, "monitor")} installed.${silent.length ? ` Nothing has come yet from ${listed(namesOf(silent))}.` : ""}`,
      [
        !monitors.length &&
          "Each one joins with a single line, pasted on a Raspberry Pi or any Linux machine. One for each room is best.",
        silent.length === monitors.length && `Nothing has come yet from ${listed(namesOf(silent))}.`,
      ],
    ),
    step(
      "Say which room each monitor is in",
      "monitors",
      "Name the rooms",
      roomless.length ? "The survey stands in for this." : "Each monitor's room is known.",
      [
        !monitors.length && "A name such as “kitchen” is enough.",
        !isSurveyed && roomless.length > 0 && `No room yet for ${listed(namesOf(roomless))}.`,
      ],
    ),
    step("Rooms go live", "live", "Watch", "The map is active, so whatever is heard gets a room.", [
      !active.length &&
        Object.values(site.needs).some((need) => need.building) &&
        "The first map is being built.",
      (!active.length || silent.length === monitors.length) &&
        "This happens by itself, seconds after a monitor with a room reports.",
    ]),
    step("Enrol a device", "devices", "Enrol", `${counted(devices, "device")} with a name and a history.`, [
      !devices && "Strangers are only counted. Name a tag or a phone to follow it from room to room.",
    ]),
    {
      ...step("Correct a wrong room", "live", "Correct", `${counted(corrections, "correction")} so far.`, [
        !corrections &&
          "If a device is ever in the wrong room, choose it on the Live page and say where it is.",
      ]),
      optional: true,
    },
  ];
}

/** What adds positions and accuracy. @param {Facts} facts @returns {Step[]} */
export function improving({ site, building: { floors, zones, monitors }, maps, jobs }) {
  const unscaled = floors.filter((floor) => floor.plan && !floor.scale);
  const undrawn = zones.filter((zone) => !zone.polygon);
  const unplaced = monitors.filter((monitor) => monitor.x === null);
  const needs = Object.values(site.needs);
  const fingerprints = maps.reduce((sum, map) => sum + (map.active ? map.fingerprints : 0), 0);
  const unsurveyed = zones.filter(({ name }) => needs.every((need) => need.unsurveyed_zones.includes(name)));
  const diagnosed = jobs.some((job) => job.kind === "diagnose" && job.state === "done");
  return [
    step("Draw the plan", "plan", "Draw", `${counted(zones.length, "zone")}: ${listed(namesOf(zones))}.`, [
      unscaled.length > 0 && `Set the scale of ${listed(namesOf(unscaled))}.`,
      undrawn.length === zones.length &&
        "Outline the rooms, on a picture or a grid. You get a prediction of accuracy, and of how many monitors you need.",
      undrawn.length > 0 && `Not drawn yet: ${listed(namesOf(undrawn))}.`,
    ]),
    step("Place the monitors", "plan", "Place monitors", "Each has its place on the plan.", [
      !monitors.length && "Show where each one stands, or let the plan suggest places.",
      unplaced.length > 0 && `Not on the plan yet: ${listed(namesOf(unplaced))}.`,
    ]),
    step(
      "Survey the zones",
      "survey",
      "Start a survey",
      `${counted(fingerprints, "fingerprint")} in the active map.`,
      [
        !fingerprints && "Walk the site with a phone in your hand, or import a table.",
        unsurveyed.length > 0 && `No fingerprints yet in ${listed(namesOf(unsurveyed))}.`,
      ],
    ),
    step(
      "Diagnose the map",
      "diagnose",
      "Diagnose",
      "Diagnose again after each change, to see whether it helped.",
      [!diagnosed && "After a survey, see whether the zones can be told apart, and what to change."],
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
