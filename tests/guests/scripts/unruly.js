// One step that does whatever the input's `act` names. Tests pin the line numbers of `inner` and `throws`.

import * as sdk from "stepwell";
import { StartEvent as Start, StopEvent } from "stepwell";

function inner(value) {
  return value.missing.field;
}

function throws() {
  return [inner({})];
}

const recurse = (depth) => recurse(depth + 1) + 1;

const codeOf = (read) => {
  try {
    return read();
  } catch (error) {
    return error.code;
  }
};

const awaited = await Promise.resolve("top level");

const acts = {
  throws,
  async rejects() {
    await null;
    throws();
  },
  throwsText() {
    throw "just text";
  },
  async promises() {
    const order = [];
    async function* count() {
      yield* [1, 2];
    }
    await Promise.all([Promise.resolve().then(() => order.push("then")), order.push("now")]);
    for await (const n of count()) order.push(n);
    return [awaited, order, (await import("stepwell")).step === sdk.step, (0, eval)("1 + 1")];
  },
  forgets() {
    [1].forEach(async () => throws());
  },
  hangsOnIt: () => new Promise(() => void acts.rejects()),
  queues: () => queueMicrotask(throws),
  async handlesLater() {
    const rejected = acts.rejects();
    await Promise.all([acts.rejects(), acts.rejects()]).catch(() => {});
    return rejected.catch((error) => error.name);
  },
  hangs: () => new Promise(() => {}),
  logs() {
    console.log("%s has", "é", { list: [1, "two"], map: new Map([[1, null]]) });
    console.error("x".repeat(5000));
    throw new Error("see the log");
  },
  chance: () => [Math.random(), Math.random(), Date.now()],
  mutates(_, ctx) {
    ctx.get("list", []).push(1);
  },
  badKey: (_, ctx) => ctx.get(1),
  spin() {
    for (;;);
  },
  spinInJobs: async () => {
    for (;;) await null;
  },
  hoard() {
    for (const held = []; ;) held.push(new Uint8Array(1 << 20));
  },
  recurse: () => recurse(0),
  read: ({ paths }, ctx) => paths.map((path) => codeOf(() => ctx.readText(path))),
  list: ({ paths }, ctx) => paths.map((path) => codeOf(() => ctx.listFolder(path))),
};

const act = sdk.step(
  { takes: Start, emits: StopEvent },
  async (start, ctx) => new StopEvent({ result: await acts[start.act](start, ctx) }),
);

export { act as unruly };
