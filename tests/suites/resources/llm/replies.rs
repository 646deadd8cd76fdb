use super::*;

async fn reply_to(more: Value, reply: Reply) -> Result<Value, StepError> {
    let (server, llm) = scripted([reply], json!({})).await;
    let outcome = chat(&llm, more).await;
    assert_eq!(server.requests().len(), 1, "{outcome:?}");
    outcome
}

fn fragment(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] })
}

#[tokio::test]
async fn parallel_tool_calls_are_put_together_however_a_server_numbers_them() {
    let (f, a, b) = (Some("f"), Some("a"), Some("b"));
    let interleaved = [
        (Some(0), a, f, ""),
        (Some(1), b, f, "{\"n\""),
        (Some(0), None, None, "{\"n\":1}"),
        (Some(1), None, None, ":2}"),
    ];
    let one_index = [
        (Some(0), a, f, "{\"n\""),
        (Some(0), None, None, ":1}"),
        (Some(0), b, f, ""),
        (Some(0), None, None, "{\"n\":2}"),
    ];
    let repeating =
        [(Some(0), a, f, "{\"n\""), (Some(0), a, f, ":1}"), (Some(1), a, f, "{\"n\""), (Some(1), a, f, ":2}")];
    let bare =
        [(None, None, f, "{\"n\""), (None, None, None, ":1}"), (None, None, f, "{\"n\""), (None, None, None, ":2}")];
    for fragments in [interleaved, one_index, repeating, bare] {
        let deltas = fragments.map(|(index, id, name, arguments)| fragment(index, id, name, arguments));
        let reply = reply_to(json!({}), Reply::deltas(deltas, "tool_calls")).await.unwrap();
        let (first, second) = (&reply["tool_calls"][0]["id"], &reply["tool_calls"][1]["id"]);
        let call = |id, n| json!({ "id": id, "name": "f", "arguments": { "n": n } });
        assert_eq!(reply["tool_calls"], json!([call(first, 1), call(second, 2)]));
        assert!(first != second && first != "" && second != "", "{reply}");
    }
}

#[tokio::test]
async fn arguments_that_are_no_object_come_with_an_error() {
    let calls = Reply::tool_calls([("a", json!("{\"x\":")), ("b", json!([1])), ("c", json!(""))]);
    let broken = "the arguments are not JSON: EOF while parsing a value at line 1 column 5";
    let expected = json!([
        { "id": "call_0", "name": "a", "arguments": "{\"x\":", "error": broken },
        { "id": "call_1", "name": "b", "arguments": "[1]", "error": "the arguments are not a JSON object" },
        { "id": "call_2", "name": "c", "arguments": {} },
    ]);
    assert_eq!(reply_to(json!({}), calls).await.unwrap()["tool_calls"], expected);
    let error =
        reply_to(json!({ "tools": [weather()], "tool_choice": "required" }), Reply::text("No")).await.unwrap_err();
    assert_error(&error, "bad-reply", "called none");
}

#[tokio::test]
async fn a_reply_that_is_not_whole_is_an_error_with_its_text_and_is_not_asked_for_again() {
    let half = json!({ "content": "half of" });
    let failing = vec![Reply::chunk(half.clone()), json!({ "error": { "message": "out of memory", "code": 503 } })];
    for (reply, kind, part) in [
        (Reply::cut_off("half of"), "cut-off", "`max_tokens`"),
        (Reply::unfinished("half of", Then::Done), "cut-off", "no finish reason"),
        (Reply::unfinished("half of", Then::End), "cut-off", "no finish reason"),
        (Reply::unfinished("half of", Then::Break), "cut-off", "the connection to"),
        (Reply::Stream(failing, Then::Done), "cut-off", "503: out of memory"),
        (Reply::deltas([half.clone()], "abort"), "cut-off", "`abort`"),
        (Reply::deltas([half.clone(), fragment(Some(0), None, Some("f"), "{}")], "length"), "cut-off", "`max_tokens`"),
        (Reply::deltas([half.clone()], "content_filter"), "refused", "content filter"),
        (Reply::deltas([half.clone(), json!({ "refusal": "I will not" })], "stop"), "refused", "I will not"),
        (Reply::deltas([half.clone(), json!({ "content": 7 })], "stop"), "bad-reply", "not in OpenAI's format"),
        (Reply::deltas([half.clone(), fragment(Some(0), None, None, "{}")], "stop"), "bad-reply", "no name"),
    ] {
        let error = reply_to(json!({}), reply).await.unwrap_err();
        assert_error(&error, kind, part);
        assert_eq!(details(&error)["text"], "half of");
    }
}

#[tokio::test]
async fn a_reply_is_whole_once_it_has_a_finish_reason() {
    let chunk = |text, total, reason: Option<&str>| {
        let usage = json!({ "prompt_tokens": 4, "completion_tokens": total });
        json!({ "choices": [{ "delta": { "content": text }, "finish_reason": reason }], "usage": usage })
    };
    let whole = json!({ "text": "all of it", "tool_calls": [], "usage": { "input": 4, "output": 3 } });
    let chunks =
        vec![json!({ "choices": [] }), chunk("all ", 1, Some("")), chunk("of ", 2, None), chunk("it", 3, Some("stop"))];
    assert_eq!(reply_to(json!({}), Reply::Stream(chunks, Then::Break)).await.unwrap(), whole);

    let choice = json!({ "message": { "content": "all of it" }, "finish_reason": "stop" });
    let unstreamed = json!({ "choices": [choice], "usage": { "prompt_tokens": 4, "completion_tokens": 3 } });
    assert_eq!(reply_to(json!({}), Reply::body(200, unstreamed)).await.unwrap(), whole);
    let page = Reply::Plain(200, vec![("content-type", "text/html".into())], "<h1>Sign in</h1>".into());
    assert_error(&reply_to(json!({}), page).await.unwrap_err(), "bad-reply", "<h1>Sign in");
}

#[tokio::test]
async fn only_a_reply_that_fits_the_schema_has_a_value() {
    let more =
        || json!({ "schema": { "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] } });
    for text in [r#" {"n": 1}"#, "```json\n{\"n\": 1}\n```", r#"{"n": "one", "n": 1}"#] {
        assert_eq!(reply_to(more(), Reply::text(text)).await.unwrap()["value"], json!({ "n": 1 }));
    }
    for (text, part) in
        [(r#"{"n": "one"}"#, "does not fit"), (r#"{"n": 1, "n": null}"#, "does not fit"), ("One", "not JSON")]
    {
        let error = reply_to(more(), Reply::text(text)).await.unwrap_err();
        assert_error(&error, "bad-reply", part);
        assert_eq!(details(&error)["text"], text);
    }
    assert_eq!(reply_to(more(), Reply::tool_calls([("f", json!({}))])).await.unwrap().get("value"), None);
}

#[tokio::test]
async fn a_reply_is_not_read_past_the_steps_event_size() {
    let long_event = Reply::Plain(200, vec![("content-type", "text/event-stream".into())], "x".repeat(2 << 20));
    let replies = [Reply::unfinished(&"word ".repeat(201), Then::Stall), long_event, Reply::text("word ".repeat(180))];
    let (_server, llm) = scripted(replies, json!({})).await;
    let mut call = ResourceCall::new("chat", ask("hi", json!({})));
    call.result_size = 1000;
    for _ in 0..2 {
        assert_error(&llm.call(call.clone()).await.unwrap_err(), "too-large", "`event_size`");
    }
    llm.call(call).await.unwrap();
}
