// Floors, their pictures and their scales.

import { at, Problem, tagsOf } from "../../api.js";
import { namesOf } from "../../building.js";
import { distance } from "../../stage/geometry.js";
import { scaleOf } from "../../stage/plan-stage.js";
import { check, field, numberInput } from "../../ui/controls.js";
import { ask, askFirst, askName } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { planStep, turned, uploadable } from "./picture.js";

/** @typedef {import("./editor.js").Editor} Editor @typedef {import("../../api.js").Step} Step */

// Closer clicks than this, in the picture's pixels, say little about its scale.
const LEAST_MEASURE_PX = 10;

/** @param {Editor} editor */
export function add(editor) {
  const taken = namesOf(editor.building.floors);
  const hint = "If you will import a survey, use the name in its floor column.";
  return askName({ title: "Add a floor", confirm: "Add floor", taken, hint }, async (name) => {
    const path = at`/floors/${name}`;
    await editor.edits.make({
      what: `adding ${name}`,
      seen: { [path]: null },
      apply: [["PUT", path]],
      revert: [["DELETE", path]],
    });
    editor.openFloor(name);
  });
}

/** @param {Editor} editor */
export function rename(editor) {
  const old = editor.floor.name;
  return askName(
    { title: "Rename the floor", confirm: "Rename", taken: namesOf(editor.building.floors), value: old },
    (name) =>
      editor.edits.make({
        what: `renaming ${old}`,
        seen: { [at`/floors/${name}`]: null, ...editor.floorTags(old) },
        apply: [["PUT", at`/floors/${old}`, { name }]],
        revert: [["PUT", at`/floors/${name}`, { name: old }]],
      }),
  );
}

/** @param {Editor} editor */
export function remove(editor) {
  const { name } = editor.floor;
  const seen = editor.floorTags(name);
  return askFirst(`Delete ${name}?`, "Its plan goes with it. This cannot be undone.", "Delete", () =>
    editor.edits.make({ what: `deleting ${name}`, seen, apply: [["DELETE", at`/floors/${name}`]] }),
  );
}

/** @param {Editor} editor @param {File} file */
export async function upload(editor, file) {
  const { floor } = editor;
  const picture = await uploadable(file);
  const size = await createImageBitmap(picture).catch(() => null); // the server says what is wrong with it
  // A picture of another size is not to the old scale.
  const isResized = floor.plan && (size?.width !== floor.plan.width || size.height !== floor.plan.height);
  await replacePlan(editor, floor, "uploading the plan", () => picture, isResized ? null : floor.scale);
}

/** About its origin. What is drawn keeps its metres, since that is what the picture is being lined up with. @param {Editor} editor */
export function turn(editor) {
  const { scale, plan } = editor.floor;
  const after = scale &&
    plan && { ...scale, origin_x: scale.origin_y, origin_y: plan.width - scale.origin_x };
  return replacePlan(editor, editor.floor, "turning the picture", turned, after);
}

/**
 * @param {Editor} editor @param {Api.FloorInfo} floor @param {string} what
 * @param {(earlier: Blob) => Blob | Promise<Blob>} pictureFrom @param {Api.Scale | null} scale
 */
async function replacePlan(editor, floor, what, pictureFrom, scale) {
  const path = at`/floors/${floor.name}`;
  const earlier = floor.plan && (await storedPlan(editor, floor));
  await editor.edits.make({
    what,
    seen: tagsOf("floors", floor),
    apply: [await planStep(path, await pictureFrom(earlier ?? new Blob())), ["PUT", path, { scale }]],
    revert: [
      earlier ? await planStep(path, earlier) : ["DELETE", `${path}/plan`],
      ["PUT", path, { scale: floor.scale }],
    ],
  });
}

/** @param {Editor} editor @param {Api.FloorInfo} floor */
function storedPlan(editor, floor) {
  const picture = editor.api.ifUnchanged(floor).file(at`/floors/${floor.name}/plan`);
  return picture.catch((error) => editor.reload().then(() => Promise.reject(error)));
}

