// The QuickJS runtime that the component is built on: the toolchain's own, with one function replaced and one added.
//
// As it comes, that runtime cannot evaluate a module or run promise jobs once it is built, nor tell of a rejection that
// nothing handles. QuickJS can do all three, but nothing lets JavaScript ask. So indirect `eval` is replaced by one
// that also does this, by its `this`:
//
//   eval.call(1, source, name)   evaluates a module, and gives its promise
//   eval.call(2)                 runs jobs until there are none, or one throws
//   eval.call(3)                 drops the build's module loader, so that `import` finds only what is loaded
//   eval.call(4, listener)       calls `listener(promise, reason, isHandled)` when a promise with no handler is
//                                rejected, and again if it gets one. The caller keeps it alive. It must give nothing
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
/** The functions that it defines, and those in its one element segment. */
const FUNCTIONS = 1590;
const TABLE_SIZE = 725;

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
/** `JSRuntime.host_promise_rejection_tracker` and its opaque, as read by each indirect call of that type. */
const TRACKER = 676;
const TRACKER_OPAQUE = 680;
/** `(i32, i64, i64, i32, i32) -> ()` */
const TRACKER_TYPE = 57;
/** `JS_CallInternal`, the only `(i32, i64, i64, i64, i32, i32, i32) -> i64`, and the flag that `JS_Call` gives it. */
const CALL_INTERNAL = 612;
const COPY_ARGUMENTS = 2;

const MAGIC = Buffer.from("\0asm\x01\0\0\0", "latin1");
const SECTIONS = { custom: 0, function: 3, element: 9, code: 10 };

/**
 * Finds the runtime in the toolchain's native addon, and patches it.
 * @param {Buffer} addon
 */
export function patchedRuntime(addon) {
  for (let at = addon.indexOf(MAGIC); at >= 0; at = addon.indexOf(MAGIC, at + 1)) {
    const wasm = addon.subarray(at, at + LENGTH);
    if (createHash("sha256").update(wasm).digest("hex") === SHA256) return patch(wasm);
  }
  throw new Error(`${RUNTIME_PACKAGE} ${VERSION} does not hold the QuickJS runtime that was expected`);
}

/** @typedef {number[]} Code */

/** @type {(value: number) => Code} */
const leb = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...leb(value >>> 7)]);
/** @type {(value: number) => Code} */
const signed = (value) =>
  value >= -64 && value < 64 ? [value & 0x7f] : [(value & 0x7f) | 0x80, ...signed(value >> 7)];
/** @type {(value: number) => Code} */
const i32 = (value) => [0x41, ...signed(value)];
/** @type {(base: Code, offset: number) => Code} */
const load32 = (base, offset) => [...base, 0x28, 2, ...leb(offset)];
/** @type {(base: Code, offset: number) => Code} */
const load64 = (base, offset) => [...base, 0x29, 3, ...leb(offset)];
/** @type {(base: Code, offset: number, value: Code) => Code} */
const store32 = (base, offset, value) => [...base, ...value, 0x36, 2, ...leb(offset)];
/** @type {(base: Code, offset: number, value: Code) => Code} */
const store64 = (base, offset, value) => [...base, ...value, 0x37, 3, ...leb(offset)];
/** @type {(index: number, ...args: Code[]) => Code} */
const call = (index, ...args) => [...args.flat(), 0x10, ...leb(IMPORTED_FUNCTIONS + index)];
/** @type {(local: number) => Code} Puts the address of 32 bytes of stack in a local. The stack pointer is global 0. */
const reserve = (local) => [0x23, 0, ...i32(32), 0x6b, 0x22, local, 0x24, 0];
/** @type {(local: number) => Code} */
const release = (local) => [0x20, local, ...i32(32), 0x6a, 0x24, 0];
/** @type {(tag: number, payload: Code) => Code} A `JSValue` has its tag in the upper half. */
const jsValue = (tag, payload) => [0x42, ...signed(tag), 0x42, 32, 0x86, ...payload, 0xad, 0x84];
const [OBJECT, BOOLEAN, UNDEFINED] = [-1, 1, 3];
const ONE_I32_LOCAL = [1, 1, 0x7f];

