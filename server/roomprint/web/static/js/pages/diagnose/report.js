// A diagnosis and its views, as the server's job left them.

/** @typedef {{method: string, vectors: string}} ViewChoice */
/** @typedef {Record<string, {index: number[], dbm: number[]}>} Signals by monitor */

// These take a moment beside a t-SNE, so they are made with every diagnosis and switching to them is instant.
const QUICK_VIEWS = ["pca-ternary", "pca-raw", "lda-ternary", "lda-raw"];

export class Report {
  /** @type {Promise<Signals> | undefined} */
  #signals;
  /** @type {Map<number, string>} the zone that each outlier resembles */
  #looksLike;

  /** @param {Page} page @param {Api.JobInfo} job @param {Api.Diagnosis & {surveys: Api.Origin[]}} diagnosis @param {Api.Views} views */
  constructor(page, job, diagnosis, views) {
    this.api = page.api;
    this.job = job;
    this.diagnosis = diagnosis;
    this.views = views;
    this.rows = views.rows;
    this.indexOfRow = new Map(views.rows.row.map((row, index) => [row, index]));
    /** In the server's order, in which neighbours follow each other and so get unlike colours here. */
    this.zones = views.zones.map(({ zone }) => zone);
    this.indicesOfZone = Map.groupBy(views.rows.zone.keys(), (index) => views.rows.zone[index]);
    this.#looksLike = new Map(diagnosis.outliers.map(({ row, looks_like_zone }) => [row, looks_like_zone]));
  }

  /** The rows by zone, for the two layers that tell zones apart. @param {import("./layers.js").Layer} layer */
  groups(layer) {
    if (layer === "zones") return this.zones.map((name) => ({ name, indices: this.indicesIn([name]) }));
    const proposed = layer === "proposed" ? this.diagnosis.proposed_zones : [];
    return proposed.map(({ name, rows }) => ({ name, indices: this.indicesOf(rows) }));
  }

  /** @param {Page} page @param {Api.JobInfo} job one that is done */
  static async load(page, job) {
    const [{ result }, views] = await Promise.all([
      page.api.get(`/jobs/${job.id}`),
      page.api.file(`/jobs/${job.id}/files/views.json`),
    ]);
    return new Report(page, job, result, JSON.parse(await views.text()));
  }

  /**
   * @param {Page} page @param {Api.MapInfo} map
   * @param {{view: ViewChoice, zoom?: string[], propose?: number}} wish @returns {Promise<Api.JobInfo>}
   */
  static ask(page, { radio, version }, { view, zoom = [], propose }) {
    const views = [...new Set([`${view.method}-${view.vectors}`, ...QUICK_VIEWS])];
    return page.api.post(`/maps/${radio}/diagnose`, {
      version,
      options: { views, zoom, propose_zones: propose },
    });
  }

  /** A job that names no version is of the surveys as they stood at its time. @param {Report} other */
  hasRowsOf({ job }) {
    const { radio, options } = this.job;
    return Boolean(options.version) && job.radio === radio && job.options.version === options.version;
  }

  /** Keep the projections of an earlier diagnosis of the same rows. @param {Report} earlier */
  inherit(earlier) {
    this.views.projections.push(
      ...earlier.views.projections.filter(({ view, zoom }) => !zoom && !this.projection(view, false)),
    );
  }

  /** @param {ViewChoice} choice @param {boolean} zoomed */
  projection({ method, vectors }, zoomed) {
    return this.views.projections.find(
      ({ view, zoom }) => view.method === method && view.vectors === vectors && zoom === zoomed,
    );
  }

  signals() {
    this.#signals ??= this.api
      .file(`/jobs/${this.job.id}/files/signals.json`)
      .then(async (file) => JSON.parse(await file.text()));
    this.#signals.catch(() => {
      this.#signals = undefined;
    });
    return this.#signals;
  }

  /** @param {number[]} rows the report's numbers @returns {number[]} indices */
  indicesOf(rows) {
    return rows.map((row) => this.indexOfRow.get(row)).filter((index) => index !== undefined);
  }

  /** Whether these outliers all resemble one zone. @param {number[]} rows the report's numbers */
  lookAlike(rows) {
    return new Set(rows.map((row) => this.#looksLike.get(row))).size === 1;
  }

  /** @param {string[]} zones */
  indicesIn(zones) {
    return zones.flatMap((zone) => this.indicesOfZone.get(zone) ?? []);
  }

  /** The report numbers rows on from one survey to the next. @param {number} row @returns {{survey: number, row: number}} */
  originOf(row) {
    const { id, offset } =
      this.diagnosis.surveys.findLast((survey) => survey.offset < row) ?? this.diagnosis.surveys[0];
    return { survey: id, row: row - offset };
  }
}
