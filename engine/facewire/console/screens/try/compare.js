// Verification (1:1) of two photos.

import { boxArgument, call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { droppable, onPaste } from "../../lib/files.js";
import { readPhoto } from "../../lib/photos.js";
import { onChange } from "../../lib/state.js";
import { newest } from "../../lib/tasks.js";
import { empty, note, problem, waiting } from "../../parts/controls.js";
import { photoButtons } from "../../parts/photo-sources.js";
import { caption, faceChips, scoreBar, scoreWords } from "../../parts/readings.js";
import { createStage } from "../../parts/stage.js";
import { analyzers, optionsBar } from "./options.js";
import { showSnippets } from "./snippets.js";

/** @typedef {{ title: string, photo?: Photo, faces?: Face[], chosen?: Face }} Side */

// These outlast a visit to another screen.
const rate = {
  label: "Different people who may match",
  oneIn: 10_000,
  choices: [1000, 10_000, 100_000, 1_000_000],
};
/** @type {Side[]} */
const sides = [{ title: "First photo" }, { title: "Second photo" }];

function options() {
  const [box_a, box_b] = sides.map(({ faces = [], chosen }) =>
    chosen && faces.length > 1 ? boxArgument(chosen.box) : undefined,
  );
  return { plugins: analyzers.chosen(), false_match_rate: 1 / rate.oneIn, box_a, box_b };
}

/** Two photos may have one name, as all that are pasted do. */
function fileNames() {
  const [first, second] = sides.map((side) => side.photo?.file);
  const [a, b] = [first?.name ?? "a.jpg", second?.name ?? "b.jpg"];
  return a === b && first?.size !== second?.size ? { a: `first-${a}`, b: `second-${b}` } : { a, b };
}

/** @param {AbortSignal} signal */
export function compareView(signal) {
  const next = newest(signal);
  const outcome = h("div", { role: "status" });
  const panes = sides.map((side) => pane(side, signal, compare));

  async function compare() {
    const turn = next();
    const [a, b] = sides.map((side) => side.chosen && side.photo?.file);
    if (!(a && b)) return fill(outcome);
    fill(outcome, h("div", { class: "card outcome" }, waiting("Comparing…")));
    try {
      /** @type {Verification} */
      const result = await call("v1/verify", { a, b, ...options() }, turn);
      fill(outcome, verdict(result));
      panes[0].describe(result.face_a);
      panes[1].describe(result.face_b);
    } catch (error) {
      if (!turn.aborted) fill(outcome, problem(error, compare));
    }
  }

  onPaste(signal, (file) => panes[sides[0].photo ? 1 : 0].take(file));
  onChange(signal, compare);
  compare();
  return [
    optionsBar(rate, compare, () => showSnippets("verify", fileNames(), options())),
    outcome,
    h(
      "div",
      { class: "pair" },
      panes.map(({ element }) => element),
    ),
  ];
}

/** @param {Verification} result */
function verdict({ match, score, threshold, face_b }) {
  const [scored, needed] = scoreWords(score, threshold);
  const refused = !match && score >= threshold;
  const words = match ? "The same person" : refused ? caption(face_b, "Refused").words : "Not a match";
  const why = refused && " The faces are alike, but a check refused the second.";
  return h(
    "div",
    { class: "card outcome" },
    h("h2", { class: `verdict ${match ? "good" : "bad"}` }, words),
    scoreBar(score, threshold),
    h("p", { class: "muted" }, `Score ${scored}, needs ${needed}.`, why),
  );
}

/** One of the two photos. @param {Side} side @param {AbortSignal} signal @param {() => unknown} changed */
function pane(side, signal, changed) {
  const next = newest(signal);
  const [element, details] = [h("section", { class: "stack", "aria-label": side.title }), h("div")];
  const stage = createStage((face) => {
    side.chosen = face;
    mark();
    changed();
  });

  /** @param {File} file */
  async function take(file) {
    const turn = next();
    side.photo = side.faces = side.chosen = undefined;
    changed();
    fill(element, h("div", { class: "drop" }, waiting("Looking for faces…")));
    try {
      const photo = await readPhoto(file, turn);
      const { faces } = await call("v1/analyze", { image: file }, turn);
      Object.assign(side, { photo, faces, chosen: faces[0] });
      show();
      changed();
    } catch (error) {
      if (turn.aborted) return;
      show();
      element.prepend(problem(error));
    }
  }

  function mark() {
    /** @param {Face} face @returns {{ words: string, tone: Tone }} */
    const label = (face) =>
      face === side.chosen ? { words: "This face", tone: "good" } : { words: "Choose", tone: "plain" };
    if (side.photo) stage.mark(side.faces ?? [], side.photo, label);
  }

  function show() {
    if (!side.photo) {
      return fill(
        element,
        h("div", { class: "drop" }, empty("photo", side.title, "Drop or paste it here.", photoButtons(take))),
      );
    }
    stage.showPhoto(side.photo);
    mark();
    fill(details, !side.chosen && note("warn", "No face was found in this photo."));
    fill(
      element,
      h("div", { class: "backdrop" }, stage.element),
      details,
      h("div", { class: "row" }, photoButtons(take, "small")),
    );
  }

  droppable(element, ([found]) => found && take(found.file));
  show();
  return { element, take, describe: (/** @type {Face} */ face) => fill(details, faceChips(face)) };
}
