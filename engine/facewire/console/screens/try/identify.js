// Identification (1:N) in one photo.

import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { droppable, onPaste } from "../../lib/files.js";
import { count } from "../../lib/format.js";
import { readPhoto } from "../../lib/photos.js";
import { collection, onChange, state } from "../../lib/state.js";
import { newest } from "../../lib/tasks.js";
import { button, empty, problem, waiting } from "../../parts/controls.js";
import { enrolFace } from "../../parts/enrol-face.js";
import { cameraFrame, photoButtons } from "../../parts/photo-sources.js";
import { caption } from "../../parts/readings.js";
import { createStage } from "../../parts/stage.js";
import { faceCard } from "./face-card.js";
import { analyzers, optionsBar } from "./options.js";
import { showSnippets } from "./snippets.js";

// These outlast a visit to another screen.
const rate = { label: "Strangers who may get a name", oneIn: 100, choices: [10, 100, 1000, 10_000] };
/** @type {Photo | undefined} */
let photo;

const options = () => ({
  collection: collection(),
  plugins: analyzers.chosen(),
  false_match_rate: 1 / rate.oneIn,
  max_candidates: 3,
});

/** @param {AbortSignal} signal */
export function identifyView(signal) {
  const [nextPhoto, nextAnswer] = [newest(signal), newest(signal)];
  const enrol = (/** @type {Face} */ face) => photo && enrolFace(photo, face, analyzers.gatekeepers());
  const stage = createStage(enrol);
  const [view, results] = [h("div"), h("div", { class: "stack" })];

  /** @param {File} file */
  async function take(file) {
    const turn = nextPhoto();
    fill(view, h("div", { class: "drop" }, waiting("Reading the photo…")));
    try {
      const read = await readPhoto(file, turn);
      turn.throwIfAborted();
      photo = read;
      show();
    } catch (error) {
      if (turn.aborted) return;
      photo = undefined;
      fill(view, h("div", { class: "stack" }, problem(error), invitation()));
    }
  }

  function cameraButtons(kind = "") {
    const watched = state.system.cameras.filter((camera) => camera.state !== "ended").slice(0, 2);
    return watched.map(({ name }) =>
      button(`From ${name}`, async () => take(await cameraFrame(name, signal)), { icon: "video", kind }),
    );
  }

  function invitation() {
    const text = "Or paste one. Nothing is stored unless you enrol a face.";
    return h(
      "div",
      { class: "drop" },
      empty("photo", "Drop a photo here", text, photoButtons(take, "primary"), cameraButtons()),
    );
  }

  function show() {
    if (!photo) return fill(view, invitation());
    stage.showPhoto(photo);
    stage.mark([], photo, (face) => caption(face));
    const again = h("div", { class: "row" }, photoButtons(take, "small"), cameraButtons("small"));
    const picture = h(
      "div",
      { class: "stack pinned" },
      h("div", { class: "backdrop" }, stage.element),
      again,
    );
    fill(view, h("div", { class: "split" }, picture, results));
    fill(results, waiting("Looking for faces…"));
    analyze();
  }

  async function analyze() {
    if (!photo) return;
    const [turn, shown] = [nextAnswer(), photo];
    results.classList.add("stale");
    try {
      /** @type {{ faces: Face[] }} */
      const { faces } = await call("v1/analyze", { image: shown.file, ...options() }, turn);
      const label = (/** @type {Face} */ face, /** @type {number} */ i) =>
        caption(face, faces.length > 1 ? `Unknown ${i + 1}` : "Unknown");
      const known = faces.filter((face) => face.person !== null).length;
      const summary = faces.length
        ? `${count(faces.length, "face")}, ${known || "none"} recognised`
        : "No face was found";
      stage.mark(faces, shown, label);
      fill(
        results,
        h("h2", { class: "section" }, h("span", { role: "status" }, summary)),
        faces.map((face, i) => faceCard(shown, face, label(face, i), () => enrol(face))),
        !faces.length &&
          h("p", { class: "muted" }, "Try a photo in which the face is larger, sharper or better lit."),
      );
    } catch (error) {
      if (turn.aborted) return;
      stage.mark([], shown, (face) => caption(face));
      fill(results, problem(error, analyze));
    }
    results.classList.remove("stale");
  }

  droppable(view, ([found]) => found && take(found.file));
  onPaste(signal, take);
  onChange(signal, analyze);
  show();
  const code = () => showSnippets("analyze", { image: photo?.file.name ?? "photo.jpg" }, options());
  return [optionsBar(rate, analyze, code), view];
}
