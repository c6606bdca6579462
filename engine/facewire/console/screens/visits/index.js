// Visits: who came when, kept up to date as it happens.

import { call, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { download, droppable, onPaste } from "../../lib/files.js";
import { count, day, isoDay } from "../../lib/format.js";
import { keepOpen } from "../../lib/socket.js";
import { collection, onChange, state } from "../../lib/state.js";
import { coalesced, whileVisible } from "../../lib/tasks.js";
import { button, chip, empty, heading, tabs } from "../../parts/controls.js";
import { pagedList } from "../../parts/paged-list.js";
import { filterBar, filtersOf, wanted } from "./filters.js";
import { attendeeRow, hourScale, strangerCard, visitRow } from "./rows.js";

const VIEWS = [
  ["", "Every visit"],
  ["day", "By day"],
  ["unknown", "Unknown visitors"],
];

/** @type {ScreenBuilder} */
export function visitsScreen(signal, tab) {
  const view = VIEWS.some(([each]) => each === tab) ? tab : "";
  const { record, keep_days } = state.system;
  const about = record ? `Kept for ${count(keep_days, "day")}.` : "Who came when.";
  if (!collection()) return [heading("Visits", about), nothing(view)];

  const list = view ? summary(view, signal) : log(signal);
  const filters = filterBar(view, signal, list.restart);
  const status = h("div", { role: "status" });
  const refresh = () => {
    fill(status, chip("Live", "good"));
    return list.refresh();
  };
  // A long list is not moved under its reader, and a search by photo is not run again unasked.
  const isCheap = () => list.isShort() && !filtersOf(view).like;
  const update = coalesced(700, () => {
    if (signal.aborted) return;
    if (list.isBusy()) update();
    else if (isCheap()) refresh();
    else fill(status, button("Show new visits", refresh, { kind: "small" }));
  });
  whileVisible(signal, (visible) =>
    keepOpen("v1/events", { collection: collection() }, visible, {
      open: () => fill(status, chip("Live", "good")),
      /** @param {{ events: VisitEvent[] }} message */
      message({ events }) {
        filters.addCameras(events.map(({ visit }) => visit.source));
        // The first message has no events, and makes up for what was missed while not connected.
        if (events.length || isCheap()) update();
      },
      broken: () => fill(status, chip("Not updating", "warn")),
    }),
  );
  onChange(signal, list.refresh);

  const screen = h(
    "div",
    { class: "screen whole" },
    heading(
      "Visits",
      about,
      status,
      button("Download CSV", () => downloadCsv(view), { icon: "download" }),
    ),
    tabs("visits", VIEWS, view),
    filters.element,
    view === "day" && hourScale(),
    list.element,
  );
  if (view) return screen;
  onPaste(signal, filters.searchByPhoto);
  return droppable(screen, ([found]) => found && filters.searchByPhoto(found.file));
}

/** @param {AbortSignal} signal */
function log(signal) {
  return pagedList(signal, {
    kind: "rows",
    size: 50,
    /** @returns {Promise<Page<Visit>>} */
    async fetch(paging, turn) {
      const page = await call("v1/visits", { ...wanted(""), newest_first: true, ...paging }, turn);
      return { entries: page.visits, next_token: page.next_page_token };
    },
    key: (visit) => visit.id,
    section: (visit) => day(visit.arrived),
    render: visitRow,
    empty: () => nothing(""),
  });
}

/** One entry for each person or stranger. @param {string} view @param {AbortSignal} signal */
function summary(view, signal) {
  const daily = view === "day";
  return pagedList(signal, {
    kind: daily ? "rows" : "strangers",
    size: 60,
    /** @returns {Promise<Page<Attendee>>} */
    fetch: (paging, turn) => call("console/attendees", { ...wanted(view), ...paging }, turn),
    key: ({ latest }) => JSON.stringify([latest.person, latest.person ?? latest.visitor ?? latest.id]),
    section: daily ? ({ first_seen }) => day(first_seen) : undefined,
    render: daily ? attendeeRow : strangerCard,
    empty: () => nothing(view),
  });
}

/** @param {string} view */
function nothing(view) {
  if (!state.system.record) {
    const command = h("code", {}, "facewire ui --record");
    return empty("clock", "No visits to show", [
      "This server does not record visits. Start it with ",
      command,
      ".",
    ]);
  }
  if (Object.values(filtersOf(view)).some(Boolean))
    return empty("search", "No visits match", "Try another day, or fewer filters.");
  if (view === "unknown")
    return empty("check", "No unknown visitors", "Strangers appear here, each with all their visits.");
  const live = h("a", { href: "#/live/webcam" }, "record from the webcam");
  return empty("clock", "No visits yet", ["They appear as people pass a camera. You can also ", live, "."]);
}

/** All that the filters choose, whether or not it has been scrolled to. @param {string} view */
async function downloadCsv(view) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const reply = await post("console/visits_csv", { ...wanted(view), daily: view === "day", timezone });
  download(await reply.blob(), `visits-${isoDay(filtersOf(view).day ?? new Date())}.csv`);
}
