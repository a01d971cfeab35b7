// The REST API. The token goes in a header and never in a cookie, so no other site can make use of it.

import { sentence } from "./ui/format.js";

// A request for JSON that takes this long has met a dead connection.
const TIMEOUT_MS = 30000;
// A file may be a plan of 20 MiB, which takes this long at 0.4 Mbit/s.
const FILE_TIMEOUT_MS = 600000;
// The health check does next to no work.
const HEALTH_TIMEOUT_MS = 5000;

export const NO_ANSWER = "The server is not answering.";

/** A failure with a message for the user. */
export class Problem extends Error {
  /** @param {string} message @param {number} [status] the server's, or 0 if it did not answer */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work later. */
  get passing() {
    return this.status === 0 || this.status === 429 || Number(this.status) >= 500;
  }
}

/** Someone else changed the same thing first, and nothing was saved. */
export class Conflict extends Problem {
  /** @param {string} message */
  constructor(message) {
    super(message, 412);
  }
}

/** @param {unknown} error from `fetch` @param {string} method */
function unanswered(error, method) {
  const timedOut = error instanceof DOMException && error.name === "TimeoutError";
  if (!timedOut) return new Problem("The server cannot be reached.", 0);
  const doubt = method === "GET" ? "" : " It may still do what you asked, so check before you try again.";
  return new Problem(NO_ANSWER + doubt, 0);
}

/**
 * Throws unless the server and its database answer. It sends no token, and so keeps no session alive.
 * @returns the server's time in whole Unix seconds, or NaN if a proxy has hidden it
 */
export async function checkHealth() {
  const { ok, status, headers } = await fetch("healthz", {
    cache: "no-store",
    signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS),
  }).catch((error) => Promise.reject(unanswered(error, "GET")));
  if (!ok) throw new Problem("The server is out of service.", status);
  return Date.parse(headers.get("Date") ?? "") / 1000;
}

/**
 * A path with names in it, as in at`/zones/${name}`.
 * @param {TemplateStringsArray} parts @param {...(string | number)} names
 */
export function at(parts, ...names) {
  // A browser takes these for steps along the path, however they are escaped.
  const dots = names.find((name) => name === "." || name === "..");
  if (dots) throw new Problem(`A browser cannot use “${dots}” as a name. Rename it through the API.`);
  return String.raw(parts, ...names.map((name) => encodeURIComponent(name)));
}

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @typedef {["PUT" | "PATCH" | "POST" | "DELETE", string, object?]} Step a method, a path and a body */
/** @typedef {Record<string, string | null>} Tags entity tags by path; null where there is nothing */

/** @param {string} kind such as "zones" @param {{name: string, etag: string}[]} things @returns {Tags} */
export function tagsOf(kind, ...things) {
  return Object.fromEntries(things.map(({ name, etag }) => [at`/${kind}/${name}`, etag]));
}

/** For `catch`, where someone else may have deleted the thing already. @param {Problem} error */
export function unlessGone(error) {
  if (error.status !== 404) throw error;
}

export class Client {
  /** @type {Record<string, string>} */
  #preconditions = {};

  /** @param {string} token @param {string} root a path under /api/v1 */
  constructor(token, root = "") {
    this.token = token;
    this.root = root;
  }

  /** @param {string} name */
  site(name) {
    return new Client(this.token, at`/sites/${name}`);
  }

  /** For a request that must fail if someone else has changed this since it was read. @param {{etag: string}} thing */
  ifUnchanged({ etag }) {
    return this.#conditional({ "If-Match": etag });
  }

  /** For a request that must create something, and never replace it. */
  ifAbsent() {
    return this.#conditional({ "If-None-Match": "*" });
  }

