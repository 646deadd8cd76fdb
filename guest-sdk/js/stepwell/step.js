// Steps: functions that know what they take and give.

import { HumanResponseEvent, InputRequiredEvent } from "./builtin.js";
import { BEGIN, Context, FINISH } from "./context.js";
import { isEventClass } from "./event.js";

/** @import { EventClass } from "./event.js" */
/** @typedef {EventClass | readonly EventClass[]} Kinds */
/**
 * @typedef {object} StepOptions
 * @property {Kinds} [takes] It runs for each event of any of these kinds.
 * @property {readonly EventClass[]} [all] It runs with an array of one event for each entry.
 * @property {Kinds} [batch] It runs once for each fan-out, with an array of the events that came of it.
 * @property {Kinds} [emits] What it may return singly, send, or use as a prompt.
 * @property {Kinds} [fansOut] What it may return in an array.
 * @property {Kinds} [awaits] What it may wait for.
 * @property {boolean} [asks] Whether it uses `ask` or `approve`.
 * @property {string} [name] By default, the name that it is exported by.
 * @property {string} [doc]
 * @property {number} [workers] Its calls at once in one run. Defaults to 4.
 * @property {boolean} [exclusive] Whether others' state changes are held back while it works.
 * @property {{ attempts?: number, delay?: string, factor?: number, maxDelay?: string, jitter?: number, within?: string, on?: string[] }} [retry]
 * @property {number} [take] A batch join fires on this many arrivals. Defaults to all.
 * @property {string[]} [catches] For an error handler: the steps whose failures it takes. Defaults to all.
 * @property {number} [maxRecoveries] For an error handler. Defaults to 1.
 * @property {("reachability" | "dead_end")[]} [skipChecks] Wiring checks that do not apply.
 * @property {Record<string, number | string>} [limits] Lowers its own, as in `{ memory: "16 MiB" }`.
 * @property {string[]} [resources] Those that it needs, so that a missing grant is found at load.
 * @property {string[]} [mounts] Likewise.
 */
/**
 * @template K
 * @typedef {K extends readonly (infer C)[] ? Instance<C> : Instance<K>} OneOf
 */
/**
 * @template C
 * @typedef {C extends EventClass<infer E> ? E : never} Instance
 */
/**
 * @template O
 * @typedef {O extends { takes: infer K } ? OneOf<K>
 *   : O extends { batch: infer K } ? OneOf<K>[]
 *   : O extends { all: infer K } ? { [I in keyof K]: Instance<K[I]> } : never} Input
 */
/**
 * @typedef {object} Definition
 * @property {number} order
 * @property {"any" | "all" | "batch"} trigger
 * @property {EventClass[]} takes
 * @property {EventClass[]} emits
 * @property {EventClass[]} fansOut
 * @property {EventClass[]} awaits
 * @property {StepOptions} options
 */
/** @typedef {((input: any, ctx: Context) => unknown) & { definition: Definition }} Step */

/** The options that are passed on to the host. */
export const HOST_OPTIONS =
  "workers exclusive retry take catches maxRecoveries skipChecks limits resources mounts".split(" ");
const OPTIONS = [..."takes all batch emits fansOut awaits asks name doc".split(" "), ...HOST_OPTIONS];

let made = 0;

/**
 * Defines a step. What it gives is still a function of `(input, ctx)`, which a test can call.
 * @example
 * export const split = step({ takes: Text, fansOut: Word }, ({ text }) =>
 *   text.split(" ").map((word) => new Word({ text: word })),
 * );
 * @template {StepOptions} O
 * @template R
 * @param {O & { all?: readonly [EventClass, ...EventClass[]] }} options
 * @param {(input: Input<O>, ctx: Context) => R} body Gives an event, an array of events or nothing. It may be `async`.
 * @returns {((input: Input<O>, ctx?: Context) => R) & { definition: Definition }}
 */
export function step(options, body) {
  if (typeof body !== "function") throw new TypeError("`step` takes its options and then a function");
  for (const name in options) {
    if (!OPTIONS.includes(name)) throw new TypeError(`unknown step option \`${name}\`; expected ${OPTIONS.join(", ")}`);
  }
  const { takes, all, batch } = options;
  if (+!!takes + +!!all + +!!batch !== 1) throw new TypeError("a step needs exactly one of `takes`, `all` and `batch`");
  const emits = classes(options, "emits");
  const awaits = classes(options, "awaits");

  /** @type {(input: Input<O>, ctx?: Context) => any} */
  const call = (input, ctx) => {
    // `array.map(aStep)` passes an index here.
    if (ctx instanceof Context) return supervise(body, input, ctx);
    return body(input, /** @type {any} */ (ctx));
  };
  /** @type {Definition} */
  const definition = {
    order: made++,
    trigger: takes ? "any" : all ? "all" : "batch",
    takes: classes(options, takes ? "takes" : all ? "all" : "batch"),
    emits: options.asks ? [...emits, InputRequiredEvent] : emits,
    fansOut: classes(options, "fansOut"),
    awaits: options.asks ? [...awaits, HumanResponseEvent] : awaits,
    options,
  };
  return Object.assign(call, { definition });
}

/** @type {(body: (input: any, ctx: Context) => unknown, input: unknown, ctx: Context) => unknown} */
function supervise(body, input, ctx) {
  const returned = (/** @type {unknown} */ output) => (ctx[FINISH](true), output);
  const threw = (/** @type {unknown} */ error) => {
    ctx[FINISH](false);
    throw error;
  };
  ctx[BEGIN](input);
  let output;
  try {
    output = body(input, ctx);
  } catch (error) {
    threw(error);
  }
  return output instanceof Promise ? output.then(returned, threw) : returned(output);
}

/** @type {(options: any, name: string) => EventClass[]} */
function classes(options, name) {
  const given = options[name];
  if (given === undefined) return [];
  const list = Array.isArray(given) ? given : [given];
  if (!list.every(isEventClass)) throw new TypeError(`\`${name}\` must be an event class, or an array of them`);
  return list;
}
