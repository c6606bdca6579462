// Who is in view now, and who was a moment ago.

import { arrange, h, patch } from "../../lib/dom.js";
import { duration, time } from "../../lib/format.js";
import { cutOut } from "../../lib/photos.js";
import { named } from "../../parts/controls.js";
import { attributeChips, caption } from "../../parts/readings.js";

const BLIND = "No camera is showing.";
const [LINGER_MS, EARLIER] = [2000, 6];

/**
 * @typedef {object} Stay
 * @property {HTMLElement} row
 * @property {HTMLElement} words
 * @property {Photo} photo The best so far, with its `face`.
 * @property {Face} face
 * @property {number} since
 * @property {number} last
 */

/** @param {(photo: Photo, face: Face) => unknown} pick */
export function presence(pick) {
  /** @type {Map<string, Stay>} */
  const here = new Map();
  /** @type {Map<string, Stay>} */
  const gone = new Map();
  const [now, earlier] = [h("div", { "aria-live": "polite", "aria-relevant": "additions" }), h("div")];
  const nobody = h("p", { class: "muted placeholder" }, BLIND);
  const history = h("section", { class: "card list", hidden: true }, h("h2", {}, "Just now"), earlier);

  /** @param {Photo} photo @param {Face} face @returns {Stay} */
  function begin(photo, face) {
    const words = h("span", { class: "words", "aria-live": "off" });
    const onclick = () => pick(stay.photo, stay.face);
    const row = h("button", { type: "button", class: "entry", onclick }, cutOut(photo, face.box), words);
    /** @type {Stay} */
    const stay = { row, words, photo, face, since: Date.now(), last: 0 };
    return stay;
  }

  /** @param {Stay} stay @param {Face} face @param {string} when */
  function describe(stay, face, when) {
    const { words, tone } = caption(face);
    const chips = h("span", { class: "chips" }, attributeChips(face.attributes, false));
    patch(
      stay.words,
      h("b", { class: `name ${tone}` }, named(words)),
      h("span", { class: "muted" }, when),
      chips,
    );
  }

  /** @param {Photo} photo @param {Face} face */
  function note(photo, face) {
    const track = `track ${face.track_id}`;
    const key = face.person === null ? track : `person ${face.person}`;
    if (key !== track) here.delete(track); // They were unknown until this frame.
    const stay = here.get(key) ?? begin(photo, face);
    if ((face.quality ?? 0) > (stay.face.quality ?? 0)) {
      Object.assign(stay, { photo, face });
      stay.row.firstElementChild?.replaceWith(cutOut(photo, face.box));
    }
    stay.face = { ...stay.face, attributes: face.attributes };
    stay.last = Date.now();
    describe(stay, face, `Seen for ${duration((stay.last - stay.since) / 1000)}`);
    here.set(key, stay);
    gone.delete(key);
  }

  /** @param {number} before Those who were last seen before this time have left. */
  function settle(before) {
    for (const [key, stay] of here) {
      if (stay.last >= before) continue;
      here.delete(key);
      gone.set(key, stay);
      describe(stay, stay.face, `Last seen ${time(stay.last)}`);
    }
    for (const key of [...gone.keys()].slice(0, -EARLIER)) gone.delete(key);
    arrange(now, here.size ? [...here.values()].map(({ row }) => row) : [nobody]);
    arrange(earlier, [...gone.values()].map(({ row }) => row).reverse());
    history.hidden = !gone.size;
  }

  settle(0);
  return {
    element: h(
      "div",
      { class: "stack" },
      h("section", { class: "card list" }, h("h2", {}, "Here now"), now),
      history,
    ),
    /** @param {Photo} photo @param {Face[]} faces */
    update(photo, faces) {
      patch(nobody, "Nobody is in view.");
      for (const face of faces) note(photo, face);
      settle(Date.now() - LINGER_MS);
    },
    /** Nothing is in view any more. */
    end() {
      patch(nobody, BLIND);
      settle(Infinity);
    },
    /** A name may have been erased. */
    forgetEarlier() {
      gone.clear();
      settle(0);
    },
  };
}
