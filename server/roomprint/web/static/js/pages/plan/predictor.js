// Keeps a prediction of accuracy up to date with the drawing, also during a drag.

import { Problem } from "../../api.js";
import { RETRY_MS } from "../../polling.js";
import { sleep } from "../../sleep.js";

// As on the server. A larger site is predicted one floor at a time.
const MOST_ZONES = 200;
const MOST_MONITORS = 1000;

export class Predictor {
  /** @type {{question: string, answer?: Api.PredictionInfo, problem?: string} | undefined} */
  #last;
  #asking = false;

  /** @param {import("./editor.js").Editor} editor @param {() => void} onChange */
  constructor(editor, onChange) {
    this.editor = editor;
    this.onChange = onChange;
  }

  /** The choices, which are kept in the page's address. */
  get options() {
    const { params } = this.editor.page;
    return {
      isOn: params.get("predict") !== "off",
      add: Number(params.get("add")) || 0,
      wallDb: Number(params.get("walls") ?? 5),
      openZones: params.getAll("open"),
    };
  }

  /** @param {"predict" | "add" | "walls" | "open"} name @param {...string} values */
  choose(name, ...values) {
    this.editor.page.remember(name, ...values);
    this.editor.draw();
  }

  /** The floor that is predicted by itself, if the whole site is too large. */
  get onlyFloor() {
    const { building, floor } = this.editor;
    const isLarge =
      building.zones.filter((zone) => zone.polygon).length > MOST_ZONES ||
      building.monitors.length > MOST_MONITORS;
    return isLarge ? floor.name : undefined;
  }

  /** The latest answer, which is stale unless it is for the plan exactly as it is shown. */
  get state() {
    const question = this.#question();
    if (!question) return undefined;
    const isReshaping = Boolean(this.editor.carried && this.editor.zone);
    const isStale = isReshaping || this.#last?.question !== question;
    return { answer: this.#last?.answer, problem: this.#last?.problem, isStale };
  }

  /** Ask until the answer fits the plan. One request is out at a time, so a drag makes no queue. */
  async refresh() {
    if (this.#asking) return;
    this.#asking = true;
    try {
      while (!this.editor.page.signal.aborted) {
        const question = this.#question();
        if (!question || question === this.#last?.question) return;
        await this.#ask(question);
      }
    } finally {
      this.#asking = false;
    }
  }

  /** @param {string} question */
  async #ask(question) {
    try {
      this.#last = { question, answer: await this.editor.api.post("/prediction", JSON.parse(question)) };
      this.onChange();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      // With no question on record, it is asked again.
      this.#last = { question: error.passing ? "" : question, problem: error.message };
      this.onChange();
      if (error.passing) await sleep(RETRY_MS);
    }
  }

  /** The request as JSON. It holds the whole drawing, so the answer fits this page whoever else is editing. */
  #question() {
    const { building, carried, chosen } = this.editor;
    const { isOn, add, wallDb, openZones } = this.options;
    const only = this.onlyFloor;
    const floors = building.floors.map(({ name }) => name).filter((name) => !only || name === only);
    const zones = floors.flatMap((floor) =>
      building.zonesOn(floor).map(({ name, polygon }) => ({ name, floor, polygon })),
    );
    if (!isOn || zones.length < 2) return undefined;
    const monitors = floors.flatMap((floor) =>
      building.monitorsOn(floor).map((monitor) => {
        const [x, y] = (monitor.name === chosen.monitor && carried?.[0]) || [monitor.x, monitor.y];
        return { name: monitor.name, floor, x, y };
      }),
    );
    return JSON.stringify({
      zones,
      monitors,
      add: carried && chosen.monitor ? 0 : add, // suggestions are too slow to follow a drag
      wall_db: wallDb,
      open_zones: openZones.filter((open) => zones.some(({ name }) => name === open)),
    });
  }
}
