// The workflow of `growth.rs`: `items` items, which each do one `job` for `each` times.

import { Failure, StartEvent, StopEvent, event, step, t } from "stepwell";

const Task = event("Task", { job: t.string, n: t.integer, each: t.integer });
const kinds = ["A", "B", "Done", "Nest", "Part", "Piece", "Ping", "Pong", "Single"];
const [A, B, Done, Nest, Part, Piece, Ping, Pong, Single] = kinds.map((kind) => event(kind, { n: t.integer }));
const Question = event("Question", { key: t.integer }, { role: "request" });
const Reply = event("Reply", { key: t.integer, text: t.string }, { role: "response" });

const range = (length) => Array.from({ length }, (_, n) => n);
const sum = (events) => events.reduce((total, { n }) => total + n, 0);

const JOBS = {
  nothing: () => {},
  set: (ctx, n) => ctx.set(["map", `${n}`], 1),
  append: (ctx, n) => ctx.append("list", n),
  delete: (ctx, n) => ctx.delete(["map", `${n}`]),
  count: (ctx) => [ctx.add("count", 1), ctx.get("count")],
  edit: (ctx) => ctx.set("count", ctx.get("count") + 1),
  call: (ctx, n) => ctx.call("echo", "echo", n),
  recall: (ctx, n) => ctx.call("echo", "echo", n),
  child: (ctx) => ctx.call("child", "run", { job: "nothing", items: 1, each: 1 }),
  child_asks: (ctx) => ctx.call("child", "run", { job: "ask", items: 1, each: 1 }),
  publish: (ctx, n) => ctx.publish(new A({ n })),
  ask: (ctx, key) => ctx.wait(Reply, { prompt: new Question({ key }), matching: { key } }),
  ask_unkeyed: (ctx, key) => ctx.wait(Reply, { prompt: new Question({ key }) }),
  signal: (ctx, n) => [ctx.send(new Ping({ n })), ctx.wait(Pong)],
  retry: (ctx) => {
    if (ctx.info.attempt < 3) throw new Failure("busy", "not yet");
  },
};

const spread = step({ takes: StartEvent, fansOut: Task }, ({ job, items, each }) =>
  range(items).map((n) => new Task({ job, n, each })),
);

const work = step(
  { takes: Task, emits: [Done, A, B, Nest, Single, Ping, Question], awaits: [Reply, Pong], retry: { attempts: 3 } },
  ({ job, n, each }, ctx) => {
    if (job === "nest") return new Nest({ n: each });
    if (job === "collect") {
      ctx.send(new Single({ n }));
      return new Single({ n });
    }
    if (job === "pair") {
      ctx.send(new A({ n }));
      return new B({ n });
    }
    for (let turn = 0; turn < each; turn++) JOBS[job](ctx, n * each + turn);
    if (job === "recall") ctx.sleep(0);
    return new Done({ n: each });
  },
);

const pair = step({ all: [A, B], emits: Done }, ([a, b]) => new Done({ n: Number(a.n === b.n) }));
const gather = step({ takes: Single, emits: Done }, ({ n }, ctx) =>
  ctx.collect([Single, Single], `${n}`) ? new Done({ n: 1 }) : undefined,
);
const nest = step({ takes: Nest, fansOut: Part }, ({ n }) => range(n).map(() => new Part({ n: 1 })));
const part = step({ takes: Part, emits: Piece }, ({ n }) => new Piece({ n }));
const unnest = step({ batch: Piece, emits: Done }, (pieces) => new Done({ n: sum(pieces) }));
// Odd items go to the back of the queue, so that waits end out of order.
const echo = step({ takes: Ping, emits: [Ping, Pong], workers: 1 }, ({ n }) =>
  n % 2 ? new Ping({ n: 0 }) : new Pong({ n }),
);
const total = step({ batch: Done, emits: StopEvent }, (all) => new StopEvent({ result: sum(all) }));

const steps = { spread, work, pair, gather, nest, part, unnest, echo, total };
const state = t.object({ map: t.record(t.integer), list: t.array(t.integer), count: t.integer });

export default ({ workflow }) => (workflow === "typed_growth" ? { steps, state } : { steps });
