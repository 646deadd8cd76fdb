// The workflows of the conformance suite, as in `../scenarios`. The setting `workflow` picks one.
//
// They report to the test through the resource `probe`.

import {
  Failure,
  HumanResponseEvent,
  InputRequiredEvent,
  StartEvent,
  StepFailedEvent,
  StopEvent,
  event,
  step,
  t,
} from "stepwell";

const [A, B, C, Item, Done] = ["A", "B", "C", "Item", "Done"].map((kind) => event(kind, { n: t.integer }));
const Question = event("Question", { key: t.integer }, { role: "request" });
const Reply = event("Reply", { key: t.integer, text: t.string }, { role: "response" });

/** Tells the test, and gives how often it has been told that. */
const note = (ctx, what) => ctx.call("probe", "note", what);
/** Blocks until the test opens this gate. */
const gate = (ctx, name) => ctx.call("probe", "gate", name);
const stop = (result) => new StopEvent({ result });
const range = (length) => Array.from({ length }, (_, n) => n);
const numbers = (events) => events.map(({ n }) => n);
const fail = (message) => {
  throw new Failure("error", message);
};

const split = step({ takes: StartEvent, fansOut: Item }, ({ n }) => range(n).map((n) => new Item({ n })));
const finish = step({ takes: Item, emits: Done }, ({ n }) => new Done({ n }));
const join = step({ batch: Done, emits: StopEvent }, (all) => stop(numbers(all)));
const gated = step({ takes: Item, emits: Done }, ({ n }, ctx) => {
  gate(ctx, n);
  ctx.add("writes", 1);
  return new Done({ n });
});

const FIRST_AND_LAST = { takes: StartEvent, emits: StopEvent };
const EACH_ITEM = { takes: Item, emits: Done };

function routing() {
  const one_a = step({ takes: StartEvent, emits: A }, () => new A({ n: 1 }));
  const left = step({ takes: A, emits: B }, ({ n }, ctx) => {
    note(ctx, "left");
    return new B({ n });
  });
  const right = step({ takes: A, emits: C }, ({ n }, ctx) => {
    note(ctx, "right");
    return new C({ n });
  });
  const both = step({ all: [B, C], emits: StopEvent }, ([b, c]) => stop(b.n + c.n));
  const send_to = step({ takes: StartEvent, emits: A }, (start, ctx) => ctx.send(new A({ n: 1 }), start.step));
  const stop_on_either = step({ takes: [B, C], emits: StopEvent }, (either) =>
    stop(`${either instanceof B ? "B" : "C"}${either.n}`),
  );
  const give_nothing = step(FIRST_AND_LAST, () => {});
  const send_stop = step(FIRST_AND_LAST, (_, ctx) => ctx.send(stop("sent")));

  const Greet = event("Greet", { name: t.string, times: t.integer.default(1) }, { role: "start" });
  const Greeting = event("Greeting", { text: t.string }, { role: "stop" });
  const greet = step(
    { takes: Greet, emits: Greeting },
    ({ name, times }) => new Greeting({ text: `hello ${name.repeat(times)}` }),
  );
  const count_down = step({ takes: StartEvent, emits: [StartEvent, StopEvent] }, ({ n }) =>
    n > 0 ? new StartEvent({ n: n - 1 }) : stop("zero"),
  );
  const publish = step(FIRST_AND_LAST, (_, ctx) => {
    ctx.publish(new A({ n: 1 }));
    gate(ctx, "halfway");
    ctx.publish(new B({ n: 2 }));
    try {
      ctx.publish(stop("early"));
      return stop({ Ok: null });
    } catch (refusal) {
      return stop({ Err: refusal.kind });
    }
  });
  const echo_settings = step(FIRST_AND_LAST, (_, { settings, info }) =>
    stop([settings, info.run, info.id, info.attempt]),
  );

  return {
    broadcast: { one_a, left, right, both },
    targeted: { send_to, left, right, stop_on_either },
    silent: { give_nothing },
    send_stop: { send_stop },
    custom_ends: { greet },
    restart: { count_down },
    gated: { split, gated, join },
    publishing: { publish },
    settings: { echo_settings },
  };
}

