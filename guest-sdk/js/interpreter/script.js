// Evaluates the host's script, once, and gives what it defines.

import context from "stepwell:step/context@0.1.0";

import { permanent } from "../stepwell/failure.js";
import { dropLoader, evaluate, settle, start } from "./engine.js";

/**
 * @typedef {object} Script
 * @property {Record<string, any>} exports
 * @property {boolean} usesSdk Whether it imports `stepwell`, without which it can have no step.
 * @property {Record<string, unknown>} [locals] The names that a check need not export.
 * @property {any} [commonJs] Its `module.exports`, if it has used that.
 * @property {string} [source]
 */

const IMPORTS_SDK = /\b(?:from|import)\s*\(?\s*["'`]stepwell["'`]/;
const LOCALS = ["validate", "validate_all", "validateAll", "FILES", "files"];
const WITH_LOCALS = `,{${LOCALS.map((name) => `${name}:typeof ${name}=="undefined"?null:${name}`)}}`;

/** @type {Script & { source: string }} An instance lasts for one call, so it has one script. */
const script = {
  exports: {},
  locals: undefined,
  commonJs: undefined,
  source: "",
  get usesSdk() {
    return this.source.includes("stepwell") && IMPORTS_SDK.test(this.source);
  },
};

/** The work that is done once, in the build. */
export function prepare() {
  dropLoader();
  evaluate('export * from "/node_modules/stepwell/index.js";', "stepwell");
  /** @type {(exports: Script["exports"], locals?: Script["locals"]) => void} */
  const hand = (exports, locals) => {
    script.exports = exports;
    script.locals = locals;
  };
  Object.defineProperty(globalThis, "__stepwell", { value: hand });
  const module = {
    get exports() {
      return (script.commonJs ??= {});
    },
    set exports(value) {
      script.commonJs = value;
    },
  };
  offerToChecks("module", () => module);
  offerToChecks("exports", () => module.exports);
}

/**
 * A library that is pasted into a script of steps must not take its surroundings for CommonJS.
 * @type {(name: string, give: () => unknown) => void}
 */
function offerToChecks(name, give) {
  Object.defineProperty(globalThis, name, {
    configurable: true,
    get: () => (script.usesSdk ? undefined : give()),
    set(value) {
      Object.defineProperty(globalThis, name, { value, writable: true });
    },
  });
}

/**
 * A last line is added to the script, which hands over its own exports and locals.
 * @type {(mayBeCheck: boolean) => Script}
 */
export function load(mayBeCheck) {
  const source = context.source();
  if (typeof source !== "string") throw permanent("no-script", "the JavaScript interpreter was given no script");
  script.source = source;
  // QuickJS would take a leading `./` off the name when it is imported.
  let name = context.sourceName();
  while (name.startsWith("./")) name = name.slice(2);
  const locals = mayBeCheck ? WITH_LOCALS : "";
  // No unfinished statement can go on with `import*`, so this line never mends a broken script.
  const last = `\nimport*as __exports$ from${JSON.stringify(name)};__stepwell(__exports$${locals})`;
  let evaluation;
  try {
    evaluation = start(source + last, name);
  } catch (error) {
    if (error instanceof ReferenceError && error.message.startsWith("could not load module")) {
      error.message += `. ${name} can import only "stepwell", unless it is baked with \`stepwell build\``;
    }
    // Nothing has run yet. Alone, the script fails with its own message and line.
    if (error instanceof SyntaxError) start(source, name);
    throw error;
  }
  settle(evaluation);
  return script;
}
