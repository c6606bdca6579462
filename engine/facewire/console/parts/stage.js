// A picture or a video, with a labelled box on each face.

import { arrange, h, patch, styled } from "../lib/dom.js";
import { drawn } from "../lib/photos.js";
import { named } from "./controls.js";

const SHARPEST = 2048;

/** @param {(face: Face) => unknown} pick Is called with a face that is clicked. */
export function createStage(pick) {
  const canvas = h("canvas", { role: "img", "aria-label": "The picture" });
  const [media, layer] = [h("div", { class: "media" }), h("div", { class: "boxes" })];
  const element = h("div", { class: "stage" }, media, layer);
  /** @type {Map<string, HTMLElement>} */
  let boxes = new Map();
  let mirror = false;

  /** @param {HTMLElement} picture @param {number} aspect @param {boolean} mirrored */
  function show(picture, aspect, mirrored) {
    mirror = mirrored;
    styled(element, { aspect }).classList.toggle("mirrored", mirrored);
    arrange(media, [picture]);
  }

  return {
    element,
    show,

    /** @param {Photo} photo */
    showPhoto({ pixels, width, height }) {
      show(drawn(pixels, pixels.width, pixels.height, SHARPEST, canvas), width / height, false);
    },

    /** A tracked face keeps its box, which so glides after it.
     * @param {Face[]} faces @param {{ width: number, height: number }} size
     * @param {(face: Face, index: number) => { words: string, tone: Tone }} label */
    mark(faces, size, label) {
      const before = boxes;
      boxes = new Map();
      faces.forEach((face, index) => {
        const [key, { x, y, width, height }] = [String(face.track_id ?? `#${index}`), face.box];
        const { words, tone } = label(face, index);
        const box = before.get(key) ?? h("button", { type: "button" });
        box.className = `box ${tone} ${y + height > 0.9 * size.height ? "low" : ""}`;
        box.onclick = () => pick(face);
        patch(box, h("span", {}, named(words)));
        const left = mirror ? size.width - x - width : x;
        styled(box, {
          x: left / size.width,
          y: y / size.height,
          w: width / size.width,
          h: height / size.height,
        });
        boxes.set(key, box);
      });
      arrange(
        layer,
        [...boxes].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })).map(([, box]) => box),
      );
    },
  };
}
