// All that the engine said of one face.

import { h } from "../../lib/dom.js";
import { cutOut } from "../../lib/photos.js";
import { state } from "../../lib/state.js";
import { avatar } from "../../parts/avatars.js";
import { button, named } from "../../parts/controls.js";
import { faceChips, scoreBar, scoreWords } from "../../parts/readings.js";
import { openPerson } from "../people/person.js";

/** @param {Photo} photo @param {Face} face @param {{ words: string, tone: Tone }} label @param {() => unknown} enrol */
export function faceCard(photo, face, { words, tone }, enrol) {
  const candidates = face.candidates.map(({ person, score }, place) =>
    h(
      "button",
      { type: "button", class: "candidate", onclick: () => openPerson(person) },
      avatar({ person }),
      h("span", { class: "clipped" }, named(person)),
      scoreBar(score, place ? null : face.threshold),
      h("span", { class: "number" }, score.toFixed(2)),
    ),
  );
  return h(
    "article",
    { class: "card stack face-card" },
    h(
      "div",
      { class: "beside" },
      cutOut(photo, face.box),
      h(
        "div",
        {},
        h("h3", { class: `verdict ${tone}` }, named(words)),
        h("p", { class: "muted" }, reason(face)),
      ),
      button(face.person === null ? "Name" : "Add", enrol, { icon: "add", kind: "small" }),
    ),
    faceChips(face),
    candidates.length > 0 &&
      h("div", { class: "candidates", role: "group", "aria-label": "Nearest people" }, candidates),
  );
}

/** @param {Face} face */
function reason({ person, candidates: [best], threshold }) {
  if (!state.collection?.people) return "Nobody is enrolled to match.";
  if (!best || threshold === null) return "A check refused this face.";
  const [score, needed] = scoreWords(best.score, threshold);
  if (person !== null) return `Score ${score}, needs ${needed}`;
  if (best.score < threshold) return `Best score ${score}, needs ${needed}`;
  return ["Another face matches ", named(best.person), " better."];
}
