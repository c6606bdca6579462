// This device's camera.

import { h } from "./dom.js";
import { drawn } from "./photos.js";

const TROUBLES = /** @type {Record<string, string>} */ ({
  NotAllowedError: "The browser may not use the camera. Allow it in the address bar, and try again.",
  NotFoundError: "This device has no camera.",
  NotReadableError: "The camera is in use by another program.",
});

/** A playing video, whose camera is released when `signal` ends.
 * @param {AbortSignal} signal @param {"user" | "environment"} [facingMode] */
export async function openWebcam(signal, facingMode = "user") {
  if (!navigator.mediaDevices)
    throw new Error("A browser allows its camera only over HTTPS, or on localhost.");
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { facingMode, width: { ideal: 1280 }, height: { ideal: 720 } } })
    .catch((error) => {
      throw new Error(TROUBLES[error.name] ?? "The camera cannot be started.");
    });
  const [track] = stream.getVideoTracks();
  if (signal.aborted) track.stop();
  signal.throwIfAborted();
  signal.addEventListener("abort", () => track.stop());
  const video = h("video", { playsinline: true, "aria-label": "The webcam's picture" });
  [video.muted, video.srcObject] = [true, stream];
  await video.play();
  return { video, track, mirrored: track.getSettings().facingMode !== "environment" };
}

/** @param {HTMLVideoElement} video @param {number} longest @returns {Promise<Photo>} */
export async function snapshot(video, longest) {
  const canvas = drawn(video, video.videoWidth, video.videoHeight, longest);
  /** @type {Blob | null} */
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.88));
  const file = new File(blob ? [blob] : [], "webcam.jpg", { type: "image/jpeg" });
  return { file, pixels: await createImageBitmap(canvas), width: canvas.width, height: canvas.height };
}
