// Where the name of each pin goes, so that it covers no other pin, no other name and no room's.

// About the size of a name over a pin, and of the space between the two.
const TAG_PX = { letter: 6.5, rest: 50, most: 180, height: 23, gap: 10 };
const DOT_PX = 7;
// A name further from its pin than this many heights is hard to match with it.
const MOST_STEPS = 6;

/** @typedef {{below: boolean, lift: number, shift: number}} TagPlace pixels away from the pin, and sideways */

/** @param {Box} a @param {Box} b */
const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

/**
 * Each name takes the nearest free place above or below its pin. Earlier pins choose first.
 * @param {{pixel: Point, name: string}[]} pins @param {Box[]} obstacles @param {Point} size of the stage
 * @returns {(TagPlace | null)[]} null where there is no room
 */
export function placeTags(pins, obstacles, [width, height]) {
  /** @type {Box[]} */
  const dots = pins.map(({ pixel: [x, y] }) => [x - DOT_PX, y - DOT_PX, x + DOT_PX, y + DOT_PX]);
  const taken = [...obstacles, ...dots];
  return pins.map(({ pixel: [x, y], name }) => {
    const half = Math.min(TAG_PX.most, TAG_PX.letter * name.length + TAG_PX.rest) / 2;
    const middle = Math.max(half, Math.min(width - half, x));
    if (Math.abs(middle - x) > half) return null; // the pin is out of view
    for (let lift = 0; lift <= MOST_STEPS * TAG_PX.height; lift += TAG_PX.height / 2) {
      for (const below of [false, true]) {
        const top = below ? y + TAG_PX.gap + lift : y - TAG_PX.gap - lift - TAG_PX.height;
        /** @type {Box} */
        const box = [middle - half, top, middle + half, top + TAG_PX.height];
        if (top < 0 || box[3] > height || taken.some((other) => overlap(box, other))) continue;
        taken.push(box);
        return { below, lift: Math.round(lift), shift: Math.round(middle - x) };
      }
    }
    return null;
  });
}
