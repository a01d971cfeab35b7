// Map versions: rebuild, compare, activate and roll back.

import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { moment, number, RADIO_NAMES, sentence } from "../ui/format.js";
import { badge, card, empty, heading, notice, table } from "../ui/parts.js";
import { activate, compare } from "./comparing.js";
import { goTo, preview, waitingNotices } from "./versions.js";

const REFRESH_MS = 1500;
// Each zone drawn makes a version, so the list soon grows long.
const SHOWN_AT_FIRST = 12;

/** @param {Page} page */
export async function maps(page) {
  let most = SHOWN_AT_FIRST;

  async function refresh() {
    // One more than is shown, for the last row to be compared with.
    const query = most === Infinity ? {} : { newest: most + 1 };
    /** @type {[Api.SiteInfo, Api.MapInfo[]]} */
    const [site, all] = await Promise.all([page.api.get(""), page.api.list("maps", query)]);
    const radios = [
      ...new Set([.../** @type {Api.Radio[]} */ (Object.keys(site.needs)), ...all.map((map) => map.radio)]),
    ];
    const none = empty(
      "maps",
      "No map yet",
      "The first is built by itself as soon as there is a survey.",
      button("Go to Survey", page.link("survey"), { look: "primary" }),
    );
    page.show(
      heading(
        "Maps",
        "Each change to the surveys or zones builds a new version. Any version can be restored, with its zones.",
      ),
      h("div.stack", waitingNotices(page, site.needs, refresh)),
      radios.length
        ? radios.map((radio) =>
            versions(radio, all.filter((map) => map.radio === radio).reverse(), site.needs[radio]),
          )
        : h("div.card", none),
    );
  }

  /** @param {Api.Radio} radio @param {Api.MapInfo[]} newestFirst @param {Api.MapNeeds} [needs] */
  function versions(radio, newestFirst, needs) {
    const active = newestFirst.find((map) => map.active);
    const [leftRadio, leftVersion] = page.params.getAll("left");
    const left = newestFirst.find(
      (map) => radio === leftRadio && map.version === Number(leftVersion) && !map.active,
    );
    const go = (/** @type {"previous" | "latest"} */ target) => () =>
      goTo(page, radio, target, newestFirst).finally(refresh);
    // Versions are numbered from 1 and never deleted, so any that were not fetched can be counted.
    const count = newestFirst[0]?.version ?? 0;
    const heldEarlier = newestFirst.filter(
      (map) => active && map.version < active.version && map.problems.length,
    ).length;
    const actions = page.isAdmin && [
      button("Roll back", go("previous"), {
        icon: "undo",
        disabled: !active || heldEarlier === active.version - 1,
      }),
      button(
        needs?.building ? "Building…" : "Rebuild",
        () => page.api.post(`/maps/${radio}/build`).finally(refresh),
        {
          icon: "again",
          disabled: !needs || needs.building,
        },
      ),
    ];
    const rows = newestFirst.flatMap((map, index) =>
      index < most || map.active ? [row(map, newestFirst[index + 1], newestFirst, needs)] : [],
    );
    const showAll = () => {
      most = Infinity;
      return refresh();
    };
    return card(
      {
        title: `${RADIO_NAMES[radio]} map`,
        lead: active ? `Version ${active.version} is locating devices.` : "No version is active.",
        actions,
      },
      needs?.error && notice("bad", `The last build failed. ${sentence(needs.error)}`),
      active?.pinned &&
        notice(
          "info",
          [
            left && `Rolled back from version ${left.version}. `,
            `Version ${active.version} is pinned: new versions are built, and wait.`,
          ],
          page.isAdmin &&
            left &&
            button(
              `Return to version ${left.version}`,
              () => activate(page, left, newestFirst).finally(refresh),
              {
                icon: "redo",
              },
            ),
          page.isAdmin && button("Follow the newest", go("latest")),
        ),
      rows.length > 0 && table(["Version", "Built", "#Fingerprints", "#Surveyed zones", ""], rows),
      count > most && button(`Show all ${count}`, showAll, { look: "quiet" }),
    );
  }

  /** @param {Api.MapInfo} map @param {Api.MapInfo | undefined} earlier @param {Api.MapInfo[]} all @param {Api.MapNeeds} [needs] */
  function row(map, earlier, all, needs) {
    const pin = () => goTo(page, map.radio, map.version, all).finally(refresh);
    const isWaiting = needs?.waiting?.version === map.version;
    const cells = [
      h(
        "span.row",
        h("b", `v${map.version}`),
        map.active && badge("good", map.pinned ? "Active, pinned" : "Active"),
        map.problems.length > 0 && (isWaiting ? badge("warn", "Waiting") : badge("info", "Held back")),
      ),
      moment(map.created),
      number(map.fingerprints),
      Object.keys(map.coverage).length,
      page.isAdmin && [
        earlier &&
          button(`Compare with v${earlier.version}`, () => compare(page, earlier, map, all).then(refresh), {
            look: "quiet",
          }),
        !map.active &&
          all.some(({ active }) => active) &&
          button("Preview", () => preview(page, map.radio, map.version), { look: "quiet" }),
        map.active
          ? button("Pin", pin, { disabled: map.pinned })
          : !isWaiting && button("Activate", () => activate(page, map, all).finally(refresh)),
      ],
    ];
    return { key: map.version, cells };
  }

  await page.every(REFRESH_MS, refresh);
}
