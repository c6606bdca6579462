// Modal dialogs.

import { fill, h } from "../lib/dom.js";
import { busyWith, button, problem } from "./controls.js";
import { placeNotices } from "./notices.js";

let opened = 0;

/** Its `signal` ends when it closes. @param {Child} title @param {string} [kind] */
export function openDialog(title, kind = "") {
  const [id, life] = [`dialog-${opened++}`, new AbortController()];
  /** @type {() => void} */
  const close = () => element.close();
  const [heading, body] = [h("h2", { id }, title), h("div", { class: "dialog-body" })];
  const top = h(
    "div",
    { class: "dialog-top" },
    heading,
    button("Close", close, { icon: "close", kind: "quiet", bare: true }),
  );
  const element = h("dialog", { class: kind, "aria-labelledby": id }, top, body);
  element.onclose = () => {
    life.abort();
    element.remove();
    placeNotices();
  };
  document.body.append(element);
  element.showModal();
  return { element, heading, body, close, signal: life.signal };
}

/**
 * A dialog that does one thing. It stays open, and says why, if that fails.
 * @param {{ title: Child, body: Child, verb: string, danger?: boolean, action: () => unknown }} what
 */
export function ask({ title, body, verb, danger = false, action }) {
  const dialog = openDialog(title);
  const trouble = h("div");
  const [cancel, submit] = [
    button("Cancel", dialog.close),
    h("button", { class: `button ${danger ? "danger" : "primary"}` }, verb),
  ];
  const form = h("form", { class: "stack" }, body, trouble, h("div", { class: "row end" }, cancel, submit));
  form.onsubmit = (event) => {
    event.preventDefault();
    fill(trouble);
    busyWith(submit, async () => {
      await action();
      dialog.close();
    }).catch((error) => fill(trouble, problem(error)));
  };
  fill(dialog.body, form);
  (form.querySelector("input") ?? (danger ? cancel : submit)).focus();
  return dialog;
}

/** Whatever erases goes through here. @param {Child} title @param {Child} what @param {string} verb @param {() => unknown} action */
export function askToErase(title, what, verb, action) {
  ask({ title, body: h("p", {}, what, " This cannot be undone."), verb, danger: true, action });
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
