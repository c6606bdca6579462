// Whether the server is there, and still lets this page in.

import { doubts } from "./api.js";
import { isSignedIn } from "./session.js";
import { newest, sleep, whileVisible } from "./tasks.js";

const [CALM_MS, LOST_MS, PATIENCE_MS] = [5000, 1500, 15000];

/**
 * Asks now and then, and at once when a call has failed.
 * @param {AbortSignal} signal
 * @param {(state: "fine" | "lost" | "back" | "signed-out") => void} report
 */
export function watchConnection(signal, report) {
  let lost = false;
  whileVisible(signal, async (visible) => {
    const next = newest(visible);
    doubts.addEventListener("doubt", () => lost || next(), { signal: visible });
    while (!visible.aborted) {
      const signedIn = await isSignedIn(AbortSignal.timeout(PATIENCE_MS)).catch(() => null);
      if (visible.aborted) return;
      if (signedIn === false) return report("signed-out");
      if (lost !== (signedIn === null)) {
        lost = !lost;
        report(lost ? "lost" : "back");
      } else if (!lost) report("fine");
      await sleep(lost ? LOST_MS : CALM_MS, next());
    }
  });
}
