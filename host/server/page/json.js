// JSON in which a number keeps its digits. JavaScript would round 9007199254740993, and turn 1.0 into 1.

const MAY_CHANGE = /\d{16}|\d[.eE]|-0/;

/** @param {string} _ @param {unknown} value @param {{ source: string }} [context] */
const exactly = (_, value, context) =>
  typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;

/** @param {string} text @returns {any} */
export const parse = (text) => JSON.parse(text, MAY_CHANGE.test(text) ? exactly : undefined);

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

/** Whether `whole` has all that `part` has. @param {any} whole @param {any} part @returns {boolean} */
export function includes(whole, part) {
  if (!isObject(part) && !Array.isArray(part)) return JSON.stringify(whole) === JSON.stringify(part);
  const isAlike = Array.isArray(part) ? Array.isArray(whole) : isObject(whole);
  return isAlike && Object.entries(part).every(([key, value]) => includes(whole[key], value));
}
