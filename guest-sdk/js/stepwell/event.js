// Events as classes.

import { permanent } from "./failure.js";
import { fill, requireType } from "./field.js";
import { fromJson, toJson } from "./json.js";

/** @import { Fields, Given, Values } from "./field.js" */
/** @typedef {{ kind: string, payload: string }} RawEvent */
/**
 * @typedef {object} EventOptions
 * @property {"start" | "stop" | "request" | "response"} [role] A start event refuses unknown fields.
 * @property {string} [doc]
 * @property {boolean} [open] Whether it keeps fields that it does not declare.
 * @property {boolean} [byId] For a request: whether an answer must name its id.
 * @property {EventClass[]} [answers] For a request: the kinds that answer it.
 */
/**
 * @template [E=any]
 * @template [G=any]
 * @typedef {{
 *   new (values?: G): E,
 *   kind: string,
 *   fields: Fields,
 *   options: EventOptions & { extends?: EventClass },
 * }} EventClass
 */

const OPTIONS = ["role", "doc", "open", "byId", "answers", "extends"];
const ROLES = [undefined, "start", "stop", "request", "response"];

/** What every class that `event` makes extends. An event's own properties are its payload. */
export class Event {
  /** @param {any} [values] */
  constructor(values = {}) {
    const { kind, fields, options } = /** @type {EventClass} */ (/** @type {unknown} */ (new.target));
    fill(this, fields, values, kind);
    for (const name in values) {
      if (Object.hasOwn(fields, name)) continue;
      if (!options.open) throw new TypeError(`${kind} has no field \`${name}\``);
      Object.defineProperty(this, name, { value: values[name], enumerable: true, writable: true, configurable: true });
    }
  }
}

/**
 * Defines a kind of event. With `extends` it has its parent's fields and options too, but routing stays exact.
 * @example
 * const Word = event("Word", { text: t.string, count: t.integer.default(1) });
 * new Word({ text: "well" }).count; // 1
 * @template {Fields} [F={}]
 * @template [Parent=Event]
 * @template [ParentGiven={}]
 * @param {string} kind The name that the engine routes by.
 * @param {F} [fields]
 * @param {EventOptions & { extends?: EventClass<Parent, ParentGiven> }} [options]
 * @returns {EventClass<Parent & Values<F>, ParentGiven & Given<F>>}
 */
export function event(kind, fields = /** @type {F} */ ({}), options = {}) {
  if (typeof kind !== "string") throw new TypeError('`event` takes the kind first, as in `event("Word", { … })`');
  for (const name in fields) requireType(fields[name], `the field \`${name}\` of ${kind}`);
  for (const name in options) {
    if (!OPTIONS.includes(name))
      throw new TypeError(`unknown event option \`${name}\`; expected ${OPTIONS.join(", ")}`);
  }
  /** @type {any} */
  const parent = options.extends;
  if (parent !== undefined && !isEventClass(parent)) throw new TypeError(`${kind} can extend only an event class`);
  const all = parent ? { ...parent.options, doc: undefined, ...options } : options;
  if (!ROLES.includes(all.role)) throw new TypeError(`the role of ${kind} must be start, stop, request or response`);
  if (all.role !== "request" && (all.byId || all.answers)) {
    throw new TypeError("only a `request` event takes `byId` and `answers`");
  }
  /** @type {any} */
  const made = { [kind]: class extends (parent ?? Event) {} }[kind];
  made.kind = kind;
  made.fields = parent ? { ...parent.fields, ...fields } : fields;
  made.options = all;
  return made;
}

/** @type {(value: any) => boolean} */
export const isEventClass = (value) => typeof value === "function" && value.prototype instanceof Event;

/** @type {(event: unknown) => RawEvent} */
export function encode(event) {
  if (!(event instanceof Event)) {
    throw new TypeError(`expected an event, made with \`new\`, not ${String(JSON.stringify(event)).slice(0, 60)}`);
  }
  return { kind: /** @type {any} */ (event.constructor).kind, payload: toJson(event) };
}

/**
 * Makes whichever of `classes` has the event's kind. Fields that a closed class does not declare are left out.
 * @type {(classes: EventClass[], raw: RawEvent) => any}
 */
export function decode(classes, { kind, payload }) {
  const type = classes.find((each) => each.kind === kind);
  if (!type) throw permanent("bad-value", `unexpected \`${kind}\``);
  const values = fromJson(payload);
  if (!type.options.open) {
    for (const name in values) if (!Object.hasOwn(type.fields, name)) delete values[name];
  }
  try {
    return new type(values);
  } catch (error) {
    throw error instanceof TypeError ? permanent("bad-value", error.message) : error;
  }
}
