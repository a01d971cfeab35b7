// Placing and moving monitors.

import { at, tagsOf } from "../../api.js";
import { namesOf } from "../../building.js";
import { distance } from "../../stage/geometry.js";
import { check } from "../../ui/controls.js";
import { ask, askName } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { notSaved } from "./undo.js";

// As on the server: a smaller change is a better drawing of the same place.
const MOVED_M = 1;

/** @param {import("./editor.js").Editor} editor @param {Api.MonitorInfo} monitor @param {Point} to */
export async function move(editor, monitor, to) {
  const { name, floor, x, y, changed, radios } = monitor;
  const path = at`/monitors/${name}`;
  const after = { floor: editor.floor.name || null, x: to[0], y: to[1] };
  const isFar =
    x !== null &&
    y !== null &&
    (editor.building.floorOf(monitor) !== editor.floor.name || distance([x, y], to) > MOVED_M);
  const what = `${x === null ? "placing" : "moving"} ${name}`;
  const surveys = isFar
    ? await editor.api.list("surveys").catch((error) => Promise.reject(notSaved(what, error)))
    : [];
  const moved = surveys.length ? await askIfMoved(name) : false;
  if (moved === undefined) return;
  const gains_db = Object.fromEntries(radios.map((radio) => [radio.radio, radio.gain_db]));
  await editor.saveShown(monitor, after, {
    what,
    seen: { ...tagsOf("monitors", monitor), ...editor.floorTags(floor, after.floor) },
    apply: [["PUT", path, { ...after, changed: moved }]],
    revert: [["PUT", path, { floor, x, y, changed_at: changed, gains_db }]],
  });
}

/** Add a monitor at a suggested place. @param {import("./editor.js").Editor} editor @param {Api.Suggestion} place */
export function addAt(editor, { zone, floor, x, y }) {
  const taken = namesOf(editor.building.monitors);
  const hint = "It goes on the plan now. When you have bought it, install it from the Monitors page.";
  const value = taken.includes(`pi-${zone}`) ? "" : `pi-${zone}`;
  return askName({ title: `Add a monitor in ${zone}`, confirm: "Add", taken, value, hint }, (name) => {
    const path = at`/monitors/${name}`;
    return editor.edits.make({
      what: `adding ${name}`,
      seen: { [path]: null, ...editor.floorTags(floor) },
      apply: [["PUT", path, { floor, x, y }]],
      revert: [["DELETE", path]],
    });
  });
}

/** @param {string} name */
function askIfMoved(name) {
  const choice = { type: "radio", name: "moved", required: true };
  const body = h(
    "div.stack",
    check("It was only drawn in the wrong place", { ...choice, value: "no" }, "Its surveys still count."),
    check(
      "It has really been moved",
      { ...choice, value: "yes" },
      "What it measured before stops counting. It is learned again from use, or from a new survey.",
    ),
  );
  return ask(
    { title: `Has ${name} been moved?`, confirm: "Save", body },
    (values) => values.get("moved") === "yes",
  );
}
