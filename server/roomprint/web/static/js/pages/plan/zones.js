// Edits to zones, each with its way back.

import { at, Problem, tagsOf } from "../../api.js";
import { namesOf } from "../../building.js";
import { crossesItself } from "../../stage/geometry.js";
import { check, field, numberInput, select, textInput } from "../../ui/controls.js";
import { ask, askFirst, askName, textOf } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { listed } from "../../ui/format.js";
import { notice } from "../../ui/parts.js";
import { noWayBack } from "./undo.js";

/** @typedef {import("./editor.js").Editor} Editor @typedef {import("../../api.js").Step} Step */

/** @param {Partial<Api.ZoneInfo> & {name: string}} zone @returns {Step} */
const put = ({ name, floor, polygon, capacity, groups }) => [
  "PUT",
  at`/zones/${name}`,
  { floor, polygon, capacity, groups },
];

export const CROSSING = "An outline must go round its zone without crossing or touching itself.";

/** A new zone, or the outline of one that a survey has named. @param {Editor} editor @param {Point[]} polygon */
export function create(editor, polygon) {
  const { zones } = editor.building;
  const floor = editor.floor.name || null;
  const known = namesOf(zones.filter((zone) => !zone.polygon));
  const taken = namesOf(zones.filter((zone) => zone.polygon));
  const value = known.includes(editor.chosen.zone ?? "") ? editor.chosen.zone : undefined;
  return askName({ title: "Name the zone", confirm: "Add zone", taken, known, value }, async (name) => {
    const [before, path] = [editor.building.zoneNamed.get(name), at`/zones/${name}`];
    if (before?.polygon) throw new Problem(`The name “${name}” is taken.`); // since the dialog opened
    await editor.edits.make({
      what: `drawing ${name}`,
      seen: { [path]: before?.etag ?? null, ...editor.floorTags(floor, before?.floor ?? null) },
      apply: [put({ name, floor, polygon })],
      revert: [before ? put(before) : ["DELETE", path]],
    });
    return name;
  });
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone @param {Point[]} polygon */
export async function reshape(editor, zone, polygon) {
  if (crossesItself(polygon)) throw new Problem(`${CROSSING} ${zone.name} stays as it was.`);
  const [before, path] = [zone.polygon, at`/zones/${zone.name}`];
  return editor.saveShown(
    zone,
    { polygon },
    {
      what: `reshaping ${zone.name}`,
      seen: { ...tagsOf("zones", zone), ...editor.floorTags(editor.floor.name) },
      apply: [["PUT", path, { polygon }]],
      revert: [["PUT", path, { polygon: before }]],
    },
  );
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone */
export function rename(editor, { name: old }) {
  const question = {
    title: "Rename the zone",
    confirm: "Rename",
    taken: namesOf(editor.building.zones),
    value: old,
    hint: "Surveys, maps and history follow it.",
  };
  return askName(question, async (name) => {
    await editor.edits.make({
      what: `renaming ${old}`,
      seen: { [at`/zones/${name}`]: null, ...tagsOf("zones", editor.shown("zones", old)) },
      apply: [["PUT", at`/zones/${old}`, { name }]],
      revert: [["PUT", at`/zones/${name}`, { name: old }]],
    });
    editor.choose({ zone: name });
  });
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone */
export function moveToFloor(editor, { name }) {
  const others = namesOf(editor.building.floors).filter((floor) => floor !== editor.floor.name);
  const hint =
    "Its outline keeps its metres. Monitors, and survey rows that name a floor, stay where they are.";
  const body = field("Floor", select({ name: "floor" }, others), hint);
  return ask({ title: `Move ${name} to another floor`, confirm: "Move", body }, async (values) => {
    const [zone, floor, path] = [
      editor.shown("zones", name),
      String(values.get("floor")),
      at`/zones/${name}`,
    ];
    await editor.edits.make({
      what: `moving ${name} to ${floor}`,
      seen: { ...tagsOf("zones", zone), ...editor.floorTags(zone.floor, floor) },
      apply: [["PUT", path, { floor }]],
      revert: [["PUT", path, { floor: zone.floor }]],
    });
    editor.openFloor(floor);
    editor.choose({ zone: name });
  });
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone */
export function describe(editor, zone) {
  const { name, capacity, groups } = zone;
  const [path, shown] = [at`/zones/${name}`, groups.join(", ")];
  const body = [
    field(
      "Capacity",
      numberInput("capacity", capacity, { required: false, min: 1, step: 1, placeholder: "Unknown" }),
      "How many it is meant to hold.",
    ),
    field(
      "Groups",
      textInput("groups", { value: shown, required: false, maxlength: 4000 }),
      "Such as a ward, with commas between them. Its floor is a group already.",
    ),
  ];
  return ask({ title: `Use of ${name}`, confirm: "Save", body }, (values) => {
    const typed = textOf(values, "groups");
    const change = {
      capacity: Number(values.get("capacity")) || null,
      // A name from the API may have a comma in it, and is kept while the text is.
      groups:
        typed === shown
          ? groups
          : typed
              .split(",")
              .map((group) => group.trim())
              .filter(Boolean),
    };
    return editor.edits.make({
      what: `changing ${name}`,
      seen: tagsOf("zones", editor.shown("zones", name)),
      apply: [["PUT", path, change]],
      revert: [["PUT", path, { capacity, groups }]],
    });
  });
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone */
export async function remove(editor, zone) {
  const { labelled, reversal } = await wayBack(editor);
  const { seen, revert } = reversal([zone]);
  /** @type {import("./undo.js").Edit} */
  const edit = { what: `deleting ${zone.name}`, seen, apply: [["DELETE", at`/zones/${zone.name}`]], revert };
  if (!labelled.has(zone.name)) return editor.edits.make(edit);
  const text =
    "Survey rows carry its name, and will lose it. Those with a position take whichever zone is drawn around them. Undo, or a new zone of this name, gets them back.";
  return askFirst(`Delete ${zone.name}?`, text, "Delete", () => editor.edits.make(edit));
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone */
export async function merge(editor, zone) {
  const { building } = editor;
  const [{ labelled, reversal }, named] = await Promise.all([wayBack(editor), namedElsewhere(editor)]);
  const isForGood = (/** @type {Api.ZoneInfo} */ { name }) => labelled.has(name) || named.has(name);
  const others = building.zones.filter(
    (other) => other.name !== zone.name && building.floorOf(other) === building.floorOf(zone),
  );
  if (!others.length) throw new Problem("There is no other zone on this floor.");
  const body = [
    h("p", `These become part of ${zone.name}. Drawn zones must touch.`),
    h(
      "div.choices",
      others.map(({ name }) => check(name, { name: "zones", value: name })),
    ),
    others.some(isForGood) &&
      notice(
        "warn",
        `If you merge ${listed(namesOf(others.filter(isForGood)))}: the survey rows, corrections, rules and webhooks that name it take the new name. ${noWayBack(editor.edits)}`,
      ),
  ];
  return ask({ title: `Merge into ${zone.name}`, confirm: "Merge", body }, (values) => {
    const parts = others.filter(({ name }) => values.getAll("zones").includes(name));
    if (!parts.length) throw new Problem("Choose at least one zone.");
    const { seen, revert } = reversal([zone, ...parts].map(({ name }) => editor.shown("zones", name)));
    return editor.edits.make({
      what: `merging into ${zone.name}`,
      seen,
      apply: [["POST", at`/zones/${zone.name}/merge`, { zones: namesOf(parts) }]],
      revert: parts.some(isForGood) ? undefined : revert,
    });
  });
}

/** The zones that corrections, rules or webhooks name. @param {Editor} editor */
async function namedElsewhere({ api }) {
  const [corrections, ...filtered] = await Promise.all([
    api.list("corrections"),
    api.list("rules"),
    api.list("webhooks"),
  ]);
  return new Set([...corrections.map(({ zone }) => zone), ...filtered.flat().flatMap(({ zones }) => zones)]);
}

/** The zones that survey rows name; and how to bring zones back, with their doorways and monitors. @param {Editor} editor */
async function wayBack(editor) {
  const [surveys, site] = await Promise.all([editor.api.list("surveys"), editor.api.get("")]);
  const { doorways } = /** @type {Api.SiteInfo} */ (site).settings;
  return {
    labelled: new Set(surveys.flatMap((survey) => survey.zones)),
    /** @param {Api.ZoneInfo[]} zones */
    reversal(zones) {
      const monitors = editor.building.monitors.filter(({ zone }) => zones.some(({ name }) => name === zone));
      const seen = {
        ...tagsOf("zones", ...zones),
        ...tagsOf("monitors", ...monitors),
        ...editor.floorTags(...zones.map(({ floor }) => floor)),
      };
      const revert = zones.map(put);
      for (const { name, zone } of monitors)
        revert.push(["PUT", at`/monitors/${name}`, { zone, changed: false }]);
      if (zones.some(({ name }) => doorways.flat().includes(name))) {
        seen[""] = site.etag;
        revert.push(["PUT", "", { doorways }]);
      }
      return { seen, revert };
    },
  };
}
