// Giving a name to a face in a photo or a frame.

import { boxArgument } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cutOut } from "../lib/photos.js";
import { change } from "../lib/state.js";
import { note } from "./controls.js";
import { ask } from "./dialogs.js";
import { nameField } from "./name-field.js";
import { notify } from "./notices.js";
import { markedWarning } from "./readings.js";

/** @param {Photo} photo @param {Face} face @param {string[]} plugins Those that may refuse it. */
export function enrolFace(photo, face, plugins) {
  const name = nameField("Name", { value: face.person ?? "" });
  const issues = face.quality_issues.join(", ");
  ask({
    title: face.person === null ? "Who is this?" : "Add this face",
    body: [
      h("div", { class: "beside" }, cutOut(photo, face.box), name.element),
      h("p", { class: "muted" }, "A new name adds a person. A known one gets this as another photo."),
      !plugins.length && markedWarning(face),
      issues && note("warn", `This face may match poorly: ${issues}.`),
    ],
    verb: "Enrol",
    async action() {
      await change("enroll", {
        person: name.value(),
        image: photo.file,
        box: boxArgument(face.box),
        plugins,
      });
      notify(`Enrolled ${name.value()}.`);
    },
  });
}
