// The WIT's `handler`, for a script that is given in each call or baked in.

import context from "stepwell:step/context@0.1.0";

import { callStep, componentOf, describe, toOutput } from "../stepwell/component.js";
import { permanent } from "../stepwell/failure.js";
import { Context, Failure } from "../stepwell/index.js";
import { dropLoader, evaluate, runJobs, settle } from "./engine.js";
import { ownStack, traceback } from "./errors.js";
import { show } from "./format.js";
import { beginCall, error as logError } from "./globals.js";
import { host } from "./host.js";

/** @typedef {Record<string, unknown>} Exports */

/** A handler that evaluates the host's script in each call. */
export function interpreter() {
  dropLoader();
  evaluate('export * from "/node_modules/stepwell/index.js";', "stepwell");
  /** @type {{ exports?: Exports }} */
  const loaded = {};
  Object.defineProperty(globalThis, "__stepwell", { value: loaded });

  return handler(() => {
    const source = context.source();
    if (typeof source !== "string") throw permanent("no-script", "the JavaScript interpreter was given no script");
    // QuickJS would take a leading `./` off the name when it is imported.
    const name = context.sourceName().replace(/^(\.\/)+/, "");
    try {
      evaluate(source, name);
    } catch (error) {
      if (error instanceof ReferenceError && error.message.startsWith("could not load module")) {
        error.message += `. ${name} can import only "stepwell", unless it is baked with \`stepwell build\``;
      }
      throw error;
    }
    evaluate(`import*as m from${JSON.stringify(name)};__stepwell.exports=m`, "stepwell-entry");
    return /** @type {Exports} */ (loaded.exports);
  });
}

/**
 * A handler for a script that was evaluated in the build.
 * @param {Exports} exports
 */
export const baked = (exports) => handler(() => exports);

/** @param {() => Exports} load */
function handler(load) {
  /** @type {<T>(work: (component: import("../stepwell/component.js").Component) => T) => T} */
  const enter = (work) => {
    beginCall();
    dropLoader();
    try {
      return work(componentOf(load(), host.settings));
    } catch (thrown) {
      throw toFailure(thrown);
    }
  };
  return {
    describe: () => enter(describe),
    /** @type {(step: string, events: import("../stepwell/event.js").RawEvent[]) => unknown} */
    run: (step, events) =>
      enter((component) => {
        const returned = callStep(component, step, events, new Context(host));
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
