// Marks on their way to the server. Each is stored in the browser before it is sent and until it is
// acknowledged, so that neither a dead spot nor a reload loses one. The server ignores a repeat.

import { at, Problem } from "../../api.js";

// A mark is dated by its arrival, so one that hangs on the way is better sent afresh.
const TIMEOUT_MS = 5000;

/** @typedef {{id: string, time: number, mark?: Api.Mark}} Letter made at `time`, in ms; with no mark, it takes `id` back */
/** @typedef {Api.Mark & {time: number}} TimedMark */

export class Outbox {
  /** @type {Promise<void> | undefined} */
  #sending;
  #received = Date.now();
  /** @type {(TimedMark & {reason: string})[]} Marks that the server would not take, for the surveyor to see. */
  refused = [];

  /** @param {Page} page @param {Api.Walk} walk */
  constructor(page, walk) {
    this.api = page.api;
    this.path = `/walks/${walk.id}`;
    this.key = `roomprint.outbox.${walk.id}.${page.site}`;
    /** As the server last told of it. */
    this.walk = walk;
  }

  /** Read afresh each time, as another tab may have the same walk open. @returns {Letter[]} */
  get letters() {
    return JSON.parse(localStorage.getItem(this.key) ?? "[]");
  }

  set letters(letters) {
    if (letters.length) localStorage.setItem(this.key, JSON.stringify(letters));
    else localStorage.removeItem(this.key);
  }

  /** The marks that stand, the oldest first, whether or not the server has them yet. @returns {TimedMark[]} */
  get marks() {
    const marks = new Map(
      this.walk.marks.map((mark) => [mark.id, { ...mark, time: this.#received - 1000 * (mark.age ?? 0) }]),
    );
    for (const { id, time, mark } of this.letters) {
      if (mark) marks.set(id, { ...mark, time });
      else marks.delete(id);
    }
    return [...marks.values()];
  }

  /** @param {Omit<Api.Mark, "id">} where */
  mark(where) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-"); // randomUUID is missing over plain HTTP
    this.letters = [...this.letters, { id, time: Date.now(), mark: { ...where, id } }];
  }

  /** The mark before it does not resume, and the pause says so. @param {string} id */
  takeBack(id) {
    this.letters = [...this.letters, { id, time: Date.now() }];
    this.mark({ kind: "pause" });
  }

  /** Send every letter, in order, and learn how the walk stands. */
  exchange() {
    this.#sending ??= this.#exchange().finally(() => {
      this.#sending = undefined;
    });
    return this.#sending;
  }

  async #exchange() {
    if (!this.letters.length) await this.#ask("GET", "");
    for (let [next] = this.letters; next; [next] = this.letters) {
      const { id, time, mark } = next;
      try {
        // The page offers only zones and floors that exist, and must not bring back a renamed or deleted one.
        if (mark)
          await this.#ask("POST", "/marks?create=false", {
            ...mark,
            age: Math.max(0, Date.now() - time) / 1000,
          });
        else await this.#ask("DELETE", at`/marks/${id}`);
      } catch (error) {
        // After a new sign-in, a request that got a 401 can succeed.
        if (!(error instanceof Problem) || error.passing || error.status === 401) throw error;
        if (mark && mark.kind !== "pause") {
          // Without a pause in its place, the scans that follow would be credited to the place before.
          this.letters = this.letters.map((letter) =>
            letter.id === id && letter.mark ? { id, time, mark: { id, kind: "pause" } } : letter,
          );
          this.refused.push({ ...mark, time, reason: error.message });
          continue;
        }
        this.#forget(next); // it can never be taken, and must not hold up the rest
        throw error;
      }
      this.#forget(next);
    }
  }

  /** @param {string} method @param {string} path @param {object} [body] */
  async #ask(method, path, body) {
    this.walk = await this.api.send(method, this.path + path, { body, timeoutMs: TIMEOUT_MS });
    this.#received = Date.now();
  }

  /** @param {Letter} letter */
  #forget({ id, mark }) {
    this.letters = this.letters.filter((other) => other.id !== id || Boolean(other.mark) !== Boolean(mark));
  }
}

/** How much longer a mark is recorded under. @param {TimedMark} [mark] */
export function secondsLeft(mark) {
  if (!mark || mark.kind === "pause") return 0;
  return Math.max(0, (mark.seconds ?? Infinity) - (Date.now() - mark.time) / 1000);
}
