// The host's part, in memory, for `TestContext`.

import { Event, encode } from "./event.js";
import { permanent } from "./failure.js";
import { equal, isObject, toJson } from "./json.js";
import { fileError, pathParts } from "./paths.js";

/** @import { Change, Host } from "./context.js" */
/** @import { RawEvent } from "./event.js" */
/**
 * @typedef {object} Setup
 * @property {Record<string, unknown>} [state]
 * @property {Record<string, unknown>} [settings]
 * @property {number} [attempt] Defaults to 1.
 * @property {Record<string, Record<string, (args: any) => unknown>>} [resources] Methods by resource. They may throw a `Failure`.
 * @property {(Event | string | null)[]} [answers] One for each wait: an event, a person's words, or `null` for a timeout.
 * @property {Record<string, string | Uint8Array>} [files] Contents by path, such as `/input/plan.txt`.
 */

export class TestHost {
  #setup;
  #answers;
  /** @type {{ state: any }} */
  #root;
  /** @type {Map<string, RawEvent[]>} */
  #buffers = new Map();
  /** @type {Event | undefined} */
  #input;
  /** @type {{ resource: string, method: string, args: unknown }[]} */
  calls = [];
  /** @type {number[]} */
  sleeps = [];

  /** @param {Setup} setup */
  constructor(setup) {
    this.#setup = setup;
    this.#answers = [...(setup.answers ?? [])];
    this.#root = { state: JSON.parse(toJson(setup.state ?? {})) };
  }

  /** @param {unknown} input What a step is being called with. */
  begin(input) {
    this.#input = input instanceof Event ? input : undefined;
  }

  /** @type {Host["get"]} */
  get(path) {
    return JSON.stringify(path.reduce(child, this.#root.state)) ?? null;
  }

  /** @type {Host["update"]} */
  update(path, change) {
    const old = path.reduce(child, this.#root.state);
    if (change.tag === "delete" && old === undefined) return;
    const value = changed(old, change, path);
    if (path.length === 0 && value !== undefined && !isObject(value))
      throw permanent("bad-state", "the state must be an object");
    if (path.length === 0) return void (this.#root.state = value ?? {});

    let parent = this.#root.state;
    for (const key of path.slice(0, -1)) {
      if (child(parent, key) === undefined) put(parent, key, {});
      parent = parent[key];
      if (!isObject(parent)) throw permanent("bad-state", `\`${key}\` is not an object`);
    }
    if (value === undefined) delete parent[path[path.length - 1]];
    else put(parent, path[path.length - 1], value);
  }

  send() {}

  publish() {}

  /** @type {Host["collect"]} */
  collect(kinds, name) {
    const buffer = this.#buffers.get(name) ?? [];
    if (this.#input) buffer.push(encode(this.#input));
    this.#input = undefined;
    this.#buffers.set(name, buffer);

    const rest = [...buffer];
    const set = [];
    for (const kind of kinds) {
      const at = rest.findIndex((event) => event.kind === kind);
      if (at < 0) return null;
      set.push(...rest.splice(at, 1));
    }
    this.#buffers.set(name, rest);
    return set;
  }

  /** @type {Host["wait"]} */
  wait({ kinds, matching, timeoutMs }) {
    if (kinds.length === 0) return (this.sleeps.push(Number(timeoutMs)), null);
    const wanted = `the step waits for ${kinds.join(" or ")}${matching ? ` matching ${matching}` : ""}`;
    const answer = this.#answers.shift();
    if (answer === undefined) throw new Error(`${wanted}, and the test has no more \`answers\``);
    if (answer === null && timeoutMs === null)
      throw new Error(`${wanted} with no timeout, and the next answer is null`);
    if (answer === null) return null;

    const raw = encode(answer);
    const payload = JSON.parse(raw.payload);
    const matches = Object.entries(JSON.parse(matching ?? "{}")).every(([name, value]) => equal(payload[name], value));
    if (!kinds.includes(raw.kind) || !matches)
      throw new Error(`${wanted}, and the next answer is ${raw.kind} ${raw.payload}`);
    return raw;
  }

  /** @type {Host["call"]} */
  call(resource, method, args) {
    const methods = child(this.#setup.resources, resource);
    if (typeof methods?.[method] !== "function")
      throw new Error(`the test's \`resources\` have no \`${resource}.${method}\``);
    this.calls.push({ resource, method, args: JSON.parse(args) });
    return toJson(methods[method](JSON.parse(args)));
  }

  info() {
    return { run: "test", id: "test/1", attempt: this.#setup.attempt ?? 1 };
  }

  settings() {
    return toJson(this.#setup.settings ?? {});
  }

  /** @type {Host["readBytes"]} */
  readBytes(path) {
    const [found] = this.#under(path);
    if (found.rest.length > 0) throw fileError("EISDIR", path);
    return typeof found.content === "string" ? new TextEncoder().encode(found.content) : Uint8Array.from(found.content);
  }

  /** @type {Host["readText"]} */
  readText(path) {
    const bytes = this.readBytes(path);
    try {
      return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch {
      throw fileError("EILSEQ", path);
    }
  }

  /** @type {Host["listFolder"]} */
  listFolder(path) {
    const found = this.#under(path);
    if (found[0].rest.length === 0) throw fileError("ENOTDIR", path);
    const folders = new Map(found.map(({ rest }) => [rest[0], rest.length > 1]));
    return [...folders.keys()].sort().map((name) => ({ name, isFolder: Boolean(folders.get(name)) }));
  }

  /** @type {Host["abort"]} */
  abort(message) {
    throw new Error(`the step aborted: ${message}`);
  }

  /** @param {string} path */
  #under(path) {
    const parts = pathParts(path);
    const found = Object.entries(this.#setup.files ?? {})
      .filter(([name]) => parts.every((part, at) => pathParts(name)[at] === part))
      .map(([name, content]) => ({ rest: pathParts(name).slice(parts.length), content }));
    if (found.length === 0) throw fileError("ENOENT", path);
    return found;
  }
}

/** @type {(parent: any, key: string) => any} */
const child = (parent, key) => (isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined);

/** @type {(parent: object, key: string, value: unknown) => unknown} */
const put = (parent, key, value) =>
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });

/** @type {(old: any, change: Change, path: string[]) => unknown} */
function changed(old, change, path) {
  if (change.tag === "delete") return undefined;
  const value = JSON.parse(change.val);
  const isNew = old === undefined;
  if (change.tag === "set") return value;
  if (change.tag === "add" && typeof value === "number" && (isNew || typeof old === "number")) {
    if (Number.isFinite((old ?? 0) + value)) return (old ?? 0) + value;
  }
  if (change.tag === "append" && (isNew || Array.isArray(old))) return [...(old ?? []), value];
  if (change.tag === "merge" && isObject(value) && (isNew || isObject(old))) return { ...old, ...value };
  throw permanent(
    "bad-state",
    `cannot ${change.tag} ${change.val} at ${JSON.stringify(path)}, which holds ${JSON.stringify(old)}`,
  );
}
