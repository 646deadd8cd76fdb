import { StartEvent, StopEvent, event, step, t } from "stepwell";

const Hop = event("Hop", { value: t.integer, body: t.string });

export const begin = step({ takes: StartEvent, emits: Hop }, ({ n, size }) => new Hop({ value: n, body: "x".repeat(size) }));

export const hop = step({ takes: Hop, emits: [Hop, StopEvent] }, ({ value, body }) =>
  value > 1 ? new Hop({ value: value - 1, body }) : new StopEvent({ result: [0, body.length] }),
);
