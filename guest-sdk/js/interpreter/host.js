// The host, as the SDK's `Context` wants it.

import context from "stepwell:step/context@0.1.0";
import exit from "wasi:cli/exit@0.2.0";

import { Failure } from "../stepwell/failure.js";
import { listFolder, readBytes, readText } from "./files.js";
import { error } from "./globals.js";

/**
 * The import `name`, with its refusals thrown as a `Failure`.
 * @param {string} name
 */
function refusing(name) {
  const call = context[name];
  return (/** @type {unknown[]} */ ...args) => {
    try {
      return call(...args) ?? null;
    } catch (thrown) {
      const refusal = /** @type {any} */ (thrown)?.payload;
      if (!refusal) throw thrown;
      const details = refusal.details ? JSON.parse(refusal.details) : undefined;
      throw new Failure(refusal.kind, refusal.message, { retryable: refusal.retryable, details });
    }
  };
}

/** @type {import("../stepwell/context.js").Host} */
export const host = {
  get: refusing("get"),
  update: refusing("update"),
  send: refusing("send"),
  publish: refusing("publish"),
  collect: refusing("collect"),
  wait: refusing("wait"),
  call: refusing("call"),
  info: context.info,
  settings: context.settings,
  readBytes,
  readText,
  listFolder,
  abort(message) {
    error(message);
    return /** @type {never} */ (exit.exit({ tag: "err" }));
  },
};
