// How a visit, a person's day and a stranger are shown in a list.

import { h, styled } from "../../lib/dom.js";
import { count, dayAndTime, midnight, time } from "../../lib/format.js";
import { avatar } from "../../parts/avatars.js";
import { button, chip, named } from "../../parts/controls.js";
import { attributeChips, caption } from "../../parts/readings.js";
import { filtersOf, showVisitsOf } from "./filters.js";
import { eraseVisitor, nameVisit, openVisit, stayed } from "./visit.js";

/** @param {Visit} visit */
function who(visit) {
  const { words, tone } = caption(visit);
  return h("b", { class: `name clipped ${tone}` }, named(words));
}

/** @param {Visit} visit */
export function visitRow(visit) {
  return h(
    "button",
    { type: "button", class: "entry visit", onclick: () => openVisit(visit) },
    h("span", { class: "number muted" }, time(visit.arrived)),
    avatar({ visit: visit.id }),
    h("span", { class: "words" }, who(visit), h("span", { class: "muted clipped" }, named(visit.source))),
    h("span", { class: "chips" }, attributeChips(visit.attributes, false)),
    visit.ongoing ? chip("Here now", "good") : h("span", { class: "number muted" }, stayed(visit)),
  );
}

export function hourScale() {
  const hours = [0, 6, 12, 18].map((hour) => h("span", {}, time(new Date().setHours(hour, 0))));
  return h("div", { class: "hours muted", "aria-hidden": "true" }, hours);
}

/** @param {Attendee} attendee */
export function attendeeRow({ latest, visits, first_seen, last_seen }) {
  const [start, end] = [0, 1].map((later) => +midnight(new Date(first_seen), later));
  const [from, to] = [first_seen, last_seen].map((moment) =>
    Math.min((Date.parse(moment) - start) / (end - start), 1),
  );
  const period = [...new Set([time(first_seen), time(last_seen)])].join(" – ");
  const { person, visitor } = latest;
  const theirs = person !== null ? { person } : visitor !== null && { visitor };
  return h(
    "button",
    {
      type: "button",
      class: "entry attendee",
      onclick: () => (theirs ? showVisitsOf({ ...filtersOf("day"), ...theirs }) : openVisit(latest)),
    },
    avatar(person === null ? { visit: latest.id } : { person }),
    h(
      "span",
      { class: "words" },
      who(latest),
      h("span", { class: "muted" }, `${period} · ${count(visits, "visit")}`),
    ),
    styled(h("span", { class: `span ${person === null ? "" : "good"}` }), { from, to }),
  );
}

/** @param {Attendee} attendee */
export function strangerCard({ latest, visits, last_seen }) {
  const { visitor } = latest;
  const { words, tone } = caption(latest);
  return h(
    "article",
    { class: "card stranger" },
    h(
      "button",
      {
        type: "button",
        class: "tile",
        onclick: () => (visitor ? showVisitsOf({ visitor }) : openVisit(latest)),
      },
      avatar({ visit: latest.id }),
      h(
        "span",
        { class: "row spread" },
        h("b", {}, count(visits, "visit")),
        tone !== "plain" && chip(words, tone),
      ),
      h("span", { class: "muted clipped" }, dayAndTime(last_seen)),
    ),
    h(
      "div",
      { class: "row" },
      button("Name", () => nameVisit(latest), { icon: "edit", kind: "small grow" }),
      button("Erase this visitor", () => eraseVisitor(latest), {
        icon: "erase",
        kind: "small quiet",
        bare: true,
      }),
    ),
  );
}
