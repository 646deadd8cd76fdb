// One call's view of the state, which remembers what it lent so that changes in place are kept.

import { permanent } from "./failure.js";
import { equal, fromJson, toJson } from "./json.js";

/** @import { Change, Host } from "./context.js" */
/**
 * @typedef {object} Loan
 * @property {string[]} path
 * @property {unknown} value
 * @property {string} saved The JSON of `value` when it was lent or last written.
 * @property {boolean} current Whether it is what `get` would find: not a fallback, nor from before a wait.
 * @property {boolean} stale The state there has changed by another way, which writing `value` would undo.
 */
/**
 * The loans by their paths, so that a call which reads many keys does not go over all of them for each.
 * @typedef {{ loans: Loan[], below: Map<string, Place> }} Place
 */

/** @type {() => Place} */
const empty = () => ({ loans: [], below: new Map() });

export class State {
  #host;
  /** @type {Place | undefined} */
  #root;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
  }

  /** @type {(path: string[], fallback: unknown) => any} */
  get(path, fallback) {
    this.save(path);
    const text = this.#host.get(path);
    const lent = this.#find(path)?.loans.find((loan) => loan.current && !loan.stale);
    if (lent) return lent.value;
    const value = text === null ? fallback : fromJson(text);
    if (typeof value !== "object" || value === null) return value;
    const saved = text ?? jsonIfAny(value);
    if (saved !== undefined) this.#lend({ path, value, saved, current: text !== null, stale: false });
    return value;
  }

  /** @type {(path: string[], tag: Change["tag"], value?: unknown) => void} */
  update(path, tag, value) {
    const text = toJson(value);
    const place = tag === "set" || tag === "delete" ? this.#find(path) : undefined;
    const own = place?.loans.find((loan) => loan.value === value);
    if (place) {
      // What was lent from here is replaced, and is the step's own from now on, unless it is what is being set.
      place.below.clear();
      place.loans = own ? [Object.assign(own, { saved: text, current: true, stale: false })] : [];
    }
    this.save(path, own);
    this.#write(path, tag === "delete" ? { tag } : { tag, val: text }, own);
  }

  /**
   * Writes each lent value at, above or below `path` that has been changed in place.
   * @param {string[]} [path]
   * @param {Loan} [except]
   */
  save(path = [], except) {
    if (!this.#root) return;
    for (const loan of this.#around(path)) {
      const text = loan === except ? loan.saved : toJson(loan.value);
      if (text === loan.saved) continue;
      // The host may spell the same value in another way.
      if (!equal(fromJson(text), fromJson(loan.saved))) {
        if (loan.stale) {
          throw permanent(
            "bad-state",
            `a value from the state at ${JSON.stringify(loan.path)} was changed in place, but the state there has ` +
              "changed since it was read. Get it again before changing it, or change a copy",
          );
        }
        this.#write(loan.path, { tag: "set", val: text }, loan);
        loan.current = true;
      }
      loan.saved = text;
    }
  }

  /** A wait commits. Others may write during it, so the next `get` must not give what was lent before it. */
  beforeWait() {
    this.save();
    for (const loan of this.#around([])) loan.current = false;
  }

  forget() {
    this.#root = undefined;
  }

  /** @type {(path: string[], change: Change, source?: Loan) => void} */
  #write(path, change, source) {
    this.#host.update(path, change);
    if (this.#root) for (const loan of this.#around(path)) loan.stale ||= loan !== source;
  }

  /** @param {Loan} loan */
  #lend(loan) {
    let place = (this.#root ??= empty());
    for (const key of loan.path) {
      const next = place.below.get(key) ?? empty();
      place.below.set(key, next);
      place = next;
    }
    place.loans.push(loan);
  }

  /** @param {string[]} path */
  #find(path) {
    return this.#root && path.reduce((/** @type {Place | undefined} */ at, key) => at?.below.get(key), this.#root);
  }

  /**
   * The loans above, at and below `path`.
   * @param {string[]} path
   */
  #around(path) {
    /** @type {Loan[]} */
    const loans = [];
    /** @type {(place: Place | undefined, depth: number) => void} */
    const visit = (place, depth) => {
      if (!place) return;
      for (const loan of place.loans) loans.push(loan);
      if (depth < path.length) visit(place.below.get(path[depth]), depth + 1);
      else for (const below of place.below.values()) visit(below, depth);
    };
    visit(this.#root, 0);
    return loans;
  }
}

/**
 * A fallback with no JSON form, such as a `Map`, can never be meant for the state.
 * @param {unknown} value
 */
function jsonIfAny(value) {
  try {
    return toJson(value);
  } catch {
    return undefined;
  }
}
