// The floor for JavaScript: QuickJS with no SDK, which runs the script that the host gives it.
import context from "stepwell:step/context@0.1.0";

export const handler = {
  describe() {
    throw new Error("it is never described");
  },
  run(step, events) {
    const [kind, payload] = new Function(`${context.source()}; return ${step};`)()(JSON.parse(events[0].payload));
    return { tag: "one", val: { kind, payload: JSON.stringify(payload) } };
  },
};
