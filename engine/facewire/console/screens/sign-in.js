// Asking for the key.

import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { signIn } from "../lib/session.js";
import { busyWith, field, note, problem, toggle } from "../parts/controls.js";

const REFUSALS = /** @type {Record<string, string>} */ ({
  UNAUTHENTICATED: "That is not the server's key.",
  PERMISSION_DENIED: "That key may only recognise faces. The console needs the full key.",
});

/** @param {string | undefined} why @param {() => unknown} signedIn */
export function signInForm(why, signedIn) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const [submit, trouble] = [
    h("button", { class: "button primary" }, "Sign in"),
    h("div", {}, why && note("warn", why)),
  ];
  let lasting = false;

  async function attempt() {
    // The whole link will do too.
    await signIn(key.value.trim().replace(/^https?:\/\/\S+#key=/, ""), lasting);
    await signedIn();
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    busyWith(submit, attempt).catch((error) => {
      fill(trouble, problem((error instanceof ApiError && REFUSALS[error.reason]) || error));
      key.select();
    });
  }

  return h(
    "form",
    { class: "stack", onsubmit },
    h("h1", {}, "Sign in"),
    h(
      "p",
      { class: "muted" },
      "Enter the server's key, or open the link that ",
      h("code", {}, "facewire ui"),
      " printed.",
    ),
    trouble,
    field("Key", key),
    toggle("Stay signed in on this device for a week", lasting, (checked) => {
      lasting = checked;
    }),
    submit,
  );
}
