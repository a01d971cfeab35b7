// Floors, their pictures and their scales.

import { at, Problem } from "../../api.js";
import { namesOf } from "../../building.js";
import { distance, rounded } from "../../stage/geometry.js";
import { scaleOf, toMetres, toPixels } from "../../stage/plan-stage.js";
import { check, field, numberInput } from "../../ui/controls.js";
import { ask, askFirst, askName } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { turned, uploadable } from "./picture.js";

/** @typedef {import("./editor.js").Editor} Editor */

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
      apply: () => editor.api.put(path, {}),
      revert: () => editor.api.delete(path),
    });
    editor.openFloor(name);
  });
}

/** @param {Editor} editor */
export function rename(editor) {
  const old = editor.floor.name;
  /** @param {string} from @param {string} name */
  const change = async (from, name) => {
    await editor.api.put(at`/floors/${from}`, { name });
    editor.page.remember("floor", name);
  };
  return askName(
    { title: "Rename the floor", confirm: "Rename", taken: namesOf(editor.building.floors), value: old },
    (name) =>
      editor.edits.make({
        what: `renaming ${old}`,
        apply: () => change(old, name),
        revert: () => change(name, old),
      }),
  );
}

/** @param {Editor} editor */
export function remove(editor) {
  const { name } = editor.floor;
  return askFirst(`Delete ${name}?`, "Its plan goes with it. This cannot be undone.", "Delete", () =>
    editor.edits.make({ what: `deleting ${name}`, apply: () => editor.api.delete(at`/floors/${name}`) }),
  );
}

/** @param {Editor} editor @param {File} file */
export async function upload(editor, file) {
  const { api, floor } = editor;
  const path = at`/floors/${floor.name}`;
  const picture = await uploadable(file);
  const earlier = floor.plan && (await api.file(`${path}/plan`));
  await editor.edits.make({
    what: "uploading the plan",
    async apply() {
      /** @type {Api.FloorInfo} */
      const { plan } = await api.put(`${path}/plan`, picture);
      // A picture of another size is not to the old scale.
      const resized = floor.plan && (plan?.width !== floor.plan.width || plan.height !== floor.plan.height);
      if (resized) await api.put(path, { scale: null });
    },
    async revert() {
      await (earlier ? api.put(`${path}/plan`, earlier) : api.delete(`${path}/plan`));
      await api.put(path, { scale: floor.scale });
    },
  });
}

/** About its origin. What is drawn keeps its metres, since that is what the picture is being lined up with. @param {Editor} editor */
export async function turn({ api, floor, edits }) {
  const path = at`/floors/${floor.name}`;
  const { scale, plan } = floor;
  const before = await api.file(`${path}/plan`);
  const after = await turned(before);
  /** @param {Blob} picture @param {Api.Scale | null} its */
  const put = (picture, its) => api.put(`${path}/plan`, picture).then(() => api.put(path, { scale: its }));
  await edits.make({
    what: "turning the picture",
    apply: () =>
      put(
        after,
        scale && plan && { ...scale, origin_x: scale.origin_y, origin_y: plan.width - scale.origin_x },
      ),
    revert: () => put(before, scale),
  });
}

/** @param {Editor} editor @param {Point} from @param {Point} to */
export async function measure(editor, from, to) {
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
      { ...old, metres_per_pixel: Number(values.get("metres")) / pixels },
      values.has("carry"),
    ),
  );
}

/** For a plan that has to agree with coordinates from elsewhere. @param {Editor} editor */
export async function typeScale(editor) {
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

/** @param {Editor} editor @param {Api.Scale} scale @param {boolean} carry */
async function setScale(editor, scale, carry) {
  const { api, building, floor } = editor;
  const zones = carry ? building.zonesOn(floor.name) : [];
  const monitors = carry ? building.monitorsOn(floor.name) : [];
  /** @param {Api.Scale | null} wanted @param {(point: Point) => Point} place */
  async function set(wanted, place) {
    await api.put(at`/floors/${floor.name}`, { scale: wanted });
    for (const { name, polygon } of zones) await api.put(at`/zones/${name}`, { polygon: polygon.map(place) });
    for (const monitor of monitors) {
      const [x, y] = place([monitor.x, monitor.y]);
      await api.put(at`/monitors/${monitor.name}`, { x, y, changed: false });
    }
  }
  await editor.edits.make({
    what: "setting the scale",
    apply: () => set(scale, (point) => rounded(toMetres(scale, toPixels(scaleOf(floor), point)))),
    revert: () => set(floor.scale, (point) => point),
  });
  editor.use(building.zonesOn(floor.name).length ? "select" : "draw");
}
