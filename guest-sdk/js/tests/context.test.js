import assert from "node:assert/strict";
import { test } from "node:test";

import { Failure, InputRequiredEvent, StartEvent, event, step, t } from "stepwell";
import { TestContext } from "stepwell/testing";

const A = event("A", { n: t.integer });
const B = event("B", { n: t.integer });

/** Runs `body` as a step, and gives the state that it leaves. */
async function stateAfter(state, body) {
  const ctx = new TestContext({ state });
  await step({ takes: StartEvent }, (_, ctx) => body(ctx))(new StartEvent(), ctx);
  return ctx.state;
}

test("each change does to the state what the host's does", () => {
  const ctx = new TestContext({ state: { gone: 1, fields: { a: 1 } } });
  ctx.add(["totals", "sum"], 2);
  ctx.append("seen", "x");
  ctx.merge("fields", { b: 2 });
  ctx.set("a.b", true);
  ctx.delete("gone");
  assert.deepEqual(ctx.state, { totals: { sum: 2 }, seen: ["x"], fields: { a: 1, b: 2 }, "a.b": true });
  assert.throws(() => ctx.add("seen", 1), { kind: "bad-state" });
  assert.equal(ctx.get("constructor"), undefined);
});

test("edit takes a change in place or a new value", () => {
  const ctx = new TestContext();
  ctx.edit("count", 0, (count) => count + 1);
  ctx.edit("list", [1, 2], (list) => list.push(3));
  ctx.edit("list", [], (list) => list.splice(0, 1));
  ctx.edit("list", [], (list) => list.map((n) => n * 10));
  assert.deepEqual(ctx.state, { count: 1, list: [20, 30] });
});

test("a value that is changed in place and never set fails the step", async () => {
  const setTooEarly = (ctx) => {
    const list = ctx.get("list");
    ctx.set("list", list);
    list.push(2);
  };
  for (const body of [
    (ctx) => void ctx.get("list").push(2),
    async (ctx) => void ctx.get("new", []).push(2),
    setTooEarly,
  ]) {
    await assert.rejects(stateAfter({ list: [1] }, body), { kind: "unsaved-change", retryable: false });
  }
});

test("a value that is changed and then set, whole or in part, is kept", async () => {
  const state = await stateAfter({ list: [1], user: { name: "a" } }, (ctx) => {
    const [list, user] = [ctx.get("list"), ctx.get("user")];
    list.push(2);
    ctx.set("list", list);
    user.name = "b";
    ctx.set(["user", "name"], "b");
  });
  assert.deepEqual(state, { list: [1, 2], user: { name: "b" } });
});

test("what JSON would lose is refused", () => {
  for (const value of [NaN, { seen: new Set([1]) }, [new Map()]]) {
    assert.throws(() => new TestContext().set("key", value), /has no JSON form/);
  }
});

test("sent and published events are kept as they were", () => {
  const ctx = new TestContext();
  const a = new A({ n: 1 });
  ctx.send(a, "left");
  a.n = 2;
  ctx.publish(a);
  assert.deepEqual([ctx.sent, ctx.targets, ctx.published], [[new A({ n: 1 })], ["left"], [new A({ n: 2 })]]);
  assert.throws(() => ctx.send({ n: 1 }), /expected an event/);
});

test("collect fills over several calls", () => {
  const ctx = new TestContext();
  const pair = step({ takes: [A, B] }, (_, ctx) => ctx.collect([A, B]));
  const sets = [new B({ n: 1 }), new B({ n: 2 }), new A({ n: 3 })].map((each) => pair(each, ctx));
  assert.deepEqual(sets, [null, null, [new A({ n: 3 }), new B({ n: 1 })]]);
});

test("waits take the scripted answers in order", () => {
  const ctx = new TestContext({ answers: [" Yes", new A({ n: 1 }), null, new A({ n: 2 })] });
  assert.equal(ctx.approve("Go on?"), true);
  assert.deepEqual(ctx.wait(A, { matching: { n: 1 } }), new A({ n: 1 }));
  ctx.sleep(50);
  assert.equal(ctx.wait(A, { timeoutMs: 10 }), null);
  assert.throws(() => ctx.wait(B), /waits for B, and the next answer is A/);
  assert.throws(() => ctx.wait(B), /no more `answers`/);
  assert.deepEqual([ctx.prompts, ctx.sleeps], [[new InputRequiredEvent({ prefix: "Go on?" })], [50]]);
});

test("resources answer, fail and are recorded", () => {
  const busy = () => {
    throw new Failure("busy", "try later");
  };
  const ctx = new TestContext({
    resources: { db: { double: (n) => n * 2, busy } },
    settings: { a: 1 },
    info: { attempt: 2 },
  });
  assert.equal(ctx.call("db", "double", 2), 4);
  assert.deepEqual(ctx.calls, [{ resource: "db", method: "double", args: 2 }]);
  assert.throws(() => ctx.call("db", "busy"), { kind: "busy" });
  assert.throws(() => ctx.call("db", "other"), /no `db.other`/);
  assert.deepEqual([ctx.settings, ctx.info.attempt], [{ a: 1 }, 2]);
});

test("files are read and listed", () => {
  const ctx = new TestContext({ files: { "/input/b.txt": "é", "/input/a/c.bin": Uint8Array.of(255) } });
  assert.equal(ctx.readText("/input/b.txt"), "é");
  assert.deepEqual(ctx.listFolder("/input"), [
    { name: "a", isFolder: true },
    { name: "b.txt", isFolder: false },
  ]);
  assert.throws(() => ctx.readText("/input/a/c.bin"), { code: "EILSEQ" });
  assert.throws(() => ctx.readText("/input/none"), { code: "ENOENT" });
});
