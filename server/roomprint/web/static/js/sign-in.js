// What is shown before there is a site to show.

import { Problem } from "./api.js";
import { check, field, segments, textInput } from "./ui/controls.js";
import { textOf } from "./ui/dialog.js";
import { h, render } from "./ui/dom.js";
import { empty, notice, prose } from "./ui/parts.js";

export const brand = () =>
  h("span.brand", h("img", { src: "web/icon.svg", alt: "", width: 28, height: 28 }), "roomprint");

/** @param {...Child} content */
export function doorstep(...content) {
  return h("main.doorstep", brand(), h("div.card", content));
}

const LAST_WAY = "roomprint.signs-in-with";
const WAY_BACK =
  "Shut out? Ask an admin, or run `roomprint admin-token` or `roomprint reset-password NAME` where the server runs.";

/**
 * Two forms, of which one is shown: the one that this browser last used. A refusal keeps what was typed.
 * @param {string | undefined} reason why the user is here
 * @param {(name: string, password: string, lasting: boolean) => Promise<unknown>} withPassword
 * @param {(token: string, lasting: boolean) => Promise<unknown>} withToken
 */
export function signInForms(reason, withPassword, withToken) {
  const element = Object.assign(document.createElement("div"), { className: "stack" });
  // A new server has a token and no account yet.
  let way = localStorage.getItem(LAST_WAY) ?? "token";

  /** @type {Props["onsubmit"]} */
  const onsubmit = async ({ target }) => {
    const values = new FormData(target);
    const lasting = values.has("lasting");
    try {
      if (way === "token") await withToken(textOf(values, "token"), lasting);
      else await withPassword(textOf(values, "username"), String(values.get("password")), lasting);
      localStorage.setItem(LAST_WAY, way);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      draw(error.message);
    }
  };

  /** @param {string} wanted */
  function choose(wanted) {
    way = wanted;
    draw();
    element.querySelector("input")?.focus();
  }

  /** @param {string} [problem] */
  function draw(problem) {
    render(
      element,
      h("h1", "Sign in"),
      segments(
        "Sign in with",
        [
          ["account", "Account"],
          ["token", "Token"],
        ],
        way,
        choose,
      ),
      h(
        "form.stack",
        { key: way, onsubmit },
        way === "token" ? tokenFields() : accountFields(),
        check("Stay signed in on this device", { name: "lasting" }),
        problem && notice("bad", problem),
        h("button.button", { "data-look": "primary" }, "Sign in"),
      ),
      h("small.muted", prose(WAY_BACK)),
    );
  }

  draw(reason);
  return doorstep(element);
}

/** @param {string} name @param {"current-password" | "new-password"} autocomplete */
export function passwordInput(name, autocomplete, required = true) {
  return textInput(name, { type: "password", maxlength: null, autocomplete, required });
}

function accountFields() {
  return [
    field("Name", textInput("username", { autocomplete: "username" })),
    field("Password", passwordInput("password", "current-password")),
  ];
}

function tokenFields() {
  const hint =
    "The server printed an admin token when it first started, unless you set `ROOMPRINT_ADMIN_TOKEN`.";
  return field("Token", passwordInput("token", "current-password"), prose(hint));
}

/** @param {string} message */
export function unreachable(message) {
  return doorstep(
    empty("warn", "No answer from the server", `${message} The page opens by itself once it is back.`),
  );
}
