// Typed clients for the kinds of resource that a manifest can declare. Each method is one `ctx.call`.

import { Failure } from "./failure.js";
import { requireType } from "./field.js";

/** @import { Type } from "./field.js" */
/** @typedef {{ id: string, name: string, arguments: any, error?: string }} ToolCall `error` is set if the arguments were not JSON. */
/** @typedef {{ role: string, content?: string, tool_calls?: ToolCall[], tool_call_id?: string }} Message */
/** @typedef {string | readonly Message[]} Prompt A string is one message from the user. */
/** @typedef {{ name: string, description?: string, parameters: object }} Tool */
/**
 * @typedef {object} ChatOptions
 * @property {string} [system] Instructions, which go before the prompt.
 * @property {readonly Tool[]} [tools]
 * @property {unknown} [toolChoice]
 * @property {object} [schema] A JSON Schema for the reply.
 * @property {number} [temperature]
 * @property {number} [maxTokens] A reply that needs more is the error `cut-off`.
 * @property {string[]} [stop]
 * @property {number} [seed]
 * @property {boolean} [stream] Whether the run's readers get previews. Defaults to true.
 */
/**
 * @typedef {object} Reply
 * @property {string} text
 * @property {ToolCall[]} toolCalls
 * @property {any} value The parsed text, if the chat has a schema.
 * @property {{ input: number, output: number }} usage
 * @property {Message} message The reply as a turn of the next chat.
 */
/** @typedef {Record<string, unknown>} Filter For each field a value, an array of values, or `{ gt, gte, lt, lte }`. */
/** @typedef {{ id: string, text: string, score: number, payload: Record<string, any> }} Hit */
/** @typedef {{ query?: Record<string, unknown>, headers?: Record<string, string>, body?: string, json?: unknown }} Request */
/** @typedef {{ status: number, ok: boolean, url: string, headers: Record<string, string>, text: string, base64?: string }} Response A body that is not text is in `base64`. */
/**
 * @typedef {object} CheckReport
 * @property {number} checked
 * @property {{ path: string, line: number | null, column: number | null, rule: string, severity: string, message: string }[]} findings
 * @property {{ path: string, cause: string, message: string, logs?: string }[]} failures
 */

class Client {
  #ctx;
  #resource;

  /**
   * @param {{ call(resource: string, method: string, args?: unknown): any }} ctx
   * @param {string} resource
   */
  constructor(ctx, resource) {
    this.#ctx = ctx;
    this.#resource = resource;
  }

  /**
   * @protected
   * @param {string} method
   * @param {unknown} args
   */
  request(method, args) {
    return this.#ctx.call(this.#resource, method, args);
  }
}

/** Chat and embeddings. */
export class Llm extends Client {
  /** @type {(prompt: Prompt, options?: ChatOptions) => string} The text of the reply. */
  ask(prompt, options) {
    return this.chat(prompt, options).text;
  }

  /** @type {(prompt: Prompt, options?: ChatOptions) => Reply} */
  chat(prompt, { system, toolChoice, maxTokens, ...options } = {}) {
    const messages = typeof prompt === "string" ? [{ role: "user", content: prompt }] : [...prompt];
    if (system !== undefined) messages.unshift({ role: "system", content: system });
    const reply = this.request("chat", { messages, tool_choice: toolChoice, max_tokens: maxTokens, ...options });
    const { text = "", value = null, usage = { input: 0, output: 0 } } = reply;
    /** @type {ToolCall[]} */
    const toolCalls = reply.tool_calls ?? [];
    const calls = toolCalls.map((call) => ({ id: call.id, name: call.name, arguments: call.arguments }));
    const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: calls }) };
    return { text, toolCalls, value, usage, message };
  }

  /**
   * The reply as a value of a type from `t`. One that does not fit is the retryable error `bad-reply`.
   * @type {<T>(type: Type<T, boolean>, prompt: Prompt, options?: ChatOptions) => T}
   */
  extract(type, prompt, options) {
    requireType(type, "`extract`");
    const { text, value } = this.chat(prompt, { ...options, schema: type.schema() });
    try {
      return type.check(value, "the model's reply");
    } catch (error) {
      throw new Failure("bad-reply", /** @type {Error} */ (error).message, { details: { text } });
    }
  }

  /** @type {(texts: readonly string[]) => number[][]} */
  embed(texts) {
    return this.request("embed", { texts }).vectors;
  }
}