/** The body of `(ctx: i32, this: i64, argc: i32, argv: i32) -> i64`. */
function newEval() {
  const [ctx, self, argv, scratch] = [0, 1, 3, 4].map((local) => [0x20, local]);
  /** @type {(selector: number, ...code: Code[]) => Code} `if (this === selector) return code` */
  const when = (selector, ...code) => [...self, 0x42, selector, 0x51, 0x04, 0x40, ...code.flat(), 0x0f, 0x0b];
  /** @type {(offset: number, value: Code) => Code} */
  const set = (offset, value) => store32(load32(ctx, RUNTIME), offset, value);
  /** @type {(index: number) => Code} The string is never freed: an instance lasts for one call. */
  const cString = (index) => call(TO_C_STRING, ctx, scratch, load64(argv, 8 * index), i32(0));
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
  // The base of this module's part of the table is global 2.
  const tracker = [0x23, 2, ...i32(TABLE_SIZE), 0x6a];
  return Buffer.from([
    ...ONE_I32_LOCAL,
    ...when(1, reserve(4), ctx, global, source, cString(1), firstLine, asModule, noScope, evalInternal, release(4)),
    ...when(2, reserve(4), runJobs, release(4), zero),
    ...when(3, set(MODULE_NORMALIZE, i32(0)), set(MODULE_LOADER, i32(0)), zero),
    ...when(4, set(TRACKER, tracker), set(TRACKER_OPAQUE, load32(argv, 0)), zero),
    ...call(EVAL_OBJECT, ctx, global, load64(argv, 0), indirect, noScope),
    0x0b,
  ]);
}

/** The body of `(ctx: i32, promise: i64, reason: i64, isHandled: i32, listener: i32) -> ()`. */
function newTracker() {
  const [ctx, promise, reason, isHandled, listener, argv] = [0, 1, 2, 3, 4, 5].map((local) => [0x20, local]);
  const nothing = jsValue(UNDEFINED, i32(0));
  return Buffer.from([
    ...ONE_I32_LOCAL,
    ...reserve(5),
    ...[promise, reason, jsValue(BOOLEAN, isHandled)].flatMap((value, index) => store64(argv, 8 * index, value)),
    ...call(CALL_INTERNAL, ctx, jsValue(OBJECT, listener), nothing, nothing, i32(3), argv, i32(COPY_ARGUMENTS)),
    0x1a,
    ...release(5),
    0x0b,
  ]);
}

/** @type {(...parts: Buffer[]) => Buffer} */
const sized = (...parts) => Buffer.concat([Buffer.from(leb(Buffer.concat(parts).length)), ...parts]);

/** @type {(bytes: Buffer, at: number) => { start: number, end: number }} Where the bytes are whose size is at `at`. */
function spanAt(bytes, at) {
  let size = 0;
  for (let shift = 0, more = true; more; shift += 7) {
    size |= (bytes[at] & 0x7f) << shift;
    more = bytes[at++] >= 0x80;
  }
  return { start: at, end: at + size };
}

/** @type {(section: Buffer, count: number, item?: ArrayLike<number>) => Buffer} Counts one more, and appends it. */
function oneMore(section, count, item = []) {
  const at = section.indexOf(Buffer.from(leb(count)));
  const rest = section.subarray(at + leb(count).length);
  return Buffer.concat([section.subarray(0, at), Buffer.from(leb(count + 1)), rest, Uint8Array.from(item)]);
}

/** @type {(section: Buffer, index: number, body: Buffer) => Buffer} */
function replaceBody(section, index, body) {
  let at = leb(FUNCTIONS).length;
  for (let skipped = 0; skipped < index; skipped++) at = spanAt(section, at).end;
  return Buffer.concat([section.subarray(0, at), sized(body), section.subarray(spanAt(section, at).end)]);
}

/** @param {Buffer} wasm */
function patch(wasm) {
  /** @type {Record<number, (section: Buffer) => Buffer>} */
  const edits = {
    [SECTIONS.custom]: (section) => (section.indexOf("dylink.0") === 1 ? oneMore(section, TABLE_SIZE) : section),
    [SECTIONS.function]: (section) => oneMore(section, FUNCTIONS, [TRACKER_TYPE]),
    [SECTIONS.element]: (section) => oneMore(section, TABLE_SIZE, leb(IMPORTED_FUNCTIONS + FUNCTIONS)),
    [SECTIONS.code]: (section) => oneMore(replaceBody(section, GLOBAL_EVAL, newEval()), FUNCTIONS, sized(newTracker())),
  };
  /** @type {Buffer[]} */
  const parts = [MAGIC];
  for (let at = MAGIC.length; at < wasm.length; ) {
    const { start, end } = spanAt(wasm, at + 1);
    const section = wasm.subarray(start, end);
    parts.push(wasm.subarray(at, at + 1), sized(edits[wasm[at]]?.(section) ?? section));
    at = end;
  }
  return Buffer.concat(parts);
}
