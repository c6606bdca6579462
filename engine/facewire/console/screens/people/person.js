// One person: their photos and labels, and all that can be done with them.

import { ApiError, call, listed } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, date } from "../../lib/format.js";
import { collection, onChange } from "../../lib/state.js";
import { newest } from "../../lib/tasks.js";
import { avatar } from "../../parts/avatars.js";
import { button, chip, named, problem, waiting } from "../../parts/controls.js";
import { openDialog } from "../../parts/dialogs.js";
import { showVisitsOf } from "../visits/filters.js";
import { addPerson } from "./add.js";
import { eraseFace, forget, merge, moveFace, rename } from "./corrections.js";
import { editLabels } from "./labels.js";

/** @param {string} name */
export function openPerson(name) {
  const dialog = openDialog(named(name), "wide");
  const next = newest(dialog.signal);
  let loaded = false;

  async function load() {
    const turn = next();
    try {
      const [person, faces] = await Promise.all([
        call("console/person", { collection: collection(), name }),
        listed("faces", { collection: collection(), person: name }),
      ]);
      if (turn.aborted) return;
      loaded = true;
      fill(dialog.body, details(person, faces));
      if (document.activeElement === document.body) dialog.element.querySelector("button")?.focus();
    } catch (error) {
      // They have been renamed, merged or forgotten.
      if (loaded && error instanceof ApiError && error.reason === "NOT_FOUND") dialog.close();
      else fill(dialog.body, problem(error, load));
    }
  }

  fill(dialog.body, waiting("Loading…"));
  onChange(dialog.signal, load);
  load();
}

/** @param {Person} person @param {EnrolledFace[]} faces */
function details(person, faces) {
  const { name } = person;
  const labels = Object.entries(person.labels).map(([label, text]) =>
    chip([named(label), " ", h("b", {}, named(text))]),
  );
  const look = { kind: "small quiet", bare: true };
  const photos = faces.map(({ id, size, enrolled_at }, i) =>
    h(
      "figure",
      {},
      avatar({ face: id }),
      h(
        "figcaption",
        {},
        h("span", { class: "muted", title: `The face is ${size} pixels wide.` }, date(enrolled_at)),
        button(`Move photo ${i + 1} to someone else`, () => moveFace(name, id), { icon: "move", ...look }),
        button(`Erase photo ${i + 1}`, () => eraseFace(name, id), { icon: "erase", ...look }),
      ),
    ),
  );
  const section = (/** @type {string} */ title, /** @type {Child} */ action) =>
    h("div", { class: "row spread" }, h("h3", { class: "section" }, title), action);
  return [
    section(
      count(faces.length, "photo"),
      button("Add photos", () => addPerson(name), { icon: "add", kind: "small" }),
    ),
    h("div", { class: "photos" }, photos),
    section(
      "Labels",
      button("Edit labels", () => editLabels(person), { icon: "edit", kind: "small" }),
    ),
    labels.length
      ? h("div", { class: "chips" }, labels)
      : h("p", { class: "muted" }, "None yet. A label is a note such as a team."),
    h(
      "div",
      { class: "row foot" },
      button("Visits", () => showVisitsOf({ person: name }), { icon: "clock" }),
      button("Rename", () => rename(name, openPerson), { icon: "edit" }),
      button("Merge", () => merge(name), { icon: "merge" }),
      button("Forget", () => forget(name), { icon: "erase", kind: "wary push" }),
    ),
  ];
}
