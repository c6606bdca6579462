// One visit, and naming or erasing it.

import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, dayAndTime, duration } from "../../lib/format.js";
import { change, collection, onChange } from "../../lib/state.js";
import { avatar } from "../../parts/avatars.js";
import { button, named, note } from "../../parts/controls.js";
import { ask, askToErase, openDialog } from "../../parts/dialogs.js";
import { nameField } from "../../parts/name-field.js";
import { notify } from "../../parts/notices.js";
import { attributeChips, caption, markedWarning } from "../../parts/readings.js";
import { openPerson } from "../people/person.js";
import { showVisitsOf } from "./filters.js";

const UNDOES =
  "A photo that was enrolled from this visitor is erased, and with their only photo, the person.";

/** @param {Visit} visit */
export const stayed = ({ arrived, left }) => duration((Date.parse(left) - Date.parse(arrived)) / 1000);

/** @param {Visit} visit */
export function openVisit(visit) {
  const { person, visitor, score } = visit;
  const dialog = openDialog(named(caption(visit, "Unknown visitor").words));
  const fact = (/** @type {string} */ term, /** @type {Child} */ value) => [
    h("dt", {}, term),
    h("dd", {}, value),
  ];
  const facts = h(
    "dl",
    {},
    fact("Arrived", dayAndTime(visit.arrived)),
    fact("Stayed", visit.ongoing ? "Still here" : stayed(visit)),
    fact("Camera", named(visit.source)),
    person !== null && fact("Named", score === null ? "By hand" : `With a score of ${score.toFixed(2)}`),
  );
  const actions =
    person === null
      ? [
          button("Name", () => nameVisit(visit), { icon: "edit", kind: "primary" }),
          visitor && button("Their visits", () => showVisitsOf({ visitor })),
        ]
      : [
          button("Person", () => openPerson(person), { icon: "people" }),
          button("Correct", () => nameVisit(visit), { icon: "edit" }),
          button("Unname", () => unname(visit)),
        ];
  onChange(dialog.signal, async () => {
    const now = await call("v1/visits", { collection: collection(), visit: visit.id }).catch(() => null);
    if (now?.visits[0]?.person !== person) dialog.close();
  });
  fill(
    dialog.body,
    h("div", { class: "beside large" }, avatar({ visit: visit.id }), facts),
    h("div", { class: "chips" }, attributeChips(visit.attributes)),
    h(
      "div",
      { class: "row foot" },
      actions,
      button("Erase this visit", () => eraseVisit(visit), { icon: "erase", kind: "wary push", bare: true }),
    ),
  );
}

/** @param {Visit} visit */
export function nameVisit(visit) {
  const name = nameField("Name");
  ask({
    title: "Who is this?",
    body: [
      h("div", { class: "beside" }, avatar({ visit: visit.id }), name.element),
      h(
        "p",
        { class: "muted" },
        "This face is enrolled under the name, and the visitor's other visits get it too.",
      ),
      markedWarning(visit),
      visit.person !== null && visit.score === null && note("warn", UNDOES),
    ],
    verb: "Save",
    async action() {
      await change("name_visit", { visit: visit.id, person: name.value() });
      notify(`Named ${name.value()}.`);
    },
  });
}

/** @param {Visit} visit */
function unname(visit) {
  askToErase("Take the name off?", `The visit becomes a stranger's. ${UNDOES}`, "Take it off", async () => {
    await change("name_visit", { visit: visit.id, person: null });
    notify("The visit is now a stranger's.");
  });
}

/** @param {Visit} visit */
function eraseVisit(visit) {
  askToErase("Erase this visit?", "Its record and its picture are erased.", "Erase", () =>
    erase({ visit: visit.id }),
  );
}

/** @param {Visit} visit */
export function eraseVisitor({ id, visitor }) {
  const what = "All their visits, on any day, are erased with their pictures.";
  askToErase("Erase this visitor?", what, "Erase", () => erase(visitor ? { visitor } : { visit: id }));
}

/** @param {Record<string, string>} which */
async function erase(which) {
  notify(`Erased ${count((await change("forget_visits", which)).erased, "visit")}.`);
}
