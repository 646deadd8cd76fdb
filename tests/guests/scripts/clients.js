// Uses each typed client, as `guests/clients` does.

import { StartEvent, StopEvent, step, t } from "stepwell";

function chat(llm, mcp) {
  const reply = llm.chat("1 + 2?", { tools: mcp.tools(), toolChoice: "required", maxTokens: 9 });
  const [call] = reply.toolCalls;
  const added = mcp.call(call.name, call.arguments);
  const result = { role: "tool", tool_call_id: call.id, content: added.text };
  const turns = [{ role: "user", content: "1 + 2?" }, reply.message, result];
  const { sum } = llm.extract(t.object({ sum: t.integer }), turns, { system: "Add." });
  const said = llm.ask("Hello", { temperature: 0.5, seed: 1, stop: ["."], stream: false });
  return {
    llm: [sum, reply.usage.output, said, llm.embed(["a"])],
    mcp: [added.text, added.structured, added.isError, mcp.call("fail").isError],
  };
}

function search(index) {
  const added = index.upsert([1, 2, 3].map((n) => ({ id: `d${n}`, text: "red fox", payload: { n } })));
  const hits = index.search("fox", { limit: 2, filter: { n: 2 } });
  const counted = index.count({ n: { gte: 2 } });
  index.delete({ ids: ["d1"] });
  index.delete({ filter: { n: [2] } });
  return [added, hits.length, hits[0].id, hits[0].payload, counted, index.count()];
}

function fetch(http) {
  const echo = http.post("/echo", { query: { n: 1 }, headers: { "x-word": "hi" }, json: [1] });
  const missing = http.get("/missing");
  return [JSON.parse(echo.text), echo.ok, missing.status, missing.ok, http.get("/bytes").base64];
}

function keep(files) {
  const { size } = files.write("a/b.txt", "é");
  let again;
  try {
    files.write("a/b.txt", "", { overwrite: false });
  } catch (error) {
    again = error.kind;
  }
  const [text, listed] = [files.read("a/b.txt"), files.list()];
  files.delete("a/b.txt");
  return [size, again, text, listed[0].name, listed[0].isFolder, files.list("a").length];
}

function check(sandbox) {
  const source = "const validate = (doc, params) => doc.data.a.b + params.mark;";
  const documents = [
    { path: "a.json", text: '{"a": {"b": "found"}}' },
    { path: "b.json", text: "{}" },
  ];
  const report = sandbox.check({ language: "js", source, documents, params: { mark: "!" } });
  return [report.checked, report.findings[0].message, report.failures[0].path];
}

export const all = step({ takes: StartEvent, emits: StopEvent }, (_, ctx) => {
  const result = {
    ...chat(ctx.llm("llm"), ctx.mcp("mcp")),
    index: search(ctx.index("index")),
    http: fetch(ctx.http("http")),
    files: keep(ctx.files("files")),
    sandbox: check(ctx.sandbox("sandbox")),
    workflow: ctx.workflow("workflow").run({ number: 9 }),
  };
  return new StopEvent({ result });
});
