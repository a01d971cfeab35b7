// What a press or a drag on the plan does, with each tool.

import { Problem } from "../../api.js";
import {
  area,
  between,
  boxOf,
  contains,
  cornersOf,
  crossesItself,
  distance,
  edges,
  nearest,
  rounded,
} from "../../stage/geometry.js";
import { ARROWS } from "../../stage/gestures.js";
import { h } from "../../ui/dom.js";
import { measure } from "./floors.js";
import { move } from "./monitors.js";
import { CROSSING, create, reshape } from "./zones.js";

/** @typedef {import("./editor.js").Editor} Editor */

const SNAP_PX = 8;
const NUDGE_M = 0.1;
// Anything smaller was a slip of the hand.
const LEAST_AREA_M2 = 0.05;

/** In line with a corner nearby, so that walls come out straight and neighbours touch. @param {Editor} editor @param {Point} point @param {Point} [except] @returns {Point} */
export function snapped({ stage, draft, tool }, point, except) {
  const corners = [...draft, ...(tool === "scale" ? [] : stage.zones.flatMap((zone) => zone.polygon))].filter(
    (corner) => corner !== except,
  );
  const [x, y] = [0, 1].map(
    (axis) =>
      nearest(corners, (corner) => Math.abs(corner[axis] - point[axis]), SNAP_PX / stage.scale)?.[axis],
  );
  const free = tool === "scale" ? point : rounded(point);
  return [x ?? free[0], y ?? free[1]];
}

/** @param {Editor} editor @param {Point} point */
export async function tap(editor, point) {
  const { tool, draft, stage, monitor } = editor;
  if (tool === "select") return editor.choose({ zone: stage.zoneAt(point)?.name });
  if (tool === "place" && monitor) {
    editor.use("select");
    return move(editor, monitor, rounded(point));
  }
  const isAt = (/** @type {Point} */ corner) => distance(corner, point) * stage.scale < SNAP_PX;
  if (tool === "draw" && draft.length > 2 && (isAt(draft[0]) || isAt(draft[draft.length - 1])))
    return finish(editor);
  const corner = snapped(editor, point);
  if (!draft.some(isAt)) {
    if (crossesItself([...draft, corner], false)) throw new Problem(`${CROSSING} Choose another corner.`);
    draft.push(corner);
  }
  editor.draw();
  if (tool === "scale" && draft.length === 2)
    await measure(editor, draft[0], draft[1]).finally(() => editor.clearDraft());
}

/** Make a zone of the corners so far. @param {Editor} editor */
export async function finish(editor) {
  if (editor.tool !== "draw" || editor.draft.length < 3) return;
  if (area(cornersOf(boxOf(editor.draft))) >= LEAST_AREA_M2 && crossesItself(editor.draft))
    throw new Problem(`${CROSSING} Add a corner that leads round, or undo the last one.`);
  editor.cursor = undefined;
  const name = area(editor.draft) >= LEAST_AREA_M2 && (await create(editor, editor.draft));
  editor.clearDraft();
  if (name) editor.choose({ zone: name });
}

/** @param {Editor} editor @param {Point} from @param {Element} target @returns {Drag | undefined} */
export function grab(editor, from, target) {
  if (editor.tool === "draw" && !editor.draft.length) return rectangle(editor, snapped(editor, from));
  if (editor.tool !== "select") return;
  const { monitor: name, corner, edge } = target.closest("button")?.dataset ?? {};
  const monitor = editor.building.monitors.find((each) => each.name === name);
  if (monitor) {
    editor.choose({ monitor: name });
    return carrying(
      editor,
      (to) => [rounded(to)],
      ([to]) => move(editor, monitor, to),
    );
  }
  const { zone } = editor;
  const polygon = zone?.polygon;
  if (!polygon) return;
  const drop = (/** @type {Point[]} */ points) => reshape(editor, zone, points);
  if (corner)
    return carrying(editor, (to) => polygon.with(+corner, snapped(editor, to, polygon[+corner])), drop);
  if (edge) return carrying(editor, (to) => polygon.toSpliced(+edge + 1, 0, snapped(editor, to)), drop);
  if (contains(polygon, from))
    return carrying(
      editor,
      (to) => polygon.map(([x, y]) => rounded([x + to[0] - from[0], y + to[1] - from[1]])),
      drop,
    );
}

/** @param {Editor} editor @param {Point} start @returns {Drag} */
function rectangle(editor, start) {
  return {
    move(to) {
      editor.draft = [];
      editor.draft = cornersOf(boxOf([start, snapped(editor, to)]));
      editor.cursor = undefined;
      editor.stage.redraw();
    },
    drop: () => finish(editor),
    cancel: () => editor.clearDraft(),
  };
}

/** @param {Editor} editor @param {(to: Point) => Point[]} shape @param {(points: Point[]) => Promise<unknown>} save @returns {Drag} */
function carrying(editor, shape, save) {
  return {
    move: (to) => editor.carry(shape(to)),
    async drop() {
      const points = editor.carried;
      if (points) await save(points).finally(() => editor.carried === points && editor.carry());
    },
    cancel: () => editor.carry(),
  };
}

/** Where an arrow key takes a point; undefined for any other key. @param {Editor} editor @param {KeyboardEvent} event @param {Point} point */
export function nudged({ stage }, event, [x, y]) {
  const arrow = ARROWS[event.key];
  if (!arrow) return;
  event.preventDefault();
  return rounded([x + arrow[0] * NUDGE_M, y + arrow[1] * NUDGE_M * stage.down]);
}

/** A handle on each corner of the chosen zone, and one on each edge that adds a corner. @param {Editor} editor @returns {Marker[]} */
export function handles(editor) {
  const { zone } = editor;
  const polygon = editor.carried ?? zone?.polygon;
  if (!zone || !polygon || editor.tool !== "select") return [];
  // Not handed back to the element, which would then be busy and miss the next key.
  const save = (/** @type {Point[]} */ points) => void reshape(editor, zone, points);
  /** @param {number} index */
  const drop = (index) =>
    polygon.length > 3
      ? save(polygon.toSpliced(index, 1))
      : Promise.reject(new Problem("A zone needs three corners."));
  return edges(polygon).flatMap(([corner, next], index) => {
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      const to = nudged(editor, event, (zone.polygon ?? polygon)[index]);
      if (to) save((zone.polygon ?? polygon).with(index, to));
      else if (event.key === "Delete" || event.key === "Backspace") return drop(index);
    };
    const middle = rounded(between(corner, next));
    const add = () => editor.carried || save(polygon.toSpliced(index + 1, 0, middle));
    return [
      {
        key: `corner ${index}`,
        at: corner,
        content: h("button.handle", {
          "aria-label": `Corner ${index + 1}`,
          "data-corner": index,
          onkeydown,
          ondblclick: () => drop(index),
        }),
      },
      {
        key: `edge ${index}`,
        at: middle,
        content: h("button.handle.edge", {
          "aria-label": `Add a corner after corner ${index + 1}`,
          "data-edge": index,
          onclick: add,
        }),
      },
    ];
  });
}
