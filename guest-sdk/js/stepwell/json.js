// JSON values.

/** @type {(value: unknown) => value is Record<string, any>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * As `JSON.stringify`, but refuses what that would turn into `null` or `{}` without a word.
 * @param {unknown} value
 * @returns {string}
 */
export function toJson(value) {
  const text = JSON.stringify(value) ?? "null";
  // The second pass is slow, so it is made only where something may have been lost.
  if (text.includes("null") || text.includes("{}")) JSON.stringify(value, refuseLoss);
  return text;
}

/** @type {(key: string, value: unknown) => unknown} */
function refuseLoss(key, value) {
  const lost =
    typeof value === "number"
      ? !Number.isFinite(value) && String(value)
      : (value instanceof Map || value instanceof Set || value instanceof Promise) && `a ${value.constructor.name}`;
  if (lost) throw new TypeError(`${lost}${key && ` at \`${key}\``} has no JSON form`);
  return value;
}

/**
 * Whether two JSON values are equal, whatever the order of their keys.
 * @type {(a: any, b: any) => boolean}
 */
export function equal(a, b) {
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]))
  );
}
