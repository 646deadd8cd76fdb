// Write Stepwell steps in JavaScript.

export { HumanResponseEvent, InputRequiredEvent, StartEvent, StepFailedEvent, StopEvent } from "./builtin.js";
export { Context } from "./context.js";
export { Event, event } from "./event.js";
export { Failure } from "./failure.js";
export { t } from "./field.js";
export { step } from "./step.js";
