// Short messages that come and go.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

const region = h("div", { class: "notices", role: "status" });

/** @param {string} text @param {"good" | "bad"} [tone] */
export function notify(text, tone = "good") {
  const notice = h("p", { class: `notice ${tone}` }, icon(tone === "good" ? "check" : "alert"), text);
  placeNotices();
  region.replaceChildren(notice);
  setTimeout(() => notice.remove(), tone === "good" ? 4000 : 9000);
}

/** In the topmost dialog, if one is open, since all else is then covered and unread. */
export function placeNotices() {
  const home = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (region.parentElement !== home) home.append(region);
}
