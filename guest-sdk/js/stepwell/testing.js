// Runs steps under `node --test`, with no host.

import { HumanResponseEvent } from "./builtin.js";
import { Context } from "./context.js";
import { TestHost } from "./test-host.js";

/** @import { Event } from "./event.js" */

/**
 * A `Context` that a test sets up and then looks into. Pass it to a step, as in `measure(word, ctx)`.
 *
 * Changes apply at once, and nothing is rolled back when a step throws.
 */
export class TestContext extends Context {
  #host;

  /** @param {import("./test-host.js").Setup} [setup] */
  constructor(setup = {}) {
    const answers = setup.answers?.map((each) =>
      typeof each === "string" ? new HumanResponseEvent({ response: each }) : each,
    );
    const host = new TestHost({ ...setup, answers });
    super(host);
    this.#host = host;
    /** @type {Event[]} What was sent, in order. */
    this.sent = [];
    /** @type {(string | null)[]} For each of `sent`, the step that it was addressed to, if any. */
    this.targets = [];
    /** @type {Event[]} */
    this.published = [];
    /** @type {Event[]} What waits have shown. */
    this.prompts = [];
  }

  /** A copy of the whole state. */
  get state() {
    return JSON.parse(/** @type {string} */ (this.#host.get([])));
  }

  /** The calls that were made to resources. */
  get calls() {
    return this.#host.calls;
  }

  /** The length of each sleep, in milliseconds. None takes any time. */
  get sleeps() {
    return this.#host.sleeps;
  }

  /** @type {Context["send"]} */
  send(event, step) {
    super.send(event, step);
    this.sent.push(snapshot(event));
    this.targets.push(step ?? null);
  }

  /** @type {Context["publish"]} */
  publish(event) {
    super.publish(event);
    this.published.push(snapshot(event));
  }

  /** @type {Context["wait"]} */
  wait(kinds, options) {
    if (options?.prompt) this.prompts.push(snapshot(options.prompt));
    return super.wait(kinds, options);
  }
}

/**
 * The event as it is now, whatever the step does to it later.
 * @type {(event: Event) => Event}
 */
const snapshot = (event) => Object.setPrototypeOf(JSON.parse(JSON.stringify(event)), Object.getPrototypeOf(event));
