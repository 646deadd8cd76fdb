import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { URL } from "node:url";

import { StartEvent, step } from "stepwell";
import { TestContext } from "stepwell/testing";

const CASES = JSON.parse(readFileSync(new URL("../../state-changes.json", import.meta.url), "utf8"));

/** Runs `body` as a step, and gives the state that it leaves. */
async function stateAfter(state, body) {
  const ctx = new TestContext({ state });
  await step({ takes: StartEvent }, (_, ctx) => body(ctx))(new StartEvent(), ctx);
  return ctx.state;
}

for (const { name, state, path, change, value, then } of CASES.filter((each) => !each.wide)) {
  test(`as in the engine, ${name}`, () => {
    const ctx = new TestContext({ state });
    if (then) ctx[change](path, value);
    else assert.throws(() => ctx[change](path, value), { kind: "bad-state" });
    assert.deepEqual(ctx.state, then ?? state);
  });
}

test("edit takes a change in place or a new value", () => {
  const ctx = new TestContext();
  ctx.edit("count", 0, (count) => count + 1);
  ctx.edit("list", [1, 2], (list) => list.push(3));
  ctx.edit("list", [], (list) => list.splice(0, 1));
  ctx.edit("list", [], (list) => list.map((n) => n * 10));
  assert.deepEqual(ctx.state, { count: 1, list: [20, 30] });
});

test("a value or a fallback that is changed in place is set", async () => {
  const state = await stateAfter({ seen: [1] }, async (ctx) => {
    const [first, second] = [ctx.get("seen"), ctx.get("seen")];
    first.push(2);
    second.push(3);
    ctx.append("seen", 4);
    ctx.get("untouched", []);
    ctx.get("constructor", new Map());
    (await ctx.get("new", {})).a = 1;
  });
  assert.deepEqual(state, { seen: [1, 2, 3, 4], new: { a: 1 } });
});

test("a change in place shows above and below its path", () => {
  const ctx = new TestContext({ state: { a: { list: [] }, b: { list: [] } } });
  ctx.get("a").list.push(1);
  ctx.get(["b", "list"]).push(2);
  assert.deepEqual([ctx.get(["a", "list"]), ctx.get("b")], [[1], { list: [2] }]);
});

test("a value that is set, whole or in part, is kept with its later changes", async () => {
  const state = await stateAfter({ list: [1], user: { name: "a" } }, (ctx) => {
    const [list, user] = [ctx.get("list"), ctx.get("user")];
    ctx.set("list", list);
    list.push(2);
    user.name = "b";
    ctx.set(["user", "name"], "b");
  });
  assert.deepEqual(state, { list: [1, 2], user: { name: "b" } });
});

test("a value that was replaced is the step's own", async () => {
  const state = await stateAfter({ queue: [1] }, (ctx) => {
    const queue = ctx.get("queue");
    ctx.set("queue", []);
    queue.push(2);
  });
  assert.deepEqual(state, { queue: [] });
});

test("a change in place that would undo another fails", async () => {
  const undo = (ctx) => {
    const seen = ctx.get("seen");
    ctx.append("seen", 2);
    seen.push(3);
  };
  await assert.rejects(stateAfter({ seen: [1] }, undo), { kind: "bad-state", message: /changed in place/ });
});

test("a wait commits a change in place, and the next get reads anew", () => {
  const ctx = new TestContext();
  const fails = step({ takes: StartEvent }, (_, ctx) => {
    const list = ctx.get("list", []);
    list.push(1);
    ctx.sleep(1);
    assert.notEqual(ctx.get("list"), list);
    ctx.get("list").push(2);
    throw new Error("late");
  });
  assert.throws(() => fails(new StartEvent(), ctx), /late/);
  assert.deepEqual(ctx.state, { list: [1] });
});

test("what JSON would lose is refused", () => {
  for (const value of [NaN, { seen: new Set([1]) }, [new Map()]]) {
    assert.throws(() => new TestContext().set("key", value), /has no JSON form/);
  }
});
