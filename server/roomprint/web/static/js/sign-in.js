// What is shown before there is a site to show.

import { button, check, field, textInput } from "./ui/controls.js";
import { textOf } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { empty, notice } from "./ui/parts.js";

export const brand = () =>
  h("span.brand", h("img", { src: "web/icon.svg", alt: "", width: 28, height: 28 }), "roomprint");

/** @param {...Child} content */
export function doorstep(...content) {
  return h("main.doorstep", brand(), h("div.card", content));
}

/** @param {string | undefined} problem @param {(token: string, lasting: boolean) => unknown} signIn */
export function signInForm(problem, signIn) {
  /** @type {Props["onsubmit"]} */
  const onsubmit = ({ target }) => {
    const values = new FormData(target);
    return signIn(textOf(values, "token"), values.has("lasting"));
  };
  return doorstep(
    h(
      "form.stack",
      { onsubmit },
      h("h1", "Sign in"),
      field(
        "Token",
        textInput("token", { type: "password", maxlength: null, autocomplete: "current-password" }),
        [
          "The server printed an admin token when it first started, unless you set ",
          h("code", "ROOMPRINT_ADMIN_TOKEN"),
          ".",
        ],
      ),
      check("Stay signed in on this device", { name: "lasting" }),
      problem && notice("bad", problem),
      h("button.button", { "data-look": "primary" }, "Sign in"),
    ),
  );
}

/** @param {string} message @param {() => unknown} retry */
export function unreachable(message, retry) {
  return doorstep(
    empty("warn", "No answer from the server", message, button("Try again", retry, { look: "primary" })),
  );
}
