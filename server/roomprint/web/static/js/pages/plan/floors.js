// Floors, their pictures and their scales.

import { at, Problem, tagsOf } from "../../api.js";
import { namesOf } from "../../building.js";
import { distance } from "../../stage/geometry.js";
import { scaleOf } from "../../stage/plan-stage.js";
import { check, field, numberInput } from "../../ui/controls.js";
import { ask, askFirst, askName } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { planStep, turned, uploadable } from "./picture.js";
import { noWayBack } from "./undo.js";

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
  return askFirst(`Delete ${name}?`, `Its plan goes with it. ${noWayBack(editor.edits)}`, "Delete", () =>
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

/** Anything drawn on it is asked about first. @param {Editor} editor */
export function turn(editor) {
  const { building, floor } = editor;
  if (!floor.scale || !(building.zonesOn(floor.name).length + building.monitorsOn(floor.name).length))
    return turnPicture(editor, floor, false);
  // Survey points cannot be turned, so with any of them neither answer is the safe one.
  const isSurveyed = editor.surveyed.some((point) => building.floorOf(point) === floor.name);
  const choice = { type: "radio", name: "turn", required: true };
  const body = [
    check(
      "Turn the zones and monitors with it",
      { ...choice, value: "all", checked: !isSurveyed },
      isSurveyed
        ? "Survey points keep their metres, and will fall in other zones or in none."
        : "They stay where they are on the picture.",
    ),
    check(
      "Turn only the picture",
      { ...choice, value: "picture" },
      "Everything else keeps its metres, and may end up off the picture. Use this to line the picture up with it.",
    ),
  ];
  return ask({ title: "Turn the picture to the left?", confirm: "Turn", body }, async (values) => {
    await editor.reload(); // so that a zone added in another tab is not left behind
    await turnPicture(editor, editor.shown("floors", floor.name), values.get("turn") === "all");
  });
}

/** A quarter turn to the left, about the origin. @param {Editor} editor @param {Api.FloorInfo} floor @param {boolean} withDrawing */
function turnPicture(editor, floor, withDrawing) {
  const { name, scale, plan } = floor;
  const after = scale &&
    plan && { ...scale, origin_x: scale.origin_y, origin_y: plan.width - scale.origin_x };
  const zones = withDrawing ? editor.building.zonesOn(name) : [];
  const monitors = withDrawing ? editor.building.monitorsOn(name) : [];
  return replacePlan(editor, floor, "turning the picture", turned, after, {
    seen: { ...tagsOf("zones", ...zones), ...tagsOf("monitors", ...monitors) },
    apply: drawingSteps(zones, monitors, ([x, y]) => (scale?.y_up ? [-y, x] : [y, -x])),
    revert: drawingSteps(zones, monitors),
  });
}

/**
 * The steps that give zones and monitors their present metres, or what `convert` makes of them.
 * @param {import("../../building.js").DrawnZone[]} zones @param {import("../../building.js").PlacedMonitor[]} monitors
 * @param {(point: Point) => Point} convert @returns {Step[]}
 */
function drawingSteps(zones, monitors, convert = (point) => point) {
  /** @type {Step[]} */
  const steps = zones.map(({ name, polygon }) => [
    "PUT",
    at`/zones/${name}`,
    { polygon: polygon.map(convert) },
  ]);
  for (const monitor of monitors) {
    const [x, y] = convert([monitor.x, monitor.y]);
    steps.push(["PUT", at`/monitors/${monitor.name}`, { x, y, changed: false }]);
  }
  return steps;
}

/**
 * @param {Editor} editor @param {Api.FloorInfo} floor @param {string} what
 * @param {(earlier: Blob) => Blob | Promise<Blob>} pictureFrom @param {Api.Scale | null} scale
 * @param {Omit<Required<import("./undo.js").Edit>, "what" | "floor">} [also] changes to the drawing
 */
async function replacePlan(
  editor,
  floor,
  what,
  pictureFrom,
  scale,
  also = { seen: {}, apply: [], revert: [] },
) {
  const path = at`/floors/${floor.name}`;
  const earlier = floor.plan && (await storedPlan(editor, floor));
  await editor.edits.make({
    what,
    seen: { ...tagsOf("floors", floor), ...also.seen },
    apply: [
      await planStep(path, await pictureFrom(earlier ?? new Blob())),
      ["PUT", path, { scale }],
      ...also.apply,
    ],
    revert: [
      earlier ? await planStep(path, earlier) : ["DELETE", `${path}/plan`],
      ["PUT", path, { scale: floor.scale }],
      ...also.revert,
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
      ...drawingSteps(zones, monitors),
    ],
  });
  editor.use(building.zonesOn(floor.name).length ? "select" : "draw");
}
