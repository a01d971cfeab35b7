import { h, render } from "./dom.js";
import { icon } from "./icons.js";

const SHOWN_MS = { good: 4000, bad: 12000 };
const MOST = 3;

/** @param {string} message @param {"good" | "bad"} tone */
export function toast(message, tone = "good") {
  const container = /** @type {HTMLElement} */ (document.getElementById("toasts"));
  const note = document.createElement("div");
  note.className = "toast";
  note.dataset.tone = tone;
  note.role = tone === "bad" ? "alert" : "status";
  const dismiss = { type: "button", "aria-label": "Dismiss", onclick: () => note.remove() };
  render(note, icon(tone), h("span", message), h("button.bare", dismiss, icon("close")));
  if (container.children.length >= MOST) container.firstElementChild?.remove();
  container.append(note);
  // Shown afresh, it comes above any dialog.
  container.togglePopover(false);
  container.togglePopover(true);
  setTimeout(() => note.remove(), SHOWN_MS[tone]);
}
