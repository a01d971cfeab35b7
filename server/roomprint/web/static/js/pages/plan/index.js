// The plan editor: floors, their pictures and scales, zones, and monitors' places.

import { surveyedPoints } from "../../building.js";
import { floorPicker } from "../../stage/plan-stage.js";
import { button, iconButton, segments } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { empty, heading } from "../../ui/parts.js";
import { Editor } from "./editor.js";
import * as floors from "./floors.js";
import { panel } from "./panel.js";
import { overall } from "./prediction.js";
import { finish } from "./tools.js";

/** @param {Page} page */
export async function plan(page) {
  const editor = new Editor(page, () => draw(editor));
  addEventListener("keydown", (event) => shortcut(editor, event), { signal: page.signal });
  addEventListener("beforeunload", (event) => editor.edits.busy && event.preventDefault(), {
    signal: page.signal,
  });
  editor.surveyed = await surveyedPoints(page.api);
  await editor.reload();
}

/** @param {Editor} editor */
function draw(editor) {
  const { page, building, floor, stage } = editor;
  const addFloor = (/** @type {"primary" | undefined} */ look) =>
    button("Add a floor", () => floors.add(editor), { icon: "plus", look });
  if (!building.floors.length) {
    const text = "Name the first floor. Then upload its plan, set the scale, and draw the rooms.";
    return page.show(
      heading("Plan", "Floors, zones and where the monitors stand."),
      h("div.card", empty("plan", "No floors yet", text, addFloor("primary"))),
    );
  }
  page.show(
    heading(
      "Plan",
      null,
      floorPicker(building, floor.name, (name) => editor.openFloor(name)),
      addFloor(undefined),
    ),
    h(
      "div.workspace",
      h(
        "div.card.canvas-card",
        toolbar(editor),
        stage.element,
        h("p.hint", { role: "status" }, hint(editor)),
      ),
      panel(editor),
    ),
  );
}

/** @param {Editor} editor */
function toolbar(editor) {
  const { edits, tool, draft } = editor;
  /** @type {[import("./editor.js").Tool, string, IconName][]} */
  const tools = [
    ["select", "Select", "pointer"],
    ["draw", "Draw zone", "polygon"],
    ["scale", "Set scale", "ruler"],
  ];
  const usable = tools.filter(([name]) => (name === "scale" ? editor.floor.plan : !editor.needsScale));
  const toUndo = draft.length ? "the last point" : (edits.done.at(-1)?.what ?? "");
  return h(
    "div.toolbar",
    segments("Tool", usable, tool, (name) => editor.use(name)),
    tool === "draw" && draft.length > 2 && button("Finish", () => finish(editor), { look: "primary" }),
    h("span.spacer"),
    overall(editor),
    edits.busy && h("span.saving", { role: "status" }, "Saving…"),
    iconButton("undo", `Undo ${toUndo}`.trim(), () => undo(editor), {
      disabled: !toUndo,
    }),
    iconButton("redo", `Redo ${edits.undone.at(-1)?.what ?? ""}`.trim(), () => editor.replay("redo"), {
      disabled: !edits.undone.length,
    }),
  );
}

/** The last point of what is being drawn, or else the last edit. @param {Editor} editor */
function undo(editor) {
  return editor.draft.pop() ? editor.draw() : editor.replay("undo");
}

/** @param {Editor} editor */
function hint({ tool, draft, zone, chosen }) {
  if (tool === "scale")
    return draft.length
      ? "Now click the other end."
      : "To set the scale, click one end of a distance that you know. A long wall is best.";
  if (tool === "place") return `Click where ${chosen.monitor} stands. Esc leaves it as it is.`;
  if (tool === "draw")
    return draft.length
      ? "Click the next corner. The first corner, or Enter, closes the zone."
      : "Drag a rectangle over a room, or click its corners one by one.";
  if (zone?.polygon)
    return "Drag a corner or the whole zone. An edge's dot adds a corner; a double click removes one.";
  return "Click a zone to reshape it, or drag a monitor. Each change is saved at once.";
}

/** @param {Editor} editor @param {KeyboardEvent} event */
function shortcut(editor, event) {
  if (document.querySelector("dialog")) return;
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && (key === "z" || key === "y")) {
    event.preventDefault();
    if (event.repeat) return; // or a key held too long would undo everything
    if (key === "y" || event.shiftKey) editor.replay("redo");
    else undo(editor);
  } else if (key === "escape") {
    if (editor.tool === "select") editor.chosen = {};
    editor.use(editor.draft.length ? editor.tool : "select");
  } else if (key === "enter" && event.target === editor.stage.surface) {
    event.preventDefault();
    finish(editor);
  }
}
