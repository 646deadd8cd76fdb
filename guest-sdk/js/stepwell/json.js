// JSON values.

/** @type {(value: unknown) => value is Record<string, any>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * As `JSON.parse`, but a whole number that would come out with other digits is a `bigint`.
 * @param {string} text
 * @returns {any}
 */
export function fromJson(text) {
  const value = JSON.parse(text);
  // A reviver is slow, so it is used only where something may have been rounded.
  return hasWideNumber(value) ? JSON.parse(text, /** @type {any} */ (keepDigits)) : value;
}

/** @type {(value: any) => boolean} */
function hasWideNumber(value) {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return false;
  return (Array.isArray(value) ? value : Object.values(value)).some(hasWideNumber);
}

/**
 * Node.js 20, where a test may run, gives a reviver no source.
 * @type {(key: string, value: unknown, context?: { source?: string }) => unknown}
 */
const keepDigits = (_, value, { source = "" } = {}) =>
  typeof value === "number" && /^-?\d{16,}$/.test(source) && String(value) !== source ? BigInt(source) : value;

/**
 * As `JSON.stringify`, but writes a `bigint`, and refuses what that would turn into `null` or `{}` without a word.
 * @param {unknown} value
 * @returns {string}
 */
export function toJson(value) {
  let text;
  try {
    text = JSON.stringify(value) ?? "null";
  } catch {
    // Half of a surrogate pair marks the digits, since no text that the host takes has one.
    const marked = JSON.stringify(value, (key, each) =>
      typeof each === "bigint" ? `\ud800${each}` : refuseLoss(key, each),
    );
    return marked.replace(/"\\ud800(-?\d+)"/g, "$1");
  }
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
