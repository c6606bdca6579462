// Calls to the server. Arguments travel in the body, so no name is ever in a URL.

import { recalled, remember } from "./preferences.js";

export const OFFLINE = "OFFLINE";

export class ApiError extends Error {
  /** @param {string} reason @param {string} message @param {Record<string, string>} [metadata] */
  constructor(reason, message, metadata = {}) {
    super(message);
    this.reason = reason;
    this.metadata = metadata;
  }
}

/** Gets a "doubt" event whenever a call finds the server gone, or the token no longer good. */
export const doubts = new EventTarget();

let token = recalled("token");

export const heldToken = () => token;

/** @param {string | null} given @param {boolean} [lasting] */
export function holdToken(given, lasting) {
  token = given;
  remember("token", given, lasting);
}

/** @param {string} route @param {RequestInit} options @param {string | null} [bearer] */
export async function request(route, options, bearer = token) {
  const headers = bearer ? { authorization: `Bearer ${bearer}` } : undefined;
  let response;
  try {
    response = await fetch(route, { ...options, headers });
  } catch (error) {
    if (options.signal?.aborted) throw error;
  }
  if (response?.ok) return response;
  const body = await response?.json().catch(() => null);
  const error = body?.error
    ? new ApiError(body.error.reason, body.error.message, body.error.metadata)
    : unexplained(response?.status);
  if (route !== "v1/session" && [OFFLINE, "UNAUTHENTICATED"].includes(error.reason)) {
    doubts.dispatchEvent(new Event("doubt"));
  }
  throw error;
}

/** @param {string} route @param {Record<string, unknown>} [given] @param {AbortSignal} [signal] */
export function post(route, given = {}, signal) {
  return request(route, { method: "POST", body: encoded(given), signal });
}

/** @param {string} route @param {Record<string, unknown>} [given] @param {AbortSignal} [signal]
 * @returns {Promise<any>} */
export async function call(route, given, signal) {
  return (await post(route, given, signal)).json();
}

/** Every entry of a listing. @param {string} name @param {Record<string, unknown>} [given]
 * @returns {Promise<any[]>} */
export async function listed(name, given) {
  const entries = [];
  let page_token = "";
  do {
    const page = await call(`v1/${name}`, { ...given, page_size: 1000, page_token });
    entries.push(...page[name]);
    page_token = page.next_page_token;
  } while (page_token);
  return entries;
}

/** A box as an argument. @param {Box} box */
export const boxArgument = ({ x, y, width, height }) => [x, y, width, height];

/** The arguments that are set, as a form's or a query's fields. @param {Record<string, unknown>} given */
export function fields(given) {
  return Object.entries(given).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .map((each) => /** @type {const} */ ([name, each instanceof Blob ? each : String(each)])),
  );
}

/** @param {Record<string, unknown>} given */
function encoded(given) {
  if (!Object.values(given).some((value) => value instanceof Blob)) {
    return JSON.stringify(given);
  }
  const form = new FormData();
  for (const [name, value] of fields(given)) form.append(name, value);
  return form;
}

/** A failure that did not come from facewire, but from the network or a proxy. @param {number} [status] */
function unexplained(status) {
  if (status === 413)
    return new ApiError("TOO_LARGE", "The file is too large for the proxy before the server.");
  if (status && status < 500)
    return new ApiError("UNKNOWN", `The request was refused with status ${status}.`);
  return new ApiError(OFFLINE, "The server cannot be reached.");
}
