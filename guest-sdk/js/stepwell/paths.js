// Paths in mounts, and how reading them fails.

/** @type {Record<string, string | undefined>} */
const MESSAGES = {
  ENOENT: "No such file or directory",
  EISDIR: "Is a directory",
  ENOTDIR: "Not a directory",
  EILSEQ: "Not valid UTF-8",
};

/** @type {(code: string, path: string) => Error & { code: string }} */
export const fileError = (code, path) => Object.assign(new Error(`${MESSAGES[code] ?? code}: ${path}`), { code });

/**
 * The names along a path, from the root, with `.` and `..` resolved.
 * @param {string} path
 */
export function pathParts(path) {
  const parts = [];
  for (const part of path.split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts;
}
