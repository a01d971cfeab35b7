// The opt-out list, a card of the Settings page.

import { Problem } from "../api.js";
import { button, field, iconButton, textInput } from "../ui/controls.js";
import { ask, askFirst, textOf } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { card, table } from "../ui/parts.js";

/** @param {Page} page @param {Api.OptOutInfo[]} optOuts @param {() => Promise<void>} refresh */
export function optOutsCard(page, optOuts, refresh) {
  /** @param {Api.OptOutInfo} optOut */
  function row({ id, address, has_irk, note, warning }) {
    const what = address ?? (note || "this device");
    const remove = () =>
      askFirst(`Count ${what} again?`, "It becomes a stranger like any other.", "Remove", () =>
        page.api.delete(`/opt-outs/${id}`).then(refresh),
      );
    const identity = [address && h("code", address), has_irk && "Known by its IRK"];
    return {
      key: id,
      cells: [
        h("div", identity, warning && h("small.fix", warning)),
        note,
        iconButton("remove", `Remove ${what}`, remove),
      ],
    };
  }

  function add() {
    const body = [
      field("Address", textInput("address", { required: false }), "A MAC address or a beacon identity."),
      field(
        "Or its identity resolving key (IRK)",
        textInput("irk", { required: false }),
        "For a phone or watch whose BLE address changes. It is never shown again.",
      ),
      field("Note", textInput("note", { required: false }), "Such as who asked, to find the entry again."),
    ];
    return ask({ title: "Opt a device out", confirm: "Opt out", body }, async (values) => {
      const [address, irk] = [textOf(values, "address") || null, textOf(values, "irk") || null];
      if (!address === !irk) throw new Problem("Give either an address or an IRK.");
      await page.api.post("/opt-outs", { address, irk, note: textOf(values, "note") });
      await refresh();
    });
  }

  return card(
    {
      title: "Opt-out list",
      lead: "These devices are dropped on arrival: never stored, located or counted.",
      actions: button("Add a device", add, { icon: "plus" }),
    },
    optOuts.length > 0 && table(["Identity", "Note", ""], optOuts.map(row)),
  );
}
