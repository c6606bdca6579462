// The call that the page makes, as curl and as Python. Neither holds the key.

import { fill, h } from "../../lib/dom.js";
import { state } from "../../lib/state.js";
import { button } from "../../parts/controls.js";
import { openDialog } from "../../parts/dialogs.js";
import { notify } from "../../parts/notices.js";

/** @typedef {[name: string, value: unknown][]} Options */

/** @param {"analyze" | "verify"} method @param {Record<string, string>} files @param {Record<string, unknown>} given */
export function showSnippets(method, files, given) {
  const options = Object.entries(given).filter(([, value]) => String(value ?? ""));
  const key =
    state.system.keyed &&
    " Set FACEWIRE_API_KEY to the server's key. In a link from facewire ui, it follows #key=.";
  const needed = [...new Set(Object.values(files))].join(" and ");
  fill(
    openDialog("The same call as code", "wide").body,
    h("p", { class: "muted" }, `Run it in a folder that has ${needed}.`, key),
    snippet("curl", curl(method, files, options)),
    snippet("Python", python(method, files, options)),
  );
}

/** @param {string} language @param {string} code */
function snippet(language, code) {
  const text = h("pre", {}, code);
  async function copy() {
    getSelection()?.selectAllChildren(text);
    if (!navigator.clipboard)
      throw new Error("A page may copy only over HTTPS. The code is selected for you to copy.");
    await navigator.clipboard.writeText(code);
    notify("Copied.");
  }
  const top = h(
    "div",
    { class: "row spread" },
    h("h3", {}, language),
    button(`Copy ${language}`, copy, { icon: "copy", kind: "small" }),
  );
  return h("div", { class: "snippet" }, top, text);
}

/** @param {string} method @param {Record<string, string>} files @param {Options} options */
function curl(method, files, options) {
  const word = (/** @type {string} */ text) =>
    /^[\w@=.,:/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
  // To curl, a comma or a semicolon would end a file's name.
  const file = (/** @type {string} */ name) =>
    /[,;"]|^-$/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name;
  return [
    `curl ${word(new URL(`v1/${method}`, location.href).href)}`,
    ...(state.system.keyed ? ['-H "Authorization: Bearer $FACEWIRE_API_KEY"'] : []),
    ...Object.entries(files).map(([name, path]) => `-F ${word(`${name}=@${file(path)}`)}`),
    ...options.map(([name, value]) => `--form-string ${word(`${name}=${value}`)}`),
  ].join(" \\\n  ");
}

/** @param {string} method @param {Record<string, string>} files @param {Options} options */
function python(method, files, options) {
  /** @param {unknown} value @returns {string} */
  const literal = (value) =>
    Array.isArray(value) ? `[${value.map(literal).join(", ")}]` : JSON.stringify(value);
  const { grpc, keyed, tls } = state.system;
  const address = grpc.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, location.hostname);
  const client = [literal(address), keyed && 'os.environ["FACEWIRE_API_KEY"]', tls && "tls=True"].filter(
    Boolean,
  );
  const given = [
    ...Object.values(files).map(literal),
    ...options.map(([name, value]) => `${name}=${literal(value)}`),
  ];
  const [result, shown] =
    method === "analyze"
      ? ["faces", "for face in faces:\n    print(face.person, face.box, face.attributes)"]
      : ["result", "print(result.match, result.score, result.threshold)"];
  return `${keyed ? "import os\n\n" : ""}import facewire

with facewire.Client(${client.join(", ")}) as client:
    ${result} = client.${method}(
${given.map((each) => `        ${each},\n`).join("")}    )
${shown}`;
}
