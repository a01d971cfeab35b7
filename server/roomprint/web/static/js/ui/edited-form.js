// Saving a form when someone else may have edited the same thing since it was filled in.

import { Conflict } from "../api.js";

/** @typedef {Record<string, unknown>} Values by field; undefined for one that cannot be read back, such as a secret */

/** @param {unknown} a @param {unknown} b */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @param {unknown} value */
function inWords(value) {
  if (value === undefined) return "may have been replaced";
  if (typeof value === "boolean") return value ? "is now ticked" : "is now unticked";
  return `is now ${[value].flat().join(", ") || "empty"}`;
}

/**
 * Sends only the fields that the user changed. If someone else has changed one of those too, it says what
 * is stored and saves nothing; saving again then replaces that value.
 * @template {{etag: string}} Thing
 */
export class EditedForm {
  /** What each field is compared with, to tell whether the user has changed it. */
  #shown;

  /**
   * @param {import("../api.js").Client} api @param {string} path @param {Thing} thing as the form shows it
   * @param {(thing: Thing) => Values} valuesOf @param {Record<string, string>} labels by field
   */
  constructor(api, path, thing, valuesOf, labels) {
    this.api = api;
    this.path = path;
    this.valuesOf = valuesOf;
    this.labels = labels;
    /** As the server last described it. */
    this.stored = thing;
    this.#shown = valuesOf(thing);
  }

  /** The fields to send, once checked against what is stored now. @param {Values} typed */
  async changes(typed) {
    const [before, latest] = [this.stored, await this.#read()];
    this.stored = latest;
    const now = this.valuesOf(latest);
    const edited = Object.keys(typed).filter((name) => !same(typed[name], this.#shown[name]));
    const clashes = edited.filter((name) =>
      now[name] === undefined
        ? latest.etag !== before.etag
        : !same(now[name], this.#shown[name]) && !same(now[name], typed[name]),
    );
    for (const name of clashes) this.#shown[name] = now[name];
    if (clashes.length) {
      const state = clashes.map((name) => `“${this.labels[name]}” ${inWords(now[name])}`).join("; ");
      throw new Conflict(
        `Someone else has changed this, so nothing was saved: ${state}. What you typed is still here. Save again to replace theirs.`,
      );
    }
    return Object.fromEntries(edited.map((name) => [name, typed[name]]));
  }

  /** @param {Values} typed @param {(changes: Values) => object} bodyOf @returns {Promise<Thing>} as saved */
  async save(typed, bodyOf = (changes) => changes) {
    const body = bodyOf(await this.changes(typed));
    this.stored = await this.api.ifUnchanged(this.stored).put(this.path, body);
    this.#shown = this.valuesOf(this.stored);
    return this.stored;
  }

  /** @returns {Promise<Thing>} */
  #read() {
    return this.api.get(this.path).catch((error) => {
      if (error.status !== 404) throw error;
      throw new Conflict("Someone else has renamed or deleted this, so nothing was saved.");
    });
  }
}
