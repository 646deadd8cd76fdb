import assert from "node:assert/strict";
import { test } from "node:test";

import { Failure, InputRequiredEvent, StopEvent, event, step, t } from "stepwell";
import { TestContext } from "stepwell/testing";

const A = event("A", { n: t.integer });
const B = event("B", { n: t.integer });

test("sent and published events are kept as they were", () => {
  const ctx = new TestContext();
  const a = new A({ n: 1 });
  ctx.send(a, "left");
  a.n = 2;
  ctx.publish(a);
  assert.deepEqual([ctx.sent, ctx.published], [[new A({ n: 1 })], [new A({ n: 2 })]]);
  assert.deepEqual([ctx.sentTo("left"), ctx.sentTo("right")], [ctx.sent, []]);
  assert.throws(() => ctx.publish(new StopEvent()), { kind: "bad-event" });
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
    attempt: 2,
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
