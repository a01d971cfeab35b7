import { Conflict, Problem } from "../../api.js";

/** @typedef {import("../../api.js").Step} Step @typedef {import("../../api.js").Tags} Tags */
/**
 * `seen` has the tag of everything that the steps change or rely on, as the page showed it.
 * `floor` is the one that was open when it was made.
 * @typedef {{what: string, seen: Tags, apply: Step[], revert?: Step[], floor?: string}} Edit
 */
/**
 * @typedef {object} Host
 * @property {() => string} floor the one that is open
 * @property {() => void} started called when something begins to wait for the server
 * @property {(isReachable: boolean) => Promise<unknown>} settled called when nothing more is waiting, whether or not all went well
 */

/**
 * Edits, each saved as it is made, in order, and each able to be taken back. Every save, undo and redo is
 * one transaction, which the server refuses if someone else has changed what it touches.
 */
export class UndoStack {
  /** @type {Edit[]} */
  done = [];
  /** @type {Edit[]} */
  undone = [];
  /** @type {Map<string, (string | null)[]>} By path, the tags that an unbroken run of our own saves went through. */
  #ownTags = new Map();
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();
  #waiting = 0;

  /** @param {import("../../api.js").Client} api @param {Host} host */
  constructor(api, host) {
    this.api = api;
    this.host = host;
  }

  get busy() {
    return this.#waiting > 0;
  }

  /** An edit that cannot be reverted also ends the chance to revert those before it. @param {Edit} edit */
  make(edit) {
    edit.floor = this.host.floor();
    return this.#inTurn(async () => {
      await this.#save(edit, edit.apply, "The plan now shows what is stored.");
      [this.done, this.undone] = [edit.revert ? [...this.done, edit] : [], []];
    });
  }

  /** @returns the edit that was undone, if there was one */
  undo() {
    return this.#inTurn(() => this.#replay(this.done, this.undone, "revert", "undone"));
  }

  /** @returns the edit that was redone, if there was one */
  redo() {
    return this.#inTurn(() => this.#replay(this.undone, this.done, "apply", "redone"));
  }

  /** @param {Edit[]} from @param {Edit[]} to @param {"apply" | "revert"} direction @param {string} verb */
  async #replay(from, to, direction, verb) {
    const edit = from.at(-1);
    if (!edit) return;
    try {
      await this.#save(edit, edit[direction] ?? [], `“${edit.what}” can no longer be ${verb}.`);
      to.push(...from.splice(-1));
      return edit;
    } catch (error) {
      if (error instanceof Conflict) from.pop(); // or it would block the edits behind it for ever
      throw error;
    }
  }

  /** @param {Edit} edit @param {Step[]} steps @param {string} remark follows the message of a conflict */
  async #save(edit, steps, remark) {
    // An edit may be based on a tag that one of our own has replaced since, and that is no conflict.
    const latest = Object.fromEntries(
      Object.entries(edit.seen).map(([path, tag]) => {
        const run = this.#ownTags.get(path) ?? [];
        return [path, run.includes(tag) ? run[run.length - 1] : tag];
      }),
    );
    try {
      edit.seen = await this.api.change(steps, latest);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      const replaced = Object.keys(latest).filter((path) => latest[path] !== edit.seen[path]);
      if (!replaced.length) throw new Conflict(`${error.message} ${remark}`);
      // Someone may have put back what we replaced, in which case the edit's own tags hold again.
      for (const path of replaced) this.#ownTags.delete(path);
      await this.#save(edit, steps, remark);
      return;
    }
    for (const [path, sent] of Object.entries(latest)) {
      const run = this.#ownTags.get(path) ?? [];
      this.#ownTags.set(path, [...(run.at(-1) === sent ? run : [sent]), edit.seen[path]]);
    }
  }

  /** @template T @param {() => Promise<T>} work */
  async #inTurn(work) {
    this.#waiting += 1;
    this.host.started();
    const turn = this.#last.then(work);
    this.#last = turn.catch(() => {}); // the caller is told, below
    let isReachable = true;
    try {
      return await turn;
    } catch (error) {
      isReachable = !(error instanceof Problem && error.passing);
      throw error;
    } finally {
      this.#waiting -= 1;
      if (!this.#waiting) await this.host.settled(isReachable);
    }
  }
}

/** For the question before an edit that cannot be reverted. @param {UndoStack} edits */
export const noWayBack = ({ done }) =>
  done.length ? "This cannot be undone, and after it nor can your earlier edits." : "This cannot be undone.";

/** The failure of a drag, which has no dialog to show what it was. A conflict says so itself. @param {string} what @param {unknown} error */
export function notSaved(what, error) {
  if (!(error instanceof Problem) || error instanceof Conflict) return error;
  return new Problem(`“${what}” could not be saved. ${error.message}`, error.status);
}
