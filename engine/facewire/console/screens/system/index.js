// System: what the server is made of, and how it is doing.

import { call } from "../../lib/api.js";
import { h, patch } from "../../lib/dom.js";
import { capitalised, count, duration } from "../../lib/format.js";
import { state } from "../../lib/state.js";
import { sleep, whileVisible } from "../../lib/tasks.js";
import { chip, heading, named, note } from "../../parts/controls.js";
import { cameraState } from "../live/feeds.js";
import { collectionsCard } from "./collections.js";
import { loadTiles } from "./load.js";

const POLL_MS = 2000;
const ROLES = /** @type {Record<string, string>} */ ({
  detector: "finds faces",
  embedder: "tells them apart",
});

/** @type {ScreenBuilder} */
export function systemScreen(signal) {
  const [about, health, warnings] = [h("span"), h("span"), h("div", { class: "stack" })];
  const [cameras, plugins, models] = [0, 1, 2].map(() => h("ul", { class: "facts" }));
  const load = loadTiles();

  /** @param {System} now @param {System} [before] */
  function show(now, before) {
    patch(about, `facewire ${now.version} · up for ${duration(now.load.seconds)}`);
    patch(health, now.ready ? chip("Ready", "good") : chip("Not ready", "bad"));
    patch(
      warnings,
      !now.keyed &&
        note("warn", "This server has no key, so whoever can reach it can see and change the gallery."),
      now.load.faces_to_reindex > 0 &&
        note("plain", `The models have changed. ${count(now.load.faces_to_reindex, "face")} to embed again.`),
    );
    patch(cameras, cameraItems(now, before));
    patch(plugins, now.plugins.toSorted((a, b) => Number(!a.error) - Number(!b.error)).map(pluginItem));
    patch(models, now.models.map(modelItem));
    load.show(now.load, before?.load);
  }

  show(state.system);
  whileVisible(signal, async (visible) => {
    /** @type {System | undefined} */
    let before;
    while (!visible.aborted) {
      /** @type {System | undefined} */
      const now = await call("console/system", {}, visible).catch(() => undefined);
      if (now) show(now, before && before.load.seconds < now.load.seconds ? before : undefined);
      else if (!visible.aborted) patch(health, chip("Not answering", "bad"));
      await sleep(before || !now ? POLL_MS : POLL_MS / 4, visible);
      [before, state.system] = [now, now ?? state.system];
    }
  });

  const card = (/** @type {string} */ title, /** @type {Child} */ list) =>
    h("section", { class: "card" }, h("h2", {}, title), list);
  return [
    heading(
      "System",
      about,
      health,
      h("a", { class: "button", href: "openapi.json", target: "_blank" }, "OpenAPI"),
    ),
    warnings,
    load.element,
    h(
      "div",
      { class: "pair top" },
      h("div", { class: "stack" }, collectionsCard(signal), card("Cameras", cameras), card("Models", models)),
      card("Plugins", plugins),
    ),
  ];
}

/** @param {Child} title @param {Child} detail @param {Child} [end] */
const item = (title, detail, end) =>
  h("li", {}, h("div", { class: "words" }, h("b", {}, title), detail), end);

/** @param {Child[]} text */
const muted = (...text) => h("span", { class: "muted" }, text);

/** @param {System} now @param {System} [before] */
function cameraItems(now, before) {
  if (!now.cameras.length) {
    return h(
      "li",
      {},
      muted(
        "None. Start the server with ",
        h("code", {}, "--collection NAME --camera NAME=URL"),
        " to watch one.",
      ),
    );
  }
  return now.cameras.map(({ name, state, cause, frames }, i) => {
    const rate = before && (frames - before.cameras[i].frames) / (now.load.seconds - before.load.seconds);
    const speed = state === "watching" && rate !== undefined && `${rate.toFixed(0)} frames a second`;
    const { words, tone } = cameraState(state);
    return item(
      named(name),
      muted(cause ?? (speed || `${count(frames, "frame")} analysed`)),
      chip(words, tone),
    );
  });
}

/** @param {PluginInfo} plugin */
function pluginItem({ name, version, error, recognizers, analyzers, restorers, commands }) {
  const parts = Object.entries({ Recognizers: recognizers, Analyzers: analyzers, Restorers: restorers })
    .filter(([, names]) => names.length)
    .map(([kind, names]) => `${kind}: ${names.join(", ")}`);
  const offers = parts.length ? parts.map((part) => muted(part)) : muted(count(commands.length, "command"));
  const detail = error ? h("span", { class: "verdict bad" }, error) : offers;
  return item([name, " ", muted(version)], detail, error ? chip("Failed", "bad") : chip("Loaded", "good"));
}

/** @param {System["models"][number]} model */
function modelItem({ role, file, builtin, sha256, terms }) {
  const identity = h(
    "code",
    { class: "muted", title: `SHA-256 ${sha256}` },
    `${file} · ${sha256.slice(0, 12)}`,
  );
  return item(
    [capitalised(role), " ", muted(ROLES[role])],
    [h("span", {}, `Terms: ${terms}`), identity],
    builtin && chip("Built in"),
  );
}
