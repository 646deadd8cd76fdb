// Reading mounts.

import preopens from "wasi:filesystem/preopens@0.2.0";

import { fileError, pathParts } from "../stepwell/paths.js";
import { decodeUtf8 } from "./utf8.js";

const READ_SIZE = 1n << 20n;

/** @type {Record<string, string | undefined>} */
const CODES = { "no-entry": "ENOENT", "is-directory": "EISDIR", "not-directory": "ENOTDIR" };

/** @type {[any, string][] | undefined} */
let opened;
const mounts = () => (opened ??= /** @type {[any, string][]} */ (preopens.getDirectories()));

/** @type {<T>(path: string, directory: boolean, use: (descriptor: any) => T) => T} */
function open(path, directory, use) {
  const [name, ...rest] = pathParts(path);
  const mount = mounts().find(([, at]) => at === `/${name}`);
  if (!mount) throw fileError(name === undefined ? "EISDIR" : "ENOENT", path);
  let descriptor;
  try {
    descriptor = mount[0].openAt({ symlinkFollow: true }, rest.join("/") || ".", { directory }, { read: true });
    return use(descriptor);
  } catch (error) {
    const code = /** @type {any} */ (error)?.payload;
    throw typeof code === "string" ? fileError(CODES[code] ?? code, path) : error;
  } finally {
    descriptor?.[Symbol.dispose]();
  }
}

/** @param {string} path */
export function readBytes(path) {
  return open(path, false, (file) => {
    const chunks = [];
    let size = 0;
    for (let ended = false; !ended;) {
      const [chunk, atEnd] = file.read(READ_SIZE, BigInt(size));
      chunks.push({ chunk, at: size });
      size += chunk.length;
      ended = atEnd || chunk.length === 0;
    }
    const bytes = new Uint8Array(size);
    for (const { chunk, at } of chunks) bytes.set(chunk, at);
    return bytes;
  });
}

/** @param {string} path */
export function readText(path) {
  try {
    return decodeUtf8(readBytes(path));
  } catch (error) {
    throw error instanceof URIError ? fileError("EILSEQ", path) : error;
  }
}

/** @param {string} path */
export function listFolder(path) {
  if (pathParts(path).length === 0) return mounts().map(([, at]) => ({ name: at.slice(1), isFolder: true }));
  return open(path, true, (folder) => {
    const stream = folder.readDirectory();
    const entries = [];
    for (let entry; (entry = stream.readDirectoryEntry());) {
      entries.push({ name: entry.name, isFolder: entry.type === "directory" });
    }
    stream[Symbol.dispose]();
    return entries;
  });
}
