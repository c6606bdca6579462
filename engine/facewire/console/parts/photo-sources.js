// The ways to give the console a photo.

import { fill, h } from "../lib/dom.js";
import { pick } from "../lib/files.js";
import { readFrame } from "../lib/photos.js";
import { keepOpen } from "../lib/socket.js";
import { newest } from "../lib/tasks.js";
import { openWebcam, snapshot } from "../lib/webcam.js";
import { button, problem, waiting } from "./controls.js";
import { openDialog } from "./dialogs.js";
import { createStage } from "./stage.js";

const FACE_WAIT_MS = 4000;

/** @param {(file: File) => unknown} take */
export function photoButtons(take, kind = "") {
  const choose = () => void pick().then(([found]) => found && take(found.file));
  return [
    button("Choose a photo", choose, { icon: "photo", kind }),
    button("Take one", () => shoot(take), { icon: "camera", kind: kind.replace("primary", "") }),
  ];
}

/** @param {(file: File) => unknown} take */
export function shoot(take) {
  const dialog = openDialog("Take a photo", "wide");
  const next = newest(dialog.signal);

  /** @param {"user" | "environment"} facing */
  async function start(facing) {
    fill(dialog.body, waiting("Starting the camera…"));
    try {
      const { video, mirrored } = await openWebcam(next(), facing);
      const stage = createStage(() => null);
      stage.show(video, video.videoWidth / video.videoHeight, mirrored);
      const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(
        ({ kind }) => kind === "videoinput",
      );
      const turn =
        cameras.length > 1 &&
        button("Switch camera", () => start(facing === "user" ? "environment" : "user"));
      const capture = async () => {
        const { file } = await snapshot(video, Infinity);
        dialog.close();
        take(file);
      };
      const shutter = button("Take the photo", capture, { icon: "camera", kind: "primary" });
      fill(dialog.body, stage.element, h("div", { class: "row end" }, turn, shutter));
      shutter.focus();
    } catch (error) {
      fill(
        dialog.body,
        problem(error, () => start(facing)),
      );
    }
  }
  start("user");
}

/** A frame from one of the server's cameras: one with a face, if that comes soon.
 * @param {string} name @param {AbortSignal} signal @returns {Promise<File>} */
export function cameraFrame(name, signal) {
  const [done, due] = [new AbortController(), Date.now() + FACE_WAIT_MS];
  return new Promise((resolve, reject) => {
    keepOpen("console/camera", { name }, AbortSignal.any([signal, done.signal]), {
      open: (socket) => socket.send(""),
      /** @param {CameraView} view */
      async message({ picture, faces, cause }, socket) {
        if (!(faces.length || cause) && Date.now() < due) socket.send("");
        else if (picture) resolve((await readFrame(picture, [])).photo.file);
        else reject(new Error(cause ?? "The camera sends no picture."));
      },
      broken: reject,
    });
  }).finally(() => done.abort());
}
