// Enrolled devices.

import { at, Problem } from "../api.js";
import { namesOf } from "../building.js";
import { button, check, field, iconButton, numberInput, textInput } from "../ui/controls.js";
import { ask, askFirst, nameOf, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { EditedForm } from "../ui/edited-form.js";
import { byName, counted, duration, number } from "../ui/format.js";
import { card, empty, heading, table } from "../ui/parts.js";
import { findNearMonitor } from "./enrolment.js";
import { STATES, stateBadge, statesOf } from "./live/states.js";

const REFRESH_MS = 3000;
const MOST_ROWS = 100;
const LABELS = {
  name: "Name",
  address: "Address",
  irk: "Identity resolving key (IRK)",
  carried: "A person carries it",
  fixture: "It is a fixture",
  away_after_s: "Away after, in seconds",
};

/** @param {Page} page */
export async function devices(page) {
  /** @type {Api.DeviceInfo[]} */
  let enrolled = [];
  /** @type {Map<string, Api.Estimate>} */
  let estimates = new Map();
  let stateOf = statesOf({ estimates: [], unavailable: [] });
  let search = "";

  async function refresh() {
    const [all, heard] = await Promise.all([
      page.api.list("devices"),
      /** @type {Promise<Api.EstimatePage>} */ (
        page.api.get("/estimates", { kind: "enrolled", limit: 50000 })
      ),
    ]);
    enrolled = all.sort((a, b) => byName(a.name, b.name));
    estimates = new Map(heard.estimates.map((estimate) => [estimate.device, estimate]));
    stateOf = statesOf(heard);
    draw();
  }

  function draw() {
    const actions = page.isAdmin && [
      button("Enter an address", () => edit()),
      button("Hold it near a monitor", enrolNearby, { look: "primary", icon: "monitor" }),
    ];
    const none = "Strangers are only counted. An enrolled device has a name, a history and events.";
    page.show(
      heading(
        "Devices",
        "Only the devices that you enrol have a name and a history.",
        enrolled.length > 0 && actions,
      ),
      enrolled.length ? list() : h("div.card", empty("device", "No devices are enrolled", none, actions)),
    );
  }

  function list() {
    const found = enrolled.filter(({ name, address }) =>
      `${name} ${address ?? ""}`.toLowerCase().includes(search),
    );
    /** @type {Props["oninput"]} */
    const oninput = ({ target }) => {
      search = target.value.trim().toLowerCase();
      draw();
    };
    return card(
      {
        title: counted(found.length, "device"),
        lead: found.length > MOST_ROWS && `The first ${number(MOST_ROWS)} are shown. Search for the others.`,
        actions: h("input", {
          type: "search",
          "aria-label": "Search devices",
          placeholder: "Search",
          oninput,
        }),
      },
      table(["Device", "Identity", "State", "Zone", ""], found.slice(0, MOST_ROWS).map(row)),
    );
  }

  /** @param {Api.DeviceInfo} device */
  function row(device) {
    const { name, address, has_irk, carried, fixture, warning } = device;
    const estimate = estimates.get(name);
    const state = stateOf(device);
    const cells = [
      [
        h("a", { href: page.link("live", { device: name }) }, h("b", name)),
        carried && h("small", "Carried by a person"),
        fixture && h("small", "Fixture: not counted"),
      ],
      [
        address && h("code", address),
        has_irk && h("small", "Known by its IRK"),
        warning && h("small.fix", warning),
      ],
      [stateBadge(state), state === "never_heard" && h("small.fix", STATES[state][2])],
      estimate?.zone ?? "–",
      [
        button(null, page.link("history", { device: name }), {
          icon: "history",
          look: "quiet",
          "data-square": true,
          "aria-label": `History of ${name}`,
          title: "History",
        }),
        page.isAdmin && [
          iconButton("edit", `Edit ${name}`, () => edit(device)),
          iconButton("remove", `Delete ${name}`, () => remove(device)),
        ],
      ],
    ];
    return { key: name, cells };
  }

  async function enrolNearby() {
    const candidate = await findNearMonitor(page);
    if (candidate) await edit(undefined, candidate);
  }

  /** @param {Api.DeviceInfo} [device] @param {Api.Candidate} [heard] */
  function edit(device, heard) {
    const form =
      device &&
      new EditedForm(page.api, at`/devices/${device.name}`, device, (each) => ({ ...each }), LABELS);
    const body = [
      field(LABELS.name, textInput("name", { value: device?.name })),
      field(
        LABELS.address,
        textInput("address", { value: (device ?? heard)?.address, required: false }),
        heard?.warning ?? "A MAC address, or a beacon identity such as an iBeacon's UUID_MAJOR_MINOR.",
      ),
      field(
        LABELS.irk,
        textInput("irk", {
          required: false,
          placeholder: device?.has_irk ? "Stored; leave empty to keep it" : "Optional",
        }),
        "For a phone or watch whose BLE address changes. It is never shown again.",
      ),
      field(
        LABELS.away_after_s,
        numberInput("away", device?.away_after_s ?? null, {
          required: false,
          min: 10,
          max: 86400,
          placeholder: "As for the site",
        }),
        [
          "How long it may go unheard before it has left.",
          device?.usual_pause_s && ` It usually pauses for up to ${duration(device.usual_pause_s)}.`,
        ],
      ),
      check(
        LABELS.carried,
        { name: "carried", checked: device?.carried },
        "Such as a phone or a watch: the zone that it is in is occupied.",
      ),
      check(
        LABELS.fixture,
        { name: "fixture", checked: device?.fixture },
        "Such as a television: located, but left out of counts.",
      ),
    ];
    return ask(
      { title: device ? `Edit ${device.name}` : "Enrol a device", confirm: device ? "Save" : "Enrol", body },
      async (values) => {
        const name = nameOf(
          values,
          namesOf(enrolled).filter((other) => other !== device?.name),
        );
        const [address, irk] = [textOf(values, "address") || null, textOf(values, "irk") || undefined];
        if (!address && !irk && !device?.has_irk) throw new Problem("Give an address or an IRK.");
        const away_after_s = Number(values.get("away")) || null;
        const [carried, fixture] = [values.has("carried"), values.has("fixture")];
        const typed = { name, address, irk, away_after_s, carried, fixture };
        await (form?.save(typed) ?? page.api.ifAbsent().put(at`/devices/${name}`, typed)).finally(refresh);
      },
    );
  }

  /** @param {Api.DeviceInfo} device */
  function remove(device) {
    const text =
      "Its history is deleted with it, for good. Surveys made with it stay, under a neutral label.";
    return askFirst(`Delete ${device.name}?`, text, "Delete", () =>
      page.api.ifUnchanged(device).delete(at`/devices/${device.name}`).finally(refresh),
    );
  }

  await page.every(REFRESH_MS, refresh);
}
