// Values as `console` shows them.

import { traceback } from "./errors.js";

const DEEPEST = 6;

/**
 * Joins arguments with spaces, after filling `%s` and its kin in the first.
 * @param {unknown[]} args
 */
export function format(args) {
  const rest = [...args];
  if (typeof rest[0] === "string" && rest.length > 1) {
    const filled = String(rest.shift()).replace(/%[sdifoOj%]/g, (mark) => {
      if (mark === "%%") return "%";
      return rest.length > 0 ? show(rest.shift()) : mark;
    });
    rest.unshift(filled);
  }
  return rest.map(show).join(" ");
}

/** @type {(value: unknown) => string} */
export const show = (value) => (typeof value === "string" ? value : inspect(value, []));

/** @type {(value: any, parents: unknown[]) => string} */
function inspect(value, parents) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function ${value.name || "(anonymous)"}]`;
  if (typeof value !== "object" || value === null || value instanceof RegExp) return String(value);
  if (value instanceof Error) return traceback(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (parents.includes(value)) return "[Circular]";
  if (parents.length >= DEEPEST) return "…";

  const inner = (/** @type {unknown} */ each) => inspect(each, [...parents, value]);
  const name = value.constructor?.name ?? "Object";
  const label = name === "Object" || name === "Array" ? "" : `${name} `;
  if (Array.isArray(value) || value instanceof Set || value instanceof Uint8Array) {
    return `${label}[${Array.from(value, inner).join(", ")}]`;
  }
  const fields =
    value instanceof Map
      ? Array.from(value, ([key, each]) => `${inner(key)} => ${inner(each)}`)
      : Object.entries(value).map(([key, each]) => `${key}: ${inner(each)}`);
  return fields.length > 0 ? `${label}{ ${fields.join(", ")} }` : `${label}{}`;
}
