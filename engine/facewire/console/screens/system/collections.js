// Making and deleting collections.

import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { asName, count } from "../../lib/format.js";
import { changed, choose, collection, onChange, state } from "../../lib/state.js";
import { button, chip, field, named, note, select } from "../../parts/controls.js";
import { ask } from "../../parts/dialogs.js";
import { notify } from "../../parts/notices.js";

/** @param {AbortSignal} signal */
export function collectionsCard(signal) {
  const list = h("ul", { class: "facts" });
  const none = h("li", { class: "muted" }, "None yet. One is made when you enrol the first person.");
  const show = () => fill(list, state.collections.length ? state.collections.map(item) : none);
  show();
  onChange(signal, show);
  const top = h(
    "div",
    { class: "row spread" },
    h("h2", {}, "Collections"),
    button("New collection", create, { icon: "add", kind: "small" }),
  );
  return h("section", { class: "card" }, top, list);
}

/** @param {Collection} each */
const contents = (each) => `${count(each.people, "person", "people")}, ${count(each.faces, "photo")}`;

/** @param {Collection} each */
function item(each) {
  return h(
    "li",
    {},
    h(
      "div",
      { class: "words" },
      h("b", {}, named(each.name)),
      h("span", { class: "muted" }, `${contents(each)} · ${each.recognizer}`),
    ),
    each.name === collection() && chip("On screen"),
    button(`Delete ${each.name}`, () => remove(each), { icon: "erase", kind: "quiet small", bare: true }),
  );
}

function create() {
  const input = h("input", { required: true, maxlength: 256, dir: "auto" });
  const recognizers = state.system.plugins.flatMap((plugin) =>
    plugin.recognizers.map((name) => [name, name]),
  );
  const recognizer = select([["", "The default"], ...recognizers], "", () => null);
  ask({
    title: "New collection",
    body: [
      h("p", { class: "muted" }, "A set of people who are searched together, such as one office's."),
      field("Name", input),
      field("Recognizer", recognizer),
    ],
    verb: "Create",
    async action() {
      const name = asName(input.value);
      state.collections.push(
        await call("v1/create_collection", { name, recognizer: recognizer.value || undefined }),
      );
      await choose(name);
      notify(`Created ${name}.`);
    },
  });
}

/** @param {Collection} each */
function remove(each) {
  const input = h("input", { required: true, autocomplete: "off", dir: "auto" });
  ask({
    title: ["Delete ", named(each.name), "?"],
    body: [
      h("p", {}, `All of it is erased: ${contents(each)}, and every visit. This cannot be undone.`),
      each.name === state.system.collection &&
        note("warn", "The server's cameras and events use this collection."),
      field("Type its name to confirm", input),
    ],
    verb: "Delete",
    danger: true,
    async action() {
      if (asName(input.value) !== asName(each.name)) throw new Error("That is not the collection's name.");
      await call("v1/delete_collection", { name: each.name });
      await changed();
      notify("Deleted.");
    },
  });
}
