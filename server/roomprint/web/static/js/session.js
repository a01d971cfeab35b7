// Who is signed in. The token or session lasts as long as the tab, unless the user asks for it to be kept.

import { Client, Problem } from "./api.js";

const KEY = "roomprint.token";
// It changes at each sign-out. A tab keeps a copy with its token, so even one that was asleep finds out.
const SIGN_OUTS = "roomprint.sign-outs";
const BROWSER_KEY = "roomprint.browser-key.";
const LINKED_DEVICE = "roomprint.linked-device";

/** @typedef {{server: Client, who: Api.Whoami, sites: string[], clockOffsetS: number}} Session */

export const storedToken = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** @param {string} token @param {boolean} lasting */
export function storeToken(token, lasting) {
  sessionStorage.removeItem(KEY);
  (lasting ? localStorage : sessionStorage).setItem(KEY, token);
  sessionStorage.setItem(SIGN_OUTS, signOuts());
}

/** @param {string} token */
export const isLasting = (token) => localStorage.getItem(KEY) === token;

/** Another tab's token stays. @param {string | null | undefined} token */
export function forgetToken(token) {
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(KEY) === token) storage.removeItem(KEY);
  }
}

const signOuts = () => localStorage.getItem(SIGN_OUTS) ?? "0";

/** The token that this tab still holds, if another tab has signed out since it was stored. */
export function signedOutToken() {
  return (sessionStorage.getItem(SIGN_OUTS) ?? "0") === signOuts() ? null : sessionStorage.getItem(KEY);
}

/** @param {() => void} told when another tab signs out */
export function onSignOut(told) {
  addEventListener("storage", ({ key }) => key === SIGN_OUTS && told());
}

/** Forget every token, and have the other tabs do the same. @returns the tokens that were stored */
export function signOutAllTabs() {
  const tokens = [sessionStorage, localStorage].map((storage) => storage.getItem(KEY));
  tokens.forEach(forgetToken);
  localStorage.setItem(SIGN_OUTS, String(Number(signOuts()) + 1));
  return tokens;
}

/** End an account's session on the server. A token has none. @param {string | null | undefined} token */
export async function endSession(token) {
  if (!token?.startsWith("rps_")) return;
  try {
    await new Client(token).delete("/session");
  } catch (error) {
    if (!(error instanceof Problem) || error.status !== 401) throw error;
  }
}

/** @param {string} name @param {string} password @param {boolean} lasting @returns a session's token */
export async function beginSession(name, password, lasting) {
  const browser_key = localStorage.getItem(BROWSER_KEY + name.toLowerCase()) ?? "";
  return tokenOf(name, await new Client("").post("/session", { name, password, lasting, browser_key }));
}

/** It keeps the key that spares this browser the wait after others' guesses. @param {string} name @param {Api.NewSession} begun */
export function tokenOf(name, begun) {
  localStorage.setItem(BROWSER_KEY + name.toLowerCase(), begun.browser_key);
  return begun.token;
}

/** The token of a sign-in link, which leaves the address bar and the Back button at once. */
export function takeLinkedToken() {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token === undefined) return null;
  history.replaceState(null, "", location.pathname);
  const values = new URLSearchParams(`token=${token.replaceAll("+", "%2B")}`);
  sessionStorage.setItem(LINKED_DEVICE, values.get("device") ?? "");
  return values.get("token");
}

/** The device that this tab's sign-in link gave its surveyor to carry, or "". */
export const linkedDevice = () => sessionStorage.getItem(LINKED_DEVICE) ?? "";

/** @param {string} token @returns {Promise<Session>} */
export async function openSession(token) {
  if (!/^[ -~]+$/.test(token))
    throw new Problem("That is not a token. Copy it again, with nothing around it.");
  const server = new Client(token);
  /** @type {Api.Whoami} */
  const who = await server.get("/whoami");
  if (who.role === "monitor" || who.role === "join") {
    throw new Problem("That token is a monitor's. These pages need an admin, read or survey token.");
  }
  const clockOffsetS = who.time - Date.now() / 1000;
  return { server, who, clockOffsetS, sites: (await server.get("/sites")).sites };
}
