// Requests to the server. Paths are relative, so the page also works under a proxy's prefix.

import { refill } from "./dom.js";
import { parse } from "./json.js";
import { askForToken, token } from "./token.js";

export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {string} text */
const sayOfConnection = (text) =>
  refill(/** @type {Element} */ (document.getElementById("connection")), text, () => text);

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function request(path, options) {
  const used = token();
  const headers = new Headers(used ? { authorization: `Bearer ${used}` } : {});
  if (options.body) headers.set("content-type", "application/json");
  const response = await fetch(path, { ...options, headers }).catch(() => {
    options.signal?.throwIfAborted();
    sayOfConnection("No connection");
    throw new Refusal(503, "The server cannot be reached.");
  });
  sayOfConnection("");
  if (response.ok) return response;
  const detail = (await response.json().catch(() => null))?.detail;
  if (response.status !== 401) throw new Refusal(response.status, detail ?? `The server answered ${response.status}.`);
  if (used === token()) await askForToken();
  return request(path, options);
}

/** @param {string} path @param {AbortSignal} [signal] */
export const get = async (path, signal) => parse(await (await request(path, { signal })).text());

/** @param {string} path @param {unknown} [body] */
export const post = async (path, body = {}) =>
  parse(await (await request(path, { method: "POST", body: JSON.stringify(body) })).text());

/**
 * Gives `take` each line of a stream. `EventSource` cannot send the token.
 * @param {string} path @param {AbortSignal} signal @param {(line: any) => void} take
 */
export async function readLines(path, signal, take) {
  const { body } = await request(path, { signal });
  const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line) take(parse(line));
  }
}
