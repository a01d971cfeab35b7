// Who is signed in. The token lasts as long as the tab, unless the user asks for it to be kept.

import { Client, Problem } from "./api.js";

const KEY = "roomprint.token";

/** @typedef {{server: Client, who: Api.Whoami, sites: string[], clockOffsetS: number}} Session */

export const storedToken = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** @param {string} token @param {boolean} lasting */
export function storeToken(token, lasting) {
  (lasting ? localStorage : sessionStorage).setItem(KEY, token);
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** The token of a sign-in link, which leaves the address bar and the Back button at once. */
export function takeLinkedToken() {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token === undefined) return null;
  history.replaceState(null, "", location.pathname);
  return new URLSearchParams(`token=${token.replaceAll("+", "%2B")}`).get("token");
}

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
