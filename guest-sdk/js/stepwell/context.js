// A step's line to its run.

import { HumanResponseEvent, InputRequiredEvent } from "./builtin.js";
import { Files, Http, Index, Llm, Mcp, Sandbox, Workflow } from "./clients.js";
import { decode, encode, isEventClass } from "./event.js";
import { fromJson, toJson } from "./json.js";
import { State } from "./state.js";

/** @import { Event, EventClass, RawEvent } from "./event.js" */
/** @import { Instance, Kinds, OneOf } from "./step.js" */
/** @typedef {string | readonly string[]} Key A string is one key, dots and all. An array is a path; `[]` is the whole state. */
/** @typedef {{ tag: "set" | "add" | "append" | "merge", val: string } | { tag: "delete" }} Change */
/** @typedef {{ run: string, id: string, attempt: number }} CallInfo */
/** @typedef {{ name: string, isFolder: boolean }} FolderEntry */
/** @typedef {{ kinds: string[], matching: string | null, prompt: RawEvent | null, timeoutMs: bigint | null, byId: boolean }} WaitRequest */
/**
 * @typedef {object} WaitOptions
 * @property {Event} [prompt] Shown once, when the wait begins. Declare it in `emits`.
 * @property {Record<string, unknown>} [matching] Fields that the event must have.
 * @property {boolean} [byId] Whether an answer from outside must name this request.
 */
/**
 * The WIT's `context`, which throws a `Failure` when it refuses, and what a step needs of WASI.
 * @typedef {object} Host
 * @property {(path: string[]) => string | null} get
 * @property {(path: string[], change: Change) => void} update
 * @property {(event: RawEvent, step: string | null) => void} send
 * @property {(event: RawEvent) => void} publish
 * @property {(kinds: string[], buffer: string) => RawEvent[] | null} collect
 * @property {(request: WaitRequest) => RawEvent | null} wait
 * @property {(name: string, method: string, args: string) => string} call
 * @property {() => CallInfo} info
 * @property {() => string} settings
 * @property {(path: string) => Uint8Array} readBytes
 * @property {(path: string) => string} readText
 * @property {(path: string) => FolderEntry[]} listFolder
 * @property {(message: string) => never} abort
 * @property {(input: unknown) => void} [begin] For a host that does not already know what the step was called with.
 */

/** The methods that a step calls when it begins and ends. */
export const BEGIN = Symbol("begin");
export const FINISH = Symbol("finish");
/** The method that writes what has been changed in place. */
export const SAVE = Symbol("save");

const WAIT_OPTIONS = ["prompt", "matching", "byId", "timeoutMs"];

/**
 * What a step may ask of the run that called it. Every method blocks, so none needs `await`.
 *
 * State changes and sent events take effect together when the step returns or begins a wait, or not at all.
 *
 * @example
 * export const close = step({ takes: Ticket, emits: StopEvent, asks: true }, ({ id }, ctx) => {
 *   const title = ctx.call("tickets", "title", id);
 *   if (ctx.approve(`Close ${title}?`)) ctx.append("closed", id);
 *   return new StopEvent({ result: ctx.get("closed", []) });
 * });
 */
export class Context {
  #host;
  #state;
  /** How many steps are running on it: one may call another as a function. */
  #depth = 0;

  /** @param {Host} host A step is given its context, and a test makes a `TestContext`. */
  constructor(host) {
    this.#host = host;
    this.#state = new State(host);
  }

  /**
   * The value at `key`, with this call's own changes. If it is then changed in place, it is set.
   * @param {Key} key
   * @param {any} [fallback] What to give if nothing is there.
   * @returns {any}
   */
  get(key, fallback) {
    return this.#state.get(toPath(key), fallback);
  }

  /**
   * Replaces the value at `key`. If this call read it and another has changed it since, this call runs again.
   * @param {Key} key
   * @param {unknown} value
   */
  set(key, value) {
    this.#state.update(toPath(key), "set", value);
  }

