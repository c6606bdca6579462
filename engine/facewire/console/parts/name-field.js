// A field for a name, which offers the people who are already enrolled.

import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { asName } from "../lib/format.js";
import { collection } from "../lib/state.js";
import { coalesced } from "../lib/tasks.js";
import { avatar } from "./avatars.js";
import { field, named } from "./controls.js";

let made = 0;

/** @param {string} label @param {{ value?: string, except?: string, take?: (name: string) => unknown }} [options]
 * `take` is called when somebody is picked from the list. */
export function nameField(label, { value = "", except, take } = {}) {
  const id = `names-${made++}`;
  const list = h("div", { id, class: "suggestions", role: "listbox", "aria-label": "People", hidden: true });
  const input = h("input", {
    value,
    required: true,
    maxlength: 256,
    autocomplete: "off",
    dir: "auto",
    role: "combobox",
    "aria-controls": id,
    "aria-expanded": "false",
  });
  /** @type {string[]} */
  let names = [];
  let [active, picked] = [-1, value];

  /** @param {string[]} offered */
  function offer(offered) {
    names = offered;
    const option = (/** @type {string} */ name, /** @type {number} */ i) =>
      h(
        "div",
        { id: `${id}-${i}`, role: "option", onclick: () => choose(name) },
        avatar({ person: name }),
        named(name),
      );
    fill(list, names.map(option));
    list.hidden = !names.length;
    input.ariaExpanded = String(!list.hidden);
    activate(-1);
  }

  /** @param {number} index */
  function activate(index) {
    active = index;
    for (const [i, option] of [...list.children].entries()) option.ariaSelected = String(i === active);
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${active}`);
  }

  /** @param {string} name */
  function choose(name) {
    input.value = picked = name;
    offer([]);
    input.focus();
    take?.(name);
  }

  input.oninput = coalesced(120, async () => {
    const text = input.value;
    const asked = { collection: collection(), text, page_size: 5 };
    // Without suggestions, the name can still be typed.
    const page =
      text.trim() && collection() && (await call("console/search_people", asked).catch(() => null));
    if (text !== input.value || document.activeElement !== input) return;
    /** @type {Person[]} */
    const people = page?.entries ?? [];
    offer(people.map(({ name }) => name).filter((name) => name !== except));
  });
  input.onkeydown = (event) => {
    if (!names.length) return;
    if (event.key === "ArrowDown") activate((active + 1) % names.length);
    else if (event.key === "ArrowUp") activate((Math.max(active, 0) + names.length - 1) % names.length);
    else if (event.key === "Enter" && active >= 0) choose(names[active]);
    else if (event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
  };
  list.onmousedown = (event) => event.preventDefault(); // The field keeps the focus.
  // In a dialog the list takes room, and closing it would move a button from under the pointer.
  input.onblur = () => input.closest("dialog") || offer([]);

  return {
    element: h("div", { class: "name-field" }, field(label, input), list),
    input,
    /** A name that is stored is given as it is, even with a space at its end. */
    value: () => (input.value === picked ? picked : asName(input.value)),
  };
}
