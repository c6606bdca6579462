// A WebSocket that connects again after a break.

import { ApiError, doubts, fields, heldToken, OFFLINE } from "./api.js";
import { sleep } from "./tasks.js";

const RETRY_MS = 2000;

/**
 * @param {string} route
 * @param {Record<string, unknown>} given
 * @param {AbortSignal} signal
 * @param {{
 *   open?: (socket: WebSocket) => unknown,
 *   message: (message: any, socket: WebSocket) => unknown,
 *   broken?: (error: ApiError) => unknown,
 * }} on
 */
export async function keepOpen(route, given, signal, on) {
  const url = new URL(route, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  for (const [name, value] of fields(given)) url.searchParams.append(name, String(value));
  while (!signal.aborted) {
    const token = heldToken();
    const socket = new WebSocket(url, ["facewire", ...(token ? [`bearer.${token}`] : [])]);
    const close = () => socket.close();
    let error = new ApiError(OFFLINE, "The live connection to the server is broken.");
    signal.addEventListener("abort", close);
    socket.addEventListener("open", () => on.open?.(socket), { signal });
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (Object.keys(message).join() === "error")
        error = new ApiError(message.error.reason, message.error.message);
      else if (!signal.aborted) on.message(message, socket);
    };
    await new Promise((closed) => socket.addEventListener("close", closed));
    signal.removeEventListener("abort", close);
    if (signal.aborted) return;
    doubts.dispatchEvent(new Event("doubt"));
    on.broken?.(error);
    await sleep(RETRY_MS, signal);
  }
}
