// Write Stepwell steps in JavaScript.

export { HumanResponseEvent, InputRequiredEvent, StartEvent, StepFailedEvent, StopEvent } from "./builtin.js";
export { Context } from "./context.js";
export { Event, event } from "./event.js";
export { Failure } from "./failure.js";
export { t } from "./field.js";
export { step } from "./step.js";

/**
 * What a check is given.
 * @typedef {object} Document
 * @property {string} path
 * @property {number} index Its place in its file's YAML stream, from 0.
 * @property {string} format
 * @property {string} text
 * @property {any} data `null` for plain text. A whole number beyond ±(2^53 - 1) is a `bigint`.
 */
/**
 * What a check returns or yields. `path` and `index` name the document, in `validate_all`.
 * @typedef {string | {
 *   message: string, rule?: string, severity?: "error" | "warning" | "note",
 *   at?: (string | number)[], line?: number, column?: number, path?: string, index?: number,
 * }} Finding
 */
