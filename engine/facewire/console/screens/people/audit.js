// Working through what `audit` finds.

import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, percent } from "../../lib/format.js";
import { collection, state } from "../../lib/state.js";
import { avatar } from "../../parts/avatars.js";
import { button, chip, empty, named, problem } from "../../parts/controls.js";
import { addPerson } from "./add.js";
import { eraseFace, merge, moveFace } from "./corrections.js";
import { openPerson } from "./person.js";

const FACES_A_PAGE = 100;

/** @param {AbortSignal} signal */
export function auditView(signal) {
  const total = state.collection?.faces;
  if (!total) return empty("people", "Nothing to check", "Add some people first.");
  const bar = h("progress", { max: total, value: 0, "aria-label": "Photos checked" });
  const [status, trouble] = [h("p", { role: "status", class: "muted", tabindex: -1 }), h("div")];
  const list = h("div", { class: "findings" });
  /** @type {Map<HTMLElement, Finding>} */
  const open = new Map();
  let [page_token, finished] = ["", false];

  function report() {
    const found = `${count(open.size, "finding")} to look at.`;
    fill(
      status,
      finished ? `Checked ${count(total ?? 0, "photo")}. ` : "Checking the photos… ",
      open.size > 0 && found,
    );
    bar.hidden = finished;
    const fine = "No duplicates, wrong photos or poor ones are left.";
    fill(trouble, finished && !open.size && empty("check", "All is in order", fine));
  }

  /** Takes away the findings that a correction has settled or outdated. @param {(finding: Finding) => boolean} settled */
  function settle(settled) {
    for (const [card, finding] of open) {
      if (!settled(finding)) continue;
      card.remove();
      open.delete(card);
    }
    report();
  }

  async function run() {
    report();
    try {
      while (!finished) {
        const page = await call(
          "v1/audit",
          { collection: collection(), page_size: FACES_A_PAGE, page_token },
          signal,
        );
        for (const finding of page.findings) open.set(list.appendChild(card(finding, settle)), finding);
        page_token = page.next_page_token;
        finished = !page_token;
        bar.value += FACES_A_PAGE;
        report();
      }
    } catch (error) {
      fill(trouble, problem(error, run));
    }
  }

  run();
  return [status, bar, trouble, list];
}

/** @param {Finding} finding @param {(settled: (finding: Finding) => boolean) => void} settle */
function card(finding, settle) {
  const { kind, face, score } = finding;
  const [person, other] = finding.people;
  const small = { kind: "small" };
  const faceDone = () => settle((each) => each.face === face);
  const erase = button("Erase the photo", () => eraseFace(person, face, faceDone), small);
  const keep = (/** @type {string} */ kept, /** @type {string} */ gone) =>
    button(
      `Merge as ${kept}`,
      () => merge(gone, kept, () => settle((each) => each.people.includes(gone))),
      small,
    );
  const picture = (/** @type {Subject} */ subject, /** @type {string} */ name) =>
    h(
      "button",
      { type: "button", class: "tile", onclick: () => openPerson(name) },
      avatar(subject),
      h("span", { class: "clipped" }, named(name)),
    );

  /** @type {Record<string, () => [string, Child, Child]>} */
  const kinds = {
    duplicate: () => [
      "Two names, one face",
      `These seem to be the same person, with a score of ${score.toFixed(2)}.`,
      [keep(person, other), keep(other, person)],
    ],
    outlier: () => [
      "Wrong person?",
      [
        "This photo is unlike the others of ",
        named(person),
        other ? [", and matches ", named(other), "."] : ".",
      ],
      [
        button(
          other ? `Move to ${other}` : "Move the photo",
          () => moveFace(person, face, other, faceDone),
          small,
        ),
        erase,
      ],
    ],
    low_quality: () => [
      "Poor photo",
      `With a quality of ${percent(score)}, this photo is unlikely to match.`,
      [button("Add a better one", () => addPerson(person), small), erase],
    ],
  };
  const [title, text, actions] = kinds[kind]();
  return h(
    "article",
    { class: "card finding" },
    h("div", { class: "evidence" }, picture({ face }, person), other && picture({ person: other }, other)),
    h(
      "div",
      { class: "stack" },
      h("h2", {}, chip(title, "warn")),
      h("p", {}, text),
      h(
        "div",
        { class: "row" },
        actions,
        button("Skip", () => settle((each) => each === finding), { kind: "small quiet" }),
      ),
    ),
  );
}
