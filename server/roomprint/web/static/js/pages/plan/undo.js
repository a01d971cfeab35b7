/** @typedef {{what: string, apply: () => Promise<unknown>, revert?: () => Promise<unknown>}} Edit */

/** Edits, each saved as it is made, in order, and each able to be taken back. */
export class UndoStack {
  /** @type {Edit[]} */
  done = [];
  /** @type {Edit[]} */
  undone = [];
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();
  #waiting = 0;

  /** @param {() => Promise<unknown>} settled called when nothing more is waiting, whether or not all went well */
  constructor(settled) {
    this.settled = settled;
  }

  get busy() {
    return this.#waiting > 0;
  }

  /** An edit that cannot be reverted also ends the chance to revert those before it. @param {Edit} edit */
  make(edit) {
    return this.#inTurn(async () => {
      await edit.apply();
      [this.done, this.undone] = [edit.revert ? [...this.done, edit] : [], []];
    });
  }

  undo() {
    return this.#inTurn(async () => {
      await this.done.at(-1)?.revert?.();
      this.undone.push(...this.done.splice(-1));
    });
  }

  redo() {
    return this.#inTurn(async () => {
      await this.undone.at(-1)?.apply();
      this.done.push(...this.undone.splice(-1));
    });
  }

  /** @param {() => Promise<void>} work */
  async #inTurn(work) {
    this.#waiting += 1;
    const turn = this.#last.then(work);
    this.#last = turn.catch(() => {}); // the caller is told, below
    try {
      await turn;
    } finally {
      this.#waiting -= 1;
      if (!this.#waiting) await this.settled();
    }
  }
}