  /** @param {Record<string, string>} preconditions */
  #conditional(preconditions) {
    const client = new Client(this.token, this.root);
    client.#preconditions = preconditions;
    return client;
  }

  /**
   * Several requests as one transaction, made only if every path in `seen` still has its tag.
   * @param {Step[]} steps @param {Tags} seen @returns {Promise<Tags>} those paths' tags afterwards
   */
  async change(steps, seen) {
    const changes = [
      ...Object.entries(seen).map(([path, tag]) => ({
        method: "GET",
        path,
        ...(tag ? { if_match: tag } : { if_none_match: "*" }),
      })),
      ...steps.map(([method, path, body]) => ({ method, path, body })),
    ];
    const timeoutMs = steps.some(([, , body = {}]) => "picture" in body) ? FILE_TIMEOUT_MS : TIMEOUT_MS;
    const { etags } = await this.send("POST", "/changes", { body: { changes }, timeoutMs });
    return Object.fromEntries(Object.keys(seen).map((path, index) => [path, etags[index]]));
  }

  /** @param {string} path @param {Query} [query] */
  get(path, query) {
    return this.send("GET", path, { query });
  }

  /**
   * @template {keyof Api.Lists} Name
   * @param {Name} name @param {Query} [query] @returns {Promise<Api.Lists[Name][]>}
   */
  async list(name, query) {
    return Object.values(await this.get(`/${name}`, query)).find(Array.isArray) ?? [];
  }

  /** Each page of a paged route. @param {string} path @param {Query} query */
  async *pages(path, query) {
    let after;
    do {
      const page = await this.get(path, { ...query, after });
      yield page;
      after = page.next;
    } while (after != null);
  }

  /** @param {string} path @param {object} body */
  put(path, body) {
    return this.send("PUT", path, { body });
  }

  /** @param {string} path @param {object} [body] @param {Query} [query] */
  post(path, body, query) {
    return this.send("POST", path, { body, query });
  }

  /** @param {string} path @param {object} body */
  patch(path, body) {
    return this.send("PATCH", path, { body });
  }

  /** @param {string} path */
  delete(path) {
    return this.send("DELETE", path);
  }

  /** @param {string} path @param {Query} [query] @returns {Promise<Blob>} */
  file(path, query) {
    return this.send("GET", path, { query, asFile: true });
  }

  /**
   * @param {string} method @param {string} path
   * @param {{body?: object, query?: Query, asFile?: boolean, timeoutMs?: number}} options
   * @returns {ReturnType<Response["json"]>}
   */
  async send(method, path, { body, query = {}, asFile, timeoutMs } = {}) {
    const url = new URL(`api/v1${this.root}${path}`, document.baseURI);
    for (const [name, value] of Object.entries(query)) {
      if (value != null) url.searchParams.set(name, String(value));
    }
    const isUpload = body instanceof Blob;
    try {
      const response = await fetch(url, {
        method,
        headers: {
          Authorization: `Bearer ${this.token}`,
          "Content-Type": (isUpload && body.type) || "application/json",
          ...this.#preconditions,
        },
        body: isUpload ? body : JSON.stringify(body),
        signal: AbortSignal.timeout(timeoutMs ?? (isUpload || asFile ? FILE_TIMEOUT_MS : TIMEOUT_MS)),
      });
      if (!response.ok) throw await this.#refusal(response);
      if (response.status !== 204) return await (asFile ? response.blob() : response.json());
    } catch (error) {
      throw error instanceof Problem ? error : unanswered(error, method);
    }
  }

  /** @param {Response} response */
  async #refusal(response) {
    if (response.status === 401) dispatchEvent(new CustomEvent("token-refused", { detail: this.token }));
    const answer = await response.json().catch(() => null); // a proxy's page has another shape
    const message = answer?.error?.message ?? `the server answered ${response.status} ${response.statusText}`;
    if (response.status === 412) return new Conflict(sentence(message));
    if (response.status === 404 && this.#preconditions["If-Match"])
      return new Conflict("Someone else has already renamed or deleted it, so nothing was changed.");
    return new Problem(sentence(message), response.status);
  }
}
