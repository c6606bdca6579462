// Putting the gallery right. Each of these asks first.

import { ApiError, call } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { asName } from "../../lib/format.js";
import { change, collection } from "../../lib/state.js";
import { avatar } from "../../parts/avatars.js";
import { field, named, note } from "../../parts/controls.js";
import { ask, askToErase } from "../../parts/dialogs.js";
import { nameField } from "../../parts/name-field.js";
import { notify } from "../../parts/notices.js";

/** @param {string} name @returns {Promise<Person>} */
const lookUp = (name) => call("console/person", { collection: collection(), name });

/** @param {string} person @param {(name: string) => unknown} renamed */
export function rename(person, renamed) {
  const input = h("input", { value: person, required: true, maxlength: 256, dir: "auto" });
  ask({
    title: ["Rename ", named(person)],
    body: field("New name", input),
    verb: "Rename",
    async action() {
      const new_name = asName(input.value);
      if (new_name === person) return;
      await change("rename", { person, new_name }).catch((error) => {
        const taken = error instanceof ApiError && error.reason === "ALREADY_EXISTS";
        throw taken
          ? new Error("Somebody has that name already. If they are the same person, use Merge.")
          : error;
      });
      renamed(new_name);
      notify(`Renamed to ${new_name}.`);
    },
  });
  input.select();
}

/** @param {string} person @param {string} [into] @param {() => unknown} [done] */
export function merge(person, into, done) {
  const other = nameField("Merge into", { value: into, except: person });
  const effect = ["The photos and visits of ", named(person), " go to that person, and this name is erased."];
  ask({
    title: ["Merge ", named(person)],
    body: [
      h("div", { class: "beside" }, avatar({ person }), other.element),
      h("p", {}, effect, " This cannot be undone."),
    ],
    verb: "Merge",
    danger: true,
    async action() {
      if (other.value() === person) throw new Error("Choose somebody else.");
      await lookUp(other.value()); // Or a slip in the name would be a renaming.
      await change("rename", { person, new_name: other.value(), merge: true });
      notify(`Merged into ${other.value()}.`);
      done?.();
    },
  });
}

/** @param {string} person */
export function forget(person) {
  const what = "Their name, photos, labels and visits are erased.";
  askToErase(["Forget ", named(person), "?"], what, "Forget", async () => {
    await change("forget", { person });
    notify("Forgotten.");
  });
}

/** @param {string} person @param {string} face @param {string} [to] @param {() => unknown} [done] */
export async function moveFace(person, face, to, done) {
  const owner = nameField("Whose face is it?", { value: to, except: person });
  const last = (await lookUp(person)).faces === 1;
  ask({
    title: "Move this photo",
    body: [
      h("div", { class: "beside" }, avatar({ face }), owner.element),
      last &&
        note(
          "warn",
          "It is the only photo of ",
          named(person),
          ", so that name is erased, and the visits move too.",
        ),
    ],
    verb: "Move",
    danger: last,
    async action() {
      await change("move_face", { face, person: owner.value() });
      notify(`Moved to ${owner.value()}.`);
      done?.();
    },
  });
}

/** @param {string} person @param {string} face @param {() => unknown} [done] */
export async function eraseFace(person, face, done) {
  const last = (await lookUp(person)).faces === 1;
  const what = last
    ? ["It is the only photo of ", named(person), ", so their name, labels and visits are erased too."]
    : [named(person), " keeps their other photos."];
  askToErase("Erase this photo?", what, "Erase", async () => {
    await change("forget", { person, face });
    notify("Erased.");
    done?.();
  });
}