/** @param {Editor} editor @param {Point} from @param {Point} to */
export async function measure(editor, from, to) {
  const { name } = editor.floor;
  const old = scaleOf(editor.floor);
  const pixels = distance(from, to) / old.metres_per_pixel;
  if (pixels < LEAST_MEASURE_PX) throw new Problem("Choose two points further apart.");
  const value = editor.floor.scale && Number(distance(from, to).toFixed(2));
  const body = [
    field("Distance in metres", numberInput("metres", value, { min: 0.01 })),
    await carryChoice(editor),
  ];
  return ask({ title: "How far apart are these points?", confirm: "Set scale", body }, (values) =>
    setScale(
      editor,
      name,
      { ...old, metres_per_pixel: Number(values.get("metres")) / pixels },
      values.has("carry"),
    ),
  );
}

/** For a plan that has to agree with coordinates from elsewhere. @param {Editor} editor */
export async function typeScale(editor) {
  const floor = editor.floor.name;
  const old = scaleOf(editor.floor);
  const body = [
    h(
      "p",
      "Use this to line the plan up with the coordinates of a survey that you import. If its x runs down the picture, tick the box and then turn the picture once.",
    ),
    field(
      "Metres per pixel",
      numberInput("size", editor.floor.scale && old.metres_per_pixel, { min: 0.0001, max: 100 }),
    ),
    h(
      "div.fields",
      field("Origin: pixels from the left", numberInput("x", old.origin_x)),
      field("Origin: pixels from the top", numberInput("y", old.origin_y)),
    ),
    check("y runs up the picture", { name: "up", checked: old.y_up }),
    await carryChoice(editor),
  ];
  return ask({ title: "Scale and origin", confirm: "Set scale", body }, (values) => {
    const [metres_per_pixel, origin_x, origin_y] = ["size", "x", "y"].map((name) => Number(values.get(name)));
    return setScale(
      editor,
      floor,
      { metres_per_pixel, origin_x, origin_y, y_up: values.has("up") },
      values.has("carry"),
    );
  });
}

/** Surveys are in metres and stay put, so by default what is drawn follows the picture only until there is one. @param {Editor} editor */
async function carryChoice({ api, building, floor }) {
  if (!floor.scale || !(building.zonesOn(floor.name).length + building.monitorsOn(floor.name).length))
    return null;
  const surveyed = (await api.list("surveys")).length > 0;
  const hint = surveyed
    ? "Survey points keep their metres, and may then fall in other zones."
    : "Their sizes in metres change to match.";
  return check(
    "Keep zones and monitors where they are on the picture",
    { name: "carry", checked: !surveyed },
    hint,
  );
}

/** @param {Editor} editor @param {string} name a floor's @param {Api.Scale} scale @param {boolean} carry */
async function setScale(editor, name, scale, carry) {
  const { building } = editor;
  const [floor, path] = [editor.shown("floors", name), at`/floors/${name}`];
  const zones = carry ? building.zonesOn(name) : [];
  const monitors = carry ? building.monitorsOn(name) : [];
  await editor.edits.make({
    what: "setting the scale",
    seen: { ...tagsOf("floors", floor), ...tagsOf("zones", ...zones), ...tagsOf("monitors", ...monitors) },
    // The server converts what is drawn, so that a zone added in another tab is not left behind.
    apply: [["PUT", path, { scale, keep_on_picture: carry }]],
    revert: [
      ["PUT", path, { scale: floor.scale, keep_on_picture: carry }],
      // Converting twice rounds twice, so the earlier metres are put back exactly.
      ...zones.map(({ name, polygon }) => /** @type {Step} */ (["PUT", at`/zones/${name}`, { polygon }])),
      ...monitors.map(
        ({ name, x, y }) => /** @type {Step} */ (["PUT", at`/monitors/${name}`, { x, y, changed: false }]),
      ),
    ],
  });
  editor.use(building.zonesOn(floor.name).length ? "select" : "draw");
}
