// The WIT's `handler`, for a script that is given in each call or baked in.

import { callStep, componentOf, describe, toOutput } from "../stepwell/component.js";
import { Context, Failure } from "../stepwell/index.js";
import { STEP, callCheck, checkOf, describeCheck } from "./check.js";
import { dropLoader, runJobs, settle, throwUnhandled } from "./engine.js";
import { ownStack, traceback } from "./errors.js";
import { show } from "./format.js";
import { beginCall, error as logError } from "./globals.js";
import { host } from "./host.js";
import { load, prepare } from "./script.js";

/** @import { Check } from "./check.js" */
/** @import { Script } from "./script.js" */

/** A handler that evaluates the host's script in each call. */
export function interpreter() {
  prepare();
  return handler(load);
}

/**
 * A handler for a script that was evaluated in the build.
 * @param {Script} script
 */
export function baked(script) {
  runJobs();
  throwUnhandled();
  return handler(() => script);
}

/** @param {(mayBeCheck: boolean) => Script} load */
function handler(load) {
  /** @type {<T>(mayBeCheck: boolean, work: (script: Script, check: Check | undefined) => T) => T} */
  const enter = (mayBeCheck, work) => {
    beginCall();
    dropLoader();
    try {
      const script = load(mayBeCheck);
      const result = work(script, mayBeCheck ? checkOf(script) : undefined);
      throwUnhandled();
      return result;
    } catch (thrown) {
      throw toFailure(thrown);
    }
  };
  return {
    describe: () =>
      enter(true, ({ exports }, check) =>
        check ? describeCheck(check) : describe(componentOf(exports, host.settings)),
      ),
    /** @type {(step: string, events: import("../stepwell/event.js").RawEvent[]) => unknown} */
    run: (step, events) =>
      enter(step === STEP, ({ exports }, check) => {
        if (check) return callCheck(check, events[0].payload, host.settings);
        const returned = callStep(componentOf(exports, host.settings), step, events, new Context(host));
        if (returned instanceof Promise) return toOutput(settle(returned));
        runJobs();
        return toOutput(returned);
      }),
  };
}

/** @param {unknown} thrown */
function toFailure(thrown) {
  if (!(thrown instanceof Failure)) {
    const message = thrown instanceof Error ? traceback(thrown) : `Uncaught ${show(thrown)}`;
    return { kind: "error", message: message.toWellFormed(), retryable: true, details: null };
  }
  // Handlers read the message, so it stays as it was written, and the place goes to the log.
  if (ownStack(thrown)) logError(traceback(thrown));
  return {
    kind: String(thrown.kind).toWellFormed(),
    message: String(thrown.message).toWellFormed(),
    retryable: Boolean(thrown.retryable),
    details: detailsOf(thrown),
  };
}

/** @param {Failure} failure */
function detailsOf({ details }) {
  try {
    return JSON.stringify(details) ?? null;
  } catch {
    return JSON.stringify(show(details));
  }
}
