// Buttons, fields and the other small things that every screen is made of.

import { h } from "../lib/dom.js";
import { explained } from "../lib/format.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";

/**
 * While `action` is under way the button shows that, and if it fails the user is told why.
 * @param {string} label
 * @param {() => unknown} action
 * @param {{ icon?: import("./icons.js").IconName, kind?: string, bare?: boolean }} [look] `bare` shows only the icon.
 */
export function button(label, action, look = {}) {
  const { kind = "", bare = false } = look;
  const element = h(
    "button",
    {
      type: "button",
      class: `button ${kind} ${bare ? "bare" : ""}`,
      "aria-label": bare && label,
      title: bare && label,
    },
    look.icon && icon(look.icon),
    !bare && h("span", {}, label),
  );
  element.onclick = () => busyWith(element, action).catch((error) => notify(explained(error), "bad"));
  return element;
}

/** Not by disabling it, which would take the focus away. @param {HTMLElement} control @param {() => unknown} action */
export async function busyWith(control, action) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

/** @param {string} label @param {HTMLElement} control @param {string} [kind] */
export const field = (label, control, kind = "") =>
  h("label", { class: `field ${kind}` }, h("span", {}, label), control);

/** @param {string[][]} options Values, each with its label. @param {string} chosen @param {(value: string) => unknown} take */
export function select(options, chosen, take) {
  const choices = options.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { onchange: (event) => take(event.target.value) }, choices);
}

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => unknown} take @param {string} [group] */
export function toggle(label, checked, take, group) {
  const type = group ? "radio" : "checkbox";
  const input = h("input", { type, name: group, checked, onchange: (event) => take(event.target.checked) });
  return h("label", { class: "toggle" }, input, label);
}

/** @param {Child} text @param {Tone} [tone] */
export const chip = (text, tone = "plain") => h("span", { class: `chip ${tone}` }, text);

/** Users' text, whose direction must not spill into the words around it. @param {string} text */
export const named = (text) => h("bdi", {}, text);

/** @param {string} text */
export const waiting = (text) => h("p", { class: "waiting", role: "status" }, text);

/** @param {unknown} error @param {() => unknown} [again] */
export function problem(error, again) {
  const retry = again && button("Try again", again, { kind: "small" });
  return h("div", { class: "note bad", role: "alert" }, icon("alert"), h("p", {}, explained(error)), retry);
}

/** @param {Tone} tone @param {Child[]} text */
export const note = (tone, ...text) => h("div", { class: `note ${tone}` }, icon("alert"), h("p", {}, text));

/** What a list shows in place of nothing.
 * @param {import("./icons.js").IconName} picture @param {string} title @param {Child} text @param {Child[]} actions */
export function empty(picture, title, text, ...actions) {
  const buttons = actions.some(Boolean) && h("div", { class: "row" }, actions);
  return h("div", { class: "empty" }, icon(picture), h("h2", {}, title), h("p", {}, text), buttons);
}

/** @param {string} title @param {Child} subtitle @param {Child[]} actions */
export function heading(title, subtitle, ...actions) {
  const words = h("div", {}, h("h1", { tabindex: -1 }, title), h("p", { class: "muted" }, subtitle));
  return h("div", { class: "heading" }, words, h("div", { class: "row" }, actions));
}

/** @param {string} screen @param {string[][]} views Addresses, each with its label. @param {string} current */
export function tabs(screen, views, current) {
  const links = views.map(([tab, label]) =>
    h("a", { href: `#/${screen}${tab && "/"}${tab}`, "aria-current": tab === current && "page" }, label),
  );
  return h("nav", { class: "tabs", "aria-label": "Views" }, links);
}
