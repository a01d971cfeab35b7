// Marks on their way to the server. Each is stored in the browser before it is sent and until it is
// acknowledged, so that neither a dead spot nor a reload loses one. The server ignores a repeat.

import { at, Problem } from "../../api.js";
import { WalkStorage } from "./walk-storage.js";

// A mark is dated by its arrival, so one that hangs on the way is better sent afresh.
const TIMEOUT_MS = 5000;

/** @typedef {import("./walk-storage.js").Letter} Letter @typedef {import("./walk-storage.js").TimedMark} TimedMark */

export class Outbox {
  /** @type {Promise<void> | undefined} */
  #sending;
  #received = Date.now();
  /** When the server dated the last mark sent, in ms by this clock. */
  #lastDated = 0;

  /** @param {Page} page @param {Api.Walk} walk */
  constructor(page, walk) {
    this.api = page.api;
    this.path = `/walks/${walk.id}`;
    this.storage = new WalkStorage(page.site, walk.id);
    /** As the server last told of it. */
    this.walk = walk;
  }

  /** The marks that stand, the oldest first, whether or not the server has them yet. @returns {TimedMark[]} */
  get marks() {
    let marks = this.walk.marks.map((mark) => ({ ...mark, time: this.#received - 1000 * (mark.age ?? 0) }));
    for (const { action, mark } of this.storage.state.letters) {
      marks = marks.filter(({ id }) => id !== mark.id);
      if (action === "add") marks.push(mark);
      else if (action === "put back") marks.splice(-1, 0, mark); // before the pause that taking it back made
    }
    return marks;
  }

  /** A new place ends the chance to put marks back. @param {Omit<Api.Mark, "id">} where */
  mark(where) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-"); // randomUUID is missing over plain HTTP
    this.#queue("add", { ...where, id, time: Date.now() });
    if (where.kind !== "pause") this.storage.update({ takenBack: [] });
  }

  /** The mark before it does not resume, and the pause says so. @param {TimedMark} mark */
  takeBack(mark) {
    this.#queue("take back", mark);
    this.mark({ kind: "pause" });
    this.storage.update({ takenBack: [...this.storage.state.takenBack, mark] });
  }

  /** Undo the last `takeBack`. */
  putBack() {
    const { takenBack } = this.storage.state;
    const mark = takenBack.pop();
    if (mark) this.#queue("put back", mark);
    this.storage.update({ takenBack });
  }

  /** Send every letter, in order, and learn how the walk stands. Once it has ended, the rest stay unsent. */
  exchange() {
    this.#sending ??= this.#exchange().finally(() => {
      this.#sending = undefined;
    });
    return this.#sending;
  }

  /** @param {Letter["action"]} action @param {TimedMark} mark */
  #queue(action, mark) {
    const { letters } = this.storage.state;
    this.storage.update({ letters: [...letters, { action, mark, time: Date.now() }] });
  }

  async #exchange() {
    if (!this.storage.state.letters.length) await this.#ask("GET", "");
    while (this.walk.state === "open") {
      const [letter] = this.storage.state.letters;
      if (!letter) return;
      try {
        await this.#send(letter);
        this.#replace(letter);
      } catch (error) {
        // After a new sign-in, a request that got a 401 can succeed.
        if (!(error instanceof Problem) || error.passing || error.status === 401) throw error;
        await this.#ask("GET", "");
        if (this.walk.state === "open") this.#refuse(letter, error);
      }
    }
  }

  /** @param {Letter} letter */
  async #send({ action, mark: { time, ...mark } }) {
    if (action === "take back") return this.#ask("DELETE", at`/marks/${mark.id}`);
    if (action === "put back") return this.#ask("POST", at`/marks/${mark.id}/put-back`);
    // A slow request dates its mark late, and the next mark must still come after it.
    const age = Math.max(0, Date.now() - Math.max(time, this.#lastDated + 1)) / 1000;
    // The page offers only zones and floors that exist, and must not bring back a renamed or deleted one.
    await this.#ask("POST", "/marks?create=false", { ...mark, age });
    this.#lastDated = this.#received - 1000 * (this.walk.marks.find(({ id }) => id === mark.id)?.age ?? 0);
  }

  /** @param {Letter} letter @param {Problem} error */
  #refuse(letter, error) {
    const { action, mark } = letter;
    if (action !== "add" || mark.kind === "pause") {
      this.#replace(letter); // it can never be taken, and must not hold up the rest
      throw error;
    }
    // Without a pause in its place, the scans that follow would be credited to the place before.
    this.#replace(letter, { ...letter, mark: { id: mark.id, time: mark.time, kind: "pause" } });
    this.storage.update({ refused: [...this.storage.state.refused, { ...mark, reason: error.message }] });
  }

  /** @param {string} method @param {string} path @param {object} [body] */
  async #ask(method, path, body) {
    this.walk = await this.api.send(method, this.path + path, { body, timeoutMs: TIMEOUT_MS });
    this.#received = Date.now();
  }

  /** Another tab may have dealt with it already. @param {Letter} letter @param {...Letter} others */
  #replace(letter, ...others) {
    const [first, ...rest] = this.storage.state.letters;
    if (JSON.stringify(first) === JSON.stringify(letter))
      this.storage.update({ letters: [...others, ...rest] });
  }
}

/** How much longer a mark is recorded under. @param {TimedMark} [mark] */
export function secondsLeft(mark) {
  if (!mark || mark.kind === "pause") return 0;
  return Math.max(0, (mark.seconds ?? Infinity) - (Date.now() - mark.time) / 1000);
}
