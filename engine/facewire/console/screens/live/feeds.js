// Where live frames and their faces come from: the server's cameras, and this device's.

import { capitalised, explained } from "../../lib/format.js";
import { readFrame } from "../../lib/photos.js";
import { keepOpen } from "../../lib/socket.js";
import { sleep, whileVisible } from "../../lib/tasks.js";
import { openWebcam, snapshot } from "../../lib/webcam.js";

/**
 * @typedef {object} Viewer
 * @property {ReturnType<typeof import("../../parts/stage.js").createStage>} stage
 * @property {(photo: Photo, faces: Face[]) => void} seen
 * @property {(why: string) => void} interrupted
 */

const [FRAME_MS, SENT_SIDE] = [66, 960];

/** @type {Record<string, { words: string, tone: Tone }>} */
const STATES = {
  connecting: { words: "Connecting", tone: "plain" },
  watching: { words: "Watching", tone: "good" },
  lost: { words: "Lost, trying again", tone: "warn" },
  ended: { words: "The video has ended", tone: "plain" },
};

/** @param {string} state @returns {{ words: string, tone: Tone }} */
export const cameraState = (state) => STATES[state] ?? { words: capitalised(state), tone: "bad" };

/** The server encodes a frame only when it is asked for one, which a hidden page never does.
 * @param {string} name @param {Viewer} viewer @param {AbortSignal} signal */
export function serverFeed(name, viewer, signal) {
  whileVisible(signal, (visible) =>
    keepOpen("console/camera", { name }, visible, {
      open: (socket) => socket.send(""),
      /** @param {CameraView} view */
      async message({ state, cause, picture, faces }, socket) {
        if (picture) {
          const frame = await readFrame(picture, faces);
          if (visible.aborted) return;
          viewer.stage.showPhoto(frame.photo);
          viewer.seen(frame.photo, frame.faces);
        } else if (state !== "watching") viewer.interrupted(`${cameraState(state).words}. ${cause ?? ""}`);
        socket.send("");
      },
      broken: (error) => viewer.interrupted(`${explained(error)} Trying again…`),
    }),
  );
}

/** One frame is on its way at a time, so the names never fall behind the picture.
 * @param {Record<string, unknown>} options Those of `stream`. @param {Viewer} viewer @param {AbortSignal} signal */
export async function webcamFeed(options, viewer, signal) {
  const { video, track, mirrored } = await openWebcam(signal);
  const fit = () => viewer.stage.show(video, video.videoWidth / video.videoHeight, mirrored);
  video.addEventListener("resize", fit, { signal });
  fit();
  /** @type {Photo} */
  let sent;
  let due = 0;

  /** @param {WebSocket} socket */
  async function send(socket) {
    await sleep(due - performance.now(), signal);
    due = performance.now() + FRAME_MS;
    if (signal.aborted) return;
    if (track.readyState === "ended") return viewer.interrupted("The webcam was disconnected.");
    if (video.paused) video.play().catch(() => null); // A browser pauses a video that is moved in the page.
    sent = await snapshot(video, SENT_SIDE);
    if (socket.readyState === WebSocket.OPEN) socket.send(sent.file);
  }

  keepOpen(
    "v1/stream",
    { ...options, video: true, live: true, source: "Webcam", max_candidates: 1 },
    signal,
    {
      open: send,
      message({ faces, error }, socket) {
        if (error) viewer.interrupted(error.message);
        else viewer.seen(sent, faces);
        send(socket);
      },
      broken: (error) => viewer.interrupted(`${explained(error)} Trying again…`),
    },
  );
}
