use std::time::Duration;

use super::*;

#[tokio::test]
async fn a_failure_before_the_model_writes_is_tried_again() {
    let overloaded = Reply::Stream(vec![json!({ "error": { "message": "overloaded" } })], Then::End);
    let plain = Reply::Plain(502, vec![], "Bad Gateway".into());
    let firsts = [Reply::status(429), Reply::status(500), plain, overloaded, Reply::unfinished("", Then::Break)];
    let cases = firsts.map(async |first| {
        let (server, llm) = scripted([first, Reply::text("ok")], json!({})).await;
        assert_eq!(chat(&llm, json!({})).await.unwrap()["text"], "ok");
        assert_eq!(server.requests().len(), 2);
    });
    futures_util::future::join_all(cases).await;
}

#[tokio::test]
async fn each_status_has_its_error_and_its_number_of_tries() {
    let limited = |error: Value| Reply::body(429, json!({ "error": error }));
    for (reply, kind, part, tries) in [
        (Reply::status(429), "rate-limited", "429: scripted to fail (tried 5 times)", 5),
        (Reply::status(503), "unavailable", "503", 5),
        (Reply::status(400), "rejected", "400: scripted to fail", 1),
        (Reply::status(307).header("location", "/v1/embeddings"), "rejected", "Redirects are not followed", 1),
        (
            Reply::body(400, json!([{ "error": { "message": "No", "code": "content_filter" } }])),
            "refused",
            "400: No",
            1,
        ),
        (limited(json!({ "message": "Pay up.", "code": "insufficient_quota" })), "rejected", "429: Pay up", 1),
        (limited(json!({ "code": "credit_balance_exhausted", "type": "insufficient_quota" })), "rejected", "429", 1),
        (
            limited(json!({ "message": "Request too large for it", "code": "rate_limit_exceeded" })),
            "rejected",
            "429",
            1,
        ),
        (Reply::status(409), "unavailable", "409", 5),
        (Reply::status(500).header("x-should-retry", "false"), "unavailable", "500", 1),
        (Reply::status(400).header("x-should-retry", "true"), "rejected", "400", 5),
    ] {
        let (server, llm) = scripted([reply], json!({})).await;
        let error = chat(&llm, json!({})).await.unwrap_err();
        assert_error(&error, kind, part);
        assert_eq!((server.requests().len(), error.retryable), (tries, tries > 1));
    }
}

#[tokio::test]
async fn a_long_retry_after_in_any_form_is_left_to_the_step() {
    let dated = Reply::status(429).header("date", "Mon, 01 Jan 2024 10:00:00 GMT");
    for reply in [
        Reply::status(429).header("retry-after", "3600"),
        Reply::status(429).header("retry-after-ms", "3600000"),
        dated.header("retry-after", "Mon, 01 Jan 2024 11:00:00 GMT"),
    ] {
        let (server, llm) = scripted([reply], json!({})).await;
        let error = chat(&llm, json!({})).await.unwrap_err();
        assert_eq!((&*error.kind, &details(&error)["retry_after"]), ("rate-limited", &json!(3600.0)));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_short_retry_after_is_waited_for() {
    let replies = [Reply::status(429).header("retry-after", "100"), Reply::text("too soon")];
    let (server, llm) = scripted(replies, json!({ "timeout": "2s" })).await;
    assert_error(&chat(&llm, json!({})).await.unwrap_err(), "timeout", "did not answer");
    assert!(server.requests().len() <= 1);
}

/// A busy machine can make any server seem to stall, so this asks until the outcome is the wanted one.
async fn ask_until(llm: &Lent, text: &str, is_wanted: impl Fn(Result<Value, StepError>) -> bool) {
    let asking = async { while !is_wanted(call(llm, "chat", ask(text, json!({}))).await) {} };
    tokio::time::timeout(Duration::from_secs(200), asking).await.unwrap();
}

#[tokio::test]
async fn a_server_that_stalls_is_given_up_on() {
    let server = ScriptedLlm::start(|body| match body["messages"][0]["content"].as_str().unwrap() {
        "nothing" => Reply::Stall,
        "half" => Reply::unfinished("half of", Then::Stall),
        _ => Reply::text("ok"),
    });
    let server = server.await;
    let llm = try_open(with(server.table(), json!({ "stall_timeout": "1s", "concurrency": 1 }))).unwrap();
    assert_error(&call(&llm, "chat", ask("nothing", json!({}))).await.unwrap_err(), "timeout", "sent nothing for 1s");
    ask_until(&llm, "half", |outcome| {
        let error = outcome.unwrap_err();
        assert_error(&error, "timeout", "`stall_timeout`");
        error.details.is_some() && details(&error)["text"] == "half of"
    })
    .await;
    ask_until(&llm, "all", |outcome| outcome.is_ok()).await;
}

#[tokio::test]
async fn a_server_that_only_keeps_alive_meets_the_timeout() {
    let keys = json!({ "stall_timeout": "2s", "timeout": "3s" });
    let (_server, llm) = scripted([Reply::unfinished("", Then::KeepAlive)], keys).await;
    ask_until(&llm, "hi", |outcome| outcome.unwrap_err().message.contains("did not answer within 3s")).await;
}

#[tokio::test]
async fn every_user_of_a_manifest_shares_the_cap_on_concurrency() {
    let server = ScriptedLlm::replying([Reply::Stall, Reply::Stall, Reply::text("ok")]).await;
    let manifest = Manifest::new("test").resource("llm", with(server.table(), json!({ "concurrency": 2 })));
    let engine = engine().build().unwrap();
    let begin = || {
        let llm = engine.resource(&manifest, "llm").unwrap();
        tokio::spawn(async move { chat(&llm, json!({})).await })
    };
    let stalled = [begin(), begin()];
    server.asked(2).await;
    let mut third = begin();
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut third).await.is_err());
    assert_eq!(server.requests().len(), 2);
    stalled[0].abort();
    assert_eq!(third.await.unwrap().unwrap()["text"], "ok");
}
