// Signs in, and hands over to the shell.

import { NO_ANSWER, Problem } from "./api.js";
import { OVERDUE_MS, serverIsBack } from "./polling.js";
import {
  beginSession,
  endSession,
  forgetToken,
  onSignOut,
  openSession,
  signedOutToken,
  signOutAllTabs,
  storedToken,
  storeToken,
  takeLinkedToken,
} from "./session.js";
import { Shell } from "./shell.js";
import { signInForms, unreachable } from "./sign-in.js";
import { render } from "./ui/dom.js";
import { ignoreDoubleTaps } from "./ui/double-tap.js";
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
  shell = new Shell(root, session, { signIn, signOut });
  shell.route();
}

async function signOut() {
  const tokens = new Set([shell?.session.server.token, ...signOutAllTabs()]);
  showSignIn();
  await Promise.all([...tokens].map(endSession)).catch(() => {
    throw new Problem("This browser is signed out, but the server could not be told to end the session.");
  });
}

/** After another tab's sign-out. */
function followSignOut() {
  const token = signedOutToken();
  forgetToken(token);
  showSignIn();
  return endSession(token);
}

/** @param {string} [reason] */
function showSignIn(reason) {
  shell?.leave();
  shell = undefined;
  document.title = "Sign in · roomprint";
  /** @param {string} name @param {string} password @param {boolean} lasting */
  const withPassword = async (name, password, lasting) =>
    signIn(await beginSession(name, password, lasting), lasting);
  render(root, signInForms(reason, withPassword, signIn));
  root.querySelector("input")?.focus();
}

/** @param {unknown} error */
function refused(error) {
  if (!(error instanceof Problem)) throw error;
  forgetToken(storedToken());
  showSignIn(error.message);
}

/** Sign in as soon as the server answers. @param {string} token @param {boolean} [lasting] */
async function signInWhenReachable(token, lasting) {
  for (;;) {
    const overdue = setTimeout(() => shell || render(root, unreachable(NO_ANSWER)), OVERDUE_MS);
    try {
      return await signIn(token, lasting);
    } catch (error) {
      if (!(error instanceof Problem && error.passing)) throw error;
      if (!shell) render(root, unreachable(error.message));
    } finally {
      clearTimeout(overdue);
    }
    await serverIsBack();
  }
}

async function arrive() {
  if (signedOutToken()) followSignOut();
  const linked = takeLinkedToken();
  if (linked) {
    try {
      return await signInWhenReachable(linked, false);
    } catch (error) {
      // A bad link, which any site can make, must not sign anybody out.
      if (!(error instanceof Problem && storedToken())) return refused(error);
      toast(`That sign-in link does not work. ${error.message}`, "bad");
    }
  }
  if (shell) return shell.follow();
  const token = storedToken();
  if (!token) return showSignIn();
  await signInWhenReachable(token).catch(refused);
}

// Any action may simply throw a Problem, and the user is told.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason instanceof Problem || reason?.name === "AbortError") event.preventDefault();
  if (reason?.name === "AbortError" || reason?.status === 401) return;
  toast(reason instanceof Problem ? reason.message : `Something went wrong in this page: ${reason}`, "bad");
});
addEventListener("token-refused", (event) => {
  const token = /** @type {CustomEvent} */ (event).detail;
  if (!shell || token !== shell.session.server.token) return;
  const why = shell.session.who.account
    ? "Your session has ended."
    : "Your token has expired or been revoked.";
  forgetToken(token);
  showSignIn(`${why} Sign in again.`);
});
onSignOut(followSignOut);
// The Back button can bring a page out of the browser's cache, where it heard of no sign-out.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && (signedOutToken() || !storedToken())) followSignOut();
});
addEventListener("hashchange", arrive);
followTheme();
ignoreDoubleTaps();
arrive();
