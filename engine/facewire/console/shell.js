// The frame around the screens: navigation, the choice of collection, and word of a lost connection.

import { watchConnection } from "./lib/connection.js";
import { fill, h, patch } from "./lib/dom.js";
import { recalled, remember } from "./lib/preferences.js";
import { signOut } from "./lib/session.js";
import { changed, choose, collection, noticeChanges, onChange, state } from "./lib/state.js";
import { newest } from "./lib/tasks.js";
import { button, field, select } from "./parts/controls.js";
import { closeDialogs } from "./parts/dialogs.js";
import { icon } from "./parts/icons.js";
import { notify, placeNotices } from "./parts/notices.js";
import { liveScreen } from "./screens/live/index.js";
import { peopleScreen } from "./screens/people/index.js";
import { systemScreen } from "./screens/system/index.js";
import { tryScreen } from "./screens/try/index.js";
import { visitsScreen } from "./screens/visits/index.js";

/** @type {{ path: string, title: string, picture: import("./parts/icons.js").IconName, build: ScreenBuilder }[]} */
const SCREENS = [
  { path: "try", title: "Try", picture: "face", build: tryScreen },
  { path: "live", title: "Live", picture: "video", build: liveScreen },
  { path: "people", title: "People", picture: "people", build: peopleScreen },
  { path: "visits", title: "Visits", picture: "clock", build: visitsScreen },
  { path: "system", title: "System", picture: "sliders", build: systemScreen },
];

export const brand = () =>
  h("div", { class: "brand" }, h("img", { src: "static/icon.svg", alt: "" }), h("span", {}, "facewire"));

/** @param {HTMLElement} root @param {AbortSignal} signal @param {() => unknown} signedOut */
export function showShell(root, signal, signedOut) {
  const links = SCREENS.map(({ path, title, picture }) =>
    h("a", { href: `#/${path}` }, icon(picture), title),
  );
  const [picker, banner, screen] = [
    h("div", { class: "picker" }),
    h("div", { role: "alert" }),
    h("div", { class: "screen" }),
  ];
  const tools = h(
    "div",
    { class: "tools" },
    button("Switch between light and dark", switchTheme, { icon: "theme", kind: "quiet", bare: true }),
    state.system.keyed && button("Sign out", signOut, { icon: "leave", kind: "quiet", bare: true }),
  );
  const side = h(
    "header",
    { class: "side" },
    brand(),
    picker,
    h("nav", { "aria-label": "Screens" }, links),
    tools,
  );
  fill(root, h("div", { class: "shell" }, side, h("main", {}, banner, screen)));
  placeNotices();

  const next = newest(signal);
  /** @type {string | undefined} */
  let shown;

  function route() {
    const [, path, tab = ""] = location.hash.split("/");
    const current = SCREENS.find((each) => each.path === path) ?? SCREENS[0];
    for (const [i, link] of links.entries()) link.ariaCurrent = SCREENS[i] === current ? "page" : null;
    document.title = `${current.title} · facewire`;
    shown = collection();
    fill(screen, current.build(next(), tab));
  }

  function showPicker() {
    const names = state.collections.map(({ name }) => [name, name]);
    patch(picker, names.length > 0 && field("Collection", select(names, collection() ?? "", choose)));
  }

  function navigated() {
    if (location.hash.startsWith("#key=")) return;
    const withinScreen = screen.querySelector(".tabs")?.contains(document.activeElement);
    closeDialogs();
    route();
    scrollTo(0, 0);
    /** @type {HTMLElement | null} */
    const start = screen.querySelector(withinScreen ? ".tabs [aria-current]" : "h1");
    start?.focus();
  }

  addEventListener("hashchange", navigated, { signal });
  onChange(signal, () => {
    showPicker();
    if (shown === collection()) return;
    if (shown !== undefined) closeDialogs(); // They would now act on somebody in another collection.
    route();
  });
  watchConnection(signal, (connection) => {
    if (connection === "signed-out") return signedOut();
    if (connection === "fine") return noticeChanges();
    const lost = "The server is not answering, so what you see may be out of date. Trying again…";
    fill(banner, connection === "lost" && h("p", { class: "banner" }, icon("alert"), lost));
    if (connection === "back") changed().then(() => notify("Connected again."));
  });
  showPicker();
  route();
}

export function applyTheme(theme = recalled("theme")) {
  document.documentElement.style.colorScheme = theme ?? "";
}

/** Switching back to the device's own theme follows the device again. */
function switchTheme() {
  const device = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (document.documentElement.style.colorScheme || device) === "dark" ? "light" : "dark";
  const theme = other === device ? null : other;
  remember("theme", theme);
  applyTheme(theme);
}
