// Each monitor's zone, health and mode.

import { at } from "../api.js";
import { Building, healthOf, namesOf, radiosOf } from "../building.js";
import { button, field, iconButton, select, textInput } from "../ui/controls.js";
import { ask, askFirst, nameOf, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, listed, moment, number, RADIO_NAMES, sentence } from "../ui/format.js";
import { badge, card, empty, heading, prose, stats, table } from "../ui/parts.js";
import { connectHomeAssistant } from "./home-assistant.js";
import { addMonitor, issueCode, showInstallLine } from "./joining.js";
import { modeOf, modeOfAll } from "./monitor-modes.js";
import { agentRemark, rolloutNotices } from "./rollout.js";

const REFRESH_MS = 2000;

/** @param {Page} page */
export async function monitors(page) {
  let building = new Building([], [], []);
  /** @type {Api.Rollout} */
  let rollout = { state: "none", upgrades: [] };

  async function refresh() {
    [building, rollout] = await Promise.all([Building.load(page.api), page.api.get("/rollout")]);
    draw();
  }

  const add = () => addMonitor(page, namesOf(building.monitors)).then(refresh);
  /** @param {{mode: string, monitor?: string, radio?: Api.Radio, floor?: string}} change */
  const switchMode = (change) => page.api.put("/mode", change).then(refresh);

  function draw() {
    const addButton = page.isAdmin && [
      button("Connect Home Assistant", () => connectHomeAssistant(page, building.monitors)),
      button("Add a monitor", add, { look: "primary", icon: "plus" }),
    ];
    const any = building.monitors.length > 0;
    const none =
      "A monitor is a Raspberry Pi, or any Linux machine, that hears what devices send anyway. Start with one a room.";
    page.show(
      heading(
        "Monitors",
        "Fixed listeners. They capture frames, or beacon while you survey.",
        any && addButton,
      ),
      any
        ? [rolloutNotices(page, building.monitors, rollout, refresh), figures(), list()]
        : h("div.card", empty("monitor", "No monitors yet", none, addButton)),
    );
  }

  function figures() {
    const tones = building.monitors.map((monitor) => healthOf(monitor)[0]);
    const count = (/** @type {Tone[]} */ ...wanted) => tones.filter((tone) => wanted.includes(tone)).length;
    const rate = building.monitors.flatMap(radiosOf).reduce((sum, radio) => sum + (rateOf(radio) ?? 0), 0);
    return stats(
      ["Up", count("good"), `of ${tones.length}`],
      ["Need attention", count("bad", "warn")],
      ["Not installed", count("plain")],
      ["Frames a second", number(Math.round(rate))],
    );
  }

  function list() {
    const floor = namesOf(building.floors).find((name) => name === page.params.get("floor")) ?? "";
    const shown = building.monitors.filter((monitor) => !floor || monitor.floor === floor);
    const chooseFloor = (/** @type {string} */ name) => {
      page.remember("floor", name);
      draw();
    };
    const actions = [
      building.floors.length > 1 &&
        select(
          { "aria-label": "Floor" },
          [["", "All floors"], ...namesOf(building.floors)],
          floor,
          chooseFloor,
        ),
      page.isAdmin &&
        modeOfAll(shown.flatMap(radiosOf), (mode) => switchMode({ mode, floor: floor || undefined })),
    ];
    const rows = shown.flatMap((monitor) => {
      const radios = radiosOf(monitor);
      return radios.length ? radios.map((radio) => row(monitor, radio)) : [row(monitor)];
    });
    return card(
      { title: counted(shown.length, "monitor"), actions },
      table(["Monitor", "Zone", "Health", "#Frames/s", "#Last contact", "Mode", ""], rows),
    );
  }

  /** @param {Api.MonitorInfo} monitor @param {Api.RadioInfo} [radio] */
  function row(monitor, radio) {
    const { name, floor: on, x } = monitor;
    const channels = radio?.health?.channels ?? [];
    const about = [
      monitor.hub && (monitor.label === name ? monitor.hub : `${monitor.label} in ${monitor.hub}`),
      radio && RADIO_NAMES[radio.radio],
      channels.length && `channel ${channels.join(", ")}`,
      x === null ? "not placed" : on,
    ];
    const cells = [
      [h("b", name), h("small", about.filter(Boolean).join(" · ")), radio && claims(radio)],
      zoneOf(monitor),
      [
        badge(...healthOf(monitor, radio ? [radio] : [])),
        trouble(monitor, radio),
        radio && learning(radio),
        radio === radiosOf(monitor)[0] && agentRemark(monitor, rollout),
      ],
      radio ? (rateOf(radio)?.toFixed(1) ?? "–") : "–",
      radio?.last_contact ? page.ago(radio.last_contact) : "–",
      radio
        ? modeOf(page, name, radio, (mode) => switchMode({ mode, monitor: name, radio: radio.radio }))
        : "–",
      page.isAdmin && [
        !monitor.hub &&
          iconButton("code", `Install line for ${name}`, async () =>
            showInstallLine(
              page,
              name,
              await issueCode(page.api.ifUnchanged(monitor), name),
              monitor.installation,
            ).then(refresh),
          ),
        iconButton("again", `Mark ${name} as replaced`, () => replace(monitor)),
        iconButton("remove", `Delete ${name}`, () => remove(monitor)),
      ],
    ];
    return { key: `${name} ${radio?.radio}`, cells };
  }

  /** @param {Api.MonitorInfo} monitor */
  function zoneOf(monitor) {
    const { name, zone } = monitor;
    if (!page.isAdmin) return zone ?? "–";
    const change = () => askZone(monitor).then(refresh);
    return button(zone ?? "Set its zone", change, { title: `Change the zone of ${name}` });
  }

  /** @param {Api.MonitorInfo} monitor */
  function askZone({ name, zone, etag }) {
    const hint = "Choose a zone or name a new one; that is enough to place devices. Leave it empty for none.";
    const body = [
      field("Zone", textInput("name", { value: zone ?? "", required: false, list: "known-zones" }), hint),
      h(
        "datalist",
        { id: "known-zones" },
        namesOf(building.zones).map((value) => h("option", { value })),
      ),
    ];
    return ask({ title: `Which room is ${name} in?`, confirm: "Save", body }, (values) =>
      page.api
        .ifUnchanged({ etag })
        .put(at`/monitors/${name}`, { zone: textOf(values, "name") ? nameOf(values) : null }),
    );
  }

  /** @param {Api.MonitorInfo} monitor */
  function replace({ name, etag }) {
    const text =
      "Do this when it has new hardware. What it measured in earlier surveys stops counting, and it is learned again from use or from a new survey.";
    return askFirst(`Mark ${name} as replaced?`, text, "Mark as replaced", () =>
      page.api.ifUnchanged({ etag }).put(at`/monitors/${name}`, { changed: true }).finally(refresh),
    );
  }

  /** @param {Api.MonitorInfo} monitor */
  function remove({ name, etag }) {
    const text = "Its token stops working, and the map is built again without it.";
    return askFirst(`Delete ${name}?`, text, "Delete", () =>
      page.api.ifUnchanged({ etag }).delete(at`/monitors/${name}`).finally(refresh),
    );
  }

  await page.every(REFRESH_MS, refresh);
}

