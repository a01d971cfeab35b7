// Dates and times by a site's own clock, which need not be the browser's.

export class SiteTime {
  /** @type {Map<string, Intl.DateTimeFormat>} */
  #formats = new Map();

  /** @param {string} zone an IANA name */
  constructor(zone) {
    this.zone = zone;
  }

  /** @param {number} time Unix seconds @param {Intl.DateTimeFormatOptions} options @param {string} [locale] */
  format(time, options, locale) {
    const key = JSON.stringify([options, locale]);
    const format =
      this.#formats.get(key) ?? new Intl.DateTimeFormat(locale, { ...options, timeZone: this.zone });
    this.#formats.set(key, format);
    return format.format(time * 1000);
  }

  /** The date and the time, to the minute. @param {number} time */
  moment(time) {
    return this.format(time, { dateStyle: "medium", timeStyle: "short" });
  }

  /** As in 2027-03-15. @param {number} time */
  date(time) {
    return this.format(time, { dateStyle: "short" }, "sv");
  }

  /** The seconds that the site's clocks show since midnight. @param {number} time */
  ofDay(time) {
    const [hours, minutes] = this.format(time, { timeStyle: "short" }, "sv").split(":").map(Number);
    return 3600 * hours + 60 * minutes;
  }
}
