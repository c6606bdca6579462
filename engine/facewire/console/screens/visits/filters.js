// Which visits to show. The choice outlasts a visit to another screen, and is never in the address.

import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { pick } from "../../lib/files.js";
import { isoDay, midnight } from "../../lib/format.js";
import { collection } from "../../lib/state.js";
import { button, named, select } from "../../parts/controls.js";
import { nameField } from "../../parts/name-field.js";

/** @typedef {{ day?: Date, person?: string, source?: string, visitor?: string, like?: File }} Filters */

/** @type {Filters} */
let filters = {};
/** @type {string | undefined} */
let filtered;

/** Those of the collection on screen. */
function current() {
  if (filtered !== collection()) [filters, filtered] = [{}, collection()];
  return filters;
}

/** @param {Filters} wanted */
export function showVisitsOf(wanted) {
  [filters, filtered] = [wanted, collection()];
  if (location.hash === "#/visits") dispatchEvent(new Event("hashchange"));
  else location.hash = "#/visits";
}

/** Those that a view heeds. @param {string} view @returns {Filters} */
export function filtersOf(view) {
  const { day, person, source } = current();
  if (view === "day") return { day: day ?? midnight(new Date()), person, source };
  return view === "unknown" ? { day, source } : current();
}

/** As the arguments of a call. @param {string} view */
export function wanted(view) {
  const { day, ...rest } = filtersOf(view);
  const period = { since: day?.toISOString(), until: day && midnight(day, 1).toISOString() };
  return { collection: collection(), ...period, ...rest, unknown: view === "unknown" };
}

/** @param {string} view @param {AbortSignal} signal @param {() => unknown} changed */
export function filterBar(view, signal, changed) {
  const date = h("input", { type: "date", "aria-label": "Day" });
  const tags = h("div", { class: "row" });
  const camera = select([["", "All cameras"]], "", (name) => set({ source: name || undefined }));
  camera.ariaLabel = "Camera";
  const person = nameField("Person", { value: current().person, take: (name) => set({ person: name }) });
  const step = (/** @type {number} */ days) => () =>
    set({ day: midnight(filtersOf(view).day ?? midnight(new Date(), -days), days) });
  const everyDay = button("All days", () => set({ day: undefined }), { kind: "quiet" });

  /** @param {Filters} change */
  function set(change) {
    Object.assign(current(), change);
    show();
    changed();
  }

  function show() {
    const { day, like, visitor } = filtersOf(view);
    if (document.activeElement !== date) date.value = day ? isoDay(day) : "";
    everyDay.hidden = !day || view === "day";
    const tag = (/** @type {Child} */ words, /** @type {Filters} */ without) =>
      h(
        "span",
        { class: "tag" },
        h("span", { class: "clipped" }, words),
        button("Remove this filter", () => set(without), { icon: "close", kind: "quiet small", bare: true }),
      );
    fill(
      tags,
      like && tag(["Like ", named(like.name)], { like: undefined }),
      visitor && tag("One visitor", { visitor: undefined }),
    );
  }

  /** @param {string[]} names */
  function addCameras(names) {
    for (const name of names) {
      if (![...camera.options].some(({ value }) => value === name)) camera.add(new Option(name, name));
    }
    camera.value = current().source ?? "";
  }

  // A year that is half typed is no day yet.
  date.onchange = () =>
    /^0/.test(date.value) || set({ day: date.value ? new Date(`${date.value}T00:00`) : undefined });
  Object.assign(person.input, { type: "search", placeholder: "Any person", required: false });
  person.input.addEventListener(
    "input",
    () => !person.input.value && current().person && set({ person: undefined }),
  );
  const byPerson = h("form", {}, person.element);
  byPerson.onsubmit = (event) => {
    event.preventDefault();
    set({ person: person.value() || undefined });
  };
  const searchByPhoto = (/** @type {File} */ like) => set({ like });
  const choosePhoto = () => void pick().then(([found]) => found && searchByPhoto(found.file));

  show();
  addCameras([current().source ?? ""]);
  call("console/sources", { collection: collection() }, signal).then(addCameras, () => null); // The list reports it.
  const element = h(
    "div",
    { class: "toolbar filters" },
    h(
      "div",
      { class: "days" },
      button("The day before", step(-1), { icon: "back", bare: true }),
      date,
      button("The day after", step(1), { icon: "forward", bare: true }),
      everyDay,
    ),
    view !== "unknown" && byPerson,
    h("div", {}, camera),
    !view && button("Search by photo", choosePhoto, { icon: "photo" }),
    tags,
  );
  return { element, searchByPhoto, addCameras };
}
