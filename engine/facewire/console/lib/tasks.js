// Pacing and cancelling work.

/** Resolves early if `signal` ends. @param {number} milliseconds @param {AbortSignal} [signal] */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, signal?.aborted ? 0 : milliseconds);
    function wake() {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve(undefined);
    }
    signal?.addEventListener("abort", wake);
  });
}

/** A function that gives a new signal, and ends the one before. @param {AbortSignal} parent */
export function newest(parent) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}

/** Calls within `milliseconds` of the first become one, at the end of that time.
 * @param {number} milliseconds @param {() => unknown} task */
export function coalesced(milliseconds, task) {
  let due = false;
  return async () => {
    if (due) return;
    due = true;
    await sleep(milliseconds);
    due = false;
    task();
  };
}

/** Runs `task` while the page can be seen, afresh each time that it comes back.
 * @param {AbortSignal} signal @param {(signal: AbortSignal) => unknown} task */
export function whileVisible(signal, task) {
  const next = newest(signal);
  const restart = () => {
    const turn = next();
    if (!document.hidden) task(turn);
  };
  document.addEventListener("visibilitychange", restart, { signal });
  restart();
}
