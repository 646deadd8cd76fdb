use stepwell::store::Sqlite;
use stepwell::{Status, Tokens};

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_run_has_previews_and_tokens_and_never_the_key() {
    const KEY: &str = "sk-0123456789-abcdefghij";
    let pieces = ["It is s", &KEY[1..9], &KEY[9..], ", yes"].map(|text| json!({ "content": text }));
    let refusal =
        |padding| Reply::body(401, json!({ "error": { "message": format!("{}{KEY}", "x".repeat(padding)) } }));
    let replies = [Reply::deltas(pieces, "stop"), Reply::text("unseen"), Reply::cut_off(KEY), refusal(0), refusal(485)];
    let (server, folder) = (ScriptedLlm::replying(replies).await, tempfile::tempdir().unwrap());
    let engine = engine().store(Sqlite::open(folder.path().join("runs.db")).unwrap()).build().unwrap();
    let workflow = engine.load(workflow(with(server.table(), json!({ "key": KEY })))).await.unwrap();
    let chats = [true, false, true, true, true].map(|stream| ask("hi", json!({ "stream": stream })));
    let run = workflow.start(json!({ "chats": chats })).await.unwrap();

    assert_eq!(previews(&run).await, ["It is ", "[secret]", ", ye", "s", "[secret]"]);
    let report = run.finish().await.unwrap();
    assert_eq!(report.usage.tokens, Tokens::new(30, 15));
    let [echoed, unseen, cut, refused, _]: [Value; 5] = report.output().unwrap();
    assert_eq!(
        [&echoed["text"], &unseen["text"], &cut["details"]["text"]],
        ["It is [secret], yes", "unseen", "[secret]"]
    );
    assert!(refused["message"].as_str().unwrap().contains("401: [secret]"), "{refused}");
    assert_eq!(server.headers()[0]["authorization"], format!("Bearer {KEY}"));

    let files = std::fs::read_dir(folder.path()).unwrap().filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    let stored = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned();
    for text in [run.export().await.unwrap(), stored] {
        assert!(text.contains("[secret]") && !text.contains(&KEY[..8]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_may_chat_500_times() {
    let server = ScriptedLlm::replying([Reply::text("ok")]).await;
    let engine = engine().build().unwrap();
    for (keys, calls, status, sent) in [
        (json!({}), 501, Status::Failed, 500),
        (json!({ "max_calls": 2 }), 3, Status::Failed, 502),
        (json!({ "max_calls": 2 }), 2, Status::Completed, 504),
    ] {
        let workflow = engine.load(workflow(with(server.table(), keys))).await.unwrap();
        let run = workflow.start(json!({ "chats": vec![ask("hi", json!({})); calls] })).await.unwrap();
        let report = run.finish().await.unwrap();
        assert_eq!((report.status, server.requests().len()), (status, sent));
        assert!(report.failure.is_none_or(|failure| failure.to_string().contains("max_calls")));
    }
}
