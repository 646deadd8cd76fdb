"""Uses each typed client, as `guests/clients` does."""

from stepwell import Context, Data, Failure, StartEvent, StopEvent, step


class Sum(Data):
    sum: int


def chat(ctx):
    llm, mcp = ctx.llm("llm"), ctx.mcp("mcp")
    reply = llm.chat("1 + 2?", tools=mcp.tools(), tool_choice="required", max_tokens=9)
    call = reply.tool_calls[0]
    added = mcp.call(call.name, call.arguments)
    turns = [{"role": "user", "content": "1 + 2?"}, reply.message(), call.result(added.text)]
    total = llm.extract(Sum, turns, system="Add.").sum
    said = llm.ask("Hello", temperature=0.5, seed=1, stop=["."], stream=False)
    return {
        "llm": [total, reply.usage.output, said, llm.embed(["a"])],
        "mcp": [added.text, added.structured, added.is_error, mcp.call("fail").is_error],
    }


def search(index):
    documents = [{"id": f"d{n}", "text": "red fox", "payload": {"n": n}} for n in (1, 2, 3)]
    added = index.upsert(documents)
    hits = index.search("fox", limit=2, filter={"n": 2})
    counted = index.count({"n": {"gte": 2}})
    index.delete(["d1"])
    index.delete(filter={"n": [2]})
    return [added, len(hits), hits[0].id, hits[0].payload, counted, index.count()]


def fetch(http):
    echo = http.post("/echo", query={"n": 1}, headers={"x-word": "hi"}, json=[1])
    missing = http.get("/missing")
    return [echo.json(), echo.ok, missing.status, missing.ok, http.get("/bytes").base64]


def keep(files):
    size = files.write("a/b.txt", "é").size
    try:
        again = files.write("a/b.txt", "", overwrite=False)
    except Failure as failure:
        again = failure.kind
    text, listed = files.read("a/b.txt"), files.list()
    files.delete("a/b.txt")
    return [size, again, text, listed[0].name, listed[0].is_folder, len(files.list("a"))]


def check(sandbox):
    source = "const validate = (doc, params) => doc.data.a.b + params.mark;"
    documents = {"a.json": '{"a": {"b": "found"}}', "b.json": "{}"}
    report = sandbox.check("js", source, documents, {"mark": "!"})
    return [report.checked, report.findings[0].message, report.failures[0].path]


@step
def use_all(ctx: Context, _: StartEvent) -> StopEvent:
    return StopEvent(
        {
            **chat(ctx),
            "index": search(ctx.index("index")),
            "http": fetch(ctx.http("http")),
            "files": keep(ctx.files("files")),
            "sandbox": check(ctx.sandbox("sandbox")),
            "workflow": ctx.workflow("workflow").run({"number": 9}),
        }
    )
