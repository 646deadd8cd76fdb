use stepwell_tests::Llama;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn llama_cpp_streams_a_reply_to_a_step_and_its_readers() {
    let server = Llama::chat();
    let question =
        ask("What is the capital of France? Answer in one sentence.", json!({ "temperature": 0, "stop": ["."] }));
    let workflow = engine().build().unwrap().load(workflow(server.table())).await.unwrap();
    let run = workflow.start(json!({ "chats": [question] })).await.unwrap();
    let (previews, report) = (previews(&run).await, run.finish().await.unwrap());
    let [reply]: [Value; 1] = report.output().unwrap();
    assert!(reply["text"].as_str().unwrap().contains("Paris"), "{reply}");
    assert!(previews.len() > 1 && previews.concat() == reply["text"], "{previews:?}");
    assert!(report.usage.tokens.input > 10 && report.usage.tokens.output > 1);
    assert_eq!(json!(report.usage.tokens), reply["usage"]);
}

#[tokio::test]
async fn llama_cpp_calls_a_tool_and_reads_its_result() {
    let server = Llama::chat();
    let llm = try_open(with(server.table(), json!({ "max_tokens": 60, "options": { "temperature": 0 } }))).unwrap();
    // So small a model needs an example.
    let example = json!({ "id": "a", "name": "weather", "arguments": { "city": "Rome" } });
    let mut messages = vec![
        json!({ "role": "user", "content": "Weather in Rome?" }),
        json!({ "role": "assistant", "tool_calls": [example] }),
        json!({ "role": "user", "content": "Weather in Paris?" }),
    ];
    let reply =
        chat(&llm, json!({ "messages": messages, "tools": [weather()], "tool_choice": "weather" })).await.unwrap();
    let id = &reply["tool_calls"][0]["id"];
    assert_eq!(reply["tool_calls"], json!([{ "id": id, "name": "weather", "arguments": { "city": "Paris" } }]));

    messages.push(json!({ "role": "assistant", "content": reply["text"], "tool_calls": reply["tool_calls"] }));
    messages.push(json!({ "role": "tool", "tool_call_id": id, "content": "It is snowing in Paris." }));
    let schema = json!({ "enum": ["It is sunny in Paris.", "It is snowing in Paris."] });
    let reply = chat(&llm, json!({ "messages": messages[2..], "schema": schema })).await.unwrap();
    assert_eq!(reply["value"], "It is snowing in Paris.");
}

#[tokio::test]
async fn llama_cpp_keeps_to_a_schema_and_says_what_it_cannot_do() {
    let server = Llama::chat();
    let llm = try_open(server.table()).unwrap();
    assert!(llm.probe().await.unwrap().ends_with("has `HuggingFaceTB/SmolLM2-135M-Instruct`"));

    let properties = json!({ "city": { "enum": ["Paris", "Rome"] }, "large": { "type": "boolean" } });
    let schema = json!({ "properties": properties, "required": ["city", "large"], "additionalProperties": false });
    let question = |most: u32| {
        ask("What is the capital of France?", json!({ "schema": schema, "temperature": 0, "max_tokens": most }))
    };
    let reply = call(&llm, "chat", question(60)).await.unwrap();
    assert!(reply["value"]["city"] == "Paris" && reply["value"]["large"].is_boolean(), "{reply}");

    let error = call(&llm, "chat", question(3)).await.unwrap_err();
    assert_error(&error, "cut-off", "`max_tokens`");
    assert!(details(&error)["text"].is_string());
    assert_eq!(details(&error)["usage"]["output"], 3);

    let error = call(&llm, "chat", ask(&"word ".repeat(3000), json!({}))).await.unwrap_err();
    assert_error(&error, "rejected", "context size");
    let stranger = try_open(with(server.table(), json!({ "key": "another-key" }))).unwrap();
    assert_error(&chat(&stranger, json!({})).await.unwrap_err(), "rejected", "401: Invalid API Key. Check `key`");
}

#[tokio::test]
async fn llama_cpp_embeds_like_texts_near_each_other() {
    let server = Llama::embedding();
    let llm = try_open(with(server.table(), json!({ "embedding_batch": 2, "retries": 0 }))).unwrap();
    let texts = ["A cat sleeps on the sofa.", "Interest rates rose again.", "A kitten naps on the couch."];
    let reply = call(&llm, "embed", json!({ "texts": texts })).await.unwrap();
    let [cat, rates, kitten]: [Vec<f32>; 3] = serde_json::from_value(reply["vectors"].clone()).unwrap();
    let likeness = |other: &[f32]| cat.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    assert_eq!(cat.len(), 384);
    assert!(likeness(&kitten) > 0.5 && likeness(&rates) < 0.2, "{} {}", likeness(&kitten), likeness(&rates));
    assert!(reply["usage"]["input"].as_u64().unwrap() > 15);

    let error = call(&llm, "embed", json!({ "texts": ["word ".repeat(600)] })).await.unwrap_err();
    assert!(error.message.contains("too large"), "{error:?}");
}
