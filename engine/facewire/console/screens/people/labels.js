// Editing a person's labels.

import { h } from "../../lib/dom.js";
import { change } from "../../lib/state.js";
import { button, named } from "../../parts/controls.js";
import { ask } from "../../parts/dialogs.js";
import { notify } from "../../parts/notices.js";

/** Only what was changed is sent, so that what somebody else has set meanwhile stays. @param {Person} person */
export function editLabels({ name, labels }) {
  const list = h("div", { class: "stack" });
  /** @type {Set<() => string[]>} */
  const rows = new Set();

  function addRow(label = "", text = "") {
    const inputs = [
      h("input", { value: label, "aria-label": "Label", placeholder: "Team", dir: "auto" }),
      h("input", { value: text, "aria-label": "Value", placeholder: "Design", dir: "auto" }),
    ];
    // A field drops line breaks, so one that was not touched gives what it was given.
    const shown = inputs.map((input) => input.value);
    const read = () => inputs.map(({ value }, i) => (value === shown[i] ? [label, text][i] : value.trim()));
    const remove = () => {
      rows.delete(read);
      row.remove();
      add.focus();
    };
    const row = h(
      "div",
      { class: "label-row" },
      inputs,
      button("Remove this label", remove, { icon: "close", kind: "quiet", bare: true }),
    );
    rows.add(read);
    list.append(row);
    inputs[0].focus();
  }

  async function save() {
    const typed = [...rows].map((read) => read()).filter((pair) => pair.some(Boolean));
    const after = new Map(typed.map(([label, text]) => [label, text]));
    if (after.has("")) throw new Error("Each value needs a label.");
    if (after.size < typed.length) throw new Error("Two labels are the same.");
    const removed = Object.keys(labels).flatMap((label) => (after.has(label) ? [] : [[label, null]]));
    const set = [...after].filter(([label, text]) => labels[label] !== text);
    await change("set_labels", {
      person: name,
      labels: Object.fromEntries([...removed, ...set]),
      merge: true,
    });
    notify("Labels saved.");
  }

  const add = button("Add a label", addRow, { icon: "add", kind: "small" });
  for (const [label, text] of Object.entries(labels)) addRow(label, text);
  if (!rows.size) addRow();
  ask({ title: ["Labels of ", named(name)], body: [list, h("div", {}, add)], verb: "Save", action: save });
}