function batches() {
  const List = event("List", { numbers: t.array(t.integer) });
  const Taken = event("Taken", { numbers: t.array(t.integer) });
  const list = (all) => new List({ numbers: numbers(all) });

  const filter = step(EACH_ITEM, ({ n }, ctx) => (ctx.get("drop", []).includes(n) ? null : new Done({ n })));
  const split_item = step({ takes: Item, fansOut: A }, ({ n }) => range(n).map((part) => new A({ n: n * 10 + part })));
  const finish_part = step({ takes: A, emits: Done }, ({ n }) => new Done({ n }));
  const gated_part = step({ takes: A, emits: Done }, ({ n }, ctx) => {
    gate(ctx, n);
    return new Done({ n });
  });
  const join_parts = step({ batch: Done, emits: List }, list);
  const join_lists = step({ batch: List, emits: StopEvent }, (lists) => stop(lists.map((each) => each.numbers)));
  const first_list = step(
    { batch: List, emits: Taken, take: 2 },
    (lists) => new Taken({ numbers: lists.flatMap((each) => each.numbers) }),
  );
  const two_starts = step({ takes: StartEvent, emits: A }, (_, ctx) => {
    ctx.send(new A({ n: 10 }));
    ctx.send(new A({ n: 20 }));
  });
  const split_each = step({ takes: A, fansOut: Item }, ({ n }) => [new Item({ n }), new Item({ n: n + 1 })]);
  const join_each = step({ batch: Done, emits: List }, list);
  const pair_lists = step({ all: [List, List], emits: StopEvent }, (lists) =>
    stop(lists.map((each) => each.numbers).sort()),
  );
  const take_two = step({ batch: Done, emits: Taken, take: 2 }, (first) => new Taken({ numbers: numbers(first) }));
  // Keeps the run going, so that the test can see what the join cancelled.
  const hold_on = step({ takes: Taken, emits: StopEvent }, (taken, ctx) => {
    gate(ctx, "end");
    return stop(taken.numbers);
  });
  const mixed = step({ takes: StartEvent, fansOut: [A, B] }, () => [new A({ n: 1 }), new B({ n: 2 }), new A({ n: 3 })]);
  const join_a = step({ batch: A, emits: List }, list);
  const join_b = step({ batch: B, emits: List }, list);
  const split_or_stray = step({ takes: StartEvent, emits: Done, fansOut: Item }, (_, ctx) => {
    ctx.send(new Done({ n: 9 }));
    return [new Item({ n: 0 })];
  });

  return {
    filtered: { split, filter, join },
    nested: { split, split_item, finish_part, join_parts, join_lists },
    two_batches: { two_starts, split_each, gated, join_each, pair_lists },
    take: { split, gated, take_two, hold_on },
    take_nested: { split, split_item, gated_part, join_parts, first_list, hold_on },
    mixed: { mixed, join_a, join_b, pair_lists },
    stray: { split_or_stray, finish, join },
  };
}

