// Pictures of faces. Those that come into view are fetched together, in one call.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { collection, onChange } from "../lib/state.js";
import { coalesced } from "../lib/tasks.js";

const [BATCH, KEPT] = [96, 1500];
const LISTS = /** @type {Record<string, string>} */ ({ person: "people", face: "faces", visit: "visits" });

/** By key. Null for what has no picture. @type {Map<string, string | null>} */
const known = new Map();
/** @type {WeakMap<Element, { list: string, id: string, key: string }>} */
const subjects = new WeakMap();
/** @type {Set<Element>} */
const wanted = new Set();
let fetching = false;

const fetchSoon = coalesced(10, fetchWanted);
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) wanted[isIntersecting ? "add" : "delete"](target);
    fetchSoon();
  },
  { rootMargin: "400px" },
);

onChange(undefined, () => {
  known.clear(); // A name may now be somebody else's.
  fetchSoon();
});

/** @param {Subject} subject */
export function avatar(subject) {
  const [[kind, id]] = Object.entries(subject);
  const element = h("span", { class: "avatar" });
  const key = JSON.stringify([collection(), kind, id]);
  subjects.set(element, { list: LISTS[kind], id, key });
  if (known.has(key)) show(element, known.get(key));
  else observer.observe(element);
  return element;
}

async function fetchWanted() {
  if (fetching) return;
  fetching = true;
  try {
    while (wanted.size) await fetchBatch([...wanted].slice(0, BATCH));
  } catch {
    // They stay wanted, for when the server is back. The screen's own calls report the failure.
  } finally {
    fetching = false;
  }
}

/** @param {Element[]} elements */
async function fetchBatch(elements) {
  const batch = elements.flatMap((element) => subjects.get(element) ?? []);
  /** @type {Record<string, string[]>} */
  const asked = { people: [], faces: [], visits: [] };
  for (const { list, id } of batch) if (!asked[list].includes(id)) asked[list].push(id);
  const reply = await call("console/thumbnails", { collection: collection(), ...asked });
  if (known.size > KEPT) known.clear();
  batch.forEach(({ list, id, key }, i) => {
    known.set(key, reply[list][asked[list].indexOf(id)]);
    show(elements[i], known.get(key));
    observer.unobserve(elements[i]);
    wanted.delete(elements[i]);
  });
}

/** @param {Element} element @param {string | null} [jpeg] */
function show(element, jpeg) {
  if (jpeg)
    element.replaceChildren(h("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: "", draggable: "false" }));
}
