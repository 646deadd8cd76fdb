// Turns a script's exports into what the WIT's `handler` gives.

import { decode, encode } from "./event.js";
import { permanent } from "./failure.js";
import { objectSchema, requireType } from "./field.js";
import { equal, fromJson, isObject } from "./json.js";
import { HOST_OPTIONS } from "./step.js";

/** @import { Context } from "./context.js" */
/** @import { EventClass, RawEvent } from "./event.js" */
/** @import { Step } from "./step.js" */
/**
 * A script's default export, or what that returns when it is given the settings.
 * @typedef {object} Component
 * @property {Record<string, unknown>} [steps] By default, the script's named exports.
 * @property {import("./field.js").Type<any, any>} [state] What the state must fit at each commit.
 * @property {string} [doc]
 */

/** @type {(value: any) => value is Step} */
export const isStep = (value) => typeof value === "function" && value.definition !== undefined;

/**
 * Whether a script exports a step, or a default that lists its steps.
 * @param {Record<string, any>} exports
 */
export const hasSteps = (exports) => exports.default?.steps !== undefined || Object.values(exports).some(isStep);

/** @type {(exports: Record<string, any>, settings: () => string) => Component} */
export function componentOf(exports, settings) {
  const given = exports.default;
  if (given === undefined) return { steps: exports };
  const component = typeof given === "function" && !isStep(given) ? given(fromJson(settings())) : given;
  if (!isObject(component) || Object.keys(component).some((key) => !["steps", "state", "doc"].includes(key))) {
    throw permanent(
      "bad-description",
      "the default export may have only `steps`, `state` and `doc`. Export steps by name",
    );
  }
  return { steps: exports, ...component };
}

/** @type {(component: Component, name: string, events: RawEvent[], ctx: Context) => unknown} */
export function callStep({ steps = {} }, name, events, ctx) {
  const named = (/** @type {string} */ key) => {
    const step = steps[key];
    return isStep(step) && (step.definition.options.name ?? key) === name;
  };
  const key = named(name) ? name : Object.keys(steps).find(named);
  if (key === undefined) throw permanent("unknown-step", `this component has no step \`${name}\``);
  const step = /** @type {Step} */ (steps[key]);
  const { trigger, takes } = step.definition;
  return step(trigger === "any" ? decode(takes, events[0]) : events.map((raw) => decode(takes, raw)), ctx);
}

/** @param {unknown} returned */
export function toOutput(returned) {
  if (returned === undefined || returned === null) return { tag: "nothing" };
  return Array.isArray(returned)
    ? { tag: "batch", val: Array.from(returned, encode) }
    : { tag: "one", val: encode(returned) };
}

/** @param {Component} component */
export function describe({ steps = {}, state, doc = "" }) {
  /** @type {Map<string, ReturnType<typeof describeEvent>>} */
  const events = new Map();
  const names = (/** @type {EventClass[]} */ classes) =>
    classes.map((type) => {
      const info = describeEvent(type);
      if (!equal(info, events.get(type.kind) ?? info)) {
        throw permanent("bad-description", `two different classes are both the event \`${type.kind}\`; rename one`);
      }
      events.set(type.kind, info);
      return type.kind;
    });

  const found = Object.entries(steps).flatMap(([key, step]) => (isStep(step) ? [{ key, ...step.definition }] : []));
  if (found.length === 0) {
    throw permanent(
      "bad-description",
      "the script exports no step and is not a check. For a step, write `export const name = step({ … }, …)`. " +
        "For a check, write `export function validate(doc)` or `validate_all(docs)`",
    );
  }
  const infos = found
    .sort((a, b) => a.order - b.order)
    .map(({ key, trigger, takes, emits, fansOut, awaits, options }) => ({
      name: String(options.name ?? key),
      doc: String(options.doc ?? ""),
      trigger: { tag: trigger, val: names(takes) },
      emits: names(emits),
      fansOut: names(fansOut),
      awaits: names(awaits),
      options: JSON.stringify(snakeKeys(Object.entries(options).filter(([name]) => HOST_OPTIONS.includes(name)))),
    }));
  if (state !== undefined) requireType(state, "`state`");
  return {
    steps: infos,
    events: [...events.values()],
    options: JSON.stringify({ doc, state_schema: state?.schema() }),
  };
}

/** @type {(entries: [string, unknown][]) => Record<string, unknown>} */
const snakeKeys = (entries) =>
  Object.fromEntries(
    entries.map(([name, value]) => [
      name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      isObject(value) ? snakeKeys(Object.entries(value)) : value,
    ]),
  );

/** @param {EventClass} type */
function describeEvent({ kind, fields, options }) {
  const ancestors = [];
  for (let parent = options.extends; parent; parent = parent.options.extends) ancestors.push(parent.kind);
  // People type the start event, and a misspelt optional field must not pass unnoticed.
  const closed = options.role === "start" && !options.open;
  const schema = {
    title: kind,
    description: options.doc,
    ...objectSchema(fields),
    ...(closed && { additionalProperties: false }),
  };
  const answers = (options.answers ?? []).map((answer) => answer.kind);
  return {
    kind,
    role: options.role ?? ROLE_BY_NAME.get(kind) ?? "plain",
    options: JSON.stringify({ schema, extends: ancestors, by_id: Boolean(options.byId), answers }),
  };
}

const ROLE_BY_NAME = new Map([
  ["StartEvent", "start"],
  ["StopEvent", "stop"],
  ["InputRequiredEvent", "request"],
  ["HumanResponseEvent", "response"],
]);