  /**
   * A `get` and a `set`. An array or object is set as `change` leaves it; anything else, to what `change` returns.
   * @template T
   * @param {Key} key
   * @param {T} fallback
   * @param {(value: T) => unknown} change It may also return a new array or object, and leave the old one as it is.
   * @returns {T}
   */
  edit(key, fallback, change) {
    const value = this.get(key, fromJson(toJson(fallback)));
    const before = toJson(value);
    const returned = change(value);
    // `(list) => list.push(1)` returns a length, which is not meant as the new value.
    const inPlace = typeof value === "object" && value !== null;
    const keeps = inPlace ? typeof returned !== "object" || toJson(value) !== before : returned === undefined;
    const next = keeps ? value : returned;
    this.set(key, next);
    return next;
  }

  /**
   * Removes `key`, if it is there.
   * @param {Key} key
   */
  delete(key) {
    this.#state.update(toPath(key), "delete");
  }

  /**
   * Adds to the number at `key`, or to 0. It applies at commit, so parallel calls never conflict over it.
   * @param {Key} key
   * @param {number} amount
   */
  add(key, amount) {
    this.#state.update(toPath(key), "add", amount);
  }

  /**
   * Appends one item to the array at `key`, or to an empty one. Like `add`, it never conflicts.
   * @param {Key} key
   * @param {unknown} item
   */
  append(key, item) {
    this.#state.update(toPath(key), "append", item);
  }

  /**
   * Sets each of `fields` in the object at `key`, and keeps its others. Like `add`, it never conflicts.
   * @param {Key} key
   * @param {Record<string, unknown>} fields
   */
  merge(key, fields) {
    this.#state.update(toPath(key), "merge", fields);
  }

  /**
   * Routes an event at commit, to every step that takes it or to the one named. Declare it in `emits`.
   * @param {Event} event
   * @param {string} [step]
   */
  send(event, step) {
    this.#host.send(encode(event), step === undefined ? null : string(step, "a step's name"));
  }

  /**
   * Shows an event to the run's readers now. It schedules nothing and needs no declaration.
   * @param {Event} event
   */
  publish(event) {
    this.#host.publish(encode(event));
  }

  /**
   * Adds this call's event to a buffer, and gives one event for each of `kinds` once all are there.
   * @template {EventClass[] | []} K
   * @param {K} kinds
   * @param {string} [buffer]
   * @returns {{ [I in keyof K]: Instance<K[I]> } | null}
   */
  collect(kinds, buffer = "default") {
    const events = this.#host.collect(names(kinds), string(buffer, "a buffer's name"));
    return /** @type {any} */ (events && events.map((raw) => decode(kinds, raw)));
  }

