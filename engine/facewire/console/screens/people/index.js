// People: everyone in the collection, as a grid of faces.

import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { droppable, pick } from "../../lib/files.js";
import { count } from "../../lib/format.js";
import { collection, onChange, state } from "../../lib/state.js";
import { coalesced } from "../../lib/tasks.js";
import { avatar } from "../../parts/avatars.js";
import { button, empty, heading, named, tabs } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { pagedList } from "../../parts/paged-list.js";
import { addPerson } from "./add.js";
import { addMany } from "./add-many.js";
import { auditView } from "./audit.js";
import { openPerson } from "./person.js";

const VIEWS = [
  ["", "Everyone"],
  ["audit", "Check for mistakes"],
];
const PAGE = 120; // Every number of columns in people.css divides it, so that pages join without a gap.

/** @type {ScreenBuilder} */
export function peopleScreen(signal, tab) {
  const total = h("span");
  const showTotal = () => {
    const { people = 0, faces = 0 } = state.collection ?? {};
    fill(total, `${count(people, "person", "people")}, ${count(faces, "photo")}`);
  };
  showTotal();
  onChange(signal, showTotal);
  const screen = h(
    "div",
    { class: "screen whole" },
    heading("People", total, addButtons()),
    tabs("people", VIEWS, tab),
    tab === "audit" ? auditView(signal) : grid(signal),
  );
  return droppable(screen, addMany);
}

function addButtons() {
  const folder = () => void pick({ folder: true }).then((files) => files.length && addMany(files));
  return [
    button("Add a folder", folder, { icon: "folder" }),
    button("Add a person", () => addPerson(), { icon: "add", kind: "primary" }),
  ];
}

/** @param {AbortSignal} signal */
function grid(signal) {
  const words = "Search names and labels";
  const search = h("input", { type: "search", placeholder: words, "aria-label": words, autocomplete: "off" });
  const list = pagedList(signal, {
    kind: "tiles",
    size: PAGE,
    /** @returns {Promise<Page<Person>>} */
    fetch: async (paging, turn) =>
      collection()
        ? call("console/search_people", { collection: collection(), text: search.value, ...paging }, turn)
        : { entries: [], next_token: "" },
    key: (person) => person.name,
    render: tile,
    empty: () =>
      state.collection?.people
        ? empty("search", "Nobody matches", "No name or label has all of those words.")
        : h(
            "div",
            { class: "drop" },
            empty(
              "people",
              "Nobody is enrolled yet",
              "Drop a folder here, with a subfolder or a photo named after each person.",
              addButtons(),
            ),
          ),
  });
  search.oninput = coalesced(150, list.restart);
  const bar = h("div", { class: "search" }, icon("search"), search);
  const showBar = () => bar.toggleAttribute("hidden", !state.collection?.people);
  showBar();
  onChange(signal, () => {
    showBar();
    list.refresh();
  });
  return [bar, list.element];
}

/** @param {Person} person */
function tile({ name, labels, faces }) {
  const about = Object.values(labels).join(" · ") || count(faces, "photo");
  return h(
    "button",
    { type: "button", class: "tile", title: name, onclick: () => openPerson(name) },
    avatar({ person: name }),
    h("b", { class: "clipped" }, named(name)),
    h("span", { class: "muted clipped" }, named(about)),
  );
}
