// Refreshing what a page shows, and knowing when that has stopped working.

import { checkHealth, NO_ANSWER, Problem } from "./api.js";
import { sleep } from "./sleep.js";

// An answer this much overdue makes the page stale, long before its request times out.
export const OVERDUE_MS = 3000;
export const RETRY_MS = 2000;

/** Wait until the server answers again. @param {AbortSignal} [signal] */
export async function serverIsBack(signal) {
  for (;;) {
    await sleep(RETRY_MS);
    const isBack = await checkHealth().then(
      () => true,
      () => false,
    );
    signal?.throwIfAborted();
    if (isBack) return;
  }
}

/** One refresh that is run again and again while the tab is in view. */
export class Poll {
  /** By the wall clock, in ms, as that also runs while a phone sleeps. */
  #answeredAt = Date.now();
  #failure = "";

  /** @param {number} ms @param {() => Promise<unknown>} refresh @param {AbortSignal} signal ends it */
  constructor(ms, refresh, signal) {
    this.ms = ms;
    this.refresh = refresh;
    this.signal = signal;
  }

  /** Why what it last loaded may be out of date, or "" if it is fresh. */
  get problem() {
    if (this.signal.aborted) return "";
    return this.#failure || (Date.now() - this.#answeredAt > this.ms + OVERDUE_MS ? NO_ANSWER : "");
  }

  /** Refresh after each interval, or sooner after a failure, until the signal aborts. */
  async run() {
    for (let due = this.#pause(); ; ) {
      await due;
      if (this.signal.aborted) return;
      due = this.#pause();
      if (!document.hidden) await this.#attempt();
    }
  }

  async #attempt() {
    try {
      await this.refresh();
      [this.#answeredAt, this.#failure] = [Date.now(), ""];
    } catch (error) {
      this.#failure = error instanceof Problem ? error.message : "This page could not be refreshed.";
      if (!(error instanceof Problem)) reportError(error);
    }
  }

  /** It ends early when the tab comes back into view. */
  async #pause() {
    const over = new AbortController();
    await new Promise((resolve) => {
      setTimeout(resolve, this.#failure ? Math.min(this.ms, RETRY_MS) : this.ms);
      document.addEventListener("visibilitychange", resolve, { signal: over.signal });
    });
    over.abort();
  }
}
