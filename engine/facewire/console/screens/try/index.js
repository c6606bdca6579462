// Try: what the engine makes of one photo, or of two.

import { h, patch } from "../../lib/dom.js";
import { onChange, state } from "../../lib/state.js";
import { button, heading, tabs } from "../../parts/controls.js";
import { addPerson } from "../people/add.js";
import { compareView } from "./compare.js";
import { identifyView } from "./identify.js";

const VIEWS = [
  ["", "Identify"],
  ["compare", "Compare two"],
];

/** @type {ScreenBuilder} */
export function tryScreen(signal, tab) {
  const welcome = h("div");
  const greet = () => patch(welcome, !state.collection?.people && firstSteps());
  greet();
  onChange(signal, greet);
  return [
    heading("Try", "See who is in a photo, and how sure that is."),
    welcome,
    tabs("try", VIEWS, tab),
    tab === "compare" ? compareView(signal) : identifyView(signal),
  ];
}

function firstSteps() {
  const step = (/** @type {string} */ title, /** @type {Child[]} */ ...text) =>
    h("li", {}, h("b", {}, title), h("span", { class: "muted" }, text));
  return h(
    "section",
    { class: "card welcome" },
    h(
      "div",
      { class: "row spread" },
      h("h2", {}, "Nobody is enrolled yet"),
      button("Add the first person", () => addPerson(), { icon: "add", kind: "primary" }),
    ),
    h(
      "ol",
      {},
      step(
        "Add people",
        "One clear photo each is enough. ",
        h("a", { href: "#/people" }, "People"),
        " takes whole folders.",
      ),
      step("Try a photo", "Drop one below. Click a face in it to give it a name."),
      step("Watch a camera", h("a", { href: "#/live" }, "Live"), " names the faces before your webcam."),
    ),
  );
}
