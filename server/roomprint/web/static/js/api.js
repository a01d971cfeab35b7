// The REST API. The token goes in a header and never in a cookie, so no other site can make use of it.

import { sentence } from "./ui/format.js";

// A request for JSON that takes this long has met a dead connection. Files get as long as they need.
const TIMEOUT_MS = 30000;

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

export class Client {
  /** @param {string} token @param {string} root a path under /api/v1 */
  constructor(token, root = "") {
    this.token = token;
    this.root = root;
  }

  /** @param {string} name */
  site(name) {
    return new Client(this.token, at`/sites/${name}`);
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
  async send(method, path, { body, query = {}, asFile, timeoutMs = TIMEOUT_MS } = {}) {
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
        },
        body: isUpload ? body : JSON.stringify(body),
        signal: isUpload || asFile ? null : AbortSignal.timeout(timeoutMs),
      });
      if (!response.ok) throw await this.#refusal(response);
      if (response.status !== 204) return await (asFile ? response.blob() : response.json());
    } catch (error) {
      throw error instanceof Problem ? error : new Problem("The server cannot be reached.", 0);
    }
  }

  /** @param {Response} response */
  async #refusal(response) {
    if (response.status === 401) dispatchEvent(new CustomEvent("token-refused", { detail: this.token }));
    const answer = await response.json().catch(() => null); // a proxy's page has another shape
    const message = answer?.error?.message ?? `the server answered ${response.status} ${response.statusText}`;
    return new Problem(sentence(message), response.status);
  }
}
