// Which of a folder's files are photos, and whose each is.

import { asName } from "../../lib/format.js";
import { state } from "../../lib/state.js";

/** @typedef {import("../../lib/files.js").Found} Found */
/** @typedef {Found & { person: string }} Job `person` is empty if nothing says whose it is. */

const PASSED_OVER =
  /^(\..*|__MACOSX|@eaDir|[#@]recycle|\$RECYCLE\.BIN|System Volume Information|lost\+found)$/i;
const FROM_A_CAMERA = /^(img|dsc[nf]?|pxl|p|photo|image|picture|screenshot|whatsapp image)?[\W_]*(\d.*)?$/i;

/** @param {File} file */
const stem = ({ name }) => name.replace(/\.[^.]+$/, "");

/** In the order of their paths. @param {Found[]} files */
export function photosAmong(files) {
  const isPhoto = (/** @type {File} */ file) => {
    const suffix = file.name.slice(stem(file).length).toLowerCase();
    return !suffix || file.type.startsWith("image/") || state.system.suffixes.includes(suffix);
  };
  const order = new Intl.Collator(undefined, { numeric: true }).compare;
  return files
    .filter(({ file, path }) => isPhoto(file) && !path.some((part) => PASSED_OVER.test(part)))
    .sort((a, b) => order(a.path.join("/"), b.path.join("/")));
}

/** One folder with subfolders holds a person in each. Otherwise each folder is a person.
 * @param {Found[]} photos @returns {Job[]} */
export function byFolder(photos) {
  const depth =
    new Set(photos.map(({ path }) => path[0])).size === 1 && photos.some(({ path }) => path.length > 2)
      ? 1
      : 0;
  return photos.map((photo) => ({
    ...photo,
    person: photo.path.length > depth + 1 ? asName(photo.path[depth]) : "",
  }));
}

/** @param {Found[]} photos @returns {Job[]} */
export const byFile = (photos) => photos.map((photo) => ({ ...photo, person: asName(stem(photo.file)) }));

/** A guess, which the user sees and may change. @param {Found[]} photos */
export function likelyRule(photos) {
  const folders = new Set(photos.map(({ path }) => path.slice(0, -1).join("/")));
  if (folders.size > 1 || photos[0].path.length > 2) return "folder";
  const stems = photos.map(({ file }) => stem(file));
  const numbered =
    stems.length > 1 && new Set(stems.map((each) => each.replace(/[\d\s()_-]+$/, ""))).size === 1;
  if (!numbered && !stems.some((each) => FROM_A_CAMERA.test(each))) return "file";
  return folders.has("") ? "one" : "folder";
}
