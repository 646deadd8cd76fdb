// The kinds that every workflow may use without defining them.

import { event } from "./event.js";
import { t } from "./field.js";

/**
 * Starts a run, with whatever fields its caller gave.
 * @type {import("./event.js").EventClass<Record<string, any>, Record<string, any>>}
 */
export const StartEvent = event("StartEvent", {}, { role: "start", open: true });

/** Ends a run. */
export const StopEvent = event("StopEvent", { result: t.any }, { role: "stop" });

/** Asks a person the question in `prefix`. */
export const InputRequiredEvent = event("InputRequiredEvent", { prefix: t.string.default("") }, { role: "request" });

/** A person's answer. */
export const HumanResponseEvent = event("HumanResponseEvent", { response: t.string }, { role: "response" });

/** Goes to an error handler once a step's retries are spent. */
export const StepFailedEvent = event("StepFailedEvent", {
  step: t.string,
  input: t.array(t.object({ kind: t.string, payload: t.any })),
  cause: t.string,
  kind: t.string.optional(),
  message: t.string,
  details: t.any,
  attempts: t.integer,
});
