// Connecting Home Assistant: its integration, and the address and code that the integration asks for.

import { at } from "../api.js";
import { button, copyable } from "../ui/controls.js";
import { Dialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { save } from "../ui/download.js";
import { sentence } from "../ui/format.js";
import { notice, prose } from "../ui/parts.js";

/** @param {Page} page @param {Api.MonitorInfo[]} monitors */
export async function connectHomeAssistant(page, monitors) {
  // Under the name that it joined with before, it keeps its monitors and devices.
  const name = monitors.find(({ hub }) => hub)?.hub ?? "Home Assistant";
  /** @type {Api.HubJoinCode} */
  const { server, code, warning } = await page.api.post(at`/hubs/${name}/join-code`);
  const download = async () =>
    save("roomprint-home-assistant.zip", await page.session.server.file("/home-assistant/integration"));
  const dialog = new Dialog(`Connect ${name}`);
  dialog.show(
    [
      h("p", "Its Bluetooth proxies become monitors, and its areas become zones."),
      h(
        "p",
        "1. Unpack the integration in Home Assistant's configuration folder, and restart Home Assistant.",
      ),
      h("p", button("Download the integration", download)),
      h("p", "2. Under Settings, Devices & services, add the integration roomprint. Give it this address:"),
      copyable(server),
      warning && notice("warn", prose(sentence(warning))),
      h("p", "3. Give it this join code. The code works once, within a day."),
      copyable(code),
    ],
    button("Done", () => dialog.close(), { look: "primary" }),
  );
}
