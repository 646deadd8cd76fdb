// Finds the files that a script needs, so that the build is shown those and no others.

import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";

/** It may also match in a comment or a string, which at worst copies a module that is not needed. */
const SPECIFIER = /\b(?:from|import)\s*\(?\s*["']([^"'\n]+)["']/g;

/**
 * The script, the modules that it imports and the folders of the packages that they use, with a folder that holds all.
 * `usesSdk` is whether any of them imports `stepwell`.
 * @param {string} script
 */
export function importsOf(script) {
  /** @type {Set<string>} */
  const paths = new Set();
  let usesSdk = false;

  /** @type {(file: string) => void} */
  function addModule(file) {
    if (paths.has(file)) return;
    paths.add(file);
    for (const [, specifier] of readFileSync(file, "utf8").matchAll(SPECIFIER)) {
      const target = resolve(dirname(file), specifier);
      if (!specifier.startsWith("."))
        addPackage(specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/"), dirname(file));
      else if (/\.m?js$/.test(target) && statSync(target, { throwIfNoEntry: false })?.isFile()) addModule(target);
    }
  }

  /** @type {(name: string, from: string) => void} */
  function addPackage(name, from) {
    if (name === "stepwell") return void (usesSdk = true);
    const folder = join(from, "node_modules", name);
    const manifest = join(folder, "package.json");
    if (!existsSync(manifest)) return from === dirname(from) ? undefined : addPackage(name, dirname(from));
    if (paths.has(folder)) return;
    paths.add(folder);
    const { dependencies, peerDependencies } = JSON.parse(readFileSync(manifest, "utf8"));
    for (const dependency of Object.keys({ ...dependencies, ...peerDependencies })) addPackage(dependency, folder);
  }

  addModule(script);
  let root = dirname(script);
  while (root !== dirname(root) && ![...paths].every((path) => path.startsWith(root + sep))) root = dirname(root);
  return { root, paths, usesSdk };
}
