// Marks on their way to the server. Each is stored in the browser before it is sent and until it is
// acknowledged, so that neither a dead spot nor a reload loses one. The server ignores a repeat.

import { at, Problem } from "../../api.js";

// A mark is dated by its arrival, so one that hangs on the way is better sent afresh.
const TIMEOUT_MS = 5000;

/** @typedef {{id: string, time: number, mark?: Api.Mark}} Letter to send at `time`, in ms; with no mark, it takes `id` back */

export class Outbox {
  /** @type {Promise<void> | undefined} */
  #sending;

  /** @param {Page} page @param {number} walk @param {(walk: Api.Walk) => void} onAnswer */
  constructor(page, walk, onAnswer) {
    this.api = page.api;
    this.path = `/walks/${walk}/marks`;
    this.key = `roomprint.outbox.${walk}.${page.site}`;
    this.onAnswer = onAnswer;
  }

  /** Read afresh each time, as another tab may have the same walk open. @returns {Letter[]} */
  get letters() {
    return JSON.parse(localStorage.getItem(this.key) ?? "[]");
  }

  set letters(letters) {
    if (letters.length) localStorage.setItem(this.key, JSON.stringify(letters));
    else localStorage.removeItem(this.key);
  }

  get due() {
    return this.letters.filter(({ time }) => time <= Date.now());
  }

  /** When the recording of the present stay will stop, in ms. */
  get pausesAt() {
    return this.letters.find(({ time }) => time > Date.now())?.time;
  }

  /**
   * With `seconds`, a pause follows by itself. It is dated now, and so is right even if the phone has gone
   * to sleep by then.
   * @param {Omit<Api.Mark, "id">} where @param {number} [seconds]
   */
  mark(where, seconds) {
    const now = Date.now();
    const pause = seconds ? [letter({ kind: "pause" }, now + seconds * 1000)] : [];
    this.letters = [...this.due, letter(where, now), ...pause];
  }

  /** @param {string} id of a mark */
  takeBack(id) {
    this.letters = [...this.due, { id, time: Date.now() }];
  }

  /** The marks that stand, the oldest first, whether or not the server has them yet. @param {Api.Walk} walk */
  marksOf(walk) {
    const marks = new Map(walk.marks.map((mark) => [mark.id, mark]));
    for (const { id, mark } of this.due) {
      if (mark) marks.set(id, mark);
      else marks.delete(id);
    }
    return [...marks.values()];
  }

  /** Send all that is due, in order. */
  flush() {
    this.#sending ??= this.#sendAll().finally(() => {
      this.#sending = undefined;
    });
    return this.#sending;
  }

  async #sendAll() {
    for (let [next] = this.due; next; [next] = this.due) {
      const { id, time, mark } = next;
      const forget = () => {
        this.letters = this.letters.filter(
          (other) => other.id !== id || Boolean(other.mark) !== Boolean(mark),
        );
      };
      try {
        const body = mark && { ...mark, age: Math.max(0, Date.now() - time) / 1000 };
        const walk = await this.api.send(mark ? "POST" : "DELETE", this.path + (mark ? "" : at`/${id}`), {
          body,
          timeoutMs: TIMEOUT_MS,
        });
        forget();
        this.onAnswer(walk);
      } catch (error) {
        // One that can never be taken must not hold up the rest. After a new sign-in, a 401 can.
        if (error instanceof Problem && !error.passing && error.status !== 401) forget();
        throw error;
      }
    }
  }
}

/** @param {Omit<Api.Mark, "id">} where @param {number} time @returns {Letter} */
function letter(where, time) {
  // randomUUID is missing over plain HTTP.
  const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  return { id, time, mark: { ...where, id } };
}
