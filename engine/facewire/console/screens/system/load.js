// How busy the server is.

import { h, patch, styled } from "../../lib/dom.js";
import { count, percent } from "../../lib/format.js";

const SAMPLES = 30;

export function loadTiles() {
  const tiles = ["Processor", "Calls in flight", "Open streams", "Waiting for a worker"].map((title) => {
    const [value, bars] = [h("p", { class: "reading" }), h("div", { class: "bars", "aria-hidden": "true" })];
    return {
      element: h("section", { class: "card" }, h("h2", { class: "section" }, title), value, bars),
      value,
      bars,
      samples: Array(SAMPLES).fill(0),
    };
  });

  /** @param {number} index @param {number} sample @param {number} full The least that fills a bar. @param {string[]} words */
  function add(index, sample, full, ...[figure, unit]) {
    const tile = tiles[index];
    tile.samples = [...tile.samples.slice(1), sample];
    const top = Math.max(full, ...tile.samples);
    patch(tile.value, h("b", {}, figure), " ", h("span", { class: "muted" }, unit));
    tile.bars.replaceChildren(...tile.samples.map((each) => styled(h("i"), { share: each / top })));
  }

  return {
    element: h(
      "div",
      { class: "load" },
      tiles.map(({ element }) => element),
    ),
    /** @param {Load} now @param {Load} [before] */
    show(now, before) {
      const busy = before
        ? (now.cpu_seconds - before.cpu_seconds) / (now.seconds - before.seconds) / now.cores
        : 0;
      add(0, busy, 1, before ? percent(busy) : "…", `of ${count(now.cores, "core")}`);
      add(1, now.calls, 4, String(now.calls), `of ${now.max_calls}`);
      add(2, now.streams, 4, String(now.streams), `of ${now.max_streams}`);
      add(3, now.queued, 4, String(now.queued), now.queued === 1 ? "task" : "tasks");
    },
  };
}
