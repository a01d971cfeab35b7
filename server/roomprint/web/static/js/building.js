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

  /** The floors that have monitors, of which none is listening. */
  get floorsNotListenedTo() {
    const floorsOf = (/** @type {Api.MonitorInfo[]} */ monitors) =>
      new Set(monitors.map((each) => this.floorOf(each)));
    const covered = floorsOf(this.monitors.filter(isListening));
    return [...floorsOf(this.monitors)].filter((floor) => !covered.has(floor));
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

/** @type {Record<Exclude<Api.Installation["state"], "installed">, [Tone, string]>} */
const NOT_INSTALLED = {
  "not installed": ["plain", "Not installed"],
  "code issued": ["plain", "Not installed yet"],
  "code expired": ["warn", "Code expired"],
  joined: ["warn", "Joined, but silent"],
  "token revoked": ["bad", "Token revoked"],
  "token expired": ["bad", "Token expired"],
};

/** @param {Api.MonitorInfo} monitor @param {Api.RadioInfo[]} radios those of it to judge @returns {[Tone, string]} */
export function healthOf(monitor, radios = radiosOf(monitor)) {
  const { state } = monitor.installation;
  if (state !== "installed") return NOT_INSTALLED[state];
  if (radios.some(({ status }) => status === "down")) return ["bad", "Down"];
  return radios.some(({ problem }) => problem) ? ["warn", "Needs attention"] : ["good", "Up"];
}

/** Whether any of its radios is up and capturing. @param {Api.MonitorInfo} monitor */
export const isListening = (monitor) => monitor.radios.some(({ listening }) => listening);

/** In a word or two, for a monitor that is not listening. @param {Api.MonitorInfo} monitor */
export function whyNotListening(monitor) {
  const modes = monitor.radios.filter(({ status }) => status === "up").map(({ health }) => health?.mode);
  if (modes.includes("beacon")) return "beaconing";
  return modes.includes("idle") ? "idle" : healthOf(monitor)[1].toLowerCase();
}

/** @param {{name: string}[]} things */
export const namesOf = (things) => things.map(({ name }) => name);
