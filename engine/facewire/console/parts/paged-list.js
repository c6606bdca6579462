// A long list, which loads as it is scrolled. Pages that are out of view are neither laid out nor painted.

import { arrange, fill, h } from "../lib/dom.js";
import { newest } from "../lib/tasks.js";
import { button, problem, waiting } from "./controls.js";

/**
 * @template T
 * @param {AbortSignal} signal
 * @param {{
 *   kind: string,
 *   size: number,
 *   fetch: (paging: { page_size: number, page_token: string }, signal: AbortSignal) => Promise<Page<T>>,
 *   key: (entry: T) => string,
 *   render: (entry: T) => HTMLElement,
 *   section?: (entry: T) => string,
 *   empty: () => Child,
 * }} options Entries are put under a heading for each `section`.
 */
export function pagedList(signal, { kind, size, fetch, key, render, section, empty }) {
  const [pages, foot] = [h("div", { class: "pages" }), h("div", { class: "list-foot" })];
  const next = newest(signal);
  /** @type {Map<string, { version: string, element: HTMLElement }>} */
  let shown = new Map();
  /** @type {T[]} */
  let entries = [];
  let [token, busy] = ["", false];

  const nearEnd = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && more(), {
    rootMargin: "1200px",
  });
  signal.addEventListener("abort", () => nearEnd.disconnect());

  /** Follows `kept` with pages from `from`, until there are `least` entries.
   * @param {T[]} kept @param {string} from @param {number} least */
  async function load(kept, from, least) {
    const turn = next();
    busy = true;
    try {
      let [found, page_token] = [kept, from];
      do {
        const page_size = Math.min(Math.max(least - found.length, size), 1000);
        const page = await fetch({ page_size, page_token }, turn);
        [found, page_token] = [found.concat(page.entries), page.next_token];
      } while (page_token && found.length < least);
      turn.throwIfAborted();
      [entries, token] = [found, page_token];
      draw(kept.length);
    } catch (error) {
      if (turn.aborted) return;
      if (!least) clear();
      fill(
        foot,
        problem(error, () => load(kept, from, least)),
      );
    }
    busy = false;
    pages.classList.remove("stale");
  }

  /** @param {number} unchanged How many entries at the start need no look. */
  function draw(unchanged) {
    const [before, focused] = [shown, document.activeElement];
    const first = Math.floor(unchanged / size);
    if (!first) shown = new Map();
    /** @param {string} id @param {string} version @param {() => HTMLElement} make */
    const kept = (id, version, make) => {
      const old = before.get(id);
      const made = old?.version === version ? old : { version, element: make() };
      if (old && old !== made && old.element.contains(focused)) queueMicrotask(() => refocus(made.element));
      shown.set(id, made);
      return made.element;
    };
    const count = Math.ceil(entries.length / size);
    for (let page = first; page < count; page++) {
      const elements = entries.slice(page * size, (page + 1) * size).flatMap((entry, i) => {
        const [title, previous] = [section?.(entry), entries[page * size + i - 1]];
        const element = kept(key(entry), JSON.stringify(entry), () => render(entry));
        if (!title || (previous && section?.(previous) === title)) return [element];
        return [kept(`\n${title}`, "", () => h("h2", { class: "section" }, title)), element];
      });
      arrange(pages.children[page] ?? pages.appendChild(h("div", { class: `page ${kind}` })), elements);
    }
    while (pages.children.length > count) pages.lastElementChild?.remove();
    fill(foot, token ? button("Show more", more) : !entries.length && empty());
    nearEnd.disconnect();
    if (token) nearEnd.observe(foot);
  }

  function clear() {
    [entries, token, shown] = [[], "", new Map()];
    fill(pages);
  }

  function more() {
    return token && !busy && load(entries, token, entries.length + 1);
  }

  /** From the top, as after a change of filters. */
  function restart() {
    pages.classList.add("stale");
    if (!entries.length) fill(foot, waiting("Loading…"));
    shown = new Map();
    return load([], "", 0);
  }

  restart();
  return {
    element: h("div", {}, pages, foot),
    restart,
    /** Brings what is on show up to date, in place. */
    refresh: () => load([], "", entries.length),
    /** Whether a refresh would be small. */
    isShort: () => entries.length <= 3 * size,
    isBusy: () => busy,
  };
}

/** @param {HTMLElement} element */
function refocus(element) {
  (element.matches("button") ? element : element.querySelector("button"))?.focus({ preventScroll: true });
}
