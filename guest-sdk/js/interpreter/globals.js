// The globals that need the host, `console`, `Math.random` and `performance`, and one that QuickJS has otherwise.

import stderr from "wasi:cli/stderr@0.2.0";
import stdout from "wasi:cli/stdout@0.2.0";
import random from "wasi:random/random@0.2.0";

import { ownStack } from "./errors.js";
import { format } from "./format.js";
import { encodeUtf8 } from "./utf8.js";

/** The most that WASI takes in one blocking write. */
const WRITE_SIZE = 4096;

/** False while a script is being baked: nothing from the host may get into the snapshot. */
let inCall = false;

export function beginCall() {
  inCall = true;
}

/** @type {(open: () => any) => (...args: unknown[]) => void} */
function printer(open) {
  /** @type {any} */
  let stream;
  return (...args) => {
    if (!inCall) return;
    const bytes = encodeUtf8(`${format(args)}\n`);
    stream ??= open();
    for (let at = 0; at < bytes.length; at += WRITE_SIZE)
      stream.blockingWriteAndFlush(bytes.slice(at, at + WRITE_SIZE));
  };
}

const log = printer(() => stdout.getStdout());
export const error = printer(() => stderr.getStderr());

/** @type {Uint32Array | undefined} */
let state;
const randomAtBuild = Math.random;

/** The generator sfc32. */
function next32() {
  const s = (state ??= new Uint32Array(Uint8Array.from(random.getRandomBytes(16n)).buffer));
  const result = (s[0] + s[1] + s[3]++) >>> 0;
  s[0] = s[1] ^ (s[1] >>> 9);
  s[1] = s[2] + (s[2] << 3);
  s[2] = ((s[2] << 21) | (s[2] >>> 11)) + result;
  return result;
}

Math.random = () => (inCall ? ((next32() >>> 5) * 2 ** 26 + (next32() >>> 6)) / 2 ** 53 : randomAtBuild());

/** @type {number | undefined} */
let origin;

Object.assign(globalThis, {
  console: {
    log,
    info: log,
    debug: log,
    dir: log,
    table: log,
    warn: error,
    error,
    /** @type {(...args: unknown[]) => void} */
    trace: (...args) => error(`Trace: ${format(args)}${ownStack(new Error())}`),
    /** @type {(holds: unknown, ...args: unknown[]) => void} */
    assert: (holds, ...args) => (holds ? undefined : error(`Assertion failed: ${format(args)}`)),
  },
  // QuickJS's own counts from the build.
  performance: { now: () => (inCall ? -(origin ??= Date.now()) + Date.now() : 0) },
  // With QuickJS's own, an error in the task would be lost, and the jobs behind it with it.
  queueMicrotask: (/** @type {() => void} */ task) => void Promise.resolve().then(() => void task()),
});

// The SDK's frames count towards this, and are then hidden.
Error.stackTraceLimit = 32;
