// Live: a camera's picture, with names that follow the faces.

import { fill, h, patch } from "../../lib/dom.js";
import { collection, onChange, state } from "../../lib/state.js";
import { newest } from "../../lib/tasks.js";
import { analyzerChoice } from "../../parts/analyzers.js";
import { button, empty, heading, named, note, problem, tabs, toggle, waiting } from "../../parts/controls.js";
import { enrolFace } from "../../parts/enrol-face.js";
import { caption } from "../../parts/readings.js";
import { createStage } from "../../parts/stage.js";
import { openPerson } from "../people/person.js";
import { serverFeed, webcamFeed } from "./feeds.js";
import { presence } from "./presence.js";

const analyzers = analyzerChoice(false);
/** The screen is built again when the collection changes, as at the first enrolment. The webcam then goes on. */
let resume = false;

/** @type {ScreenBuilder} */
export function liveScreen(signal, tab) {
  const { cameras, collection: searched } = state.system;
  const camera = cameras[Number(tab)];
  const views = [...cameras.map(({ name }, i) => [i ? String(i) : "", name]), ["webcam", "Webcam"]];
  const [frame, status, cover] = [
    h("div", { class: "backdrop live" }),
    h("div", { role: "status" }),
    h("div", { class: "cover" }),
  ];
  const elsewhere = camera && searched !== collection();
  /** @type {Photo | undefined} */
  let latest;

  /** @param {Photo} photo @param {Face} face */
  function pick(photo, face) {
    if (face.person !== null && !elsewhere) openPerson(face.person);
    else enrolFace(photo, face, camera ? [] : analyzers.gatekeepers());
  }

  const [stage, present] = [createStage((face) => latest && pick(latest, face)), presence(pick)];
  /** @type {import("./feeds.js").Viewer} */
  const viewer = {
    stage,
    seen(photo, faces) {
      latest = photo;
      patch(status);
      patch(cover);
      frame.classList.add("showing");
      stage.mark(faces, photo, (face) => caption(face));
      present.update(photo, faces);
    },
    interrupted(why) {
      patch(status, note("warn", why));
      patch(cover, h("p", {}, "No live picture"));
      if (latest) stage.mark([], latest, (face) => caption(face));
      present.end();
    },
  };
  fill(frame, stage.element, cover);
  onChange(signal, present.forgetEarlier);

  if (camera) {
    fill(cover, waiting("Connecting to the camera…"));
    serverFeed(camera.name, viewer, signal);
  }
  const controls =
    !camera &&
    webcamControls(viewer, signal, (content) => {
      frame.classList.remove("showing");
      fill(status);
      fill(cover, content);
      present.end();
    });
  return [
    heading("Live", "Click an unknown face to give it a name."),
    cameras.length > 0 && tabs("live", views, camera ? tab : "webcam"),
    elsewhere &&
      note("plain", "This camera looks for the people of the collection ", named(searched ?? ""), "."),
    controls,
    h("div", { class: "split" }, h("div", { class: "stack" }, status, frame), present.element),
  ];
}

/** The webcam starts only when it is asked to.
 * @param {import("./feeds.js").Viewer} viewer @param {AbortSignal} signal
 * @param {(content: Child) => void} cover Shows something in place of the picture. */
function webcamControls(viewer, signal, cover) {
  const next = newest(signal);
  const stop = button("Stop the webcam", idle, { icon: "close", kind: "push" });
  const address = location.hash;
  let record = false;
  signal.addEventListener("abort", () => {
    resume = !stop.hidden && location.hash === address;
  });

  /** @param {unknown} [error] */
  function idle(error) {
    next();
    const [refocus, go] = [
      !stop.hidden,
      button("Start the webcam", start, { icon: "video", kind: "primary" }),
    ];
    stop.hidden = true;
    const text =
      "Its pictures go to this server, which stores none unless you record visits or enrol a face.";
    cover([error ? problem(error) : null, empty("video", "Use this device's camera", text, go)]);
    if (refocus) go.focus();
  }

  async function start() {
    const turn = next();
    const focused = !document.activeElement?.matches("input");
    stop.hidden = false;
    if (focused) stop.focus();
    cover(waiting("Starting the webcam…"));
    const options = { collection: collection(), plugins: analyzers.chosen(), record };
    await webcamFeed(options, viewer, turn).catch((error) => turn.aborted || idle(error));
  }

  const restart = () => stop.hidden || start();
  const recording = toggle("Record visits", record, (checked) => {
    record = checked;
    restart();
  });
  stop.hidden = true;
  if (resume) start();
  else idle();
  return h(
    "div",
    { class: "toolbar" },
    analyzers.toggles(restart),
    state.system.record && state.collection && recording,
    stop,
  );
}
