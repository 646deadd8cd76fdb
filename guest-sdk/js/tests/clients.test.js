import assert from "node:assert/strict";
import { test } from "node:test";

import { t } from "stepwell";
import { TestContext } from "stepwell/testing";

/** Uses a resource whose `method` gives `result`, and gives what came back and what the resource was passed. */
function exchange(method, result, use) {
  const ctx = new TestContext({ resources: { it: { [method]: () => result } } });
  return [use(ctx), ctx.calls[0].args];
}

test("a prompt and its options become a chat", () => {
  const options = { system: "Be brief.", maxTokens: 9, stream: false };
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Hello" },
  ];
  assert.deepEqual(
    exchange("chat", { text: "Hi" }, (ctx) => ctx.llm("it").ask("Hello", options)),
    ["Hi", { messages, max_tokens: 9, stream: false }],
  );
});

test("a reply is a turn of the next chat, without what only the host says", () => {
  const call = { id: "1", name: "add", arguments: "{" };
  const [reply] = exchange("chat", { tool_calls: [{ ...call, error: "not JSON" }] }, (ctx) => ctx.llm("it").chat("?"));
  assert.equal(reply.toolCalls[0].error, "not JSON");
  assert.deepEqual(reply.message, { role: "assistant", content: "", tool_calls: [call] });
});

test("extract sends the schema of its type, and a misfit may be retried", () => {
  const extract = (ctx) => ctx.llm("it").extract(t.object({ n: t.integer }), "?");
  const [value, { schema }] = exchange("chat", { value: { n: 1 } }, extract);
  assert.deepEqual([value, schema.required], [{ n: 1 }, ["n"]]);
  assert.throws(() => exchange("chat", { text: "{}", value: {} }, extract), {
    kind: "bad-reply",
    message: "the model's reply.n is missing",
    retryable: true,
    details: { text: "{}" },
  });
});

test("options that are left out are not sent", () => {
  assert.deepEqual(
    exchange("count", { count: 2 }, (ctx) => ctx.index("it").count()),
    [2, {}],
  );
  assert.deepEqual(
    exchange("list", { entries: [{ name: "a", size: 0, is_folder: true }] }, (ctx) => ctx.files("it").list()),
    [[{ name: "a", size: 0, isFolder: true }], {}],
  );
});

test("a tool is a method, and its error is a result", () => {
  const [result, args] = exchange("call:add", { text: "no", is_error: true }, (ctx) => ctx.mcp("it").call("add"));
  assert.deepEqual([result.text, result.isError, args], ["no", true, {}]);
});

test("a status of 404 is a response that is not ok", () => {
  assert.deepEqual(
    exchange("post", { status: 404 }, (ctx) => ctx.http("it").post("/a", { json: [1] })),
    [
      { status: 404, text: "", ok: false },
      { url: "/a", json: [1] },
    ],
  );
});
