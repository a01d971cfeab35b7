// Showing the prediction: figures on the plan, suggested places, and the panel's section with its curve.

import { check, field, select } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { counted, percent } from "../../ui/format.js";
import { item, notice } from "../../ui/parts.js";
import { addAt } from "./monitors.js";

/** @typedef {import("./editor.js").Editor} Editor */

/** @type {[string, string][]} dB lost at each zone's outline */
const WALLS = [
  ["0", "None"],
  ["3", "Light"],
  ["5", "Ordinary"],
  ["8", "Brick"],
  ["12", "Concrete"],
];
/** @type {[string, string][]} */
const MORE = [0, 1, 2, 3, 5, 10, 20].map((count) => [String(count), count ? `${count} more` : "None"]);
const CURVE = { width: 280, height: 116, left: 36, right: 268, top: 8, bottom: 84 };
const MOST_TICKS = 7;

/** For the corner of the plan, where it stays in view during a drag. @param {Editor} editor */
export function overall({ predictor }) {
  const { state } = predictor;
  if (!state?.answer) return null;
  const label = state.isStale ? "Updating…" : "Predicted accuracy";
  return h("span.predicted", { "data-stale": state.isStale }, label, h("b", percent(state.answer.accuracy)));
}

/** Makes the figure for a zone's label on the plan. @param {Editor} editor @returns {(zone: string) => Child} */
export function zoneFigures({ predictor }) {
  const { answer, isStale } = predictor.state ?? {};
  const byName = new Map(answer?.zones.map((zone) => [zone.zone, zone]));
  return (name) => {
    const zone = byName.get(name);
    return zone && h("b.predicted", { "data-stale": isStale }, `≈${percent(zone.accuracy)}`);
  };
}

/** @param {Editor} editor @returns {Marker[]} */
export function suggestionMarkers(editor) {
  const { answer, isStale } = editor.predictor.state ?? {};
  if (!answer || isStale) return [];
  return answer.suggestions.flatMap((place, index) => {
    if (place.floor !== editor.floor.name) return [];
    const label = `Add suggested monitor ${index + 1}, in ${place.zone}`;
    const props = { "aria-label": label, title: label, onclick: () => addAt(editor, place) };
    const content = h("button.monitor.suggested", props, `+${index + 1}`);
    return [{ key: `suggestion ${index}`, at: [place.x, place.y], content }];
  });
}

/** @param {Editor} editor */
export function predictionSection(editor) {
  const { predictor } = editor;
  const { state, options } = predictor;
  /** @type {Props["onchange"]} */
  const onchange = ({ target }) => predictor.choose("predict", target.checked ? "" : "off");
  return h(
    "section.prediction",
    { "aria-label": "Predicted accuracy" },
    h("header", h("h2", "Predicted accuracy"), check("Show", { checked: options.isOn, onchange })),
    options.isOn && !state && h("p.muted", "Draw two zones to see how well monitors would tell them apart."),
    state && [
      state.problem ? notice("warn", `There is no prediction. ${state.problem}`) : summary(editor, state),
      choices(editor),
      state.answer &&
        h("div.stack", { "data-stale": state.isStale }, suggestions(editor, state.answer, state.isStale)),
      state.answer && h("p.muted", state.answer.note),
    ],
  );
}

/** @param {Editor} editor @param {{answer?: Api.PredictionInfo, isStale: boolean}} state */
function summary({ predictor, chosen }, { answer, isStale }) {
  if (!answer || isStale) return h("p.summary", "Updating…");
  const zone = answer.zones.find((each) => each.zone === chosen.zone);
  const where = predictor.onlyFloor ? "on this floor alone" : "over all zones";
  return h(
    "p.summary",
    zone
      ? [
          `About ${percent(zone.accuracy)} right in ${zone.zone}.`,
          zone.confused_with && ` Most often mistaken for ${zone.confused_with}.`,
          zone.unheard >= 0.01 && ` ${percent(zone.unheard)} of it is out of every monitor's reach.`,
        ]
      : `About ${percent(answer.accuracy)} right ${where}, with ${counted(answer.monitors, "monitor")}.`,
  );
}

/** @param {Editor} editor */
function choices({ predictor, stage }) {
  const { add, wallDb, openZones } = predictor.options;
  /** @param {string} name @param {boolean} isOpen */
  const setOpen = (name, isOpen) =>
    predictor.choose("open", ...openZones.filter((each) => each !== name), ...(isOpen ? [name] : []));
  return [
    h(
      "div.assumptions",
      field(
        "Walls",
        select({ name: "walls" }, WALLS, String(wallDb), (value) => predictor.choose("walls", value)),
      ),
      field(
        "Suggest monitors",
        select({ name: "add" }, MORE, String(add), (value) => predictor.choose("add", value)),
      ),
    ),
    wallDb > 0 &&
      h(
        "details",
        h("summary", "Zones with no wall between them"),
        stage.zones.map(({ name }) =>
          check(name, {
            checked: openZones.includes(name),
            onchange: ({ target }) => setOpen(name, target.checked),
          }),
        ),
      ),
  ];
}

/** @param {Editor} editor @param {Api.PredictionInfo} answer @param {boolean} isStale */
function suggestions(editor, answer, isStale) {
  if (!answer.suggestions.length) return null;
  const rows = answer.suggestions.map((place, index) =>
    item(
      { key: index, title: "Add this monitor", disabled: isStale, onclick: () => addAt(editor, place) },
      h("small.cue", `+${index + 1}`),
      h("span", place.floor === editor.floor.name ? place.zone : `${place.zone} (${place.floor})`),
      h("small", `≈${percent(place.accuracy)}`),
    ),
  );
  return [curve(answer.curve), h("ul.items", rows)];
}

/** Accuracy against the number of monitors. @param {Api.CurvePoint[]} points at least two */
function curve(points) {
  const { width, height, left, right, top, bottom } = CURVE;
  const x = (/** @type {number} */ index) => left + ((right - left) * index) / (points.length - 1);
  const y = (/** @type {number} */ share) => bottom - (bottom - top) * share;
  const every = Math.ceil(points.length / MOST_TICKS);
  return h(
    "svg.curve",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Predicted accuracy against the number of monitors",
    },
    [0, 0.5, 1].map((share) => [
      h("line", { x1: left, x2: right, y1: y(share), y2: y(share) }),
      h("text", { x: left - 6, y: y(share) + 3, "text-anchor": "end" }, percent(share)),
    ]),
    h("polyline", { points: points.map(({ accuracy }, index) => `${x(index)},${y(accuracy)}`).join(" ") }),
    points.map(({ monitors, accuracy }, index) => [
      h("circle", { cx: x(index), cy: y(accuracy), r: 2.5 }),
      index % every === 0 && h("text", { x: x(index), y: bottom + 14, "text-anchor": "middle" }, monitors),
    ]),
    h("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, "Monitors"),
  );
}
