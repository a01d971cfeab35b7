// Retention, the opt-out list, radios, tokens, and the site itself.

import { Conflict, Problem } from "../api.js";
import { button, field, numberInput, select, textInput } from "../ui/controls.js";
import { ask, askFirst, textOf } from "../ui/dialog.js";
import { h, render } from "../ui/dom.js";
import { EditedForm } from "../ui/edited-form.js";
import { card, heading, notice } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { optOutsCard } from "./opt-outs.js";
import { tokensCard } from "./tokens.js";

/** @type {[keyof Api.Retention, string, number, number][]} Each with its label and limits. */
const PERIODS = [
  ["history_days", "Events and occupancy, in days", 1, 36500],
  ["enrolled_days", "Enrolled devices' readings, in days", 1, 3650],
  ["strangers_minutes", "Strangers' readings, in minutes", 10, 1440],
];

const HOURS_LABELS = { time_zone: "Time zone", opening_hours: "Opening hours" };
const AWAY_LABELS = { away_after_s: "Away after, in seconds" };
const RADIO_LABELS = { wifi_channels: "Wi-Fi channels", self_survey_hours: "Hours between self-surveys" };

/** @param {Page} page */
export async function settings(page) {
  /** @type {Api.SiteInfo} */
  const site = await page.api.get("");
  const labels = Object.fromEntries(PERIODS.map(([name, label]) => [name, label]));
  const retention = settingsForm(
    page,
    site,
    labels,
    (all) => ({ ...all.retention }),
    retentionFields,
    saveRetention,
  );
  const radios = settingsForm(page, site, RADIO_LABELS, (all) => ({ ...all }), radioFields, saveRadios);
  const away = settingsForm(page, site, AWAY_LABELS, (all) => ({ ...all }), awayFields, saveAway);
  const hours = settingsForm(page, site, HOURS_LABELS, (all) => ({ ...all }), hoursFields, saveHours);

  async function refresh() {
    const [optOuts, tokens] = await Promise.all([page.api.list("opt-outs"), tokensCard(page, refresh)]);
    page.show(
      heading("Settings", "What is kept, who is left alone, and who may sign in."),
      card(
        { title: "Retention", lead: "Anything older is deleted. Surveys and maps are always kept." },
        retention,
      ),
      optOutsCard(page, optOuts, refresh),
      card({ title: "Time", lead: "History's days and hours follow these." }, hours),
      card({ title: "Presence", lead: "How long a device may go unheard before it has left." }, away),
      card({ title: "Radios" }, radios),
      tokens,
      card({
        title: "Delete this site",
        lead: "With its plans, surveys, maps, devices and history.",
        actions: button("Delete site", deleteSite, { look: "danger" }),
      }),
    );
  }

  function deleteSite() {
    const body = [
      h("p", "Everything in it goes, surveys included. This cannot be undone."),
      field("Type the site's name", textInput("name")),
    ];
    return ask(
      { title: `Delete ${page.site}?`, confirm: "Delete for good", danger: true, body },
      async (values) => {
        if (textOf(values, "name") !== page.site) throw new Problem("That is not this site's name.");
        await page.api.delete("");
        page.session.sites = page.session.sites.filter((name) => name !== page.site);
        location.hash = "#/";
      },
    );
  }

  await refresh();
}

/**
 * A form over some of the settings. It draws itself, so that nothing else on the page disturbs what is typed.
 * @param {Page} page @param {Api.SiteInfo} site @param {Record<string, string>} labels
 * @param {(settings: Api.SiteSettings) => Record<string, unknown>} valuesOf
 * @param {(settings: Api.SiteSettings) => Child} fieldsOf
 * @param {(form: EditedForm<Api.SiteInfo>, values: FormData) => Promise<unknown>} save falsy if called off
 */