  /**
   * Commits, then waits for an event, holding no worker and no instance. Declare it in `awaits`.
   * @template {Kinds} K
   * @template {WaitOptions & { timeoutMs?: number }} [O={}]
   * @param {K} kinds
   * @param {O} [options]
   * @returns {O extends { timeoutMs: number } ? OneOf<K> | null : OneOf<K>} `null` once `timeoutMs` has passed.
   */
  wait(kinds, options = /** @type {O} */ ({})) {
    const unknown = Object.keys(options).find((name) => !WAIT_OPTIONS.includes(name));
    if (unknown) throw new TypeError(`unknown wait option \`${unknown}\`; expected ${WAIT_OPTIONS.join(", ")}`);
    const { prompt, matching, byId, timeoutMs } = options;
    const classes = /** @type {EventClass[]} */ ([kinds].flat());
    this.#state.beforeWait();
    const raw = this.#host.wait({
      kinds: names(classes),
      matching: matching ? toJson(matching) : null,
      prompt: prompt ? encode(prompt) : null,
      timeoutMs: timeoutMs === undefined ? null : millis(timeoutMs),
      byId: Boolean(byId),
    });
    return /** @type {any} */ (raw && decode(classes, raw));
  }

  /**
   * Commits, then waits for a time. It holds nothing, and spends none of the `timeout` limit.
   * @param {number} ms
   */
  sleep(ms) {
    this.#state.beforeWait();
    this.#host.wait({ kinds: [], matching: null, prompt: null, timeoutMs: millis(ms), byId: false });
  }

  /**
   * Asks a person, and waits for an answer that names the question. Declare it with `asks: true`.
   * @param {string} question
   * @returns {string}
   */
  ask(question) {
    return this.wait(HumanResponseEvent, { prompt: new InputRequiredEvent({ prefix: question }), byId: true }).response;
  }

  /**
   * Asks for approval. Only `y` and `yes`, in any case, give it.
   * @param {string} question
   */
  approve(question) {
    return ["y", "yes"].includes(this.ask(question).trim().toLowerCase());
  }

  /**
   * Calls a method of a resource that the operator granted. The result is recorded, so it happens once.
   * @param {string} resource
   * @param {string} method
   * @param {unknown} [args]
   * @returns {any}
   */
  call(resource, method, args) {
    return fromJson(this.#host.call(string(resource, "a resource's name"), string(method, "a method"), toJson(args)));
  }

  /** @param {string} resource The name of one whose kind is `llm`. */
  llm(resource) {
    return new Llm(this, resource);
  }

  /** @param {string} resource The name of one whose kind is `index`. */
  index(resource) {
    return new Index(this, resource);
  }

  /** @param {string} resource The name of one whose kind is `mcp`. */
  mcp(resource) {
    return new Mcp(this, resource);
  }

  /** @param {string} resource The name of one whose kind is `http`. */
  http(resource) {
    return new Http(this, resource);
  }

  /** @param {string} resource The name of one whose kind is `files`. */
  files(resource) {
    return new Files(this, resource);
  }

  /** @param {string} resource The name of one whose kind is `sandbox`. */
  sandbox(resource) {
    return new Sandbox(this, resource);
  }

  /** @param {string} resource The name of one whose kind is `workflow`. */
  workflow(resource) {
    return new Workflow(this, resource);
  }

  /**
   * The operator's settings for this component.
   * @returns {Record<string, any>}
   */
  get settings() {
    return fromJson(this.#host.settings());
  }

  /** The run, the call and the attempt. */
  get info() {
    return this.#host.info();
  }

  /** @param {string} path A UTF-8 file in a mount, such as `/input/plan.txt`. */
  readText(path) {
    return this.#host.readText(string(path, "a path"));
  }

  /** @param {string} path A file in a mount. */
  readBytes(path) {
    return this.#host.readBytes(string(path, "a path"));
  }

  /** @param {string} path A folder in a mount. Its entries come sorted. */
  listFolder(path) {
    return this.#host.listFolder(string(path, "a path"));
  }

  /**
   * Ends the call at once with the cause `panic`. Nothing can catch it.
   * @param {string} message It goes to the log.
   * @returns {never}
   */
  abort(message) {
    return this.#host.abort(String(message));
  }

  /** @param {unknown} input */
  [BEGIN](input) {
    if (this.#depth++ === 0) this.#host.begin?.(input);
  }

  /** @param {boolean} succeeded */
  [FINISH](succeeded) {
    if (--this.#depth > 0) return;
    try {
      if (succeeded) this.#state.save();
    } finally {
      this.#state.forget();
    }
  }

  [SAVE]() {
    this.#state.save();
  }
}

// The bindings trap on a value of the wrong type, so these refuse it first, with a line to look at.

/** @type {(value: unknown, what: string) => string} */
function string(value, what) {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${String(value)}`);
  if (!value.isWellFormed()) throw new TypeError(`${what} has half of a surrogate pair`);
  return value;
}

/** @type {(key: Key) => string[]} */
const toPath = (key) => (Array.isArray(key) ? key.map((each) => string(each, "a key")) : [string(key, "a key")]);

/** @type {(classes: EventClass[]) => string[]} */
function names(classes) {
  if (!Array.isArray(classes) || !classes.every(isEventClass)) throw new TypeError("expected event classes");
  return classes.map((each) => each.kind);
}

/** @type {(ms: number | bigint) => bigint} */
function millis(ms) {
  if (typeof ms === "bigint") ms = Number(ms);
  if (typeof ms !== "number" || !(ms >= 0)) throw new TypeError(`expected a time in milliseconds, not ${String(ms)}`);
  return BigInt(Math.ceil(Math.min(ms, Number.MAX_SAFE_INTEGER)));
}
