//! Uses each typed client. `clients.py` and `clients.js` do the same, and give the same result.

use stepwell_sdk::clients::{Document, Filter, Language, Message, Request, Speaker, Trial};
use stepwell_sdk::prelude::*;

#[data]
struct Sum {
    sum: u32,
}

#[step]
fn all(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    let tools = ctx.mcp("mcp").tools()?;
    let reply = ctx.llm("llm").chat(Chat::from("1 + 2?").tools(tools).tool_choice("required").max_tokens(9))?;
    let call = &reply.tool_calls[0];
    let added = ctx.mcp("mcp").call(&call.name, &call.arguments)?;
    let turns = [Message::new(Speaker::User, "1 + 2?"), reply.message(), Message::tool_result(call, &added.text)];
    let Sum { sum } = ctx.llm("llm").extract(Chat::new().system("Add.").messages(turns))?;
    let mut llm = ctx.llm("llm");
    let said = llm.ask(Chat::from("Hello").temperature(0.5).seed(1).stop(["."]).quiet())?;
    let llm = json!([sum, reply.usage.output, said, llm.embed(["a"])?]);
    let mcp = json!([added.text, added.structured, added.is_error, ctx.mcp("mcp").call("fail", json!({}))?.is_error]);

    let mut index = ctx.index("index");
    let added = index.upsert([1, 2, 3].map(|n| Document::new(format!("d{n}"), "red fox").with("n", n)))?;
    let hits = index.search(Search::new("fox").limit(2).filter("n", 2))?;
    let counted = index.count(Filter::new().within("n", 2..))?;
    index.delete(["d1"])?;
    index.delete_matching(Filter::new().is("n", [2]))?;
    let index = json!([added, hits.len(), hits[0].id, hits[0].payload, counted, index.count(Filter::new())?]);

    let mut http = ctx.http("http");
    let echo = http.post(Request::new("/echo").query("n", 1).header("x-word", "hi").json(json!([1])))?;
    let (missing, bytes) = (http.get("/missing")?, http.get("/bytes")?);
    let http = json!([echo.json::<Value>()?, echo.is_success(), missing.status, missing.is_success(), bytes.base64]);

    let mut files = ctx.files("files");
    let (size, again) = (files.write("a/b.txt", "é")?.size, files.create("a/b.txt", "").err().map(|error| error.kind));
    let (text, listed) = (files.read("a/b.txt")?, files.list("")?);
    files.delete("a/b.txt")?;
    let files = json!([size, again, text, listed[0].name, listed[0].is_folder, files.list("a")?.len()]);

    let trial = Trial::new(Language::Js, "const validate = (doc, params) => doc.data.a.b + params.mark;");
    let trial = trial.document("a.json", r#"{"a": {"b": "found"}}"#).document("b.json", "{}");
    let report = ctx.sandbox("sandbox").check(trial.params(json!({ "mark": "!" })))?;
    let sandbox = json!([report.checked, report.findings[0].message, report.failures[0].path]);

    let workflow: Value = ctx.workflow("workflow").run(json!({ "number": 9 }))?;
    Ok(StopEvent::new(json!({
        "llm": llm, "mcp": mcp, "index": index, "http": http, "files": files, "sandbox": sandbox, "workflow": workflow,
    })))
}

export_steps!(all);
