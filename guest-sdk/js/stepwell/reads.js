// Finds values from the state that were changed in place and never set.

import { permanent } from "./failure.js";
import { equal } from "./json.js";

/** The arrays and objects that one call has read. */
export class Reads {
  /** @type {{ path: string[], text: string, value: unknown }[]} */
  #reads = [];

  /** @type {(path: string[], text: string, value: unknown) => void} */
  add(path, text, value) {
    if (typeof value === "object" && value !== null) this.#reads.push({ path, text, value });
  }

  /**
   * `path` was set or deleted, which settles what was read at it or under it.
   * @type {(path: string[], text?: string, value?: unknown) => void}
   */
  replaced(path, text, value) {
    if (this.#reads.length === 0) return;
    const wasRead = this.#reads.some((read) => read.value === value);
    this.#reads = this.#reads.filter((read) => read.value !== value && path.some((key, at) => read.path[at] !== key));
    if (wasRead && text !== undefined) this.add(path, text, value);
  }

  /** @param {(path: string[]) => string | null} get */
  check(get) {
    for (const { path, text, value } of this.#reads) {
      const now = JSON.stringify(value);
      if (now === text) continue;
      const held = JSON.parse(now);
      if (equal(held, JSON.parse(text)) || equal(held, JSON.parse(get(path) ?? "null"))) continue;
      const key = JSON.stringify(path.length === 1 ? path[0] : path);
      throw permanent(
        "unsaved-change",
        `the value from \`get(${key})\` was changed in place and never set. Pass it to \`set\`, use \`edit\`, or change a copy`,
      );
    }
  }
}
