// How loudly each monitor reads, and how the monitors hear each other.

import { Building } from "../../building.js";
import { segments } from "../../ui/controls.js";
import { RADIO_NAMES } from "../../ui/format.js";
import { heading } from "../../ui/parts.js";
import { gainsCard } from "./gains.js";
import { Links } from "./links.js";

const REFRESH_MS = 2000;

/**
 * What the page's cards are drawn from.
 * @typedef {{page: Page, building: Building, radio: Api.Radio, refresh: () => Promise<void>, draw: () => void}} View
 */

/** @param {Page} page */
export async function signals(page) {
  const links = new Links(page);

  async function refresh() {
    /** @type {[Building, Api.SiteInfo, Api.SelfSurveyInfo[], Api.JobInfo[]]} */
    const [building, site, selfSurveys, jobs] = await Promise.all([
      Building.load(page.api),
      page.api.get(""),
      page.api.list("self-survey"),
      page.api.list("jobs"),
    ]);
    function draw() {
      const { radios } = building;
      const radio = radios.find((each) => each === page.params.get("radio")) ?? radios[0] ?? "ble";
      const choose = (/** @type {Api.Radio} */ chosen) => {
        page.remember("radio", chosen);
        draw();
      };
      const view = { page, building, radio, refresh, draw };
      page.show(
        heading(
          "Signals",
          "How loudly each monitor reads, and how the monitors hear each other.",
          radios.length > 1 &&
            segments(
              "Radio",
              radios.map((each) => [each, RADIO_NAMES[each]]),
              radio,
              choose,
            ),
        ),
        gainsCard(
          view,
          radio in site.maps,
          jobs.findLast((job) => job.kind === "gains" && job.radio === radio),
        ),
        links.card(
          view,
          selfSurveys.filter((each) => each.radio === radio),
        ),
      );
    }
    draw();
  }

  await page.every(REFRESH_MS, refresh);
}
