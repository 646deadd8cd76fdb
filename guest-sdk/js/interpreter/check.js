// A check: a script whose `validate` or `validate_all` turns documents into findings.

import { hasSteps, isStep } from "../stepwell/component.js";
import { permanent } from "../stepwell/failure.js";
import { findingsOf } from "./findings.js";
import { show } from "./format.js";

/** @import { Script } from "./script.js" */
/** @typedef {{ each: unknown, all: unknown, script: Script }} Check */

export const STEP = "validate";
const [TAKES, EMITS] = ["Documents", "Findings"];

/** @type {(value: unknown) => value is Function} */
const isFunction = (value) => typeof value === "function";

/** @type {(script: Script, name: string) => unknown} */
const find = ({ exports, commonJs, locals }, name) =>
  exports[name] ?? exports.default?.[name] ?? commonJs?.[name] ?? locals?.[name];

/**
 * Gives nothing for a workflow, even one that has a step or a helper called `validate`.
 * @type {(script: Script) => Check | undefined}
 */
export function checkOf(script) {
  if (hasSteps(script.exports)) return undefined;
  let each = find(script, "validate");
  let all = find(script, "validate_all") ?? find(script, "validateAll");
  const main = script.exports.default ?? script.commonJs;
  if (isFunction(main)) {
    if (main.name === "validate_all" || main.name === "validateAll") all ??= main;
    // A workflow's default function makes its steps, which it cannot do without the SDK.
    else if (main.name !== "validate" && main !== each && main !== all && script.usesSdk) return undefined;
    else if (main !== all) each ??= main;
  }
  return (isFunction(each) || isFunction(all)) && !isStep(each) ? { each, all, script } : undefined;
}

/** @param {Check} check */
export function describeCheck({ each, all, script }) {
  for (const [name, value] of Object.entries({ validate: each, validate_all: all })) {
    if (!isFunction(value ?? Function)) throw permanent("bad-description", `\`${name}\` must be a function`);
  }
  const given = find(script, "FILES") ?? find(script, "files") ?? [];
  const files = typeof given === "string" ? [given] : given;
  if (!Array.isArray(files) || !files.every((pattern) => typeof pattern === "string")) {
    const rule = '`FILES` or `files` must be a pattern or an array of them, such as ["*.yaml"]';
    throw permanent("bad-description", `${rule}, not ${show(given).slice(0, 80)}`);
  }
  const trigger = { tag: "any", val: [TAKES] };
  return {
    steps: [{ name: STEP, doc: "", trigger, emits: [EMITS], fansOut: [], awaits: [], options: "{}" }],
    // They have no schemas, which would be checked for every document.
    events: [
      { kind: TAKES, role: "start", options: "{}" },
      { kind: EMITS, role: "stop", options: "{}" },
    ],
    options: JSON.stringify({ doc: firstComment(script.source ?? ""), check: { files, each: !!each, all: !!all } }),
  };
}

/** @param {string} source */
function firstComment(source) {
  const [, lines, block] = /^\s*(?:((?:\/\/.*\r?\n)+)|\/\*+([^]*?)\*\/)/.exec(source) ?? [];
  return (lines?.replace(/^\/\/ ?/gm, "") ?? block?.replace(/^ *\* ?/gm, "") ?? "").trim();
}

/**
 * From the payload of `Documents` to the step's output.
 * @type {(check: Check, payload: string, settings: () => string) => unknown}
 */
export function callCheck({ each, all }, payload, settings) {
  const { doc, docs } = payload.startsWith('{"wide"') ? parseWide(payload) : JSON.parse(payload);
  const given = docs ?? doc;
  const validate = docs ? all : each;
  if (given === undefined) throw permanent("bad-value", "a check takes `doc` or `docs`");
  if (!isFunction(validate)) {
    const [name, key] = docs ? ["validate_all", "docs"] : ["validate", "doc"];
    throw permanent("bad-value", `this check has no \`${name}\` to give \`${key}\` to`);
  }
  const returned = takesParams(validate) ? validate(given, parseParams(settings())) : validate(given);
  return { tag: "one", val: { kind: EMITS, payload: findingsOf(returned) } };
}

const ONE_PARAMETER = /^[\w$\s*]*(?:=>|\(\s*(?:[\w$]+|\{[\w$\s,:]*\})\s*\))/;

/**
 * `length` does not count `params = {}`, so the text must show that there is only one.
 * @param {Function} validate
 */
const takesParams = (validate) => validate.length > 1 || !ONE_PARAMETER.test(validate.toString());

const LONG_NUMBER = /\d{16}/;
const WHOLE_NUMBER = /^-?\d+$/;

/** @param {string} text */
const parseParams = (text) => (text.length > 16 && LONG_NUMBER.test(text) ? parseWide(text) : JSON.parse(text));

/** @param {string} text */
const parseWide = (text) => JSON.parse(text, /** @type {any} */ (widen));

/** @type {(key: string, value: unknown, context: { source: string }) => unknown} */
const widen = (_, value, { source }) =>
  typeof value === "number" && !Number.isSafeInteger(value) && WHOLE_NUMBER.test(source) ? BigInt(source) : value;
