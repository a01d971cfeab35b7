// Doorways: which zones a device can move between.

import { Problem } from "../../api.js";
import { namesOf } from "../../building.js";
import { middleOf } from "../../stage/geometry.js";
import { button, check } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, listed } from "../../ui/format.js";
import { notice } from "../../ui/parts.js";
import { colour } from "../../ui/theme.js";

/** @typedef {import("./editor.js").Editor} Editor */

/** The zones that these pairs join to one. @param {string[][]} pairs @param {string} zone */
const joinedTo = (pairs, zone) => pairs.flatMap(([a, b]) => (a === zone ? [b] : b === zone ? [a] : []));

/** A dashed line from the chosen zone to each on its floor that it is joined to. @param {Editor} editor @param {Pen} pen */
export function paintDoorways({ stage, zone, doorways, carried }, pen) {
  const from = stage.zones.find(({ name }) => name === zone?.name);
  if (!from || carried) return;
  const joined = joinedTo(doorways.doorways, from.name);
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 1.5 });
  pen.setLineDash([5, 5]);
  for (const { polygon } of stage.zones.filter(({ name }) => joined.includes(name))) {
    stage.trace(pen, [middleOf(from.polygon).at, middleOf(polygon).at], false);
    pen.stroke();
  }
  pen.setLineDash([]);
}

/** @param {Editor} editor */
export function doorwaySection(editor) {
  const { building, zone, stage } = editor;
  const { doorways, listed: isListed } = editor.doorways;
  if (building.zones.length < 2) return null;
  const joined = new Set(doorways.flat());
  const cutOff = isListed ? namesOf(stage.zones).filter((name) => !joined.has(name)) : [];
  const own = zone && joinedTo(doorways, zone.name);
  return h(
    "section",
    { "aria-label": "Doorways" },
    h("header", h("h2", "Doorways")),
    h(
      "p.muted",
      isListed
        ? `The site lists ${counted(doorways.length, "doorway")}. `
        : "All zones that touch are taken to be joined. ",
      own
        ? `From ${zone.name}: ${listed(own, 12) || "none"}.`
        : "Choose a zone to say where its doors and stairs lead.",
    ),
    cutOff.length > 0 && notice("warn", `No doorway leads to ${listed(cutOff)}.`),
    (zone || isListed) &&
      h(
        "div.row",
        zone && button("Change its doorways", () => change(editor, zone)),
        isListed &&
          button("Join all that touch", () => save(editor, "joining all zones that touch", () => [])),
      ),
  );
}

/** @param {Editor} editor @param {Api.ZoneInfo} zone */
function change(editor, zone) {
  const { building } = editor;
  const [before, touching] = [editor.doorways.doorways, editor.doorways.touching].map((pairs) =>
    joinedTo(pairs, zone.name),
  );
  const isHere = (/** @type {Api.ZoneInfo} */ other) => building.floorOf(other) === building.floorOf(zone);
  const rank = (/** @type {Api.ZoneInfo} */ other) =>
    before.includes(other.name) || touching.includes(other.name) ? 0 : isHere(other) ? 1 : 2;
  const choices = building.zones
    .filter((other) => other !== zone)
    .sort((a, b) => rank(a) - rank(b))
    .map((other) =>
      check(
        other.name,
        { name: "zones", value: other.name, checked: before.includes(other.name) },
        isHere(other) ? touching.includes(other.name) && "Touches it" : `On ${building.floorOf(other)}`,
      ),
    );
  const body = [
    h(
      "p",
      "Tick each zone that a door, stairs or a lift leads straight to. Other moves are taken to be unlikely.",
    ),
    h("div.choices", choices),
  ];
  return ask({ title: `Doorways of ${zone.name}`, confirm: "Save", body }, (values) => {
    const after = values.getAll("zones").map(String);
    const added = after.filter((name) => !before.includes(name));
    const removed = before.filter((name) => !after.includes(name));
    if (!added.length && !removed.length) return;
    return save(editor, `changing the doorways of ${zone.name}`, (current) => {
      const changed = [...added, ...removed];
      const kept = current.filter((pair) => !changed.includes(joinedTo([pair], zone.name)[0]));
      const pairs = [...kept, ...added.map((name) => [zone.name, name])];
      if (pairs.length) return pairs;
      throw new Problem("Keep at least one doorway. With none on the site, all zones that touch are joined.");
    });
  });
}

/**
 * The list is made from the doorways in force right now. So the first edit keeps the other zones that touch
 * joined, and someone else's edit is kept too.
 * @param {Editor} editor @param {string} what @param {(current: string[][]) => string[][]} listOf
 */
async function save(editor, what, listOf) {
  /** @type {Api.SiteInfo} */
  const site = await editor.api.get("");
  const { doorways } = await editor.api.get("/doorways");
  await editor.edits.make({
    what,
    seen: { "": site.etag },
    apply: [["PUT", "", { doorways: listOf(doorways) }]],
    revert: [["PUT", "", { doorways: site.settings.doorways }]],
  });
}
