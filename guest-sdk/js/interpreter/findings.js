// What a check returns, as the payload of `Findings`. The host judges each finding.

import { runJobs, settle } from "./engine.js";
import { show } from "./format.js";

const Generator = Object.getPrototypeOf(function* () {}).prototype;
const AsyncGenerator = Object.getPrototypeOf(async function* () {}).prototype;

/** @param {unknown} returned */
export function findingsOf(returned) {
  const findings = listOf(returned);
  runJobs();
  if (Array.isArray(findings) && findings.length === 0) return '{"findings":[]}';
  return `{"findings":${JSON.stringify(findings, exactly)}}`;
}

/**
 * An array; or a value that is no finding, as it is.
 * @type {(returned: any) => unknown}
 */
function listOf(returned) {
  if (returned === undefined || returned === null) return [];
  if (typeof returned === "string") return [returned];
  if (typeof returned !== "object" || Array.isArray(returned)) return returned;
  if (typeof returned.then === "function") return listOf(settle(Promise.resolve(returned)));
  if (Object.prototype.isPrototypeOf.call(Generator, returned)) return drain(() => returned.next());
  if (Object.prototype.isPrototypeOf.call(AsyncGenerator, returned)) return drain(() => settle(returned.next()));
  if (Symbol.iterator in returned) return [...returned];
  if (Symbol.asyncIterator in returned) return settle(/** @type {any} */ (Array).fromAsync(returned));
  return [returned];
}

/**
 * What a generator returns counts too, or `return "…"` in a function that also yields would be a pass.
 * @param {() => any} next
 */
function drain(next) {
  const items = [];
  for (;;) {
    const { done, value } = next();
    if (done) return value === undefined ? items : items.concat(listOf(value));
    items.push(value);
  }
}

/**
 * Refuses what `JSON.stringify` would drop, or turn into `null` or `{}`.
 * @type {(this: unknown, key: string, value: any) => unknown}
 */
function exactly(key, value) {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "bigint":
      return /** @type {any} */ (JSON).rawJSON(String(value));
    case "boolean":
      return value;
    case "number":
      if (Number.isFinite(value)) return value;
      break;
    case "undefined":
      // In an object it is a field that was left out.
      if (key !== "" && !Array.isArray(this)) return value;
      break;
    case "object": {
      if (value === null || Array.isArray(value)) return value;
      const prototype = Object.getPrototypeOf(value);
      if (prototype === Object.prototype || prototype === null) return value;
      if (!(value instanceof Error) && Object.keys(value).length > 0) return value;
    }
  }
  const place = key === "" || Array.isArray(this) ? "" : ` as \`${key}\``;
  const shown = value instanceof Error ? `${value.name}(${JSON.stringify(value.message)})` : show(value);
  throw new TypeError(`the check gave ${shown}${place}, which has no JSON form. Give a string or a plain object`);
}
