// The console's start: sign in, learn of the server, and show the screens.

import { ApiError, holdToken } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { isSignedIn, signIn, takeLinkKey } from "./lib/session.js";
import { load } from "./lib/state.js";
import { newest, sleep } from "./lib/tasks.js";
import { problem, waiting } from "./parts/controls.js";
import { closeDialogs } from "./parts/dialogs.js";
import { signInForm } from "./screens/sign-in.js";
import { applyTheme, brand, showShell } from "./shell.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
const next = newest(new AbortController().signal);

/** @param {Child[]} content */
function showAlone(...content) {
  closeDialogs();
  fill(root, h("main", { class: "centred" }, h("div", { class: "card stack" }, brand(), content)));
}

/** @param {string} [why] */
function askForKey(why) {
  next();
  holdToken(null);
  document.title = "Sign in · facewire";
  showAlone(signInForm(why, () => start()));
  root.querySelector("input")?.focus();
}

/** @param {string} [key] @returns {Promise<void>} */
async function start(key) {
  const signal = next();
  while (!signal.aborted) {
    try {
      if (key) await signIn(key, true);
      if (!(await isSignedIn())) return askForKey();
      await load();
      signal.throwIfAborted();
      return showShell(root, signal, () =>
        askForKey("You were signed out: the key has changed, or a week has passed."),
      );
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof ApiError && error.reason === "UNAUTHENTICATED") {
        return (await isSignedIn().catch(() => false)) ? start() : askForKey("That link no longer works.");
      }
      showAlone(h("h1", {}, "The console cannot start"), problem(error), waiting("Trying again…"));
      await sleep(3000, signal);
    }
  }
}

addEventListener("hashchange", () => {
  const key = takeLinkKey();
  if (key) start(key);
});
// A file that is dropped beside its mark would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event instanceof DragEvent && event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}
applyTheme();
start(takeLinkKey());
