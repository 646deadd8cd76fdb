// Runs steps under `node --test`, with no host.

import { HumanResponseEvent } from "./builtin.js";
import { Context, SAVE } from "./context.js";
import { permanent } from "./failure.js";
import { fromJson, toJson } from "./json.js";
import { TestHost } from "./memory-host.js";

/** @import { Event } from "./event.js" */

/**
 * A `Context` that a test sets up and then looks into. Pass it to a step, as in `measure(word, ctx)`.
 *
 * Changes apply at once, and nothing is rolled back when a step throws.
 *
 * @example
 * const ctx = new TestContext({ answers: ["yes"], resources: { tickets: { title: (id) => `ticket ${id}` } } });
 * close(new Ticket({ id: 7 }), ctx);
 * assert.deepEqual(ctx.state, { closed: [7] });
 */
export class TestContext extends Context {
  #host;
  /** @type {(string | undefined)[]} For each of `sent`, the step that it was addressed to. */
  #targets = [];

  /** @param {import("./memory-host.js").Setup} [setup] */
  constructor(setup = {}) {
    const answers = setup.answers?.map((each) =>
      typeof each === "string" ? new HumanResponseEvent({ response: each }) : each,
    );
    const host = new TestHost({ ...setup, answers });
    super(host);
    this.#host = host;
    /** @type {Event[]} What was sent, in order. */
    this.sent = [];
    /** @type {Event[]} */
    this.published = [];
    /** @type {Event[]} What waits have shown. */
    this.prompts = [];
  }

  /** A copy of the whole state. */
  get state() {
    this[SAVE]();
    return JSON.parse(/** @type {string} */ (this.#host.get([])));
  }

  /**
   * The events that were sent to `step` by name.
   * @param {string} step
   */
  sentTo(step) {
    return this.sent.filter((_, at) => this.#targets[at] === step);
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
    this.#targets.push(step);
  }

  /** @type {Context["publish"]} */
  publish(event) {
    super.publish(event);
    const { kind, options } = /** @type {any} */ (event.constructor);
    if (options.role === "stop") throw permanent("bad-event", `\`${kind}\` ends a run, so it cannot be published`);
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
const snapshot = (event) => Object.setPrototypeOf(fromJson(toJson(event)), Object.getPrototypeOf(event));
