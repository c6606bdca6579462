// Enrolling many photos, with progress and a reason for each refusal.

import { ApiError, call, OFFLINE } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, explained } from "../../lib/format.js";
import { changed, collectionToFill } from "../../lib/state.js";
import { button, named, problem } from "../../parts/controls.js";
import { openDialog } from "../../parts/dialogs.js";
import { notify } from "../../parts/notices.js";

const AT_ONCE = 3;
/** These say nothing of the photo, so the work waits and the photo is tried again. */
const SERVER_FAULTS = [
  OFFLINE,
  "UNAVAILABLE",
  "UNAUTHENTICATED",
  "RESOURCE_EXHAUSTED",
  "STORE_FAILED",
  "NOT_FOUND",
];

/** Closing the dialog stops it. A photo that is sent twice is still one face.
 * @param {import("./naming.js").Job[]} jobs */
export function enrolAll(jobs) {
  const dialog = openDialog(`Adding ${count(jobs.length, "photo")}`);
  const bar = h("progress", { max: jobs.length, value: 0, "aria-label": "Photos done" });
  const [status, trouble] = [h("p", { role: "status" }), h("div")];
  const refusals = h("ul", { class: "lines refusals", tabindex: 0, "aria-label": "Refused photos" });
  const end = button("Stop", dialog.close);
  const [waiting, people] = [jobs.toReversed(), new Set()];
  let [added, refused] = [0, 0];
  /** @type {unknown} */
  let fault;

  const summary = () => `Added ${count(added, "photo")} of ${count(people.size, "person", "people")}.`;

  /** @param {string} collection */
  async function work(collection) {
    while (!(fault || dialog.signal.aborted)) {
      const job = waiting.pop();
      if (!job) return;
      try {
        await enrol(collection, job);
        added++;
        people.add(job.person);
      } catch (error) {
        if (error instanceof ApiError && SERVER_FAULTS.includes(error.reason)) {
          waiting.push(job);
          fault = error;
          return;
        }
        refused++;
        refusals.append(
          h("li", {}, named(job.path.slice(-2).join("/")), h("span", { class: "muted" }, explained(error))),
        );
      }
      bar.value = added + refused;
      fill(status, summary(), refused > 0 && ` Refused ${refused.toLocaleString()}:`);
    }
  }

  async function run() {
    fault = undefined;
    fill(trouble);
    try {
      const collection = await collectionToFill();
      await Promise.all(Array.from({ length: AT_ONCE }, () => work(collection)));
    } catch (error) {
      fault = error;
    }
    await changed();
    if (dialog.signal.aborted) return notify(`Stopped. ${summary()}`);
    if (fault) return fill(trouble, problem(fault, run));
    if (!refused) {
      dialog.close();
      return notify(summary());
    }
    fill(dialog.heading, added ? "Some photos were refused" : "No photo was added");
    fill(end, "Done");
  }

  addEventListener("beforeunload", (event) => waiting.length && event.preventDefault(), {
    signal: dialog.signal,
  });
  fill(status, "Sending…");
  fill(dialog.body, bar, status, refusals, trouble, h("div", { class: "row end" }, end));
  end.focus();
  run();
}

/** @param {string} collection @param {import("./naming.js").Job} job */
async function enrol(collection, { file, person }) {
  if (!person) throw new Error("Nothing says whose photo it is. Put it in that person's folder.");
  // A file that cannot be read would otherwise fail as if the server were gone.
  const bytes = await file.arrayBuffer().catch(() => Promise.reject(new Error("The file cannot be read.")));
  await call("v1/enroll", { collection, person, image: new Blob([bytes]) });
}
