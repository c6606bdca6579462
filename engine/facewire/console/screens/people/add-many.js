// Adding a folder: the user sees the names that its photos would get, before any is sent.

import { fill, h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { named, note, toggle } from "../../parts/controls.js";
import { ask } from "../../parts/dialogs.js";
import { nameField } from "../../parts/name-field.js";
import { notify } from "../../parts/notices.js";
import { enrolAll } from "./enrolling.js";
import { byFile, byFolder, likelyRule, photosAmong } from "./naming.js";

const SHOWN = 5;
const RULES = { folder: "Their folders", file: "Their files", one: "They are one person" };

/** @param {import("../../lib/files.js").Found[]} files */
export function addMany(files) {
  const photos = photosAmong(files);
  if (!photos.length) return notify("There are no photos in that.", "bad");
  const [plan, name] = [h("div", { class: "stack" }), nameField("Name")];
  /** @type {string} */
  let rule = likelyRule(photos);

  function jobs() {
    if (rule === "one") return photos.map((photo) => ({ ...photo, person: name.value() }));
    return rule === "file" ? byFile(photos) : byFolder(photos);
  }

  function show() {
    if (rule === "one") return fill(plan, name.element);
    /** @type {Map<string, number>} */
    const people = new Map();
    for (const { person } of jobs()) people.set(person, (people.get(person) ?? 0) + 1);
    const loose = people.get("");
    people.delete("");
    const rows = [...people]
      .slice(0, SHOWN)
      .map(([person, n]) => h("li", {}, named(person), h("span", { class: "muted" }, count(n, "photo"))));
    fill(
      plan,
      h("h3", { class: "section" }, count(people.size, "person", "people")),
      h(
        "ul",
        { class: "lines" },
        rows,
        people.size > SHOWN &&
          h("li", { class: "muted" }, `and ${(people.size - SHOWN).toLocaleString()} more`),
      ),
      loose ? note("warn", `In no person's folder, and so left out: ${count(loose, "photo")}.`) : null,
    );
  }

  const choices = Object.entries(RULES).map(([value, label]) => {
    const chosen = () => {
      rule = value;
      show();
    };
    return toggle(label, value === rule, chosen, "rule");
  });
  const others = files.length - photos.length;
  show();
  ask({
    title: `Add ${count(photos.length, "photo")}`,
    body: [
      h("fieldset", {}, h("legend", {}, "Name the people after"), h("div", { class: "row" }, choices)),
      plan,
      others > 0 &&
        h("p", { class: "muted" }, `Passed over as hidden or no photo: ${count(others, "file")}.`),
    ],
    verb: "Add them",
    action: () => void enrolAll(jobs()),
  });
}
