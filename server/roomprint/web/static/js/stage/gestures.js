// Pointers, the wheel and keys, as taps, drags, pans and zooms of a stage.

import { between, distance } from "./geometry.js";

// A press that wanders less than this is still a tap. Thumbs wander more than mice.
const SLOP_PX = { mouse: 4, other: 10 };
const KEY_STEP_PX = 40;
export const ZOOM_STEP = 1.4;

/** @type {Record<string, Point>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Stage} stage @param {HTMLElement} surface @param {AbortSignal} signal */
export function listen(stage, surface, signal) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {{from: Point, event: PointerEvent, moved: boolean, drag?: Drag} | undefined} */
  let press;
  /** @type {Point | undefined} */
  let tapped;

  /** @param {MouseEvent} event @returns {Point} */
  function place(event) {
    const box = surface.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  /** @param {PointerEvent} event */
  function down(event) {
    if (event.button > 1) return;
    pointers.set(event.pointerId, place(event));
    press?.drag?.cancel(); // a second finger turns anything into a pinch
    press = { from: place(event), event, moved: pointers.size > 1 };
  }

  /** @param {PointerEvent} event */
  function move(event) {
    const [before, now] = [pointers.get(event.pointerId), place(event)];
    if (!before || !press) return;
    if (!press.moved) {
      if (distance(now, press.from) < SLOP_PX[event.pointerType === "mouse" ? "mouse" : "other"]) return;
      press.moved = true;
      const target = /** @type {Element} */ (press.event.target);
      if (press.event.button === 0) press.drag = stage.scene.grab?.(stage.toWorld(press.from), target, event);
    }
    pointers.set(event.pointerId, now);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (press.drag) press.drag.move(stage.toWorld(now));
    else stage.pan([(now[0] - before[0]) / pointers.size, (now[1] - before[1]) / pointers.size]);
    if (other) stage.zoom((distance(now, other) + 1) / (distance(before, other) + 1), between(now, other));
  }

  /** @param {PointerEvent} event */
  function up(event) {
    if (!pointers.delete(event.pointerId) || pointers.size || !press) return;
    const { drag, moved, from } = press;
    [press, tapped] = [undefined, moved ? undefined : from];
    if (event.type === "pointercancel") drag?.cancel();
    else drag?.drop();
  }

  /** Acting any sooner, a tap that opens a dialog would then click on it too. @param {MouseEvent} event */
  function click(event) {
    const isOnButton = event.composedPath().some((target) => target instanceof HTMLButtonElement);
    if (tapped && !isOnButton) stage.scene.tap?.(stage.toWorld(tapped), event);
    tapped = undefined;
  }

  /** @param {WheelEvent} event */
  function wheel(event) {
    // On a page that scrolls, the wheel is the page's until the stage has been clicked.
    const scrolls = document.documentElement.scrollHeight > innerHeight;
    if (scrolls && !event.ctrlKey && !surface.contains(document.activeElement)) return;
    event.preventDefault();
    // A trackpad's pinch comes as a wheel with Ctrl, in much smaller steps.
    const perUnit = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
    stage.zoom(Math.exp(-Math.max(-0.5, Math.min(0.5, event.deltaY * perUnit))), place(event));
  }

  /** @param {KeyboardEvent} event */
  function key(event) {
    if (event.target !== surface || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = event.shiftKey ? KEY_STEP_PX / 10 : KEY_STEP_PX;
    const arrow = ARROWS[event.key];
    if (arrow) stage.pan([-arrow[0] * step, -arrow[1] * step]);
    else if (event.key === "+" || event.key === "=") stage.zoom(ZOOM_STEP);
    else if (event.key === "-") stage.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") stage.fit();
    else if (event.key === " ") stage.scene.tap?.(stage.toWorld(stage.centre), event);
    else return;
    event.preventDefault();
    surface.dataset.keys = "true";
    stage.scene.hover?.(stage.toWorld(stage.centre));
  }

  surface.addEventListener("pointerdown", down, { signal });
  surface.addEventListener("pointerdown", () => delete surface.dataset.keys, { signal });
  surface.addEventListener(
    "pointermove",
    (event) => press || stage.scene.hover?.(stage.toWorld(place(event))),
    { signal },
  );
  surface.addEventListener("click", click, { signal });
  surface.addEventListener("wheel", wheel, { signal, passive: false });
  surface.addEventListener("keydown", key, { signal });
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", up, { signal });
  addEventListener("pointercancel", up, { signal });
}
