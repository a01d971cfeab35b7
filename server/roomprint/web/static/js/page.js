import { checkHealth, Problem } from "./api.js";
import { Poll } from "./polling.js";
import { sleep } from "./sleep.js";
import { h, render } from "./ui/dom.js";
import { clock, duration, sentence } from "./ui/format.js";

const JOB_POLL_MS = 500;
// A page that loads its data once learns of an outage from the health check.
const HEALTH_MS = 5000;
// More than a slow answer, dated in whole seconds, can explain.
const CLOCK_ERROR_S = 10;

/** @param {string} site @param {string} name @param {Record<string, string> | URLSearchParams} params */
export function addressOf(site, name, params = {}) {
  const query = String(new URLSearchParams(params));
  return `#/${encodeURIComponent(site)}/${name}${query && `?${query}`}`;
}

/** What a page is given: its site, what the token may do there, and a place to draw. */
export class Page {
  /** @type {Poll[]} */
  #polls = [];
  /** @type {(() => unknown) | undefined} Called when the page turns stale, or fresh again. */
  onStaleChange;
  /** @type {(() => unknown) | undefined} If set, Back and Forward within the page call it, and do not reopen the page. */
  onParamsChange;

  /**
   * @param {import("./session.js").Session} session @param {string} site @param {URLSearchParams} params
   * @param {AbortSignal} signal aborts when the user leaves
   */
  constructor(session, site, params, signal) {
    this.session = session;
    this.site = site;
    this.params = params;
    this.signal = signal;
    this.api = session.server.site(site);
    this.element = Object.assign(document.createElement("div"), { className: "page" });
    this.isAdmin = session.who.role === "admin";
    this.canRead = session.who.role !== "survey";
    this.canSurvey = session.who.role !== "read";
    this.poll(HEALTH_MS, () => this.#checkHealth());
  }

  /** Either clock may have been set since signing in, which would falsify every age. */
  async #checkHealth() {
    const errorS = (await checkHealth()) - this.now();
    if (Math.abs(errorS) > CLOCK_ERROR_S) this.session.clockOffsetS += errorS;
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
    history.replaceState(
      history.state,
      "",
      `${location.hash.split("?")[0]}?${this.params}`.replace(/\?$/, ""),
    );
  }

  /** As `remember`, but the Back button undoes the choice. @param {string} name @param {string} value */
  navigate(name, value) {
    if (this.signal.aborted || value === (this.params.get(name) ?? "")) return;
    history.pushState({ navigated: name }, "");
    this.remember(name, value);
  }

  /** Undo `navigate` as the Back button does, or drop a choice that came with a link. @param {string} name */
  back(name) {
    if (history.state?.navigated === name) {
      history.replaceState(null, ""); // so that asking twice goes back once
      return history.back();
    }
    this.remember(name);
    return this.onParamsChange?.();
  }

  /** Unix seconds by the server's clock, since this device's may be wrong. */
  now() {
    return Date.now() / 1000 + this.session.clockOffsetS;
  }

  /** Such as "5 s ago", which goes on counting with no refresh. @param {number} time Unix seconds */
  ago(time) {
    return h("time", { "data-since": time, title: clock(time) }, this.#age(time));
  }

  /** Bring every `ago` up to date. */
  updateAges() {
    for (const element of this.element.querySelectorAll("time[data-since]"))
      render(element, this.#age(Number(element.getAttribute("data-since"))));
  }

  /** @param {number} time */
  #age(time) {
    return `${duration(this.now() - time)} ago`;
  }

  /**
   * Run now, and then again and again while the page is in view. Only the first run's failure is thrown.
   * After that, a run that fails or is overdue makes the page stale until one succeeds.
   * @param {number} ms @param {() => Promise<unknown>} refresh @param {AbortSignal} signal
   */
  async every(ms, refresh, signal = this.signal) {
    await refresh();
    this.poll(ms, refresh, signal);
  }

  /**
   * As `every`, but the first run comes after one interval, and so no failure is thrown.
   * @param {number} ms @param {() => Promise<unknown>} refresh @param {AbortSignal} signal
   */
  poll(ms, refresh, signal = this.signal) {
    const poll = new Poll(ms, refresh, signal);
    this.#polls = [poll, ...this.#polls.filter((other) => !other.signal.aborted)];
    poll.run();
  }

  /** Why what the page shows may be out of date, or "" if it is fresh. */
  get staleReason() {
    return this.#polls.find((poll) => poll.problem)?.problem ?? "";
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

/** @param {Api.JobInfo} job */
export const stepOf = (job) =>
  job.state === "queued" ? "Waiting for its turn…" : `${sentence(job.step || "starting").slice(0, -1)}…`;
