// Surveys: those being walked, those stored, and how well they cover the zones.

import { Building } from "../../building.js";
import { button, check, fileButton, iconButton } from "../../ui/controls.js";
import { askFirst } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { save } from "../../ui/download.js";
import { counted, listed, moment, number, RADIO_NAMES, sentence, surveyName } from "../../ui/format.js";
import { badge, card, empty, heading, notice, progress, table } from "../../ui/parts.js";
import { waitingNotices } from "../versions.js";
import { refusedNotice, unsentNotices } from "./lost-marks.js";
import { Outbox } from "./outbox.js";
import { importTable, showPhoneLink, startSelfSurvey, startWalk } from "./starting.js";
import { walking } from "./walk.js";

const REFRESH_MS = 2000;
const TABLES = ".csv,.tsv,.txt,.gz,.xlsx";

/** @param {Page} page */
export async function survey(page) {
  const walk = Number(page.params.get("walk"));
  if (walk && page.canSurvey) return walking(page, walk);

  async function refresh() {
    const [building, surveys, site, selfSurveys, walks] = await Promise.all([
      Building.load(page.api),
      page.api.list("surveys"),
      /** @type {Promise<Api.SiteInfo>} */ (page.api.get("")),
      page.api.list("self-survey"),
      page.canSurvey ? page.api.list("walks") : [],
    ]);
    // Marks made in a dead spot still have to go, although their page has been left.
    const outboxes = walks.map((open) => new Outbox(page, open));
    for (const outbox of outboxes) if (outbox.storage.state.letters.length) await outbox.exchange();
    const radios = [...new Set(surveys.map(({ radio }) => radio))];
    const coverages = await Promise.all(
      radios.map(async (radio) => coverage(radio, (await page.api.get("/coverage/zones", { radio })).zones)),
    );
    page.show(
      heading(
        "Survey",
        "Fingerprints taken at known places. The map is built from them.",
        page.isAdmin && button("Use a phone", () => showPhoneLink(page), { icon: "phone" }),
        page.canSurvey &&
          button("Start a walk", () => startWalk(page, building), { look: "primary", icon: "survey" }),
      ),
      h(
        "div.stack",
        waitingNotices(page, site.needs, refresh),
        page.canSurvey && unsentNotices(page, walks, refresh),
        outboxes.map(({ storage }) => refusedNotice(storage, refresh)),
        walks.map(openWalk),
        selfSurvey(selfSurveys.at(-1)),
      ),
      stored(building, surveys),
      h("div.stack", building.zones.length > 0 && coverages),
    );
  }

  /** @param {Api.Walk} walk */
  function openWalk({ id, device, fingerprints }) {
    const text = `Walk ${id}, with ${device ?? "a laptop"}, is under way: ${counted(fingerprints, "fingerprint")} so far.`;
    return notice(
      "info",
      text,
      button("Continue", page.link("survey", { walk: String(id) }), { look: "primary" }),
    );
  }

  /** @param {Api.SelfSurveyInfo} [last] */
  function selfSurvey(last) {
    if (!last) return null;
    const { result, started, ends } = last;
    if (!result)
      return h(
        "div.card",
        progress("The monitors are surveying each other…", (page.now() - started) / (ends - started)),
      );
    const { monitors, findings, heard_nobody, compared, note } = result;
    const changed = Object.entries(findings).filter(([monitor]) => !heard_nobody.includes(monitor));
    const sentences = [
      `The self-survey of ${moment(started)} covered ${counted(monitors.length, "monitor")}.`,
      heard_nobody.length > 0 && `No other monitor was heard by ${listed(heard_nobody)}.`,
      changed.length > 0
        ? `It found a change in ${listed(changed.map(([monitor, finding]) => `${monitor} (${finding})`))}.`
        : compared.length > 0
          ? `Of the ${compared.length} that it compared with the last one, ${heard_nobody.length ? "no other" : "none"} has moved or gone deaf.`
          : "It had no earlier links to compare, so it cannot tell whether any has moved.",
      note && sentence(note),
    ];
    return notice(
      Object.keys(findings).length ? "warn" : "info",
      sentences.filter(Boolean).join(" "),
      page.canRead && button("See its links", page.link("signals")),
    );
  }

  /** @param {Building} building @param {Api.SurveyInfo[]} surveys */
  function stored(building, surveys) {
    const actions = page.canSurvey && [
      button("Self-survey", () => startSelfSurvey(page, building).then(refresh), { icon: "monitor" }),
      fileButton("Import a table", TABLES, (file) => importTable(page, building, file).then(refresh)),
    ];
    return card(
      { title: "Stored surveys", actions },
      surveys.length
        ? table(["Survey", "Made", "#Fingerprints", "In the map", ""], surveys.toReversed().map(row))
        : empty(
            "survey",
            "No surveys yet",
            "Walk each zone twice, tapping the plan as you go. Or import a table that you already have.",
          ),
    );
  }

  /** @param {Api.SurveyInfo} survey */
  function row(survey) {
    const { id, radio, source, created, fingerprints, enabled, excluded_rows, relabelled_rows, warnings } =
      survey;
    const [name, path, api] = [surveyName(survey), `/surveys/${id}`, page.api.ifUnchanged(survey)];
    const change = (/** @type {object} */ body) => api.patch(path, body).finally(refresh);
    const withIt =
      source === "table"
        ? " So are zones, floors and monitors that only it created, unless they have been used or edited."
        : "";
    const text = `Its fingerprints are deleted for good.${withIt} To leave it out of the map and keep it, untick it instead.`;
    const cells = [
      [
        h("b", name),
        h("small", `${RADIO_NAMES[radio]} · ${source}`),
        warnings.map((warning) => h("small.fix", sentence(warning))),
      ],
      moment(created),
      [
        number(fingerprints),
        excluded_rows.length > 0 && h("small", `${number(excluded_rows.length)} excluded`),
        relabelled_rows.length > 0 && h("small", `${number(relabelled_rows.length)} relabelled`),
      ],
      check(h("span.unseen", `Use ${name}`), {
        checked: enabled,
        disabled: !page.isAdmin,
        onchange: () => change({ enabled: !enabled }),
      }),
      [
        page.isAdmin &&
          excluded_rows.length > 0 &&
          iconButton("undo", `Restore the excluded rows of ${name}`, () => change({ excluded_rows: [] })),
        page.isAdmin &&
          relabelled_rows.length > 0 &&
          iconButton("undo", `Restore the original labels of ${name}`, () => change({ relabelled_rows: [] })),
        page.canRead &&
          iconButton("download", `Export ${name}`, async () =>
            save(`survey-${id}.csv`, await (await page.api.file(`${path}/table`, { form: "clean" })).text()),
          ),
        page.isAdmin &&
          iconButton("remove", `Delete ${name}`, () =>
            askFirst(`Delete ${name}?`, text, "Delete", () => api.delete(path).finally(refresh)),
          ),
      ],
    ];
    return { key: id, cells };
  }

  await page.every(REFRESH_MS, refresh);
}

/** @param {Api.Radio} radio @param {Api.ZoneCoverage[]} zones */
function coverage(radio, zones) {
  const tiles = zones.map(({ zone, visits, fingerprints, enough }) => {
    const state = visits
      ? badge(enough ? "good" : "warn", counted(visits, "visit"))
      : badge("bad", "Not surveyed");
    return h("li", h("span", h("b", zone), h("small", counted(fingerprints, "fingerprint"))), state);
  });
  return card(
    {
      title: `${RADIO_NAMES[radio]} coverage`,
      lead: "Each zone needs two separate visits, so that one can test the other.",
    },
    h("ul.tiles", tiles),
  );
}
