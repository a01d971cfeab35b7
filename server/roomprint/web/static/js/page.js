import { Problem } from "./api.js";
import { render } from "./ui/dom.js";
import { sentence } from "./ui/format.js";

const JOB_POLL_MS = 500;

/** @param {string} site @param {string} name @param {Record<string, string>} params */
export function addressOf(site, name, params = {}) {
  const query = String(new URLSearchParams(params));
  return `#/${encodeURIComponent(site)}/${name}${query && `?${query}`}`;
}

/** What a page is given: its site, what the token may do there, and a place to draw. */
export class Page {
  /**
   * @param {import("./session.js").Session} session @param {string} site @param {URLSearchParams} params
   * @param {AbortSignal} signal aborts when the user leaves
   * @param {(problem?: string) => void} onContact told how each refresh went
   */
  constructor(session, site, params, signal, onContact) {
    this.session = session;
    this.site = site;
    this.params = params;
    this.signal = signal;
    this.onContact = onContact;
    this.api = session.server.site(site);
    this.element = Object.assign(document.createElement("div"), { className: "page" });
    this.isAdmin = session.who.role === "admin";
    this.canRead = session.who.role !== "survey";
    this.canSurvey = session.who.role !== "read";
  }

  /** @param {...Child} children */
  show(...children) {
    render(this.element, children);
  }

  /** @param {string} name @param {Record<string, string>} [params] */
  link(name, params) {
    return addressOf(this.site, name, params);
  }

  /** @param {string} name @param {Record<string, string>} [params] */
  go(name, params) {
    location.hash = this.link(name, params);
  }

  /** Keep a choice in the address, so that a reload or a link comes back to it. @param {string} name @param {...string} values */
  remember(name, ...values) {
    if (this.signal.aborted || values.join("\n") === this.params.getAll(name).join("\n")) return;
    this.params.delete(name);
    for (const value of values.filter(Boolean)) this.params.append(name, value);
    history.replaceState(null, "", `${location.hash.split("?")[0]}?${this.params}`.replace(/\?$/, ""));
  }

  /** Unix seconds by the server's clock, since this device's may be wrong. */
  now() {
    return Date.now() / 1000 + this.session.clockOffsetS;
  }

  /**
   * Run now, and then again and again while the page is in view. Only the first run's failure is thrown.
   * @param {number} ms @param {() => Promise<unknown>} refresh @param {AbortSignal} signal
   */
  async every(ms, refresh, signal = this.signal) {
    const again = async () => {
      if (signal.aborted) return;
      const due = sleep(ms);
      try {
        if (!document.hidden) await refresh().then(() => this.onContact());
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        if (!signal.aborted) this.onContact(error.message);
      } finally {
        due.then(again);
      }
    };
    await refresh();
    sleep(ms).then(again);
  }

  /**
   * Wait for a job, through any gap in the connection.
   * @param {Api.JobInfo} job @param {(job: Api.JobInfo) => void} onProgress @param {AbortSignal} signal
   * @returns its result
   */
  async finished(job, onProgress, signal = this.signal) {
    let latest = { ...job, result: /** @type {Awaited<ReturnType<Response["json"]>>} */ (null) };
    while (!latest.result) {
      if (latest.state === "failed") throw new Problem(sentence(latest.error ?? "the job failed"));
      onProgress(latest);
      await sleep(JOB_POLL_MS);
      signal.throwIfAborted();
      latest = await this.api
        .get(`/jobs/${job.id}`)
        .catch((error) => (error.passing ? latest : Promise.reject(error)));
    }
    return latest.result;
  }
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {Api.JobInfo} job */
export const stepOf = (job) =>
  job.state === "queued" ? "Waiting for its turn…" : `${sentence(job.step || "starting").slice(0, -1)}…`;
