// What the engine says of a face, in words and bars. Any plugin's attributes are shown the same way.

import { h, styled } from "../lib/dom.js";
import { capitalised, count, percent } from "../lib/format.js";
import { chip, note } from "./controls.js";

/** Labels that are a verdict on the face, whichever attribute has them. */
const VERDICTS = new Map(
  /** @type {[string, { tone: Tone, words: string }][]} */ ([
    ["spoof", { tone: "bad", words: "Not live" }],
    ["unsure", { tone: "warn", words: "Not verified" }],
    ["live", { tone: "good", words: "" }],
  ]),
);
const NUMBER = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 2 });

/** @param {number} value */
const rounded = (value) => (Math.abs(value) < 10 ? NUMBER.format(value) : Math.round(value).toLocaleString());

/** What to call a face or a visit, and in which colour.
 * @param {{ person: string | null, attributes: Attributes }} seen @returns {{ words: string, tone: Tone }} */
export function caption({ person, attributes }, nameless = "Unknown") {
  if (person !== null) return { words: person, tone: "good" };
  const verdicts = Object.values(attributes).map(({ label }) => VERDICTS.get(label ?? ""));
  const worst = ["bad", "warn"].map((tone) => verdicts.find((each) => each?.tone === tone)).find(Boolean);
  return worst ?? { words: nameless, tone: "plain" };
}

/** For a face that is about to be enrolled unchecked, if a check has marked it.
 * @param {{ person: string | null, attributes: Attributes }} seen */
export function markedWarning(seen) {
  const { words, tone } = caption(seen);
  const marked = tone === "bad" || tone === "warn";
  return marked && note(tone, `This face was marked “${words}”. Naming it enrols it all the same.`);
}

/** @param {Attributes} attributes */
export function attributeChips(attributes, withConfidence = true) {
  return Object.entries(attributes).map(([name, { label, confidence, value, vector }]) => {
    const said = label ?? (value === null ? count(vector.length, "number") : rounded(value));
    const sure = withConfidence && confidence !== null && ` ${percent(confidence)}`;
    const words = [capitalised(name.replaceAll("_", " ")), " ", h("b", {}, said), sure];
    return chip(words, VERDICTS.get(label ?? "")?.tone);
  });
}

/** @param {Face} face */
export function faceChips(face) {
  const quality = face.quality !== null && chip(["Quality ", h("b", {}, percent(face.quality))]);
  const issues = face.quality_issues.map((issue) => chip(capitalised(issue), "warn"));
  return h("div", { class: "chips" }, attributeChips(face.attributes), quality, issues);
}

/** Two decimals, or more where that would make a score look like its threshold.
 * @param {number} score @param {number} threshold */
export function scoreWords(score, threshold) {
  const digits = [2, 3].find((n) => score.toFixed(n) !== threshold.toFixed(n)) ?? 4;
  return [score.toFixed(digits), threshold.toFixed(digits)];
}

/** A score as a bar, with a mark at the threshold. @param {number} score @param {number | null} threshold */
export function scoreBar(score, threshold) {
  const full = Math.max(1, score, threshold ?? 0);
  const passed = threshold !== null && score >= threshold;
  const bar = h("span", { class: `score ${passed ? "good" : ""}` }, threshold !== null && h("i"));
  return styled(bar, { score: Math.max(score, 0) / full, threshold: Math.max(threshold ?? 0, 0) / full });
}
