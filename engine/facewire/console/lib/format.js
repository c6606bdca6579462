// Numbers, times and errors in words.

import { ApiError } from "./api.js";

const DAY_MS = 86_400_000;
const TIME = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const DAY = new Intl.DateTimeFormat(undefined, { weekday: "long", day: "numeric", month: "long" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** The server's own words for these speak of arguments that the console has no field for. */
const PLAINLY = /** @type {Record<string, string>} */ ({
  NO_FACE: "No face was found in the photo.",
  SEVERAL_FACES: "The photo shows more than one person.",
  RESOURCE_EXHAUSTED: "The server is too busy. Try again in a moment.",
});

/** @param {unknown} error */
export function explained(error) {
  if (error instanceof ApiError) return PLAINLY[error.reason] ?? error.message;
  return error instanceof Error ? error.message : String(error);
}

/** @param {number} number @param {string} one @param {string} [many] */
export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString()} ${number === 1 ? one : many}`;

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string | number} moment */
export const time = (moment) => TIME.format(new Date(moment));

/** @param {string} moment */
export const date = (moment) => DATE.format(new Date(moment));

/** @param {string | Date} moment */
export function day(moment) {
  const ago = Math.round((+midnight(new Date()) - +midnight(new Date(moment))) / DAY_MS);
  return ["Today", "Yesterday"][ago] ?? (ago < 300 ? DAY : DATE).format(new Date(moment));
}

/** @param {string} moment */
export const dayAndTime = (moment) => `${day(moment)}, ${time(moment)}`;

/** When the day begins here, `later` days on. @param {Date} moment */
export const midnight = (moment, later = 0) =>
  new Date(moment.getFullYear(), moment.getMonth(), moment.getDate() + later);

/** As a date field holds it. @param {Date} moment */
export const isoDay = (moment) =>
  new Date(+moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${Math.max(Math.floor(seconds), 1)} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes < 2880
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : `${Math.floor(minutes / 1440)} days`;
}

/** A name as it is stored. macOS spells accents in file names otherwise than keyboards do.
 * @param {string} text */
export const asName = (text) => text.normalize("NFC").trim();
