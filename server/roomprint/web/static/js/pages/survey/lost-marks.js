// Telling the surveyor of marks that the server does not have.

import { button } from "../../ui/controls.js";
import { clock, listed } from "../../ui/format.js";
import { notice } from "../../ui/parts.js";
import { WalkStorage } from "./walk-storage.js";

/** @typedef {import("./walk-storage.js").TimedMark} TimedMark */

/** Such as "kitchen" or "2.5 m, 4.0 m". @param {Api.Mark} mark */
export const placeInWords = ({ zone, x, y }) => zone ?? `${x?.toFixed(1)} m, ${y?.toFixed(1)} m`;

/** @param {TimedMark[]} marks */
const places = (marks) => listed(marks.map((mark) => `${placeInWords(mark)} (${clock(mark.time / 1000)})`));

/** The marks of an open walk that the server refused. @param {WalkStorage} storage @param {() => unknown} redraw */
export function refusedNotice(storage, redraw) {
  const { refused } = storage.state;
  const dismiss = () => {
    storage.update({ refused: [] });
    return redraw();
  };
  return (
    refused.length > 0 &&
    notice(
      "bad",
      `Nothing was recorded at ${places(refused)}. ${refused.at(-1)?.reason} Go back and mark it again.`,
      button("OK", dismiss),
    )
  );
}

/**
 * A notice for each walk that ended while this browser still had marks for it. Other ended walks are forgotten.
 * @param {Page} page @param {Api.Walk[]} open @param {() => unknown} redraw
 */
export function unsentNotices(page, open, redraw) {
  const ended = WalkStorage.all(page.site).filter(({ walk }) => !open.some(({ id }) => id === walk));
  return ended.map((storage) => {
    const { missing, unwanted } = unsent(storage.state.letters);
    if (!missing.length && !unwanted.length) return void storage.clear();
    const dismiss = () => {
      storage.clear();
      return redraw();
    };
    const text = [
      `Walk ${storage.walk} ended before this browser could send all of its marks.`,
      missing.length > 0 && ` Nothing was recorded at ${places(missing)}. Mark that again in a new walk.`,
      unwanted.length > 0 && ` If it was saved, it still has what you took back at ${places(unwanted)}.`,
    ];
    return notice("bad", text, button("OK", dismiss));
  });
}

/** What the letters come to, without those that cancel out. @param {import("./walk-storage.js").Letter[]} letters */
export function unsent(letters) {
  const ofPlaces = letters.filter(({ mark }) => mark.kind !== "pause");
  // A mark's letters add it and remove it in turn, so an even number of them changes nothing.
  const net = [...Map.groupBy(ofPlaces, ({ mark }) => mark.id).values()].flatMap((own) =>
    own.length % 2 ? own.slice(-1) : [],
  );
  return {
    missing: net.filter(({ action }) => action !== "take back").map(({ mark }) => mark),
    unwanted: net.filter(({ action }) => action === "take back").map(({ mark }) => mark),
  };
}
