import { byName, RADIO_NAMES } from "./ui/format.js";

/** @typedef {Api.ZoneInfo & {polygon: Point[]}} DrawnZone */
/** @typedef {Api.MonitorInfo & {x: number, y: number}} PlacedMonitor */

/** @type {Api.FloorInfo} Stands in until the site has a floor. */
const UNNAMED = { name: "", plan: null, scale: null, etag: "" };

/** A site's floors, zones and monitors. */
export class Building {
  /** @param {Api.FloorInfo[]} floors @param {Api.ZoneInfo[]} zones @param {Api.MonitorInfo[]} monitors */
  constructor(floors, zones, monitors) {
    this.floors = floors;
    this.zones = zones.sort((a, b) => byName(a.name, b.name));
    this.monitors = monitors.sort((a, b) => byName(a.name, b.name));
    this.zoneNamed = new Map(zones.map((zone) => [zone.name, zone]));
  }

  /** @param {import("./api.js").Client} api */
  static async load(api) {
    return new Building(
      ...(await Promise.all([api.list("floors"), api.list("zones"), api.list("monitors")])),
    );
  }

  /** The floor of this name, or else the first. @param {string | null} [name] */
  floor(name) {
    return this.floors.find((floor) => floor.name === name) ?? this.floors[0] ?? UNNAMED;
  }

  /** A floor of an earlier load, under its present name. @param {Building} earlier @param {string} name */
  floorAfter(earlier, name) {
    // Floors are listed by age, so a renamed one keeps its place.
    const inItsPlace = this.floors[namesOf(earlier.floors).indexOf(name)];
    return this.floors.find((floor) => floor.name === name) ?? inItsPlace ?? this.floor();
  }

  /**
   * The floor to draw something on. A survey of one floor often names none.
   * @param {{floor?: string | null, zone?: string | null}} thing
   */
  floorOf({ floor, zone }) {
    return floor || this.zoneNamed.get(zone ?? "")?.floor || this.floor().name;
  }

  /** @param {string} floor */
  zonesOn(floor) {
    return /** @type {DrawnZone[]} */ (
      this.zones.filter((zone) => zone.polygon && this.floorOf(zone) === floor)
    );
  }

  /** @param {string} floor */
  monitorsOn(floor) {
    const placed = this.monitors.filter((monitor) => monitor.x !== null && this.floorOf(monitor) === floor);
    return /** @type {PlacedMonitor[]} */ (placed);
  }

  /** The radios that some monitor has reported with. */
  get radios() {
    return [...new Set(this.monitors.flatMap(radiosOf).map(({ radio }) => radio))].sort();
  }
}

/** Where stored surveys were made, with either radio. @param {import("./api.js").Client} api */
export async function surveyedPoints(api) {
  return (await Promise.all(Object.keys(RADIO_NAMES).map((radio) => api.list("coverage", { radio })))).flat();
}

/** Those that it has shown itself to have. @param {Api.MonitorInfo} monitor */
export const radiosOf = (monitor) => monitor.radios.filter(({ status }) => status !== "never seen");

/** @param {Api.RadioInfo[]} radios of one monitor @returns {[Tone, string]} */
export function healthOf(radios) {
  if (!radios.length) return ["plain", "Never seen"];
  if (radios.some(({ status }) => status === "down")) return ["bad", "Down"];
  return radios.some(({ problem }) => problem) ? ["warn", "Needs attention"] : ["good", "Up"];
}

/** @param {{name: string}[]} things */
export const namesOf = (things) => things.map(({ name }) => name);
