import assert from "node:assert/strict";
import { test } from "node:test";

import { TestContext } from "stepwell/testing";

import { Word, measure } from "./steps.js";

test("a word is measured and counted", () => {
  const ctx = new TestContext();
  assert.equal(measure(new Word({ text: "three" }), ctx).letters, 5);
  assert.deepEqual(ctx.state, { words: 1 });
});
