// The QuickJS runtime that the component is built on: the toolchain's own, with one function replaced.
//
// As it comes, that runtime can neither evaluate a module nor run promise jobs once it is built. QuickJS can do both,
// but nothing lets JavaScript ask. So indirect `eval` is replaced by one that also does this, by its `this`:
//
//   eval.call(1, source, name)   evaluates a module, and gives its promise
//   eval.call(2)                 runs jobs until there are none, or one throws
//   eval.call(3)                 drops the build's module loader, so that `import` finds only what is loaded
//
// The numbers below hold for exactly one binary, which is found by its hash. For another version of the toolchain,
// disassemble its runtime with `wasm-dis` and find each by its note.

import { createHash } from "node:crypto";

export const TOOLCHAIN = "componentize-qjs";
export const VERSION = "0.5.0";
/** Each platform's addon holds its own build of the runtime. All take it from this one, which they only read. */
export const RUNTIME_PACKAGE = "@andreiltd/componentize-qjs-binding-linux-x64-gnu";

/** The runtime that is synchronous and optimised for speed. */
const SHA256 = "1781cbe19b0426a008e0d8d1d13e5d3389d6675f4f0ec6bb6cb2d52213b8b97d";
const LENGTH = 1431857;
const IMPORTED_FUNCTIONS = 35;

// Functions, numbered without the imported ones.
/** `JS_EvalObject`, which names its source `<input>`. The next three are read off its body. */
const EVAL_OBJECT = 809;
/** `JS_ToCStringLen2`, its first call. */
const TO_C_STRING = 716;
/** The offset of `JSContext.eval_internal`, and that function's type. */
const EVAL_INTERNAL = 308;
const EVAL_INTERNAL_TYPE = 53;
/** `js_global_eval`, which only calls `JS_EvalObject`, with `JSContext.global_obj`. */
const GLOBAL_EVAL = 1322;
const GLOBAL_OBJECT = 256;
/** `JS_ExecutePendingJob`, the only indirect call of the type `(i32, i32, i32) -> i64`, and `JSContext.rt`. */
const EXECUTE_PENDING_JOB = 620;
const RUNTIME = 8;
/** `JSRuntime.module_normalize_func` and `.module_loader_func`, as read before "could not load module". */
const MODULE_NORMALIZE = 696;
const MODULE_LOADER = 704;

const MAGIC = Buffer.from("\0asm\x01\0\0\0", "latin1");
const CODE_SECTION = 10;

/**
 * Finds the runtime in the toolchain's native addon, and patches it.
 * @param {Buffer} addon
 */
export function patchedRuntime(addon) {
  for (let at = addon.indexOf(MAGIC); at >= 0; at = addon.indexOf(MAGIC, at + 1)) {
    const wasm = addon.subarray(at, at + LENGTH);
    if (createHash("sha256").update(wasm).digest("hex") === SHA256) return replaceBody(wasm, GLOBAL_EVAL, newEval());
  }
  throw new Error(`${RUNTIME_PACKAGE} ${VERSION} does not hold the QuickJS runtime that was expected`);
}

/** The body of `(ctx: i32, this: i64, argc: i32, argv: i32) -> i64`. */
function newEval() {
  const [ctx, self, argv, scratch] = [0, 1, 3, 4].map((local) => [0x20, local]);
  /** @type {(value: number) => number[]} Only for -64 to 63. */
  const i32 = (value) => [0x41, value & 0x7f];
  /** @type {(base: number[], offset: number) => number[]} */
  const load32 = (base, offset) => [...base, 0x28, 2, ...leb(offset)];
  /** @type {(base: number[], offset: number) => number[]} */
  const load64 = (base, offset) => [...base, 0x29, 3, ...leb(offset)];
  /** @type {(index: number, ...args: number[][]) => number[]} */
  const call = (index, ...args) => [...args.flat(), 0x10, ...leb(IMPORTED_FUNCTIONS + index)];
  /** @type {(selector: number, ...code: number[][]) => number[]} `if (this === selector) return code` */
  const when = (selector, ...code) => [...self, 0x42, selector, 0x51, 0x04, 0x40, ...code.flat(), 0x0f, 0x0b];
  /** @type {(offset: number) => number[]} */
  const clear = (offset) => [...load32(ctx, RUNTIME), ...i32(0), 0x36, 2, ...leb(offset)];
  /** @type {(index: number) => number[]} The string is never freed: an instance lasts for one call. */
  const cString = (index) => call(TO_C_STRING, ctx, scratch, load64(argv, 8 * index), i32(0));
  // The stack pointer is global 0.
  const reserve = [0x23, 0, ...i32(16), 0x6b, 0x22, 4, 0x24, 0];
  const release = [...scratch, ...i32(16), 0x6a, 0x24, 0];
  const [firstLine, asModule, indirect, noScope, zero] = [i32(1), i32(1), i32(3), i32(-1), [0x42, 0]];
  const global = load64(ctx, GLOBAL_OBJECT);
  const evalInternal = [...load32(ctx, EVAL_INTERNAL), 0x11, EVAL_INTERNAL_TYPE, 0];
  // `while (JS_ExecutePendingJob(rt, scratch) > 0);`
  const runJobs = [
    0x03,
    0x40,
    ...call(EXECUTE_PENDING_JOB, load32(ctx, RUNTIME), scratch),
    ...i32(0),
    0x4a,
    0x0d,
    0,
    0x0b,
  ];
  const source = [...cString(0), ...load32(scratch, 0)];
  return Buffer.from([
    ...[1, 1, 0x7f],
    ...when(1, reserve, ctx, global, source, cString(1), firstLine, asModule, noScope, evalInternal, release),
    ...when(2, reserve, runJobs, release, zero),
    ...when(3, clear(MODULE_NORMALIZE), clear(MODULE_LOADER), zero),
    ...call(EVAL_OBJECT, ctx, global, load64(argv, 0), indirect, noScope),
    0x0b,
  ]);
}

/** @type {(value: number) => number[]} */
const leb = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb(value >>> 7)]);

/** @type {(wasm: Buffer, index: number, body: Buffer) => Buffer} */
function replaceBody(wasm, index, body) {
  let at = MAGIC.length;
  const number = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = wasm[at++];
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  };
  const skip = () => {
    const size = number();
    at += size;
  };
  /** @type {(...parts: Buffer[]) => Buffer} */
  const sized = (...parts) => Buffer.concat([Buffer.from(leb(Buffer.concat(parts).length)), ...parts]);

  while (wasm[at++] !== CODE_SECTION) skip();
  const head = wasm.subarray(0, at);
  const size = number();
  const [start, end] = [at, at + size];
  number();
  for (let skipped = 0; skipped < index; skipped++) skip();
  const before = wasm.subarray(start, at);
  skip();
  return Buffer.concat([head, sized(before, sized(body), wasm.subarray(at, end)), wasm.subarray(end)]);
}
