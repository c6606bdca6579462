// Adding one person, or more photos of one.

import { fill, h } from "../../lib/dom.js";
import { droppable, pick } from "../../lib/files.js";
import { button, chip, named } from "../../parts/controls.js";
import { ask } from "../../parts/dialogs.js";
import { nameField } from "../../parts/name-field.js";
import { shoot } from "../../parts/photo-sources.js";
import { enrolAll } from "./enrolling.js";
import { photosAmong } from "./naming.js";

/** @param {string} [person] */
export function addPerson(person) {
  const name = nameField("Name", { value: person });
  const chosen = h("div", { class: "chips", role: "status" });
  /** @type {import("../../lib/files.js").Found[]} */
  const photos = [];

  /** @param {typeof photos} files */
  function add(files) {
    photos.push(...photosAmong(files));
    const names = photos.slice(0, 8).map(({ file }) => chip(named(file.name)));
    fill(chosen, names, photos.length > 8 && chip(`and ${photos.length - 8} more`));
  }

  const zone = h(
    "div",
    { class: "drop small" },
    h("p", { class: "muted" }, "Drop photos that show this person alone, facing the camera."),
    h(
      "div",
      { class: "row" },
      button("Choose photos", () => void pick({ multiple: true }).then(add), { icon: "photo" }),
      button("Take one", () => shoot((file) => add([{ file, path: [file.name] }])), { icon: "camera" }),
    ),
    chosen,
  );
  ask({
    title: person ? ["Add photos of ", named(person)] : "Add a person",
    body: [!person && name.element, droppable(zone, add)],
    verb: "Add",
    action() {
      if (!photos.length) throw new Error("Choose or take a photo first.");
      enrolAll(photos.map((photo) => ({ ...photo, person: name.value() })));
    },
  });
}
