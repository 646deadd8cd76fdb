// Builds the interpreter component, or with `--script` a component that has that script baked in.
//
//   node build.mjs --wit FOLDER --out FILE --tools FOLDER [--script FILE]

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { importsOf } from "./imports.mjs";
import { RUNTIME_PACKAGE, TOOLCHAIN, VERSION, patchedRuntime } from "./runtime.mjs";

const here = dirname(fileURLToPath(import.meta.url));

/**
 * Loads the toolchain from under `tools`, where it is installed first if need be.
 * @param {string} tools
 */
function toolchain(tools) {
  const folder = resolve(tools, `${TOOLCHAIN}-${VERSION}`);
  if (!fs.existsSync(folder)) install(folder);
  const require = createRequire(join(folder, "package.json"));
  const { componentize } = require(TOOLCHAIN);
  return { componentize, runtimeBytes: patchedRuntime(fs.readFileSync(require.resolve(RUNTIME_PACKAGE))) };
}

/**
 * The folder appears whole or not at all, so neither an interrupted build nor a parallel one can spoil it.
 * @param {string} folder
 */
function install(folder) {
  fs.mkdirSync(dirname(folder), { recursive: true });
  const partial = fs.mkdtempSync(`${folder}.partial-`);
  try {
    const dependencies = { [TOOLCHAIN]: VERSION, [RUNTIME_PACKAGE]: VERSION };
    fs.writeFileSync(join(partial, "package.json"), JSON.stringify({ dependencies }));
    // `--force` lets the runtime's package be installed on a platform that it is not for.
    const args = ["install", "--force", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", args, {
      cwd: partial,
      stdio: ["ignore", "ignore", "inherit"],
      shell: process.platform === "win32",
    });
    fs.renameSync(partial, folder);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") {
      throw new Error("`npm` was not found. Install Node.js 20 or later, with npm", { cause: error });
    }
    if (!fs.existsSync(folder)) throw error;
  } finally {
    fs.rmSync(partial, { recursive: true, force: true });
  }
}

/**
 * Copies the modules to `root`, which is all that the build can read, and gives the source of the entry.
 * @type {(root: string, script: string | undefined) => string}
 */
function stageModules(root, script) {
  for (const name of ["stepwell", "interpreter"]) {
    fs.cpSync(join(here, "..", name), join(root, "node_modules", name), { recursive: true });
  }
  const from = (/** @type {string} */ path) => JSON.stringify(`./${path.split(sep).join("/")}`);
  const head = `import { baked, interpreter } from "./node_modules/interpreter/handler.js";\n`;
  if (script === undefined) return `${head}export const handler = interpreter();`;

  const imports = importsOf(resolve(script));
  for (const path of imports.paths) {
    fs.cpSync(path, join(root, relative(imports.root, path)), { recursive: true, dereference: true });
  }
  return `${head}import * as script from ${from(relative(imports.root, resolve(script)))};
    export const handler = baked({ exports: script, usesSdk: ${imports.usesSdk} });`;
}

async function build() {
  const text = /** @type {const} */ ({ type: "string" });
  const { wit, out, tools, script } = parseArgs({
    options: { wit: text, out: text, tools: text, script: text },
  }).values;
  if (!wit || !out || !tools)
    throw new Error("usage: build.mjs --wit FOLDER --out FILE --tools FOLDER [--script FILE]");

  const { componentize, runtimeBytes } = toolchain(tools);
  const stage = fs.mkdtempSync(join(tmpdir(), "stepwell-js-"));
  try {
    const [witPath, moduleRoot] = [join(stage, "wit"), join(stage, "modules")];
    fs.cpSync(join(here, "wit"), witPath, { recursive: true });
    fs.cpSync(wit, join(witPath, "deps", "step"), { recursive: true });
    const jsSource = stageModules(moduleRoot, script);
    const jsPath = join(moduleRoot, "stepwell-entry.js");
    fs.writeFileSync(jsPath, jsSource);
    const { component } = await componentize({
      witPath,
      world: "interpreter",
      jsSource,
      jsPath,
      moduleRoot,
      runtimeBytes,
    });
    fs.writeFileSync(out, component);
  } finally {
    fs.rmSync(stage, { recursive: true, force: true });
  }
}

await build().catch((error) => {
  console.error(error.message.replace(/^: Failed to evaluate user JavaScript module: [^:]*: /, ""));
  process.exitCode = 1;
});
