//! What the typed clients send, and what they make of results.

use std::cell::RefCell;
use std::rc::Rc;

use stepwell_sdk::clients::{Filter, Message, Request};
use stepwell_sdk::prelude::*;

/// Uses a resource `it` whose `method` gives `result`, and gives what came back and what the resource was passed.
fn exchange<T>(method: &str, result: Value, act: impl FnOnce(&mut Context) -> T) -> (T, Value) {
    let passed = Rc::new(RefCell::new(Value::Null));
    let seen = passed.clone();
    let mut ctx = TestContext::new().with_resource("it", method, move |arguments: Value| {
        seen.replace(arguments);
        Ok(result.clone())
    });
    (act(&mut ctx), passed.take())
}

#[test]
fn a_chat_sends_only_the_options_that_were_set() {
    let chat = Chat::new().system("Be brief.").user("Hello").max_tokens(9).quiet();
    let (text, sent) = exchange("chat", json!({ "text": "Hi" }), |ctx| ctx.llm("it").ask(chat));
    let messages = json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": "Hello" }]);
    assert_eq!((&*text.unwrap(), sent), ("Hi", json!({ "messages": messages, "max_tokens": 9, "stream": false })));
}

#[test]
fn a_reply_and_a_result_are_turns_of_the_next_chat() {
    let call = json!({ "id": "1", "name": "add", "arguments": "{", "error": "not JSON" });
    let reply = exchange("chat", json!({ "tool_calls": [call] }), |ctx| ctx.llm("it").chat("?")).0.unwrap();
    assert_eq!(reply.tool_calls[0].error.as_deref(), Some("not JSON"));
    assert_eq!(
        json!([reply.message(), Message::tool_result(&reply.tool_calls[0], "3")]),
        json!([
            { "role": "assistant", "content": "", "tool_calls": [{ "id": "1", "name": "add", "arguments": "{" }] },
            { "role": "tool", "content": "3", "tool_call_id": "1" },
        ])
    );
}

#[test]
fn extract_sends_a_schema_without_references_and_a_misfit_may_be_retried() {
    #[data]
    struct Inner {
        n: u8,
    }
    #[data]
    struct Outer {
        inner: Inner,
    }
    let extract = |ctx: &mut Context| ctx.llm("it").extract::<Outer>("?");
    let (outer, sent) = exchange("chat", json!({ "value": { "inner": { "n": 1 } } }), extract);
    assert_eq!((outer.unwrap().inner.n, &sent["schema"]["properties"]["inner"]["required"]), (1, &json!(["n"])));
    let misfit = Failure::new("bad-reply", "the model's reply does not fit `Outer`: missing field `inner`");
    let failure = exchange("chat", json!({ "text": "{}", "value": {} }), extract).0.unwrap_err();
    assert_eq!(failure, misfit.with_details(json!({ "text": "{}" })));
}

#[test]
fn a_filter_has_values_lists_and_ranges() {
    let search = Search::new("q").filter("a", "x").filter("b", [1, 2]).matching(Filter::new().within("c", 1..5));
    let (hits, sent) = exchange("search", json!({ "hits": [] }), |ctx| ctx.index("it").search(search));
    assert_eq!(hits.unwrap(), []);
    assert_eq!(sent, json!({ "query": "q", "filter": { "a": "x", "b": [1, 2], "c": { "gte": 1, "lt": 5 } } }));
}

#[test]
fn a_status_of_404_is_a_response() {
    let request = Request::new("/a").query("page", 2);
    let (response, sent) = exchange("get", json!({ "status": 404 }), |ctx| ctx.http("it").get(request));
    assert!(!response.unwrap().is_success());
    assert_eq!(sent, json!({ "url": "/a", "query": { "page": "2" } }));
}

#[test]
fn a_resource_of_another_kind_is_named_in_the_error() {
    let failure = exchange("read", json!({}), |ctx| ctx.files("it").read("a")).0.unwrap_err();
    assert_eq!(failure.message, "`text` of `it.read`: invalid type: null, expected a string");
}
