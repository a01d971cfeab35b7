// A double tap or double click on a button acts once. The second tap is dropped wherever it lands, since
// the first may have put another button under the finger. Buttons marked `data-repeats` are exempt.

// The usual double-click time of desktop systems.
const DOUBLE_TAP_MS = 500;
// How far a thumb moves between the two taps.
const DOUBLE_TAP_PX = 30;

/** @type {{event: MouseEvent, button: Element} | undefined} */
let lastPress;

/** @param {Event} event */
const buttonOf = ({ target }) =>
  target instanceof Element ? target.closest(":is(button, a):not([data-repeats])") : null;

/** @param {MouseEvent} event */
function isSecondTap(event) {
  if (!lastPress) return false;
  const { timeStamp, clientX, clientY } = lastPress.event;
  const isClose =
    event.timeStamp - timeStamp < DOUBLE_TAP_MS &&
    Math.hypot(event.clientX - clientX, event.clientY - clientY) < DOUBLE_TAP_PX;
  // A mouse counts its clicks in `detail`, but not every touch screen does.
  const isCounted = matchMedia("(pointer: fine)").matches;
  return isClose && (event.detail > 1 || !isCounted || buttonOf(event) === lastPress.button);
}

/** @param {MouseEvent} event */
function filterClick(event) {
  if (!event.detail) return; // a key or a script made it
  if (isSecondTap(event)) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  const button = buttonOf(event);
  lastPress = button ? { event, button } : undefined;
}

/** Drop second taps, and the repeats of an Enter key that is held down, throughout the window. */
export function ignoreDoubleTaps() {
  addEventListener("click", filterClick, { capture: true });
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && buttonOf(event)) event.preventDefault();
  });
}
