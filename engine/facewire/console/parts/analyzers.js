// Which of the server's analyzers to run.

import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { state } from "../lib/state.js";
import { toggle } from "./controls.js";

/** @param {boolean} allAtFirst Whether those that only describe a face begin switched on. One that may refuse never does. */
export function analyzerChoice(allAtFirst) {
  /** @type {Map<string, boolean>} */
  const switched = new Map();
  const on = () =>
    state.system.analyzers.filter((each) => switched.get(each.name) ?? (allAtFirst && !each.gatekeeper));
  const chosen = () => on().map(({ name }) => name);
  return {
    chosen,
    gatekeepers: () => on().flatMap((each) => (each.gatekeeper ? each.name : [])),

    /** @param {() => unknown} changed */
    toggles(changed) {
      const toggles = state.system.analyzers.map(({ name }) =>
        toggle(capitalised(name), chosen().includes(name), (checked) => {
          switched.set(name, checked);
          changed();
        }),
      );
      return (
        toggles.length > 0 && h("div", { class: "row", role: "group", "aria-label": "Analyzers" }, toggles)
      );
    },
  };
}
