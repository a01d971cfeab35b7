// The frame around every page, and which page an address means: #/SITE/PAGE?choices.

import { Problem } from "./api.js";
import { addressOf, Page } from "./page.js";
import { accounts, changeOwnPassword } from "./pages/accounts.js";
import { alerts } from "./pages/alerts/index.js";
import { audit } from "./pages/audit.js";
import { devices } from "./pages/devices.js";
import { diagnose } from "./pages/diagnose/index.js";
import { history } from "./pages/history/index.js";
import { live } from "./pages/live/index.js";
import { maps } from "./pages/maps.js";
import { monitors } from "./pages/monitors.js";
import { overview } from "./pages/overview.js";
import { plan } from "./pages/plan/index.js";
import { settings } from "./pages/settings.js";
import { signals } from "./pages/signals/index.js";
import { survey } from "./pages/survey/index.js";
import { serverIsBack } from "./polling.js";
import { brand, doorstep } from "./sign-in.js";
import { button, iconButton, select } from "./ui/controls.js";
import { askName } from "./ui/dialog.js";
import { h, render } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { empty, notice } from "./ui/parts.js";
import { switchTheme } from "./ui/theme.js";

const EVERYONE = ["admin", "read", "survey"];
const READERS = ["admin", "read"];

/** @type {{title: string, icon: IconName, roles: string[], open: (page: Page) => Promise<unknown>, group: string}[]} */
const PAGES = [
  { group: "", title: "Overview", icon: "overview", roles: EVERYONE, open: overview },
  { group: "Set up", title: "Plan", icon: "plan", roles: ["admin"], open: plan },
  { group: "Set up", title: "Monitors", icon: "monitor", roles: EVERYONE, open: monitors },
  { group: "Radio map", title: "Survey", icon: "survey", roles: EVERYONE, open: survey },
  { group: "Radio map", title: "Diagnose", icon: "diagnose", roles: READERS, open: diagnose },
  { group: "Radio map", title: "Maps", icon: "maps", roles: READERS, open: maps },
  { group: "Radio map", title: "Signals", icon: "signals", roles: READERS, open: signals },
  { group: "Watch", title: "Live", icon: "live", roles: EVERYONE, open: live },
  { group: "Watch", title: "History", icon: "history", roles: READERS, open: history },
  { group: "Watch", title: "Alerts", icon: "warn", roles: READERS, open: alerts },
  { group: "Manage", title: "Devices", icon: "device", roles: READERS, open: devices },
  { group: "Manage", title: "Accounts", icon: "key", roles: ["admin"], open: accounts },
  { group: "Manage", title: "Audit", icon: "audit", roles: ["admin"], open: audit },
  { group: "Manage", title: "Settings", icon: "settings", roles: ["admin"], open: settings },
];
const LAST_SITE = "roomprint.site";
// How often ages are brought up to date, and the page is checked for being stale.
const TICK_MS = 500;

export class Shell {
  #visit = new AbortController();
  #site = "";
  #current = PAGES[0];
  /** @type {Page | undefined} */
  #page;
  #menuOpen = false;
  #staleReason = "";

  /**
   * @param {HTMLElement} root @param {import("./session.js").Session} session
   * @param {{signIn: (token: string, lasting: boolean) => Promise<void>, signOut: () => Promise<void>}} actions
   */
  constructor(root, session, { signIn, signOut }) {
    this.root = root;
    this.session = session;
    this.signIn = signIn;
    this.signOut = signOut;
    this.pages = PAGES.filter(({ roles }) => roles.includes(session.who.role));
    this.ownsServer = session.who.role === "admin" && !session.who.site;
  }

  leave() {
    this.#visit.abort();
    dispatchEvent(new Event("leave-page"));
  }