function settingsForm(page, site, labels, valuesOf, fieldsOf, save) {
  const form = new EditedForm(page.api, "", site, ({ settings }) => valuesOf(settings), labels);
  const element = document.createElement("div");
  let fields = fieldsOf(site.settings);

  /** @type {Props["onsubmit"]} */
  const onsubmit = async ({ target }) => {
    try {
      if (!(await save(form, new FormData(target)))) return draw();
      fields = fieldsOf(form.stored.settings);
      draw();
      target.reset();
      toast("Saved.");
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      draw(error.message);
    }
  };
  /** @param {string} [conflict] */
  function draw(conflict) {
    const actions = h("div.row", h("button.button", "Save"));
    render(
      element,
      h("form.stack", { onsubmit }, h("div.fields", fields), conflict && notice("bad", conflict), actions),
    );
  }
  draw();
  return element;
}

/** @param {Api.SiteSettings} settings */
function retentionFields({ retention }) {
  return PERIODS.map(([name, label, min, max]) =>
    field(label, numberInput(name, retention[name], { min, max })),
  );
}

/** @param {EditedForm<Api.SiteInfo>} form @param {FormData} values */
async function saveRetention(form, values) {
  const typed = Object.fromEntries(PERIODS.map(([name]) => [name, Number(values.get(name))]));
  const changes = await form.changes(typed);
  // Compared with what is stored now, which may be longer than what the form was filled in with.
  const { retention } = form.stored.settings;
  const lowered = PERIODS.filter(([name]) => name in changes && typed[name] < retention[name]);
  const save = () => form.save(typed, (retention) => ({ retention }));
  if (!lowered.length) return save();
  const cuts = lowered.map(([name, label]) => `${label}: from ${retention[name]} to ${typed[name]}. `);
  return askFirst("Keep less?", [cuts, "Whatever is older is deleted soon, for good."], "Keep less", save);
}

/** @param {Api.SiteSettings} settings */
function hoursFields({ time_zone, opening_hours }) {
  const own = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([time_zone, own, "UTC", ...Intl.supportedValuesOf("timeZone")])];
  return [
    field(
      HOURS_LABELS.time_zone,
      select({ name: "time_zone" }, zones, time_zone),
      `This browser is in ${own}.`,
    ),
    field(
      HOURS_LABELS.opening_hours,
      textInput("opening_hours", {
        value: opening_hours,
        required: false,
        maxlength: 1000,
        placeholder: "Always open",
      }),
      "Such as Mon-Fri 08:00-18:00; Sat 09:00-13:00.",
    ),
  ];
}

/** @param {EditedForm<Api.SiteInfo>} form @param {FormData} values */
function saveHours(form, values) {
  return form.save({
    time_zone: textOf(values, "time_zone"),
    opening_hours: textOf(values, "opening_hours") || null,
  });
}

/** @param {Api.SiteSettings} settings */
function awayFields({ away_after_s }) {
  return field(
    AWAY_LABELS.away_after_s,
    numberInput("away", away_after_s, { required: false, min: 10, max: 600, placeholder: "Automatic" }),
    "Empty: three minutes, or longer for an enrolled device that often pauses. A device can have its own.",
  );
}

/** @param {EditedForm<Api.SiteInfo>} form @param {FormData} values */
function saveAway(form, values) {
  return form.save({ away_after_s: Number(values.get("away")) || null });
}

/** @param {Api.SiteSettings} settings */
function radioFields({ wifi_channels, self_survey_hours }) {
  return [
    field(
      RADIO_LABELS.wifi_channels,
      textInput("channels", { value: wifi_channels.join(", "), required: false, placeholder: "Automatic" }),
      "Such as 1, 6, 11. Empty: those of nearby access points.",
    ),
    field(
      RADIO_LABELS.self_survey_hours,
      numberInput("hours", self_survey_hours, { required: false, min: 1, placeholder: "Never" }),
      "They find monitors that have moved or gone deaf.",
    ),
  ];
}

/** @param {EditedForm<Api.SiteInfo>} form @param {FormData} values */
function saveRadios(form, values) {
  const wifi_channels = textOf(values, "channels")
    .split(/[\s,;]+/)
    .filter(Boolean)
    .map(Number);
  if (!wifi_channels.every(Number.isInteger))
    throw new Problem("Channels are whole numbers, such as 1, 6, 11.");
  return form.save({ wifi_channels, self_survey_hours: Number(values.get("hours")) || null });
}
