// Retention, the opt-out list, radios, tokens, and the site itself.

import { Problem } from "../api.js";
import { button, field, numberInput, textInput } from "../ui/controls.js";
import { ask, askFirst, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, heading } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { optOutsCard } from "./opt-outs.js";
import { tokensCard } from "./tokens.js";

/** @type {[keyof Api.Retention, string, number, number][]} Each with its label and limits. */
const PERIODS = [
  ["history_days", "Events and occupancy, in days", 1, 36500],
  ["enrolled_days", "Enrolled devices' readings, in days", 1, 3650],
  ["strangers_minutes", "Strangers' readings, in minutes", 10, 1440],
];

/** @param {Page} page */
export async function settings(page) {
  async function refresh() {
    const [site, optOuts, tokens] = await Promise.all([
      page.api.get(""),
      page.api.list("opt-outs"),
      tokensCard(page, refresh),
    ]);
    page.show(
      heading("Settings", "What is kept, who is left alone, and who may sign in."),
      retention(site.settings.retention),
      optOutsCard(page, optOuts, refresh),
      radios(site.settings),
      tokens,
      card({
        title: "Delete this site",
        lead: "With its plans, surveys, maps, devices and history.",
        actions: button("Delete site", deleteSite, { look: "danger" }),
      }),
    );
  }

  /** @param {Partial<Api.SiteSettings>} change */
  async function save(change) {
    await page.api.put("", change);
    toast("Saved.");
    await refresh();
  }

  /** @param {Child} fields @param {(values: FormData) => unknown} submit */
  function form(fields, submit) {
    return h(
      "form.stack",
      { onsubmit: ({ target }) => submit(new FormData(target)) },
      h("div.fields", fields),
      h("div.row", h("button.button", "Save")),
    );
  }

  /** @param {Api.Retention} now */
  function retention(now) {
    const fields = PERIODS.map(([name, label, min, max]) =>
      field(label, numberInput(name, now[name], { min, max })),
    );
    const submit = (/** @type {FormData} */ values) => {
      const wanted = { ...now };
      for (const [name] of PERIODS) wanted[name] = Number(values.get(name));
      const keep = () => save({ retention: wanted });
      const text = "Whatever is older than the new limit is deleted soon, for good.";
      return PERIODS.some(([name]) => wanted[name] < now[name])
        ? askFirst("Keep less?", text, "Keep less", keep)
        : keep();
    };
    return card(
      { title: "Retention", lead: "Anything older is deleted. Surveys and maps are always kept." },
      form(fields, submit),
    );
  }

  /** @param {Api.SiteSettings} now */
  function radios(now) {
    const fields = [
      field(
        "Wi-Fi channels",
        textInput("channels", {
          value: now.wifi_channels.join(", "),
          required: false,
          placeholder: "Automatic",
        }),
        "Such as 1, 6, 11. Empty: those of nearby access points.",
      ),
      field(
        "Hours between self-surveys",
        numberInput("hours", now.self_survey_hours, { required: false, min: 1, placeholder: "Never" }),
        "They find monitors that have moved or gone deaf.",
      ),
    ];
    const submit = (/** @type {FormData} */ values) => {
      const wifi_channels = textOf(values, "channels")
        .split(/[\s,;]+/)
        .filter(Boolean)
        .map(Number);
      if (!wifi_channels.every(Number.isInteger))
        throw new Problem("Channels are whole numbers, such as 1, 6, 11.");
      return save({ wifi_channels, self_survey_hours: Number(values.get("hours")) || null });
    };
    return card({ title: "Radios" }, form(fields, submit));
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
