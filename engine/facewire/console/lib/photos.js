// Photos in the page: reading them, and cutting faces out.

import { call } from "./api.js";
import { h } from "./dom.js";

/**
 * The server draws all but JPEGs: browsers lack some formats, and heed the orientation of only some others.
 * @param {File} file @param {AbortSignal} [signal] @returns {Promise<Photo>}
 */
export async function readPhoto(file, signal) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const pixels = first === 0xff && second === 0xd8 && (await createImageBitmap(file).catch(() => null));
  if (pixels) return { file, pixels, width: pixels.width, height: pixels.height };
  /** @type {Preview} */
  const { jpeg, width, height } = await call("console/preview", { image: file }, signal);
  return { file, pixels: await createImageBitmap(jpegFile(jpeg, "")), width, height };
}

/** A frame of a server's camera, with its boxes brought to the size at which it was sent.
 * @param {Preview} picture @param {Face[]} faces */
export async function readFrame(picture, faces) {
  const photo = await readPhoto(jpegFile(picture.jpeg, "camera.jpg"));
  const fit = (/** @type {number} */ length) => Math.floor((length * photo.width) / picture.width);
  const fitted = faces.map((face) => {
    const { x, y, width, height } = face.box;
    return { ...face, box: { x: fit(x), y: fit(y), width: fit(width) || 1, height: fit(height) || 1 } };
  });
  return { photo, faces: fitted };
}

/** @param {CanvasImageSource} source @param {number} width @param {number} height @param {number} longest
 * @param {HTMLCanvasElement} [canvas] */
export function drawn(source, width, height, longest, canvas = h("canvas")) {
  const scale = Math.min(longest / Math.max(width, height), 1);
  [canvas.width, canvas.height] = [Math.round(width * scale) || 1, Math.round(height * scale) || 1];
  canvas.getContext("2d")?.drawImage(source, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** A square picture of one face. @param {Photo} photo @param {Box} box */
export function cutOut({ pixels, width, height }, box) {
  const side = Math.min(1.4 * Math.max(box.width, box.height), width, height);
  const x = Math.max(Math.min(box.x + (box.width - side) / 2, width - side), 0);
  const y = Math.max(Math.min(box.y + (box.height - side) / 2, height - side), 0);
  const scale = pixels.width / width;
  const canvas = h("canvas", { class: "avatar", width: 160, height: 160, "aria-hidden": "true" });
  canvas
    .getContext("2d")
    ?.drawImage(pixels, x * scale, y * scale, side * scale, side * scale, 0, 0, 160, 160);
  return canvas;
}

/** @param {string} base64 @param {string} name */
function jpegFile(base64, name) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new File([bytes], name, { type: "image/jpeg" });
}
