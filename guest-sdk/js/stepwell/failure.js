// How a step fails on purpose.

/**
 * A failure with a kind, which retry policies and error handlers match on. Any other error has the kind `error`.
 * @example
 * throw new Failure("not-found", `there is no ticket ${id}`, { retryable: false, details: { id } });
 */
export class Failure extends Error {
  /**
   * @param {string} kind A short word, such as `rate-limited`.
   * @param {string} message What went wrong, for a person.
   * @param {{ retryable?: boolean, details?: unknown }} [options]
   */
  constructor(kind, message, { retryable = true, details } = {}) {
    super(message);
    this.name = "Failure";
    this.kind = kind;
    /** Whether another attempt could succeed. A step is retried only if it has a `retry` option. */
    this.retryable = retryable;
    /** Anything else that a handler may want. */
    this.details = details;
  }
}

/** @type {(kind: string, message: string) => Failure} */
export const permanent = (kind, message) => new Failure(kind, message, { retryable: false });
