// Signing in. The key is traded for a token at once, and is kept nowhere.

import { ApiError, holdToken, request } from "./api.js";

/** Whether the server lets this page in. @param {AbortSignal} [signal] */
export async function isSignedIn(signal) {
  return (await (await request("v1/session", { signal })).json()).key === "full";
}

/** @param {string} key @param {boolean} lasting Whether to stay signed in after the tab is closed. */
export async function signIn(key, lasting) {
  // A browser would fail on such a header as if the network had.
  if (!/^[ -~]+$/.test(key)) throw new ApiError("UNAUTHENTICATED", "The API key is missing or wrong.");
  const { token } = await (await request("v1/session", { method: "POST" }, key)).json();
  holdToken(token, lasting);
}

export async function signOut() {
  holdToken(null);
  await request("v1/session", { method: "DELETE" }).catch(() => null);
  location.reload();
}

/** The key in a link from `facewire ui`. It is taken out of the address bar. */
export function takeLinkKey() {
  const key = /^#key=(.+)$/.exec(location.hash)?.[1];
  if (key) history.replaceState(null, "", location.pathname);
  return key;
}