/** @param {Api.RadioInfo} radio */
const rateOf = ({ status, health }) => (status === "up" ? health?.frames_per_s : undefined);

/** What it has said that affects the whole site. @param {Api.RadioInfo} radio */
function claims({ own_addresses, channel_votes, status, health }) {
  const { tune_s, listening_share } = (status === "up" && health) || {};
  return [
    own_addresses.length > 0 && h("small.fix", `Its own, so not counted: ${own_addresses.join(", ")}`),
    channel_votes.length > 0 && h("small.fix", `Votes for channel ${channel_votes.join(", ")}`),
    typeof tune_s === "number" &&
      typeof listening_share === "number" &&
      h(
        "small.fix",
        `Tunes in ${Math.round(1000 * tune_s)} ms, and listens ${Math.round(100 * listening_share)}% of the time`,
      ),
  ];
}

/** What use has taught the map about it. @param {Api.RadioInfo} radio */
function learning({ learning, learned_gain_db }) {
  const way = learned_gain_db > 0 ? "louder" : "fainter";
  return [
    learning &&
      h(
        "small.fix",
        `Being learned from use: ${learning.learned.length} of ${counted(learning.learned.length + learning.remaining.length, "zone")}. Still to visit: ${listed(learning.remaining)}.`,
      ),
    learned_gain_db !== 0 &&
      h(
        "small.fix",
        `It reads about ${Math.round(Math.abs(learned_gain_db))} dB ${way} than in the survey, which is allowed for.`,
      ),
  ];
}

/** The reason and the fix. @param {Api.MonitorInfo} monitor @param {Api.RadioInfo} [radio] */
function trouble({ installation }, radio) {
  const { state, code_expires } = installation;
  if (state === "not installed") return h("small.fix", "Get its install line, and run it on the monitor.");
  if (state === "code issued" && code_expires)
    return h("small.fix", `Run its install line on the monitor before ${moment(code_expires)}.`);

  const { problem, fix } = installation.problem || !radio ? installation : radio;
  const { spooled = 0, dropped = 0 } = (radio?.status === "up" && radio.health) || {};
  return [
    problem && h("small.fix", sentence(problem)),
    fix && h("small.fix", h("b", "Fix: "), prose(fix)),
    spooled > 1 && h("small.fix", `${number(spooled)} batches are waiting to be sent.`),
    dropped > 0 && h("small.fix", `${counted(dropped, "reading")} lost since it started.`),
  ];
}
