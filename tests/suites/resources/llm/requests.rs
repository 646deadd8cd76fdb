use super::*;

#[tokio::test]
async fn a_request_has_the_form_of_openais_api() {
    let keys = json!({ "key": "the-test-key", "headers": { "x-team": "red" }, "options": { "top_p": 0.5, "seed": 1 } });
    let (server, llm) = scripted([Reply::text("Fine, thanks")], keys).await;
    let calls = json!([
        { "id": "a", "name": "weather", "arguments": { "city": "Rome" } },
        { "id": "b", "name": "weather", "arguments": "{\"ci", "error": "the arguments are not JSON" },
    ]);
    let messages =
        json!([{ "role": "assistant", "tool_calls": calls }, { "role": "tool", "tool_call_id": "a", "content": "" }]);
    let arguments = json!({ "messages": messages, "tools": [weather()], "temperature": 0, "stop": "END", "seed": 7 });
    let reply = chat(&llm, arguments).await.unwrap();
    assert_eq!(reply, json!({ "text": "Fine, thanks", "tool_calls": [], "usage": { "input": 10, "output": 5 } }));

    let past = |id, text| json!({ "id": id, "type": "function", "function": { "name": "weather", "arguments": text } });
    let expected = json!({
        "model": "scripted", "stream": true, "stream_options": { "include_usage": true },
        "messages": [
            { "role": "assistant", "content": null, "tool_calls": [past("a", r#"{"city":"Rome"}"#), past("b", "{}")] },
            { "role": "tool", "tool_call_id": "a", "content": "" },
        ],
        "tools": [{ "type": "function", "function": weather() }],
        "temperature": 0, "stop": "END", "seed": 1, "top_p": 0.5,
    });
    assert_eq!(server.requests(), [expected]);
    let headers = &server.headers()[0];
    assert!(headers["authorization"] == "Bearer the-test-key" && headers["x-team"] == "red");
}

#[tokio::test]
async fn what_is_empty_or_omitted_is_not_sent() {
    let (server, llm) = scripted([Reply::text("ok")], json!({ "omit": ["temperature", "stream_options"] })).await;
    chat(&llm, json!({ "temperature": 0, "tools": [], "tool_choice": "auto", "stop": [], "schema": null }))
        .await
        .unwrap();
    assert_eq!(server.requests(), [ask("hi", json!({ "model": "scripted", "stream": true }))]);
    assert!(!server.headers()[0].contains_key("authorization"));
}

#[tokio::test]
async fn a_step_can_only_lower_max_tokens_which_is_renamed_once_a_server_refuses_it() {
    let refusal =
        json!({ "error": { "message": "Unsupported", "param": "max_tokens", "code": "unsupported_parameter" } });
    let replies = [Reply::text("a"), Reply::body(400, refusal), Reply::text("b")];
    let (server, llm) = scripted(replies, json!({ "max_tokens": 100, "retries": 0 })).await;
    for more in [json!({}), json!({ "max_tokens": 7 }), json!({ "max_tokens": 900 })] {
        chat(&llm, more).await.unwrap();
    }
    let sent: Vec<_> =
        server.requests().iter().map(|body| json!([body["max_tokens"], body["max_completion_tokens"]])).collect();
    assert_eq!(json!(sent), json!([[100, null], [7, null], [null, 7], [null, 100]]));
}

#[tokio::test]
async fn a_server_that_refuses_to_stream_is_asked_for_whole_replies() {
    let refusal = Reply::body(400, json!({ "error": { "param": "stream", "code": "unsupported_value" } }));
    let whole = json!({ "choices": [{ "message": { "content": "ok" }, "finish_reason": "stop" }] });
    let (server, llm) = scripted([refusal.clone(), Reply::body(200, whole), refusal], json!({})).await;
    assert_eq!(chat(&llm, json!({})).await.unwrap()["text"], "ok");
    assert_error(&chat(&llm, json!({})).await.unwrap_err(), "rejected", "400");
    assert_eq!(server.requests()[1..], vec![ask("hi", json!({ "model": "scripted" })); 2]);
}

#[tokio::test]
async fn a_tools_name_that_the_api_refuses_is_changed_on_the_way_and_back() {
    let sent = |body: &Value| -> Vec<String> {
        let tools = body["tools"].as_array().unwrap().iter().chain([&body["messages"][0]["tool_calls"][0]]);
        tools.map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
    };
    let server =
        ScriptedLlm::start(move |body| Reply::tool_calls(sent(body).iter().map(|name| (name, json!({}))))).await;
    let names = ["notes_read", "notes.read", &"n".repeat(128)];
    let past = json!({ "role": "assistant", "tool_calls": [{ "id": "a", "name": names[1] }] });
    let arguments = json!({ "messages": [past], "tools": names.map(|name| json!({ "name": name, "parameters": {} })) });
    let reply = chat(&try_open(server.table()).unwrap(), arguments).await.unwrap();
    let called: Vec<_> = reply["tool_calls"].as_array().unwrap().iter().map(|call| &call["name"]).collect();
    assert_eq!(called, [names[0], names[1], names[2], names[1]]);
    assert!(sent(&server.requests()[0]).iter().all(|name| name.len() <= 64 && !name.contains('.')));
}

#[tokio::test]
async fn a_key_in_the_urls_query_is_a_secret() {
    let server = ScriptedLlm::replying([Reply::Plain(401, vec![], "no key 0123456789abcdefghij".into())]).await;
    let llm = try_open(with(server.table(), json!({ "url": server.url() + "?key=0123456789abcdefghij" }))).unwrap();
    assert_error(&chat(&llm, json!({})).await.unwrap_err(), "rejected", "no key [secret]");
}

#[tokio::test]
async fn bad_arguments_are_refused_before_any_request() {
    let (server, llm) = scripted([Reply::Stall], json!({})).await;
    for (arguments, part) in [
        (json!({ "model": "dearer" }), "unknown field `model`"),
        (json!({ "messages": [] }), "`messages` is empty"),
        (json!({ "messages": [{ "role": "robot" }] }), "unknown variant `robot`"),
        (json!({ "messages": [{ "role": "tool", "content": "x" }] }), "`tool_call_id`"),
        (json!({ "messages": [{ "role": "user", "content": [{ "type": "image_url" }] }] }), "expected a string"),
        (json!({ "tool_choice": "required" }), "needs `tools`"),
        (json!({ "tools": [weather()], "tool_choice": "climate" }), "a tool's name: `weather`"),
        (json!({ "max_tokens": 0 }), "nonzero"),
        (json!({ "schema": "object" }), "`schema` must be an object"),
        (json!({ "schema": { "type": "thing" } }), "`schema` cannot be used"),
        (json!({ "schema": { "$ref": format!("{}/models", server.url()) } }), "`schema` cannot be used"),
    ] {
        assert_error(&chat(&llm, arguments).await.unwrap_err(), "bad-arguments", part);
    }
    assert_error(&call(&llm, "chats", json!({})).await.unwrap_err(), "unknown-method", "did you mean `chat`");
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_bad_table_is_explained_without_its_secrets() {
    let server = ScriptedLlm::replying([Reply::Stall]).await;
    let explain = |keys| try_open(with(server.table(), keys)).unwrap_err().to_string();
    for (keys, part) in [
        (json!({ "url": { "env": "STEPWELL_TEST_NO_SUCH_URL" } }), "Set `STEPWELL_TEST_NO_SUCH_URL`"),
        (json!({ "url": "localhost:8080/v1" }), "begins with `https://` or `http://`"),
        (json!({ "url": server.url().replace("//", "//me:hunter2@") }), "has a user or a password"),
        (json!({ "key": "hunter2\nhunter2" }), "control character"),
        (json!({ "model": "", "embedding_model": "" }), "needs a `model`"),
        (json!({ "concurrency": 0 }), "`concurrency` must be"),
        (json!({ "stall_timeout": "soon" }), "`stall_timeout` takes a time"),
        (json!({ "options": { "stream": false } }), "`stream` cannot be an option"),
        (json!({ "omit": ["messages"] }), "`omit` has `messages`"),
    ] {
        let message = explain(keys);
        assert!(message.contains(part) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn a_probe_lists_the_models_and_asks_them_nothing() {
    let (server, llm) = scripted([Reply::Stall], json!({ "embedding_model": "scriptd" })).await;
    let found = llm.probe().await.unwrap();
    assert!(found.ends_with("has `scripted` and does not list `scriptd`; did you mean `scripted`?"), "{found}");
    let astray = try_open(with(server.table(), json!({ "url": server.url().replace("/v1", "") }))).unwrap();
    assert_error(&astray.probe().await.unwrap_err(), "rejected", "often ends in `/v1`");
    assert!(server.requests().is_empty());
}