function joins() {
  const Pair = event("Pair", { of: t.array(t.integer) });
  const pair = (events) => events && new Pair({ of: numbers(events) });

  const first_half = step({ takes: Item, emits: A }, ({ n }) => new A({ n }));
  const second_half = step({ takes: Item, emits: B }, ({ n }, ctx) => {
    gate(ctx, n);
    return new B({ n });
  });
  const second_half_of_even = step({ takes: Item, emits: B }, ({ n }) => (n % 2 === 0 ? new B({ n }) : null));
  const meet = step({ all: [A, B], emits: Done }, ([a, b]) => new Done({ n: a.n * 10 + b.n }));
  // Sends an event for each letter of the input's `order`, numbered by its place.
  const feed = step({ takes: StartEvent, emits: [A, B] }, ({ order }, ctx) =>
    [...order].forEach((letter, n) => ctx.send(letter === "A" ? new A({ n }) : new B({ n }))),
  );
  const feed_five = step({ takes: StartEvent, emits: A }, (_, ctx) => range(5).forEach((n) => ctx.send(new A({ n }))));
  const pair_up = step({ all: [A, A], emits: Pair, workers: 1 }, pair);
  const two_pairs = step({ all: [Pair, Pair], emits: StopEvent }, ([first, second]) => stop([first.of, second.of]));
  const needs_both = step({ all: [A, B], emits: StopEvent }, (both) => stop(numbers(both)));
  const collect_aab = step({ takes: [A, B], emits: StopEvent, workers: 1 }, (_, ctx) => {
    const set = ctx.collect([A, A, B], "mine");
    return set && stop(set.map((each) => `${each.constructor.kind}${each.n}`));
  });
  const collect_ab = step({ takes: [A, B], emits: Pair, workers: 1 }, (_, ctx) => pair(ctx.collect([A, B])));
  const collect_eight = step({ takes: Item, emits: StopEvent }, (item, ctx) => {
    note(ctx, item.n);
    const items = ctx.collect(Array(8).fill(Item));
    return items && stop(items.reduce((sum, { n }) => sum + (1 << n), 0));
  });
  const collect_then_fail_once = step(
    { takes: [A, B], emits: StopEvent, workers: 1, retry: { attempts: 2 } },
    (_, ctx) => {
      const set = ctx.collect([A, B]);
      if (ctx.info.attempt === 1) throw new Error("not yet");
      return set && stop(numbers(set));
    },
  );
  const send_halves = step({ takes: Item, emits: [A, B] }, ({ n }, ctx) => {
    ctx.send(new A({ n }));
    ctx.send(new B({ n }));
  });
  const collect_halves = step(
    { takes: [A, B], emits: Done },
    ({ n }, ctx) => ctx.collect([A, B], `${n}`) && new Done({ n }),
  );

  return {
    halves: { split, first_half, second_half, meet, join },
    lone_half: { split, first_half, second_half_of_even, meet, join },
    pairs: { feed_five, pair_up, two_pairs },
    half_filled: { feed, needs_both },
    collect_aab: { feed, collect_aab },
    collect_ab: { feed, collect_ab, two_pairs },
    collect_eight: { split, collect_eight },
    collect_retried: { feed, collect_then_fail_once },
    collect_in_items: { split, send_halves, collect_halves, join },
  };
}

function state() {
  const third_time = step({ takes: StartEvent, emits: A, retry: { attempts: 3 } }, (_, ctx) => {
    ctx.send(new A({ n: ctx.info.attempt }));
    ctx.add("writes", 1);
    if (note(ctx, "attempt") < 3) throw new Error("not yet");
  });
  const count_a = step({ takes: A, emits: StopEvent }, ({ n }) => stop(n));
  const increment = step(EACH_ITEM, ({ n }, ctx) => {
    ctx.edit("count", 0, (count) => count + 1);
    return new Done({ n });
  });
  const increment_and_tell = step(EACH_ITEM, ({ n }, ctx) => {
    const count = ctx.get("count", 0);
    note(ctx, [n, count]);
    gate(ctx, "write");
    ctx.set("count", count + 1);
    return new Done({ n });
  });
  // What it passes to the resource depends on the clock and on chance, but not on the state.
  const act_then_increment = step(EACH_ITEM, ({ n }, ctx) => {
    const count = ctx.get("count", 0);
    ctx.publish(new A({ n }));
    note(ctx, [n, Date.now(), Math.random()]);
    gate(ctx, "write");
    ctx.set("count", count + 1);
    return new Done({ n });
  });
  const commute = step(EACH_ITEM, ({ n }, ctx) => {
    ctx.add(["totals", "sum"], n);
    ctx.append("seen", n);
    ctx.merge("squares", { [n]: n * n });
    ctx.set("a.b", "one key");
    ctx.delete("gone");
    gate(ctx, "commit");
    return new Done({ n: ctx.get(["squares", `${n}`]) });
  });
  const begin_both = step({ takes: StartEvent, emits: A }, () => new A({ n: 0 }));
  const hold = step({ takes: A, emits: B, exclusive: true }, (_, ctx) => {
    gate(ctx, "hold");
    const n = ctx.get("count", 0);
    ctx.set("count", n + 1);
    return new B({ n });
  });
  const write_meanwhile = step({ takes: A, emits: C }, (_, ctx) => {
    ctx.add("count", 10);
    return new C({ n: note(ctx, "written") });
  });
  const both_done = step({ all: [B, C], emits: StopEvent }, ([b]) => stop(b.n));
  const set_count = step(FIRST_AND_LAST, ({ count }, ctx) => {
    ctx.set("count", count);
    return new StopEvent();
  });

  return {
    third_time: { third_time, count_a },
    increments: { split, increment, join },
    increments_told: { split, increment_and_tell, join },
    same_action: { split, act_then_increment, join },
    commuting: { split, commute, join },
    held_back: { begin_both, hold, write_meanwhile, both_done },
    typed_state: { set_count },
  };
}

