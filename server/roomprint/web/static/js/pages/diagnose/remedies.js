// Acting on a diagnosis. Each of these has the server build a new version of the map.

import { at } from "../../api.js";
import { Building, namesOf } from "../../building.js";
import { field, textInput } from "../../ui/controls.js";
import { ask, nameOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, listed } from "../../ui/format.js";
import { notice } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";

/** @typedef {import("./report.js").Report} Report */

/** @param {Page} page @param {Report} report @param {number[]} rows the report's numbers */
export function exclude({ api }, report, rows) {
  const body = h(
    "p",
    "Excluded rows are left out of maps, and stay in their surveys. The Survey page can restore them.",
  );
  return ask({ title: `Exclude ${counted(rows.length, "row")}?`, confirm: "Exclude", body }, async () => {
    for (const [id, origins] of Map.groupBy(
      rows.map((row) => report.originOf(row)),
      (origin) => origin.survey,
    )) {
      /** @type {Api.SurveyInfo} */
      const { excluded_rows } = await api.get(`/surveys/${id}`);
      await api.patch(`/surveys/${id}`, {
        excluded_rows: [...excluded_rows, ...origins.map((origin) => origin.row)],
      });
    }
    toast(`${counted(rows.length, "row")} excluded.`);
  });
}

/** @param {Page} page @param {string[]} zones */
export async function merge({ api }, zones) {
  const taken = namesOf(await api.list("zones")).filter((name) => !zones.includes(name));
  const body = [
    field("Name of the merged zone", textInput("name", { value: zones.join(" + ").slice(0, 128) })),
    h("p.muted", "Their survey rows take the new name for good. Earlier map versions keep the zones apart."),
  ];
  return ask({ title: `Merge ${listed(zones)}`, confirm: "Merge", body }, async (values) => {
    await api.post(at`/zones/${nameOf(values, taken)}/merge`, { zones });
    toast("The zones are merged.");
  });
}

/** They take the place of the zones on their floors. @param {Page} page @param {Api.ProposedZone[]} proposed */
export async function acceptZones({ api }, proposed) {
  const building = await Building.load(api);
  const floors = new Set(proposed.map((zone) => building.floorOf(zone)));
  const replaced = namesOf(building.zones.filter((zone) => floors.has(building.floorOf(zone))));
  const body = [
    h(
      "p",
      "They are drawn on the plan, where you can rename and reshape them. Survey rows take the zone that they stand in.",
    ),
    replaced.length > 0 && notice("warn", `They replace ${listed(replaced)}. That cannot be undone.`),
  ];
  return ask(
    {
      title: `Accept ${counted(proposed.length, "proposed zone")}?`,
      confirm: "Accept",
      danger: replaced.length > 0,
      body,
    },
    async () => {
      // New names, and the old zones last, so that a failure halfway loses nothing.
      const taken = new Set(namesOf(building.zones));
      for (const zone of proposed) {
        let { name } = zone;
        for (let number = 2; taken.has(name); number++) name = `${zone.name} (${number})`;
        taken.add(name);
        await api.put(at`/zones/${name}`, { floor: building.floorOf(zone) || null, polygon: zone.polygon });
      }
      for (const name of replaced) await api.delete(at`/zones/${name}`);
      toast("The proposed zones are drawn.");
    },
  );
}
