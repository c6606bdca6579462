// Getting files from the user: chosen, dropped or pasted, alone or in folders.

import { h } from "./dom.js";

/** @typedef {{ file: File, path: string[] }} Found A file, and the folders that it came in with its own name. */

/** @param {{ multiple?: boolean, folder?: boolean }} [what] @returns {Promise<Found[]>} */
export function pick({ multiple = false, folder = false } = {}) {
  const accept = !folder && "image/*,.heic,.heif";
  const input = h("input", { type: "file", multiple, webkitdirectory: folder, accept });
  return new Promise((resolve) => {
    input.oncancel = () => resolve([]);
    input.onchange = () => resolve([...(input.files ?? [])].map(found));
    input.click();
  });
}

/** Lets files and folders be dropped on `zone`. @param {HTMLElement} zone @param {(files: Found[]) => unknown} take */
export function droppable(zone, take) {
  zone.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("dropping");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("dropping"));
  zone.addEventListener("drop", async (event) => {
    zone.classList.remove("dropping");
    const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    take((await Promise.all(items.map(within))).flat());
  });
  return zone;
}

/** @param {AbortSignal} signal @param {(file: File) => unknown} take */
export function onPaste(signal, take) {
  const paste = (/** @type {ClipboardEvent} */ event) => {
    const file = event.clipboardData?.files[0];
    if (file && !document.querySelector("dialog[open]")) take(file);
  };
  document.addEventListener("paste", paste, { signal });
}

/** @param {Blob} blob @param {string} name */
export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {File} file @returns {Found} */
function found(file) {
  return { file, path: (file.webkitRelativePath || file.name).split("/") };
}

/** @param {DataTransferItem} item */
function within(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? walk(entry) : file ? [found(file)] : [];
}

/** @param {FileSystemEntry} entry @returns {Promise<Found[]>} */
async function walk(entry) {
  const path = entry.fullPath.split("/").slice(1);
  if (entry.isFile) {
    // One that cannot be opened stays in the list, empty, so that it is reported.
    const file = /** @type {FileSystemFileEntry} */ (entry);
    return [
      { file: await new Promise((done) => file.file(done, () => done(new File([], entry.name)))), path },
    ];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((done) => reader.readEntries(done, () => done([])));
    if (!batch.length) return files.flat(2);
    files.push(await Promise.all(batch.map(walk)));
  }
}
