// Signs in, and hands over to the shell.

import { Problem } from "./api.js";
import { forgetToken, openSession, storedToken, storeToken, takeLinkedToken } from "./session.js";
import { Shell } from "./shell.js";
import { signInForm, unreachable } from "./sign-in.js";
import { render } from "./ui/dom.js";
import { followTheme } from "./ui/theme.js";
import { toast } from "./ui/toast.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {Shell | undefined} */
let shell;

/** @param {string} token @param {boolean} [lasting] left out for a token that is stored already */
async function signIn(token, lasting) {
  const session = await openSession(token);
  if (lasting !== undefined) storeToken(token, lasting);
  shell?.leave();
  shell = new Shell(root, session, signOut);
  shell.route();
}

/** @param {string} [reason] */
function signOut(reason) {
  forgetToken();
  shell?.leave();
  shell = undefined;
  document.title = "Sign in · roomprint";
  render(
    root,
    signInForm(reason, (token, lasting) => signIn(token, lasting).catch(refused)),
  );
  root.querySelector("input")?.focus();
}

/** @param {unknown} error */
function refused(error) {
  if (!(error instanceof Problem)) throw error;
  signOut(error.message);
}

async function arrive() {
  const linked = takeLinkedToken();
  if (linked) {
    try {
      return await signIn(linked, false);
    } catch (error) {
      // A bad link, which any site can make, must not sign anybody out.
      if (!(error instanceof Problem && storedToken())) return refused(error);
      toast(`That sign-in link does not work. ${error.message}`, "bad");
    }
  }
  if (shell) return shell.route();
  const token = storedToken();
  if (!token) return signOut();
  await signIn(token).catch((error) =>
    error.passing ? render(root, unreachable(error.message, arrive)) : refused(error),
  );
}

// Any action may simply throw a Problem, and the user is told.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason instanceof Problem || reason?.name === "AbortError") event.preventDefault();
  if (reason?.name === "AbortError" || reason?.status === 401) return;
  toast(reason instanceof Problem ? reason.message : `Something went wrong in this page: ${reason}`, "bad");
});
addEventListener("token-refused", (event) => {
  if (/** @type {CustomEvent} */ (event).detail === shell?.session.server.token) {
    signOut("Your token has expired or been revoked. Sign in again.");
  }
});
addEventListener("hashchange", arrive);
followTheme();
arrive();
