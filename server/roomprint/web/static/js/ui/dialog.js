import { Conflict, Problem } from "../api.js";
import { button, field, iconButton, textInput } from "./controls.js";
import { h, render } from "./dom.js";
import { notice } from "./parts.js";

/** A modal dialog. It is gone once `signal` aborts. */
export class Dialog {
  #element = document.createElement("dialog");
  #open = new AbortController();
  signal = this.#open.signal;
  /** @type {Promise<unknown>} */
  closed = new Promise((resolve) => this.signal.addEventListener("abort", resolve));

  /** @param {string} title */
  constructor(title) {
    this.title = title;
    this.#element.ariaLabel = title;
    this.#element.addEventListener("close", () => this.close());
    addEventListener("leave-page", () => this.close(), { signal: this.signal });
    document.body.append(this.#element);
  }

  /** @param {Child} body @param {Child} buttons @param {(values: FormData) => unknown} [submit] */
  show(body, buttons = button("Close", () => this.close()), submit) {
    if (this.signal.aborted) return;
    render(
      this.#element,
      h(
        "form",
        { onsubmit: (event) => submit?.(new FormData(event.target)) },
        h("h2", this.title),
        h("div.when-stale", notice("warn", "The server is not answering, so this may be out of date.")),
        h("div.stack", body),
        h("footer", buttons),
        iconButton("close", "Dismiss", () => this.close()),
      ),
    );
    if (!this.#element.open) this.#element.showModal();
  }

  close() {
    this.#element.close();
    this.#element.remove();
    this.#open.abort();
  }
}

/**
 * Ask, and act on the answer. If that fails, the dialog says why and keeps what was typed.
 * @template T
 * @param {{title: string, body: Child, confirm: string, danger?: boolean}} question
 * @param {(values: FormData) => T | Promise<T>} act
 * @returns {Promise<T | undefined>} undefined if it was called off
 */
export async function ask({ title, body, confirm, danger }, act) {
  const dialog = new Dialog(title);
  /** @type {Promise<T | undefined> | undefined} */
  let outcome;
  /** @param {FormData} values */
  async function attempt(values) {
    try {
      const result = await act(values);
      dialog.close();
      return result;
    } catch (error) {
      // With nothing typed to keep, the question is out of date, and the page behind it shows why.
      if (error instanceof Conflict && values.keys().next().done) dialog.close();
      if (!(error instanceof Problem) || dialog.signal.aborted) throw error;
      draw(error.message);
    }
  }
  /** @param {string} [problem] */
  function draw(problem) {
    const buttons = [
      button("Cancel", () => dialog.close()),
      h("button.button", { "data-look": danger ? "danger" : "primary" }, confirm),
    ];
    dialog.show([body, problem && notice("bad", problem)], buttons, (values) => {
      outcome = attempt(values);
      // Once the dialog has closed, the caller gets the failure, which must be reported only once.
      return outcome.catch((error) => dialog.signal.aborted || Promise.reject(error));
    });
  }
  draw();
  await dialog.closed;
  return outcome;
}

/** @param {FormData} values @param {string} name */
export const textOf = (values, name) => String(values.get(name) ?? "").trim();

/**
 * A name that can stand in an address, and that nothing else has.
 * @param {FormData} values @param {string[]} taken
 */
export function nameOf(values, taken = []) {
  const name = textOf(values, "name");
  if (!name) throw new Problem("A name needs more than spaces.");
  if (/^\.\.?$/.test(name))
    throw new Problem(`A browser cannot use “${name}” as a name. Please choose another.`);
  if (taken.includes(name)) throw new Problem(`The name “${name}” is taken.`);
  return name;
}

/**
 * @template T
 * @param {{title: string, confirm: string, taken: string[], value?: string, hint?: string, known?: string[]}} question
 * @param {(name: string) => T | Promise<T>} act
 */
export function askName({ title, confirm, taken, value, hint, known = [] }, act) {
  const body = [
    field("Name", textInput("name", { value, list: known.length ? "known-names" : null }), hint),
    h(
      "datalist",
      { id: "known-names" },
      known.map((name) => h("option", { value: name })),
    ),
  ];
  const others = taken.filter((name) => name !== value);
  return ask({ title, confirm, body }, (values) => act(nameOf(values, others)));
}

/** @param {string} title @param {Child} text @param {string} confirm @param {() => unknown} act */
export function askFirst(title, text, confirm, act) {
  return ask({ title, body: h("p", text), confirm, danger: true }, async () => {
    await act();
    return true;
  });
}
