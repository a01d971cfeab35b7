// What the browser keeps of a walk, so that a reload loses nothing and other tabs see the same.

/** @typedef {Api.Mark & {time: number}} TimedMark made at `time`, in ms */
/** @typedef {{action: "add" | "take back" | "put back", mark: TimedMark, time: number}} Letter a request not yet acknowledged */
/**
 * @typedef {object} WalkState
 * @property {Letter[]} letters
 * @property {(TimedMark & {reason: string})[]} refused marks that the server would not take
 * @property {TimedMark[]} takenBack marks that can be put back, the next one last
 * @property {"stay" | "move"} kind what a tap on the plan means
 * @property {number} stayS
 * @property {boolean} asksOutsideZones whether a tap in no zone needs confirming
 * @property {"survey" | "gains"} purpose
 */

/** @type {WalkState} */
const NEW_WALK = {
  letters: [],
  refused: [],
  takenBack: [],
  kind: "stay",
  stayS: 15,
  asksOutsideZones: true,
  purpose: "survey",
};

export class WalkStorage {
  /** @param {string} site @param {number} walk */
  constructor(site, walk) {
    this.walk = walk;
    this.key = `roomprint.walk.${walk}.${site}`;
  }

  /** Those of a site's walks that this browser has anything of. @param {string} site */
  static all(site) {
    return Object.keys(localStorage).flatMap((key) => {
      const storage = new WalkStorage(site, Number(key.split(".")[2]));
      return storage.key === key ? [storage] : [];
    });
  }

  /** Read afresh each time, as another tab may have the same walk open. @returns {WalkState} */
  get state() {
    return { ...structuredClone(NEW_WALK), ...JSON.parse(localStorage.getItem(this.key) ?? "{}") };
  }

  /** @param {Partial<WalkState>} changes */
  update(changes) {
    localStorage.setItem(this.key, JSON.stringify({ ...this.state, ...changes }));
  }

  clear() {
    localStorage.removeItem(this.key);
  }
}
