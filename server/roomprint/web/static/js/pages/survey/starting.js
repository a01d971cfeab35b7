// The ways to begin a survey: a walk, a phone to mark it on, a table, or the monitors alone.

import { namesOf } from "../../building.js";
import { linkedDevice } from "../../session.js";
import { check, copyable, field, select } from "../../ui/controls.js";
import { ask, Dialog, textOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { byName, counted, RADIO_NAMES, sentence, surveyName } from "../../ui/format.js";
import { notice, prose } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";

// The margin that a QR code needs, in its own squares.
const QUIET_ZONE = 4;

/** @param {Building} building */
function radioField(building, chosen = building.radios[0] ?? "ble") {
  return field("Radio", select({ name: "radio" }, Object.entries(RADIO_NAMES), chosen));
}

/** @param {Page} page @param {Building} building */
export async function startWalk(page, building) {
  // A survey token may not list the devices, so the name comes with its link, or is typed.
  const devices = page.canRead ? namesOf(await page.api.list("devices")).sort(byName) : undefined;
  const canCarry = devices?.length !== 0;
  const way = { type: "radio", name: "way" };
  const body = [
    h(
      "p",
      "A web page cannot scan. This one says where you are, while something that you carry makes the signals.",
    ),
    check(
      "I carry an enrolled device",
      { ...way, value: "device", checked: canCarry, disabled: !canCarry },
      canCarry ? "The monitors listen to it, and go on locating others." : "None is enrolled yet.",
    ),
    canCarry &&
      h(
        "div.indented",
        field(
          "Device",
          devices
            ? select({ name: "device" }, devices)
            : h("input", { name: "device", value: linkedDevice(), autocapitalize: "off" }),
        ),
      ),
    check(
      "I carry a laptop that runs the agent",
      { ...way, value: "laptop", checked: !canCarry },
      "The monitors beacon, and locate nobody until you finish.",
    ),
    radioField(building),
  ];
  /** @type {Api.Walk | undefined} */
  const walk = await ask({ title: "Start a walk", confirm: "Start", body }, (values) =>
    page.api.post("/walks", {
      radio: values.get("radio"),
      device: values.get("way") === "device" ? textOf(values, "device") : null,
    }),
  );
  if (walk) page.go("survey", { walk: String(walk.id) });
}

/** @param {Page} page */
export async function showPhoneLink(page) {
  const devices = namesOf(await page.api.list("devices")).sort(byName);
  const body = field(
    "Device to carry",
    select({ name: "device" }, [...devices, ["", "None: a laptop"]]),
    "The link tells the phone its name, since a surveyor cannot list the devices.",
  );
  /** @type {{link: string, warning: string | null, qr: string[]} | undefined} */
  const issued = devices.length
    ? await ask({ title: "What will the surveyor carry?", confirm: "Make the link", body }, (values) =>
        page.api.post("/phone-link", { device: values.get("device") || null }),
      )
    : await page.api.post("/phone-link");
  if (!issued) return;
  const { link, warning, qr } = issued;
  const squares = qr.flatMap((row, y) => [...row].map((bit, x) => (bit === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  const side = qr.length + 2 * QUIET_ZONE;
  new Dialog("Survey with your phone").show([
    h(
      "p",
      "Point its camera here. For a day, the link lets it see the plan, record surveys and correct a device's room.",
    ),
    h(
      "svg.qr",
      {
        viewBox: `${-QUIET_ZONE} ${-QUIET_ZONE} ${side} ${side}`,
        role: "img",
        "aria-label": "QR code of the link",
      },
      h("path", { d: squares.join("") }),
    ),
    copyable(link),
    warning && notice("warn", prose(sentence(warning))),
  ]);
}

/** @param {Page} page @param {Building} building @param {File} file */
export async function importTable(page, building, file) {
  const body = [
    h(
      "p",
      "One row a fingerprint: a zone, or x and y, and a column of dBm for each monitor. Zones and monitors that it names are created.",
    ),
    radioField(building),
  ];
  /** @type {(Api.SurveyInfo & {already_stored: boolean}) | undefined} */
  const survey = await ask({ title: `Import ${file.name}`, confirm: "Import", body }, (values) =>
    page.api.post("/surveys", file, { radio: textOf(values, "radio"), name: file.name }),
  );
  if (survey?.already_stored) {
    const aside = survey.enabled ? "" : " It is set aside, and left out of the map.";
    const name = surveyName(survey);
    toast(`Nothing was added: these fingerprints are already stored as ${name}.${aside}`, "bad");
  } else if (survey?.warnings.length)
    new Dialog(`${file.name} is imported, with ${counted(survey.warnings.length, "warning")}`).show(
      survey.warnings.map((warning) => notice("warn", sentence(warning))),
    );
  else if (survey) toast(`Imported ${counted(survey.fingerprints, "fingerprint")}. The map is being built.`);
}

/** @param {Page} page @param {Building} building @param {Api.Radio} [radio] */
export function startSelfSurvey(page, building, radio) {
  const text =
    "The monitors take turns to beacon and listen to each other. That teaches the map about the walls between them, with no walk; later it finds a monitor that has moved or gone deaf.";
  return ask(
    { title: "Run a self-survey", confirm: "Run", body: [h("p", text), radioField(building, radio)] },
    (values) => page.api.post("/self-survey", { radio: values.get("radio") }),
  );
}
