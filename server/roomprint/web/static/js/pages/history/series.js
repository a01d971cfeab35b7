// From what the server stores, which is changes, to what is shown.

/** @typedef {{since: number, until: number}} Span in Unix seconds */
/** @typedef {{peaks: number[], peak: number, mean: number, last: number}} Series */
/** @typedef {{zone: string, entered: number, left: number | null}} Stay */

/**
 * The total of some zones' counts, with its peak in each of `parts` equal parts of the span.
 * @param {Api.CountInfo[]} counts the oldest first; each holds until its zone's next @param {Span} span @param {number} parts
 * @returns {Series}
 */
export function totalOf(counts, { since, until }, parts) {
  const peaks = new Array(parts).fill(0);
  const partAt = (/** @type {number} */ time) => ((time - since) / (until - since)) * parts;
  const latest = new Map();
  let [total, from, area] = [0, since, 0];
  /** @param {number} to */
  const hold = (to) => {
    if (to <= from) return; // zones that change in the same tick change together
    for (let part = Math.floor(partAt(from)); part < Math.min(parts, partAt(to)); part++)
      peaks[part] = Math.max(peaks[part], total);
    [area, from] = [area + total * (to - from), to];
  };
  for (const { time, zone, devices } of counts) {
    hold(Math.min(time, until));
    total += devices - (latest.get(zone) ?? 0);
    latest.set(zone, devices);
  }
  hold(until);
  return { peaks, peak: Math.max(...peaks), mean: area / (until - since), last: total };
}

/** @param {Api.EventInfo[]} events of one device, the oldest first @returns {Stay[]} */
export function staysOf(events) {
  /** @type {Stay[]} */
  const stays = [];
  for (const { kind, zone, time } of events) {
    const open = stays.at(-1);
    if (open && open.left === null) open.left = time;
    if (kind === "enter" && zone) stays.push({ zone, entered: time, left: null });
  }
  return stays;
}