  /** Go to the address, within the open page if that can follow it. */
  follow() {
    const page = this.#page;
    const [path, query] = location.hash.split("?");
    if (!page?.onParamsChange || path !== page.link(this.#current.title.toLowerCase())) return this.route();
    dispatchEvent(new Event("leave-page"));
    page.params = new URLSearchParams(query);
    return page.onParamsChange();
  }

  async route() {
    this.leave();
    this.#visit = new AbortController();
    const { signal } = this.#visit;
    const { sites, who } = this.session;
    if (!sites.length) return this.#welcome();
    const [, site, name, query] = /^#\/([^/]*)\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
    this.#site =
      sites.find((each) => encodeURIComponent(each) === site) ??
      sites.find((each) => each === localStorage.getItem(LAST_SITE)) ??
      sites[0];
    localStorage.setItem(LAST_SITE, this.#site);
    const home = { survey: "survey", read: "live" }[String(who.role)] ?? "overview";
    const named = (/** @type {string} */ wanted) =>
      this.pages.find(({ title }) => title.toLowerCase() === wanted);
    this.#current = named(name) ?? named(home) ?? PAGES[0];
    const params = new URLSearchParams(query);
    window.history.replaceState(
      window.history.state,
      "",
      addressOf(this.#site, this.#current.title.toLowerCase(), params),
    );
    document.title = `${this.#current.title} · ${this.#site} · roomprint`;

    const page = new Page(this.session, this.#site, params, signal);
    const ticking = setInterval(() => this.#tick(page), TICK_MS);
    signal.addEventListener("abort", () => clearInterval(ticking));
    page.show(h("div.skeleton", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i")));
    [this.#page, this.#menuOpen, this.#staleReason] = [page, false, ""];
    this.#draw();
    this.#focusPage();
    scrollTo(0, 0);
    try {
      await this.#current.open(page);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const retry = button("Try again", () => this.route(), { look: "primary" });
      const text = error.passing
        ? `${error.message} The page opens by itself once it is back.`
        : error.message;
      page.show(h("div.card", empty("warn", "This page could not be loaded", text, retry)));
      page.onParamsChange = page.onStaleChange = undefined;
      if (error.passing) serverIsBack(signal).then(() => this.route());
    }
  }

  /** @param {Page} page */
  #tick(page) {
    if (document.hidden) return;
    page.updateAges();
    if (page.staleReason === this.#staleReason) return;
    this.#staleReason = page.staleReason;
    this.#draw();
    page.onStaleChange?.();
  }

  #focusPage() {
    this.root.querySelector("main")?.focus({ preventScroll: true });
  }

  #welcome() {
    const text = "A site is one deployment: a building or a campus, with its floors, monitors and maps.";
    const action =
      this.ownsServer && button("Create a site", () => this.#createSite(), { look: "primary", icon: "plus" });
    const title = this.ownsServer ? "Welcome. Start with a site" : "This server has no site yet";
    render(this.root, doorstep(empty("plan", title, text, action, button("Sign out", this.signOut))));
  }

  async #createSite() {
    const { server, sites } = this.session;
    const name = await askName({ title: "Create a site", confirm: "Create", taken: sites }, async (name) => {
      await server.site(name).ifAbsent().put("", {});
      return name;
    });
    if (!name) return;
    sites.push(name);
    location.hash = addressOf(name, "overview");
  }

  /** @param {boolean} open */
  #setMenu(open) {
    this.#menuOpen = open;
    this.#draw();
  }

  #draw() {
    const menu = iconButton(this.#menuOpen ? "close" : "menu", "Menu", () => this.#setMenu(!this.#menuOpen), {
      "aria-expanded": this.#menuOpen,
    });
    render(
      this.root,
      h(
        "div.shell",
        { "data-menu": this.#menuOpen, "data-stale": Boolean(this.#staleReason) },
        button("Skip to the page", () => this.#focusPage(), { "data-skip": true }),
        h("header.topbar", brand(), h("span.muted", this.#site), menu),
        h("aside.sidebar", brand(), this.#sitePicker(), this.#links(), this.#footer()),
        h("main", { tabindex: -1 }, this.#page?.element),
        this.#staleReason &&
          h(
            "div.stale-warning",
            notice("warn", `${this.#staleReason} What you see may be out of date. Trying again…`),
          ),
      ),
    );
  }

  #sitePicker() {
    const open = (/** @type {string} */ site) =>
      location.assign(addressOf(site, this.#current.title.toLowerCase()));
    return h(
      "div.sites",
      select({ "aria-label": "Site" }, this.session.sites, this.#site, open),
      this.ownsServer && iconButton("plus", "Create a site", () => this.#createSite()),
    );
  }

  #links() {
    const links = this.pages.map((page, index) => [
      page.group && page.group !== this.pages[index - 1].group && h("span.group", page.group),
      h(
        "a",
        {
          href: addressOf(this.#site, page.title.toLowerCase()),
          "aria-current": page === this.#current ? "page" : null,
          onclick: () => this.#setMenu(false),
        },
        icon(page.icon),
        page.title,
      ),
    ]);
    return h("nav", { "aria-label": "Pages" }, links);
  }

  #footer() {
    const { account, role } = this.session.who;
    const reference = {
      icon: /** @type {const} */ ("code"),
      target: "_blank",
      "aria-label": "API reference",
      title: "API reference",
    };
    return h(
      "footer",
      h("span.muted", { title: account && `${account} (${role})` }, account ?? `${role} token`),
      account &&
        iconButton("key", "Change password", () => changeOwnPassword(this.session, account, this.signIn)),
      button(null, "docs", { ...reference, look: "quiet", "data-square": true }),
      iconButton("theme", "Switch between light and dark", switchTheme),
      iconButton("leave", "Sign out", this.signOut),
    );
  }
}
