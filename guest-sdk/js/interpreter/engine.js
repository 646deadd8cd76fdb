// Modules and promise jobs, through the entry points that `runtime.mjs` adds to QuickJS.

/** @type {(this: number, source?: string | Function, name?: string) => any} */
const native = /** @type {any} */ (globalThis.eval);

/** @type {Map<Promise<unknown>, unknown>} The reasons of rejected promises that have no handler yet, oldest first. */
const unhandled = new Map();

/** @type {(promise: Promise<unknown>, reason: unknown, isHandled: boolean) => void} */
const track = (promise, reason, isHandled) => {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
};
native.call(4, track);

/** For when no job is left, so that no handler can still come. */
export function throwUnhandled() {
  if (unhandled.size > 0) throw unhandled.values().next().value;
}

/**
 * Runs jobs until `promise` is settled, and gives its value or throws its reason.
 * @type {(promise: PromiseLike<unknown>) => unknown}
 */
export function settle(promise) {
  /** @type {(() => unknown) | undefined} */
  let outcome;
  promise.then(
    (value) => (outcome = () => value),
    (reason) =>
      (outcome = () => {
        throw reason;
      }),
  );
  native.call(2);
  if (outcome) return outcome();
  // Such an error is most likely what kept it from settling.
  throwUnhandled();
  throw new Error("it awaits a promise that nothing will settle");
}

/** Runs the jobs of promises that nothing awaits. */
export const runJobs = () => void native.call(2);

/**
 * Begins to evaluate a module. It throws if the module does not compile or link; any later error is the promise's.
 * @type {(source: string, name: string) => Promise<void>}
 */
export const start = (source, name) => native.call(1, source, name);

/** @type {(source: string, name: string) => void} */
export const evaluate = (source, name) => void settle(start(source, name));

/** After this, `import` finds only the modules that are already loaded. */
export const dropLoader = () => void native.call(3);