function waits() {
  const ASKING = { takes: StartEvent, emits: [StopEvent, Question], awaits: Reply };
  const ITEM_ASKING = { takes: Item, emits: [Done, Question], awaits: Reply };
  const keyed = (key) => ({ prompt: new Question({ key }), matching: { key } });

  const ask_about_one = step({ takes: Item, emits: [Question, Done] }, ({ n }) =>
    n === 1 ? new Question({ key: n }) : new Done({ n }),
  );
  const take_reply = step({ takes: Reply, emits: Done }, ({ text }) => new Done({ n: Number(text) }));
  const call_then_wait = step(ASKING, async (_, ctx) => {
    const chance = [Date.now(), Math.random()];
    await note(ctx, chance);
    ctx.publish(new A({ n: 0 }));
    ctx.add("before", 1);
    const reply = await ctx.wait(Reply, keyed(7));
    return stop([reply.text, chance]);
  });
  const wait_for_own_key = step({ ...ITEM_ASKING, workers: 1 }, ({ n }, ctx) => take_reply(ctx.wait(Reply, keyed(n))));
  const gate_then_wait = step(ASKING, ({ key }, ctx) => {
    gate(ctx, "wait");
    return stop(ctx.wait(Reply, typeof key === "number" ? keyed(key) : {}).text);
  });
  const approve_twice = step({ ...FIRST_AND_LAST, asks: true }, (_, ctx) =>
    stop([ctx.approve("Deploy?"), ctx.approve("Delete the old one?")]),
  );
  const wait_twice = step({ ...FIRST_AND_LAST, awaits: Reply }, (_, ctx) =>
    stop([ctx.wait(Reply).text, ctx.wait(Reply).text]),
  );
  const wait_briefly = step(ASKING, ({ millis }, ctx) =>
    stop(ctx.wait(Reply, { ...keyed(1), timeoutMs: millis })?.text ?? "nobody"),
  );
  const nap = step(FIRST_AND_LAST, ({ millis }, ctx) => {
    const before = Date.now();
    ctx.sleep(millis);
    return stop(Date.now() - before);
  });
  const ask = step({ takes: StartEvent, emits: InputRequiredEvent }, (start, ctx) => {
    ctx.add("asked", 1);
    if (start.gate) gate(ctx, start.gate);
    return new InputRequiredEvent({ prefix: "Your name?" });
  });
  const take_answer = step({ takes: HumanResponseEvent, emits: StopEvent }, ({ response }) => stop(response));
  const set_after_wait = step(ITEM_ASKING, ({ n }, ctx) => {
    let count = ctx.get("count", 0);
    if (ctx.wait(Reply, keyed(n)).text === "read again") count = ctx.get("count", 0);
    ctx.set("count", count + 1);
    return new Done({ n });
  });
  const signal = step({ takes: StartEvent, emits: A }, (_, ctx) => {
    gate(ctx, "signal");
    return new A({ n: 5 });
  });
  const never_signal = step({ takes: StartEvent, emits: A }, () => {});
  const await_signal = step({ ...FIRST_AND_LAST, awaits: A }, (_, ctx) => {
    gate(ctx, "await");
    return stop(ctx.wait(A).n);
  });
  const fail_after_wait = step({ ...FIRST_AND_LAST, asks: true, retry: { attempts: 2 } }, (_, ctx) => {
    note(ctx, "before");
    ctx.add("before", 1);
    const answer = ctx.ask("Go on?");
    ctx.add("after", 1);
    if (note(ctx, "after") === 1) throw new Error("not yet");
    return stop(answer);
  });
  const read_then_wait = step({ ...FIRST_AND_LAST, asks: true }, (_, ctx) => {
    const plan = ctx.readText("/input/plan.txt");
    return stop([ctx.approve("Apply the plan?"), plan]);
  });

  return {
    item_asks: { split, ask_about_one, take_reply, join },
    call_then_wait: { call_then_wait },
    keyed: { split, wait_for_own_key, join },
    late_wait: { gate_then_wait },
    two_approvals: { approve_twice },
    two_waits: { wait_twice },
    timeout: { wait_briefly },
    timer: { nap },
    question: { ask, take_answer },
    inner_event: { signal, await_signal },
    never_signalled: { never_signal, await_signal },
    retry_after_wait: { fail_after_wait },
    read_then_wait: { read_then_wait },
    set_after_wait: { split, set_after_wait, join },
  };
}

