// Importing the asset register from a table. A dry run comes first, and shows what would change.

import { ask, Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, listed, sentence } from "../ui/format.js";
import { notice, table } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/** @param {Page} page @param {File} file */
export async function importDevices(page, file) {
  /** @type {Api.DeviceImport} */
  const { added, changed, unchanged, bad_rows, warnings } = await page.api.post("/devices", file, {
    dry_run: "true",
  });
  const title = `Import ${file.name}`;
  const notes = warnings.map((warning) => notice("warn", sentence(warning)));
  if (bad_rows.length) {
    const rows = bad_rows.map(({ place, name, problem }) => ({
      key: place,
      cells: [place, name ?? "–", sentence(problem)],
    }));
    const text = `Nothing was imported. Put ${counted(bad_rows.length, "row")} right, and import the file again.`;
    return new Dialog(title).show([notice("bad", text), notes, table(["Where", "Device", "Problem"], rows)]);
  }
  if (!added.length && !changed.length)
    return new Dialog(title).show([h("p", "The register already says all that this table does."), notes]);
  const body = [
    added.length > 0 &&
      h("p", h("b", `${counted(added.length, "device")} will be enrolled: `), listed(added, 8)),
    changed.length > 0 &&
      h("p", h("b", `${counted(changed.length, "device")} will be changed: `), listed(changed, 8)),
    h(
      "p.muted",
      unchanged > 0 && `${counted(unchanged, "row")} would change nothing. `,
      "No device is deleted.",
    ),
    notes,
  ];
  await ask({ title, body, confirm: "Import" }, async () => {
    /** @type {Api.DeviceImport} */
    const done = await page.api.post("/devices", file);
    toast(`Enrolled ${done.added.length} and changed ${done.changed.length}.`);
  });
}
