// Acting on a diagnosis. Each of these is one transaction, and builds one new version of the map.

import { at, Problem, tagsOf } from "../../api.js";
import { Building, namesOf } from "../../building.js";
import { check, field, select, textInput } from "../../ui/controls.js";
import { ask, nameOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, listed } from "../../ui/format.js";
import { notice } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";

/** @typedef {import("./report.js").Report} Report @typedef {import("../../api.js").Step} Step */

/** @param {Page} page @param {Report} report @param {number[]} rows the report's numbers */
export function exclude({ api }, report, rows) {
  const body = h(
    "p",
    "Excluded rows are left out of maps, and stay in their surveys. The Survey page can restore them.",
  );
  return ask({ title: `Exclude ${counted(rows.length, "row")}?`, confirm: "Exclude", body }, async () => {
    await changeSurveys(api, report, rows, ({ excluded_rows }, own) => ({
      excluded_rows: [...excluded_rows, ...own],
    }));
    toast(`${counted(rows.length, "row")} excluded.`);
  });
}

/** @param {Page} page @param {import("./changes.js").Changes} changes @param {number[]} rows the report's numbers */
export function relabel({ api }, { report, building }, rows) {
  const [zones, chosen] = [namesOf(building.zones), new Set(rows)];
  const likely = report.diagnosis.outliers.find(
    ({ row, looks_like_zone }) => chosen.has(row) && zones.includes(looks_like_zone),
  )?.looks_like_zone;
  const options = /** @type {[string, string][]} */ ([["", "Choose a zone"], ...zones.map((z) => [z, z])]);
  const body = [
    field(
      "The zone that they were taken in",
      select({ name: "zone", required: true }, options, likely ?? ""),
      likely && `The signals fit ${likely} best.`,
    ),
    report.indicesOf(rows).some((index) => report.rows.x[index] !== null) &&
      check("Keep their positions", { name: "keep" }, "Only if the zone alone was wrong."),
    h("p.muted", "The original labels stay in their surveys. The Survey page can restore them."),
  ];
  return ask(
    { title: `Relabel ${counted(rows.length, "row")}`, confirm: "Relabel", body },
    async (values) => {
      const label = { zone: values.get("zone"), keep_position: values.has("keep") };
      // Of two labels for one row, the server keeps the later.
      await changeSurveys(api, report, rows, ({ relabelled_rows }, own) => ({
        relabelled_rows: [...relabelled_rows, ...own.map((row) => ({ row, ...label }))],
      }));
      toast(`${counted(rows.length, "row")} relabelled.`);
    },
  );
}

/**
 * Change every survey that has some of the rows.
 * @param {Page["api"]} api @param {Report} report @param {number[]} rows the report's numbers
 * @param {(survey: Api.SurveyInfo, own: number[]) => object} changeOf given the survey's own numbers
 */
async function changeSurveys(api, report, rows, changeOf) {
  const origins = Map.groupBy(
    rows.map((row) => report.originOf(row)),
    (origin) => origin.survey,
  );
  /** @type {Api.SurveyInfo[]} */
  const surveys = await Promise.all([...origins.keys()].map((id) => api.get(`/surveys/${id}`)));
  await api.change(
    surveys.map((survey) => {
      const own = origins.get(survey.id)?.map((origin) => origin.row) ?? [];
      return ["PATCH", `/surveys/${survey.id}`, changeOf(survey, own)];
    }),
    Object.fromEntries(surveys.map(({ id, etag }) => [`/surveys/${id}`, etag])),
  );
}

/** @param {Page} page @param {string[]} zones */
export async function merge({ api }, zones) {
  const all = await api.list("zones");
  const taken = namesOf(all).filter((name) => !zones.includes(name));
  const seen = tagsOf("zones", ...all.filter(({ name }) => zones.includes(name)));
  const body = [
    field("Name of the merged zone", textInput("name", { value: zones.join(" + ").slice(0, 128) })),
    h("p.muted", "Their survey rows take the new name. Rolling the map back parts them again."),
  ];
  return ask({ title: `Merge ${listed(zones)}`, confirm: "Merge", body }, async (values) => {
    const path = at`/zones/${nameOf(values, taken)}`;
    await api.change([["POST", `${path}/merge`, { zones }]], { [path]: null, ...seen });
    toast("The zones are merged.");
  });
}

/** They take the place of the zones on their floors. @param {Page} page @param {Api.ProposedZone[]} proposed */
export async function acceptZones({ api }, proposed) {
  const building = await Building.load(api);
  const floors = new Set(proposed.map((zone) => building.floorOf(zone)));
  const replaced = building.zones.filter((zone) => floors.has(building.floorOf(zone)));
  const gone = [...floors].find((name) => name && !namesOf(building.floors).includes(name));
  if (gone) throw new Problem(`The floor “${gone}” has been renamed or deleted. Diagnose the map again.`);
  const body = [
    h(
      "p",
      "They are drawn on the plan, where you can rename and reshape them. Survey rows take the zone that they stand in. Rows without a position go with the rest of their zone, or else keep it.",
    ),
    replaced.length > 0 &&
      notice("warn", `They replace ${listed(namesOf(replaced))}. Rolling the map back undoes that.`),
  ];
  return ask(
    {
      title: `Accept ${counted(proposed.length, "proposed zone")}?`,
      confirm: "Accept",
      body,
    },
    async () => {
      const seen = {
        ...tagsOf("floors", ...building.floors.filter(({ name }) => floors.has(name))),
        ...tagsOf("zones", ...replaced),
      };
      /** @type {Step[]} */
      const steps = [];
      // A zone that reused an old name would get the survey rows that carry it.
      const taken = new Set(namesOf(building.zones));
      for (const zone of proposed) {
        let { name } = zone;
        for (let number = 2; taken.has(name); number++) name = `${zone.name} (${number})`;
        taken.add(name);
        const path = at`/zones/${name}`;
        seen[path] = null;
        steps.push(["PUT", path, { floor: building.floorOf(zone) || null, polygon: zone.polygon }]);
      }
      for (const { name } of replaced) steps.push(["POST", at`/zones/${name}/reassign`]);
      await api.change(steps, seen);
      toast("The proposed zones are drawn.");
    },
  );
}
