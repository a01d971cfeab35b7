// Beside the plan: the floor, its zones and the monitors, as lists.

import { namesOf } from "../../building.js";
import { area } from "../../stage/geometry.js";
import { button, fileButton, iconButton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { item } from "../../ui/parts.js";
import { series } from "../../ui/theme.js";
import { addMonitor } from "../joining.js";
import { doorwaySection } from "./doorways.js";
import * as floors from "./floors.js";
import { predictionSection } from "./prediction.js";
import * as zones from "./zones.js";

/** @typedef {import("./editor.js").Editor} Editor */

const PICTURES = ".png,.jpg,.jpeg,.svg,image/png,image/jpeg,image/svg+xml";

/** @param {Editor} editor */
export function panel(editor) {
  return h(
    "aside.card.panel",
    { "aria-label": "On this floor" },
    floorSection(editor),
    predictionSection(editor),
    zoneSection(editor),
    doorwaySection(editor),
    monitorSection(editor),
  );
}

/** @param {Editor} editor */
function floorSection(editor) {
  const { name, plan, scale } = editor.floor;
  const size =
    plan && scale && [plan.width, plan.height].map((side) => (side * scale.metres_per_pixel).toFixed(1));
  return h(
    "section",
    h(
      "header",
      h("h2", name),
      plan && iconButton("turn", "Turn the picture", () => floors.turn(editor)),
      iconButton("edit", "Rename the floor", () => floors.rename(editor)),
      iconButton("remove", "Delete the floor", () => floors.remove(editor)),
    ),
    h(
      "p.muted",
      size
        ? `The picture is ${size.join(" m by ")} m.`
        : plan
          ? "The picture has no scale yet."
          : "Upload a PNG, JPEG or SVG, or draw on the grid.",
    ),
    h(
      "div.row",
      fileButton(plan ? "Replace" : "Upload a plan", PICTURES, (file) => floors.upload(editor, file), {
        look: plan ? undefined : "primary",
      }),
      plan && button("Scale and origin", () => floors.typeScale(editor)),
    ),
  );
}

/** @param {Editor} editor */
function zoneSection(editor) {
  const { building, floor, stage } = editor;
  const here = building.zones.filter(
    (zone) => building.floorOf(zone) === floor.name || (!zone.floor && !zone.polygon),
  );
  const rows = here.map((zone) => {
    const isChosen = zone === editor.zone;
    const index = stage.zones.findIndex(({ name }) => name === zone.name);
    const onclick = () => {
      editor.use(zone.polygon ? "select" : "draw");
      editor.choose({ zone: zone.name });
    };
    return [
      item(
        { key: zone.name, "aria-pressed": isChosen, onclick },
        h("i.swatch", { style: { color: `var(--${zone.polygon ? series(index) : "line-strong"})` } }),
        h("span", zone.name),
        h("small", zone.polygon ? `${area(zone.polygon).toFixed(0)} m²` : "not drawn"),
      ),
      isChosen &&
        h(
          "li.row",
          button("Rename", () => zones.rename(editor, zone), { look: "quiet", icon: "edit" }),
          building.floors.length > 1 &&
            button("Move", () => zones.moveToFloor(editor, zone), { look: "quiet", icon: "move" }),
          button("Merge", () => zones.merge(editor, zone), { look: "quiet", icon: "merge" }),
          button("Delete", () => zones.remove(editor, zone), { look: "quiet", icon: "remove" }),
          button("Capacity and groups", () => zones.describe(editor, zone), { look: "quiet", icon: "edit" }),
        ),
    ];
  });
  return h(
    "section",
    h("header", h("h2", "Zones")),
    rows.length ? h("ul.items", rows) : h("p.muted", "None yet. Choose “Draw zone”, and drag over a room."),
  );
}

/** @param {Editor} editor */
function monitorSection(editor) {
  const { building, floor } = editor;
  /** @param {string} name */
  const place = (name) => {
    editor.use("place");
    editor.choose({ monitor: name });
    editor.stage.surface.focus();
  };
  const add = async () => {
    const name = await addMonitor(editor.page, namesOf(building.monitors));
    await editor.reload();
    if (name) place(name);
  };
  const isHere = (/** @type {Api.MonitorInfo} */ monitor) =>
    monitor.x === null || building.floorOf(monitor) === floor.name;
  const row = (/** @type {Api.MonitorInfo} */ monitor) => {
    const { name, x, y } = monitor;
    const where =
      x === null
        ? h("small.cue", "Place")
        : h("small", isHere(monitor) ? `${x.toFixed(1)}, ${y?.toFixed(1)}` : monitor.floor);
    return item(
      {
        key: name,
        "aria-pressed": monitor === editor.monitor,
        disabled: editor.needsScale,
        onclick: () => place(name),
      },
      icon("monitor"),
      h("span", name),
      where,
    );
  };
  const elsewhere = building.monitors.filter((monitor) => !isHere(monitor));
  return h(
    "section",
    h("header", h("h2", "Monitors"), iconButton("plus", "Add a monitor", add)),
    building.monitors.length
      ? h("ul.items", building.monitors.filter(isHere).map(row))
      : h("p.muted", "None yet."),
    elsewhere.length > 0 &&
      h("details", h("summary", `${elsewhere.length} on other floors`), h("ul.items", elsewhere.map(row))),
  );
}
