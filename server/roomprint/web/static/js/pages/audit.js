// The audit log: who changed what, and who looked at where devices are or were.

import { button, field, segments, select } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { clock, moment, number, sentence } from "../ui/format.js";
import { badge, empty, heading, table } from "../ui/parts.js";

const PAGE_SIZE = 50;
/** @type {Record<Api.AuditInfo["kind"], [Tone, string]>} */
const KINDS = {
  change: ["info", "Change"],
  read: ["plain", "Read"],
  "sign-in": ["good", "Sign-in"],
  refused: ["warn", "Refused"],
};

/** @param {Page} page */
export async function audit(page) {
  const { server, who } = page.session;
  const chosen = (/** @type {string} */ name) => page.params.get(name) ?? "";
  /** @type {Api.AuditInfo[]} */
  let entries = [];
  /** @type {number | null} */
  let next = null;
  let asked = 0;
  // The server's own entries, such as sign-ins, belong to no site. A device belongs to one.
  const isWholeServer = () => !who.site && !chosen("scope") && !chosen("device");

  /** @param {number | null} [after] */
  async function load(after) {
    const mine = ++asked;
    const [kind, by, device, day] = ["kind", "who", "device", "until"].map((name) => chosen(name) || null);
    const until = day ? new Date(`${day}T24:00`).getTime() / 1000 : null;
    const query = { kind, who: by, device, until, after, limit: PAGE_SIZE };
    const found = await (isWholeServer() ? server : page.api).get("/audit", query);
    if (mine !== asked) return;
    [entries, next] = [[...(after ? entries : []), ...found.entries], found.next];
    draw();
  }

  /** @param {string} name @param {string} value */
  function choose(name, value) {
    page.remember(name, value);
    return load();
  }

  function filters() {
    const kinds = Object.entries(KINDS).map(
      ([kind, [, label]]) => /** @type {[string, string]} */ ([kind, label]),
    );
    /** @type {Props["onchange"]} */
    const onchange = ({ target }) => choose("until", target.value);
    return [
      h(
        "div.fields",
        field(
          "Kind",
          select({}, [["", "All"], ...kinds], chosen("kind"), (kind) => choose("kind", kind)),
        ),
        field("Up to", h("input", { type: "date", value: chosen("until"), max: "9999-12-31", onchange })),
      ),
      ["who", "device"].map(
        (name) =>
          chosen(name) &&
          h(
            "div.row",
            button(`Only ${chosen(name)}`, () => choose(name, ""), { icon: "close" }),
          ),
      ),
    ];
  }

  /** @param {Api.AuditInfo} entry */
  function row(entry) {
    const { id, time, last, count, kind, site, device } = entry;
    /** @param {string} name @param {string} value */
    const only = (name, value) =>
      h("a", { href: page.link("audit", { ...Object.fromEntries(page.params), [name]: value }) }, value);
    const isEnrolledHere = site === page.site && !/^deleted-\d+$/.test(device ?? "");
    const cells = [
      [moment(time), count > 1 && h("small", `${number(count)} times, until ${clock(last)}`)],
      [only("who", entry.who), isWholeServer() && site && h("small", `Site ${site}`)],
      badge(...KINDS[kind]),
      [
        h("b", sentence(entry.action).slice(0, -1)),
        h("small", [entry.request, ...detailsOf(entry)].filter(Boolean).join(" · ")),
      ],
      device && (isEnrolledHere ? only("device", device) : device),
    ];
    return { key: id, cells };
  }

  function draw() {
    const scope = isWholeServer() ? "" : "site";
    page.show(
      heading(
        "Audit log",
        "Every change, and every look at where devices are or were. Repeats within an hour share a row.",
        !who.site &&
          !chosen("device") &&
          segments(
            "Scope",
            [
              ["", "Whole server"],
              ["site", "This site"],
            ],
            scope,
            (value) => choose("scope", value),
          ),
      ),
      h(
        "div.card.stack",
        filters(),
        entries.length
          ? table(["When", "Who", "Kind", "What", "Device"], entries.map(row))
          : empty("audit", "No entries", "Nothing in the log matches these choices."),
        next !== null &&
          h(
            "div.row",
            button("Show older", () => load(next)),
          ),
      ),
    );
  }

  await load();
}

/** @param {Api.AuditInfo} entry */
function detailsOf({ details }) {
  return Object.entries(details).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
}
