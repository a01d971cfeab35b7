// The asset register: the enrolled devices, and where each was last seen.

import { at, Problem } from "../api.js";
import { namesOf } from "../building.js";
import { button, check, field, fileButton, iconButton, numberInput, textInput } from "../ui/controls.js";
import { ask, askFirst, nameOf, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { save } from "../ui/download.js";
import { EditedForm } from "../ui/edited-form.js";
import { byName, counted, duration, number } from "../ui/format.js";
import { card, empty, heading, table } from "../ui/parts.js";
import { importDevices } from "./device-import.js";
import { findNearMonitor } from "./enrolment.js";
import { STATES, stateBadge } from "./live/states.js";

const REFRESH_MS = 3000;
const MOST_ROWS = 100;
const LABELS = {
  name: "Name",
  address: "Address",
  irk: "Identity resolving key (IRK)",
  carried: "A person carries it",
  type: "Type",
  tags: "Tags",
  notes: "Notes",
  fixture: "It is a fixture",
  away_after_s: "Away after, in seconds",
};

/** @param {Page} page */
export async function devices(page) {
  /** @type {Api.RegisteredDevice[]} */
  let enrolled = [];
  // The menu's link has no search in it, so the last one is also kept for as long as the browser's tab.
  const kept = `roomprint.device-search.${page.site}`;
  let search = page.params.get("search") ?? sessionStorage.getItem(kept) ?? "";
  page.remember("search", search);

  async function refresh() {
    enrolled = (await page.api.list("devices")).sort((a, b) => byName(a.name, b.name));
    draw();
  }

  function draw() {
    const actions = page.isAdmin && [
      fileButton("Import a table", ".csv,.tsv,.txt,.xlsx", (file) =>
        importDevices(page, file).finally(refresh),
      ),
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
    const words = search.toLowerCase().split(/\s+/);
    const found = enrolled.filter(({ name, address, type, tags, notes, last_seen }) => {
      const text = [name, address, type, ...tags, notes, last_seen?.zone].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const download = async () =>
      save("devices.csv", await page.api.file("/devices", { format: "csv", search }));
    /** @type {Props["oninput"]} */
    const oninput = ({ target }) => {
      search = target.value;
      sessionStorage.setItem(kept, search);
      page.remember("search", search);
      draw();
    };
    return card(
      {
        title:
          (found.length < enrolled.length ? `${number(found.length)} of ` : "") +
          counted(enrolled.length, "device"),
        lead: found.length > MOST_ROWS && `The first ${number(MOST_ROWS)} are shown. Search for the others.`,
        actions: [
          h("input", {
            type: "search",
            "aria-label": "Search devices",
            placeholder: "Search",
            value: search,
            maxlength: 500,
            oninput,
          }),
          button("Export", download, { icon: "download" }),
        ],
      },
      table(["Device", "Identity", "State", "Last seen", "Battery", ""], found.slice(0, MOST_ROWS).map(row)),
    );
  }

  /** @param {Api.RegisteredDevice} device */
  function row(device) {
    const { name, address, has_irk, carried, fixture, never_heard, warning } = device;
    const { type, tags, notes, last_seen, battery } = device;
    const state = never_heard && !last_seen ? "never_heard" : device.state;
    const cells = [
      [
        h("a", { href: page.link("live", { device: name }) }, h("b", name)),
        (type || tags.length > 0) && h("small", [type, tags.join(", ")].filter(Boolean).join(" · ")),
        notes && h("small.device-notes", notes),
        carried && h("small", "Carried by a person"),
        fixture && h("small", "Fixture: not counted"),
      ],
      [
        address && h("code", address),
        has_irk && h("small", "Known by its IRK"),
        warning && h("small.fix", warning),
      ],
      [stateBadge(state), state === "never_heard" && h("small.fix", STATES[state][2])],
      last_seen ? [last_seen.zone ?? "In no zone", h("small", page.ago(last_seen.time))] : "–",
      battery
        ? [
            battery.percent === null ? `${battery.volts?.toFixed(2)} V` : `${Math.round(battery.percent)}%`,
            h("small", page.ago(battery.time)),
          ]
        : "–",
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

  /** @param {Api.RegisteredDevice} [device] @param {Api.Candidate} [heard] */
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
        LABELS.type,
        textInput("type", { value: device?.type, required: false }),
        "Such as “Infusion pump”.",
      ),
      field(
        LABELS.tags,
        textInput("tags", { value: device?.tags.join(", "), required: false, maxlength: 2000 }),
        "With commas between them. Alert rules can choose devices by tag.",
      ),
      field(LABELS.notes, h("textarea", { name: "notes", rows: 2, maxlength: 2000 }, device?.notes)),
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
        const [type, notes] = [textOf(values, "type") || null, textOf(values, "notes")];
        const tags = textOf(values, "tags")
          .split(/\s*[,;]\s*/)
          .filter(Boolean);
        const typed = { name, address, irk, type, tags, notes, away_after_s, carried, fixture };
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
