// What a script's errors look like from outside.

/** Frames of the SDK, of the interpreter and of QuickJS itself. */
const HIDDEN = /\/node_modules\/(stepwell|interpreter)\/|\(native\)|stepwell-entry/;

/** @param {Error} error */
export function ownStack(error) {
  const frames = String(error.stack ?? "").split("\n");
  // The build puts a baked script at the root of its own file system.
  return frames
    .filter((frame) => frame.trim() && !HIDDEN.test(frame))
    .map((frame) => `\n${frame.replace("(/", "(")}`)
    .join("");
}

/**
 * `Name: text` and the script's own frames, and then the same for each cause.
 * @type {(error: Error, depth?: number) => string}
 */
export function traceback(error, depth = 0) {
  const cause = error.cause instanceof Error && depth < 5 ? `\nCaused by ${traceback(error.cause, depth + 1)}` : "";
  return `${error.name}: ${error.message}${ownStack(error)}${cause}`;
}
