import assert from "node:assert/strict";
import { test } from "node:test";

import { StartEvent, StopEvent, event, step, t } from "stepwell";
import { TestContext } from "stepwell/testing";

import { toJson } from "../stepwell/json.js";

import { describe } from "../stepwell/component.js";

const Check = event("Check", {
  path: t.string,
  tags: t.array(t.string).default([]),
  level: t.enum("low", "high").optional(),
});

test("an event gets its defaults, each its own copy", () => {
  const first = new Check({ path: "a" });
  first.tags.push("changed");
  assert.deepEqual({ ...new Check({ path: "b" }) }, { path: "b", tags: [], level: null });
});

test("a field that is missing, unknown or of another type is named", () => {
  assert.throws(() => new Check(), /Check\.path is missing/);
  assert.throws(() => new Check({ path: "a", tag: [] }), /Check has no field `tag`/);
  assert.throws(() => new Check({ path: "a", tags: ["x", 1] }), /Check\.tags\[1\] must be a string, not 1/);
  assert.throws(() => new Check({ path: "a", level: "mid" }), /one of \["low","high"\]/);
  assert.deepEqual({ ...new StartEvent({ any: 1 }) }, { any: 1 });
});

test("a child has its parent's fields and role", () => {
  const Done = event("Done", { count: t.integer }, { extends: StopEvent });
  const done = new Done({ count: 1 });
  assert.ok(done instanceof StopEvent);
  assert.deepEqual([{ ...done }, Done.options.role], [{ result: null, count: 1 }, "stop"]);
});

test("a misuse is refused where it is written", () => {
  assert.throws(() => event("A", { n: Number }), /the field `n` of A needs a type from `t`/);
  assert.throws(() => event("A", {}, { byId: true }), /only a `request`/);
  assert.throws(() => step({ takes: Check, worker: 1 }, () => {}), /unknown step option `worker`/);
  assert.throws(() => step({ takes: Check, batch: Check }, () => {}), /exactly one of/);
  assert.throws(() => step({ takes: "Check" }, () => {}), /`takes` must be an event class/);
});

test("a description has the wiring, the host's options and the schemas", () => {
  const Go = event("Go", { n: t.integer.with({ minimum: 0 }).default(1) }, { role: "start" });
  const go = step(
    { takes: Go, fansOut: Check, asks: true, retry: { maxDelay: "1s" }, skipChecks: ["dead_end"] },
    () => {},
  );
  const { steps, events } = describe({ steps: { go, notAStep: 1 } });
  assert.deepEqual(steps, [
    {
      name: "go",
      doc: "",
      trigger: { tag: "any", val: ["Go"] },
      emits: ["InputRequiredEvent"],
      fansOut: ["Check"],
      awaits: ["HumanResponseEvent"],
      options: '{"retry":{"max_delay":"1s"},"skip_checks":["dead_end"]}',
    },
  ]);
  assert.deepEqual(JSON.parse(events[0].options).schema, {
    title: "Go",
    type: "object",
    properties: { n: { type: "integer", minimum: 0, default: 1 } },
    required: [],
    additionalProperties: false,
  });
});

test("two classes may not share a kind", () => {
  const clash = step({ takes: Check, emits: event("Check") }, () => {});
  assert.throws(() => describe({ steps: { clash } }), /both the event `Check`/);
});

test("an integer keeps a bigint, and a number rounds it", () => {
  const Row = event("Row", { id: t.integer, size: t.number });
  assert.deepEqual({ ...new Row({ id: 2n ** 53n + 1n, size: 2n ** 53n + 1n }) }, { id: 2n ** 53n + 1n, size: 2 ** 53 });
});

test("a bigint is written exactly", () => {
  const ctx = new TestContext({ resources: { db: { echo: (value) => value } } });
  const value = { id: 2n ** 63n + 1n, text: '"\\ud8001"' };
  assert.equal(toJson(value), '{"id":9223372036854775809,"text":"\\"\\\\ud8001\\""}');
  assert.deepEqual(ctx.call("db", "echo", [1n, 1e20]), [1, 1e20]);
});
