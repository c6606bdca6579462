// The settings that both of Try's views have.

import { h } from "../../lib/dom.js";
import { analyzerChoice } from "../../parts/analyzers.js";
import { button, field, select } from "../../parts/controls.js";

export const analyzers = analyzerChoice(true);

/**
 * @param {{ label: string, oneIn: number, choices: number[] }} rate It is changed in place.
 * @param {() => unknown} changed @param {() => unknown} showCode
 */
export function optionsBar(rate, changed, showCode) {
  const choices = rate.choices.map((each) => [String(each), `1 in ${each.toLocaleString()}`]);
  const strictness = select(choices, String(rate.oneIn), (value) => {
    rate.oneIn = Number(value);
    changed();
  });
  return h(
    "div",
    { class: "toolbar try-options" },
    analyzers.toggles(changed),
    field(rate.label, strictness, "inline"),
    button("Show as code", showCode, { icon: "code", kind: "quiet push" }),
  );
}
