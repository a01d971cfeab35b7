// Beside the live plan: devices, zones and events, and why a device is placed where it is.

import { button, iconButton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { byName, listed, number, percent } from "../../ui/format.js";
import { bars, empty, item, levels } from "../../ui/parts.js";
import { peopleText } from "../history/people.js";
import { STATES, stateBadge, statesOf } from "./states.js";

const MOST_ROWS = 50;

/**
 * @param {Page} page @param {Api.DeviceInfo[]} devices of the enrolled, in order @param {Api.EstimatePage} listing
 * @param {string} search @param {(device: string) => void} choose
 */
export function deviceList(page, devices, listing, search, choose) {
  if (!devices.length) {
    const enrol = page.isAdmin && button("Enrol a device", page.link("devices"));
    return empty(
      "device",
      "None is enrolled",
      "Strangers are counted. Enrol a device to see it here by name.",
      enrol,
    );
  }
  const heard = new Map(
    listing.estimates
      .filter(({ kind }) => kind === "enrolled")
      .map((estimate) => [estimate.device, estimate]),
  );
  const stateOf = statesOf(listing);
  const found = devices.filter(({ name }) => name.toLowerCase().includes(search));
  const rows = found.slice(0, MOST_ROWS).map((device) => {
    const { name } = device;
    const { zone, confidence } = heard.get(name) ?? {};
    const state = stateOf(device);
    const where = zone && state !== "outside" ? `${zone} · ${percent(confidence)}` : "In no zone";
    return item(
      { key: name, "data-device": name, onclick: () => choose(name) },
      h("span", h("b", name), h("small", where)),
      stateBadge(state, Boolean(page.staleReason)),
    );
  });
  const rest = found.length - rows.length;
  return [
    h("ul.items", rows),
    !rows.length && h("p.muted", "No device has such a name."),
    rest > 0 && h("p.muted", `Search to find the other ${number(rest)}.`),
  ];
}

/** @param {Api.Occupancy} occupancy @param {(zone: Api.ZoneCount) => string} countOf */
export function zoneList({ zones, unplaced }, countOf) {
  const busiest = zones.toSorted((a, b) => b.devices - a.devices || byName(a.zone, b.zone));
  const calibrated = zones.filter(({ people }) => people !== null).sort((a, b) => byName(a.zone, b.zone));
  return [
    calibrated.length > 0 && [
      h("h3", "People, estimated"),
      h(
        "ul.people",
        calibrated.map((each) => h("li", h("span", each.zone), h("span.muted", peopleText(each)))),
      ),
      h("h3", "Devices"),
    ],
    bars(busiest.map((each) => [each.zone, each.devices / (busiest[0].devices || 1), countOf(each)])),
    unplaced > 0 && h("p.muted", `${number(unplaced)} more heard, but in no zone.`),
  ];
}

/** @param {Api.EventInfo[] | undefined} events undefined until they have been loaded @param {import("../history/site-time.js").SiteTime} siteTime */
export function eventList(events, siteTime) {
  if (!events) return h("p.waiting", "Loading");
  if (!events.length) return h("p.muted", "Enrolled devices' comings and goings appear here.");
  const told = { enter: " entered ", leave: " left ", monitor_down: " went down", monitor_up: " came back" };
  return h(
    "ul.events",
    events.map(({ time, kind, device, monitor, zone }) =>
      h(
        "li",
        h("span", h("b", device ?? monitor), told[kind], zone),
        h("small", siteTime.format(time, { dateStyle: "medium", timeStyle: "long" })),
      ),
    ),
  );
}

/**
 * @param {Page} page @param {Api.ExplainedEstimate} estimate @param {() => void} close
 * @param {Child} corrections goes under where the device is
 */
export function explanation(page, estimate, close, corrections) {
  const { device, zone, floor, confidence, radius_m, age_s, runners_up, heard, not_heard, not_listening } =
    estimate;
  const state = estimate.never_heard ? "never_heard" : estimate.state;
  const guesses = zone ? [{ zone, confidence }, ...runners_up.filter((other) => other.zone !== zone)] : [];
  const facts = [
    floor,
    radius_m !== null && `within ${radius_m} m`,
    age_s !== null && ["heard ", page.ago(estimate.time - age_s)],
  ];
  return [
    h(
      "section",
      h(
        "header",
        iconButton("back", "Back to the list", close),
        h("h2", { tabindex: -1 }, device),
        stateBadge(state, Boolean(page.staleReason)),
      ),
      h("p.place", state === "outside" ? "Outside the map" : (zone ?? "In no zone")),
      h(
        "p.muted",
        facts.filter(Boolean).map((fact, index) => [index > 0 && " · ", fact]),
      ),
      STATES[state][2] && h("p.muted", STATES[state][2]),
    ),
    corrections,
    guesses.length > 0 &&
      h(
        "section",
        h("h3", "Confidence"),
        bars(guesses.map((guess) => [guess.zone, guess.confidence, percent(guess.confidence)])),
      ),
    h(
      "section",
      h("h3", "Heard by"),
      Object.keys(heard).length ? levels(heard) : h("p.muted", "No monitor, just now."),
      not_heard.length > 0 && h("p.muted", h("b", "Not heard by "), listed(not_heard, 8)),
      not_listening.length > 0 &&
        h("p.muted", h("b", "Not listening, so no evidence: "), listed(not_listening, 8)),
      h("div.row", button("History", page.link("history", { device }), { icon: "history" })),
    ),
  ];
}
