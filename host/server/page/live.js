// Keeping up with the server. A hidden tab asks for nothing and holds no connection.

import { Refusal, readLines } from "./api.js";
import { fill, messageOf } from "./dom.js";
import { isLive } from "./format.js";

const RETRY_MS = 1500;

/**
 * Calls `look` again after as many milliseconds as it gives, or at once when the result is called.
 * @param {AbortSignal} signal @param {Element} problem @param {() => Promise<number>} look
 */
export function repeat(signal, problem, look) {
  let [timer, isBusy, isDue, hasFailed] = [0, false, false, false];
  const run = async () => {
    clearTimeout(timer);
    isDue = isBusy;
    if (isBusy || signal.aborted || document.hidden) return;
    isBusy = true;
    let delay = RETRY_MS;
    try {
      delay = await look();
      if (hasFailed) fill(problem);
      hasFailed = false;
    } catch (error) {
      // A connection that breaks is no news: the next try says whether the server is gone.
      hasFailed = error instanceof Refusal;
      if (hasFailed) fill(problem, messageOf(error));
      else if (!(error instanceof TypeError || error instanceof DOMException)) reportError(error);
    }
    isBusy = false;
    if (isDue || delay < Infinity) timer = setTimeout(run, isDue ? 0 : delay);
  };
  document.addEventListener("visibilitychange", run, { signal });
  queueMicrotask(run);
  return run;
}

/**
 * Gives each of a run's calls and entries once, across lost connections. The stream ends when the run does, so tell the
 * result what is known of the run, in case it has been resumed.
 * @param {string} path @param {AbortSignal} signal @param {Element} problem
 * @param {(call: Brief) => void} takeCall @param {(entry: Entry) => void} takeEntry
 */
export function watch(path, signal, problem, takeCall, takeEntry) {
  let [point, callsAtPoint, from, entries, lastPreview, isOver] = [1, 0, 0, 0, 0, false];
  const again = repeat(signal, problem, async () => {
    if (isOver) return Infinity;
    const hidden = new AbortController();
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: hidden.signal });
    // Several calls can end at one point, and previews have no number, so some of each come again.
    let repeats = callsAtPoint;
    const previewed = lastPreview;
    /** @param {Brief | Entry} line */
    const take = (line) => {
      if (!("item" in line)) {
        if (repeats-- > 0) return;
        [point, callsAtPoint] = [line.at, line.at === point ? callsAtPoint + 1 : 1];
        takeCall(line);
      } else if (line.item.preview) {
        lastPreview = line.at;
        if (line.at > previewed) takeEntry(line);
      } else if (!line.item.began && !line.item.settled) {
        from = line.number + 1;
        takeEntry(line);
      }
    };
    const either = AbortSignal.any([signal, hidden.signal]);
    await readLines(`${path}/watch?after=${point - 1}&from=${from}`, either, take).finally(() => hidden.abort());
    isOver = from >= entries;
    return isOver ? Infinity : RETRY_MS;
  });
  return (/** @type {RunInfo} */ info) => {
    entries = info.entries;
    if (!isOver || (from >= entries && !isLive(info.status))) return;
    isOver = false;
    again();
  };
}
