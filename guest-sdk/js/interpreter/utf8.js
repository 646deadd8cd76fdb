// QuickJS has no `TextEncoder` or `TextDecoder`. Its URI functions do the same work natively.

/** Well under the most arguments that a call may have. */
const CHUNK = 8192;

/** @param {string} text */
export function encodeUtf8(text) {
  const binary = unescape(encodeURIComponent(text.toWellFormed()));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/**
 * @param {Uint8Array} bytes
 * @throws {URIError} If they are not UTF-8.
 */
export function decodeUtf8(bytes) {
  const parts = [];
  for (let at = 0; at < bytes.length; at += CHUNK) {
    parts.push(String.fromCharCode.apply(null, /** @type {any} */ (bytes.subarray(at, at + CHUNK))));
  }
  return decodeURIComponent(escape(parts.join("")));
}
