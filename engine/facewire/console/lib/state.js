// What every screen needs to know of the server, and word of when the gallery has changed.

import { call, listed } from "./api.js";
import { recalled, remember } from "./preferences.js";

const FIRST_COLLECTION = "people";
const changes = new EventTarget();

export const state = {
  system: /** @type {System} */ ({}),
  collections: /** @type {Collection[]} */ ([]),
  /** The one on screen. There is none until somebody is enrolled. */
  collection: /** @type {Collection | undefined} */ (undefined),
};

export async function load() {
  [state.system, state.collections] = await Promise.all([call("console/system"), listed("collections")]);
  const wanted = [state.collection?.name, recalled("collection"), state.system.collection];
  const found = wanted.map((name) => state.collections.find((each) => each.name === name));
  state.collection = found.find(Boolean) ?? state.collections[0];
}

/** Has every screen show the gallery as it now is. */
export async function changed() {
  await load().catch(() => null); // Each screen then meets the failure itself, and shows it.
  changes.dispatchEvent(new Event("change"));
}

/** Notices when somebody else has enrolled or erased anyone, from another page or from the command line. */
export async function noticeChanges() {
  const now = await listed("collections").catch(() => state.collections);
  if (JSON.stringify(now) !== JSON.stringify(state.collections)) await changed();
}

/** @param {AbortSignal | undefined} signal @param {() => unknown} listener */
export function onChange(signal, listener) {
  changes.addEventListener("change", () => signal?.aborted || listener(), { signal });
}

/** @param {string} name */
export function choose(name) {
  remember("collection", name);
  state.collection = state.collections.find((each) => each.name === name);
  return changed();
}

/** The collection's name, for a call. */
export const collection = () => state.collection?.name;

/** The collection to enrol into, which is made if there is none. */
export async function collectionToFill() {
  return (
    collection() ?? (await call("v1/create_collection", { name: FIRST_COLLECTION, exist_ok: true })).name
  );
}

/** Changes the collection on screen. @param {string} method @param {Record<string, unknown>} given */
export async function change(method, given) {
  const reply = await call(`v1/${method}`, { collection: await collectionToFill(), ...given });
  await changed();
  return reply;
}