/** Search over documents. */
export class Index extends Client {
  /** @type {(query: string, options?: { limit?: number, filter?: Filter }) => Hit[]} The best first. */
  search(query, options) {
    return this.request("search", { query, ...options }).hits;
  }

  /** @type {(documents: readonly { id: string, text: string, payload?: object }[]) => number} */
  upsert(documents) {
    return this.request("upsert", { documents }).count;
  }

  /** @type {(which: { ids?: readonly string[], filter?: Filter }) => void} */
  delete(which) {
    this.request("delete", which);
  }

  /** @type {(filter?: Filter) => number} */
  count(filter) {
    return this.request("count", { filter }).count;
  }
}

/** The tools of an MCP server. */
export class Mcp extends Client {
  /** @type {() => Tool[]} Those that the manifest allows, as `chat` takes them. */
  tools() {
    return this.request("tools", {}).tools;
  }

  /**
   * A tool's own error is a result. In a test, script the method `call:TOOL`.
   * @type {(tool: string, args?: object) => { text: string, content: any[], structured: any, isError: boolean }}
   */
  call(tool, args = {}) {
    const { text = "", content = [], structured = null, is_error = false } = this.request(`call:${tool}`, args);
    return { text, content, structured, isError: is_error };
  }
}

/** @typedef {(url: string, request?: Request) => Response} Send */

/** Requests to the origins that the manifest lists. Any status is a result. */
export class Http extends Client {
  /** @type {Send} */
  get(url, request) {
    return this.#send("get", url, request);
  }

  /** @type {Send} */
  head(url, request) {
    return this.#send("head", url, request);
  }

  /** @type {Send} */
  post(url, request) {
    return this.#send("post", url, request);
  }

  /** @type {Send} */
  put(url, request) {
    return this.#send("put", url, request);
  }

  /** @type {Send} */
  patch(url, request) {
    return this.#send("patch", url, request);
  }

  /** @type {Send} */
  delete(url, request) {
    return this.#send("delete", url, request);
  }

  /** @type {(method: string, url: string, request?: Request) => Response} */
  #send(method, url, request) {
    const response = this.request(method, { url, ...request });
    return { text: "", ...response, ok: response.status >= 200 && response.status < 300 };
  }
}

/** Text files under one folder, by paths relative to it. */
export class Files extends Client {
  /** @type {(path: string) => string} */
  read(path) {
    return this.request("read", { path }).text;
  }

  /** @type {(path: string, text: string, options?: { overwrite?: boolean }) => { path: string, size: number }} */
  write(path, text, options) {
    return this.request("write", { path, text, ...options });
  }

  /** @type {(path?: string) => { name: string, size: number, isFolder: boolean }[]} */
  list(path) {
    /** @type {{ name: string, size: number, is_folder: boolean }[]} */
    const entries = this.request("list", { path }).entries;
    return entries.map(({ name, size, is_folder }) => ({ name, size, isFolder: is_folder }));
  }

  /** @type {(path: string) => void} */
  delete(path) {
    this.request("delete", { path });
  }
}

/** Runs source that nobody trusts. */
export class Sandbox extends Client {
  /**
   * What `stepwell validate` would report. A crash of the source is in the report, and is no error.
   * @type {(trial: {
   *   language: "python" | "js", source: string, documents: readonly { path: string, text: string }[], params?: object,
   * }) => CheckReport}
   */
  check(trial) {
    return this.request("check", trial);
  }
}

/** Another workflow. */
export class Workflow extends Client {
  /** @type {(input?: object) => any} Runs it as a child of this run, and gives its result. */
  run(input = {}) {
    return this.request("run", input);
  }
}