function failures() {
  // Item 1 fails as many times as the state's `failures`.
  const flaky = step(EACH_ITEM, ({ n }, ctx) => {
    const attempt = note(ctx, n);
    if (n === ctx.get("failing", 1) && attempt <= ctx.get("failures", 0))
      throw new Failure("flaky", `item ${n} failed`);
    return new Done({ n });
  });
  const replace_or_drop = step({ takes: StepFailedEvent, emits: Done, catches: ["flaky"] }, ({ input }, ctx) => {
    const base = ctx.get("substitute");
    return base === undefined ? null : new Done({ n: base + input[0].payload.n });
  });
  const fallback = step({ takes: StepFailedEvent, emits: StopEvent }, () => stop("the fallback ran"));
  const always_fail = step(FIRST_AND_LAST, ({ how }, ctx) => {
    note(ctx, "attempt");
    if (how === "panic") ctx.abort("it broke");
    throw new Failure("busy", "it is busy", { retryable: how !== "permanent" });
  });
  const loop_back = step({ takes: StepFailedEvent, emits: StartEvent, maxRecoveries: 2 }, (failed, ctx) => {
    note(ctx, [failed.step, failed.cause, failed.kind, failed.attempts]);
    return new StartEvent();
  });
  const failing_join = step({ batch: Done, emits: StopEvent }, () => fail("the join failed"));
  const report_failure = step({ takes: StepFailedEvent, emits: StopEvent }, ({ message, input }) =>
    stop([message, input.length]),
  );

  const Begun = event("Begun", { end: t.string });
  const begin = step({ takes: StartEvent, emits: Begun }, ({ end }) => new Begun({ end }));
  const spin = step({ takes: Begun, emits: StopEvent }, (_, ctx) => {
    ctx.set("spun", true);
    note(ctx, "spinning");
    for (;;);
  });
  const end_as_told = step({ takes: Begun, emits: StopEvent }, ({ end }, ctx) => {
    gate(ctx, "end");
    return end === "stop" ? stop("stopped") : fail("it failed");
  });

  return {
    flaky: { split, flaky, join },
    handled: { split, flaky, replace_or_drop, fallback, join },
    always_fails: { always_fail },
    loops_back: { always_fail, loop_back },
    join_handled: { split, finish, failing_join, report_failure },
    beside_spin: { begin, spin, end_as_told },
  };
}

export default ({ workflow }) => {
  for (const table of [state, routing, batches, joins, waits, failures]) {
    const steps = table()[workflow];
    if (steps)
      return workflow === "typed_state" ? { steps, state: t.object({ count: t.integer.optional() }) } : { steps };
  }
  throw new Error(`no such workflow: ${workflow}`);
};
