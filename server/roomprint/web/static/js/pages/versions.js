// Choosing a map version: going to another, and dealing with one that a check has held back.

import { Problem } from "../api.js";
import { stepOf } from "../page.js";
import { button, check, field, select } from "../ui/controls.js";
import { ask, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { number, percent, RADIO_NAMES, sentence } from "../ui/format.js";
import { notice, progress, table } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/** @type {[string, string][]} How far back a preview can go, in minutes. */
const PREVIEW_SPANS = [
  ["10", "The last 10 minutes"],
  ["60", "The last hour"],
  ["480", "The last 8 hours"],
  ["1440", "The last day"],
];

/** @param {string} list its tag and class @param {string[]} sentences */
const bullets = (list, sentences) =>
  sentences.length > 0 &&
  h(
    list,
    sentences.map((text) => h("li", text)),
  );

/**
 * Say what going to a version will change, and go there. Any target but "latest" is pinned.
 * After a roll-back, the address keeps the radio and the version that redoes it, as `left`.
 * @param {Page} page @param {Api.Radio} radio @param {"previous" | "latest" | number} target @param {Api.MapInfo[]} all
 */
export async function goTo(page, radio, target, all) {
  const active = all.find((map) => map.radio === radio && map.active);
  /** @type {Api.Effects} */
  const { version, changes, notes, undo } = await page.api.get(`/maps/${radio}/effects`, { to: target });
  const api = active ? page.api.ifUnchanged(active) : page.api.ifAbsent();
  const go = () => api.post(`/maps/${radio}/${target === "latest" ? "unpin" : `${version}/activate`}`);
  if (!changes.length && (target === "latest" || version === active?.version)) return go();
  const held = all.find((map) => map.radio === radio && map.version === version)?.problems ?? [];
  const verb = active && version < active.version ? "Roll back" : "Activate";
  const body = [
    held.map(({ message }) => notice("warn", `It was held back. ${sentence(message)}`)),
    h("p", changes.length ? "The site changes with the map:" : "No zone, outline or exclusion changes."),
    bullets("ul.changes", changes),
    bullets("ul.notes", notes),
    undo !== null && undo !== version && h("p.muted", `To undo this, activate version ${undo}.`),
  ];
  const title = `${verb === "Roll back" ? "Roll back to" : verb} version ${version}?`;
  return ask({ title, confirm: verb, body, danger: changes.length > 0 && undo === null }, async () => {
    await go();
    if (verb === "Roll back" && active) page.remember("left", radio, String(undo ?? active.version));
    else page.remember("left");
  });
}

/**
 * A notice for each radio whose newest version waits: why, and for an admin what can be done.
 * @param {Page} page @param {Api.SiteInfo["needs"]} needs @param {() => unknown} [refresh]
 */
export function waitingNotices(page, needs, refresh) {
  return Object.entries(needs).map(
    ([radio, { waiting }]) =>
      waiting && waitingNotice(page, /** @type {Api.Radio} */ (radio), waiting, refresh),
  );
}

/** @param {Page} page @param {Api.Radio} radio @param {Api.Waiting} waiting @param {() => unknown} [refresh] */
function waitingNotice(page, radio, { version, problems }, refresh) {
  const reasons = problems.map(({ message }) => h("p", sentence(message)));
  const culprits = problems.flatMap(({ surveys }) => surveys);
  const which = `survey${culprits.length > 1 ? "s" : ""} ${culprits.join(", ")}`;
  const setAside = async () => {
    await page.api.change(
      culprits.map((id) => ["PATCH", `/surveys/${id}`, { enabled: false }]),
      {},
    );
    toast(`Set aside ${which}. The Survey page can bring that back.`);
    await refresh?.();
  };
  const accept = () =>
    ask(
      { title: `Make version ${version} live anyway?`, confirm: "Accept", danger: true, body: reasons },
      () => page.api.post(`/maps/${radio}/${version}/accept`),
    ).finally(refresh);
  return notice(
    "warn",
    [h("b", `Version ${version} of the ${RADIO_NAMES[radio]} map waits for an admin.`), reasons],
    page.isAdmin && culprits.length > 0 && button(`Set aside ${which}`, setAside, { look: "primary" }),
    page.isAdmin && button("Preview", () => preview(page, radio, version)),
    page.isAdmin && button("Accept", accept),
  );
}

/** Where a version would have put the devices that were heard lately. @param {Page} page @param {Api.Radio} radio @param {number} version */
export async function preview(page, radio, version) {
  const dialog = new Dialog(`Preview of version ${version}`);
  /** @param {string} minutes @param {boolean} strangers */
  async function replay(minutes, strangers) {
    const choices = [
      field("Readings from", select({ name: "minutes" }, PREVIEW_SPANS, minutes)),
      check(
        "Include strangers",
        { name: "strangers", checked: strangers },
        "As far back as their readings are kept.",
      ),
    ];
    const buttons = [button("Close", () => dialog.close()), h("button.button", "Try again")];
    /** @param {Child} outcome */
    const show = (outcome) =>
      dialog.show([outcome, choices], buttons, (values) =>
        replay(String(values.get("minutes")), values.has("strangers")),
      );
    dialog.show(progress("Starting…", 0));
    try {
      const job = await page.api.post(`/maps/${radio}/preview`, {
        version,
        minutes: Number(minutes),
        strangers,
      });
      show(differences(await resultOf(page, job, dialog), strangers));
    } catch (error) {
      if (error instanceof Problem) show(notice("bad", error.message));
      else if (!dialog.signal.aborted) throw error;
    }
  }
  await replay("60", false);
  await dialog.closed;
}

/** @param {Api.Preview} found @param {boolean} strangers */
function differences({ changed_share, changes, active, tried }, strangers) {
  const [whom, versions] = [strangers ? "devices" : "enrolled devices", [active, tried]];
  return [
    h(
      "p",
      `It would have put ${whom} in another zone ${percent(changed_share)} of the time. That does not say which version is right.`,
    ),
    table(
      ["Version", "#Changes of zone", "#Mean confidence"],
      versions.map(({ version, zone_changes, mean_confidence }, key) => ({
        key,
        cells: [key ? `v${version}` : `v${version}, active`, number(zone_changes), percent(mean_confidence)],
      })),
    ),
    changes.length > 0 &&
      table(
        [`Zone on v${active.version}`, `Zone on v${tried.version}`, "#Seconds"],
        changes.map(({ active_zone, tried_zone, device_seconds }, key) => ({
          key,
          cells: [active_zone ?? "No zone", tried_zone ?? "No zone", number(device_seconds)],
        })),
      ),
  ];
}

/** Wait for a job, with its progress in a dialog. @param {Page} page @param {Api.JobInfo} job @param {Dialog} dialog */
async function resultOf(page, job, dialog) {
  try {
    return await page.finished(job, (now) => dialog.show(progress(stepOf(now), now.progress)), dialog.signal);
  } catch (error) {
    // Nobody is waiting for it any more, and it would hold up other jobs.
    if (dialog.signal.aborted) await page.api.delete(`/jobs/${job.id}`);
    throw error;
  }
}

/**
 * Show a job's progress in a dialog, and then its result, until the dialog is closed.
 * @template T
 * @param {Page} page @param {Api.JobInfo} job @param {string} title @param {(result: T, dialog: Dialog) => void} show
 */
export async function showJob(page, job, title, show) {
  const dialog = new Dialog(title);
  try {
    show(await resultOf(page, job, dialog), dialog);
  } catch (error) {
    if (error instanceof Problem) dialog.show(notice("bad", error.message));
    else if (!dialog.signal.aborted) throw error;
  }
  await dialog.closed;
}
