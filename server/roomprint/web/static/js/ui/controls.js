// Things to press, choose and fill in.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

/** @typedef {Props & {icon?: IconName, look?: "primary" | "danger" | "quiet"}} Looks */

/** @param {Child} label @param {string | (() => unknown)} action an address makes it a link @param {Looks} looks */
export function button(label, action, { icon: picture, look, ...props } = {}) {
  const content = [picture && icon(picture), label && h("span", label)];
  return typeof action === "string"
    ? h("a.button", { href: action, "data-look": look, ...props }, content)
    : h("button.button", { type: "button", onclick: () => action(), "data-look": look, ...props }, content);
}

/** @param {IconName} picture @param {string} label @param {() => unknown} action @param {Props} props */
export function iconButton(picture, label, action, props = {}) {
  return button(null, action, {
    icon: picture,
    look: "quiet",
    "aria-label": label,
    title: label,
    "data-square": true,
    ...props,
  });
}

/**
 * One of a few, all in view.
 * @template {string | number} T
 * @param {string} label @param {[T, Child, IconName?][]} options @param {T | undefined} chosen
 * @param {(value: T) => unknown} choose
 */
export function segments(label, options, chosen, choose) {
  return h(
    "div.segments",
    { role: "group", "aria-label": label },
    options.map(([value, text, picture]) =>
      h(
        "button",
        { type: "button", "aria-pressed": value === chosen, onclick: () => choose(value) },
        picture && icon(picture),
        h("span", text),
      ),
    ),
  );
}

/**
 * One of many. Without `choose`, it is a form's field.
 * @param {Props} props @param {(string | [string, string])[]} options values, or [value, text]
 * @param {string} [chosen] @param {(value: string) => unknown} [choose]
 */
export function select(props, options, chosen, choose) {
  return h(
    "select",
    { ...props, value: chosen, onchange: choose && ((event) => choose(event.target.value)) },
    options.map((option) => {
      const [value, text] = typeof option === "string" ? [option, option] : option;
      return h("option", { value, selected: value === chosen }, text);
    }),
  );
}

/** @param {string} label @param {Child} control @param {Child} [hint] */
export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small", hint));
}

/** @param {string} name @param {Props} props */
export function textInput(name, props = {}) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return h("input", { name, required: true, maxlength: 128, ...plain, ...props });
}

/** @param {string} name @param {number | null} value @param {Props} props */
export function numberInput(name, value, props = {}) {
  return h("input", { name, value, type: "number", step: "any", required: true, ...props });
}

/** @param {Child} label @param {Props} props @param {Child} [hint] */
export function check(label, props, hint) {
  return h(
    "label.check",
    h("input", { type: "checkbox", ...props }),
    h("span", label, hint && h("small", hint)),
  );
}

/** @param {string} label @param {string} accept @param {(file: File) => unknown} take @param {Looks} looks */
export function fileButton(label, accept, take, { look } = {}) {
  /** @type {Props["onchange"]} */
  const onchange = async ({ target }) => {
    const file = target.files?.[0];
    target.value = ""; // or choosing the same file again would do nothing
    if (file) await take(file);
  };
  return h(
    "label.button",
    { "data-look": look },
    icon("upload"),
    h("span", label),
    h("input.unseen", { type: "file", accept, onchange }),
  );
}

/** Text to be pasted elsewhere. @param {string} text */
export function copyable(text) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    const pressed = /** @type {HTMLElement} */ (event.currentTarget);
    getSelection()?.selectAllChildren(/** @type {Element} */ (pressed.previousElementSibling));
    // Over plain HTTP, which many sites use indoors, only the older command exists.
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else document.execCommand("copy");
    toast("Copied.");
  }
  return h(
    "div.copyable",
    h("code", text),
    iconButton("copy", "Copy", () => {}, { onclick }),
  );
}
