//! What only a server has: a key, a URL, and other programs' collections.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use insta::assert_snapshot;
use serde_json::{Value, json};
use stepwell_tests::{Loopback, engine, python_env, root};

use super::{Index, Place, one};

const KEY: &str = "the-key-of-qdrant";

/// It ends with this process, which holds its standard input.
static SERVER: LazyLock<(Child, String)> = LazyLock::new(|| {
    let folder = root().join("tests/servers/qdrant");
    let mut command = Command::new(python_env("qdrant", folder.join("requirements.txt")));
    command.arg(folder.join("server.py")).arg(KEY).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().expect("the server starts").unwrap();
    (server, format!("http://127.0.0.1:{port}"))
});

pub fn place() -> Place {
    static PLACES: AtomicUsize = AtomicUsize::new(0);
    let collection = format!("docs-{}", PLACES.fetch_add(1, Ordering::Relaxed));
    let table = json!({ "kind": "index", "url": SERVER.1, "key": KEY, "collection": collection });
    Place { table, folder: tempfile::tempdir().unwrap() }
}

fn open(more: Value) -> Index {
    Index::of(&engine().build().unwrap(), &place().manifest(more))
}

#[tokio::test]
async fn a_wrong_key_or_url_does_not_look_like_an_empty_index() {
    let said = async |more| open(more).refused("search", json!({ "query": "a" })).await;
    assert_snapshot!(said(json!({ "key": "another-key" })).await, @"rejected: Qdrant answered 401 Unauthorized: Invalid key [secret]");
    assert_snapshot!(said(json!({ "url": format!("{}/dashboard", SERVER.1) })).await, @"rejected: Qdrant answered 404 Not Found:");
    assert_eq!(open(json!({ "url": format!("{}/", SERVER.1) })).count().await, 0);
}

#[tokio::test]
async fn a_servers_faults_say_whether_to_try_again() {
    for (status, wanted) in [
        (200, ("bad-reply", false)),
        (408, ("timeout", true)),
        (429, ("rate-limited", true)),
        (503, ("unavailable", true)),
    ] {
        let server =
            Loopback::start(Router::new().fallback(move || async move { StatusCode::from_u16(status).unwrap() }));
        let error = open(json!({ "url": server.origin() })).call("count", json!({})).await.unwrap_err();
        assert_eq!((&*error.kind, error.retryable), wanted);
    }
}

#[tokio::test]
async fn a_write_that_is_only_queued_is_no_success() {
    let server = Loopback::start(Router::new().fallback(async || r#"{"result": {"status": "wait_timeout"}}"#));
    let error = open(json!({ "url": server.origin() })).call("delete", json!({ "ids": ["a"] })).await.unwrap_err();
    assert_eq!((&*error.kind, error.retryable), ("timeout", true));
}

#[tokio::test]
async fn another_programs_collection_is_not_written_to() {
    let router = Router::new()
        .route("/collections/theirs/points/scroll", post(async || r#"{"result": {"points": []}}"#))
        .route("/collections/theirs/points/count", post(async || r#"{"result": {"count": 3}}"#));
    let server = Loopback::start(router);
    let index = open(json!({ "url": server.origin(), "collection": "theirs" }));
    assert_snapshot!(index.refused("upsert", one("a", "apple")).await, @"index-mismatch: the collection is another program's. Name a new one");
}

#[tokio::test]
async fn writers_that_begin_at_once_all_succeed() {
    let (place, ids) = (place(), ["a", "b", "c", "d"]);
    futures_util::future::join_all(ids.map(async |id| place.open().put(&[(id, "text")]).await)).await;
    assert_eq!(place.open().count().await, 4);
}

#[test]
fn a_bad_table_says_what_to_mend() {
    let engine = engine().build().unwrap();
    for (table, said) in [
        (json!({}), "give either `path`"),
        (json!({ "path": "a", "url": "http://localhost", "collection": "b" }), "give either `path`"),
        (json!({ "url": "localhost:6333", "collection": "b" }), "`url` must be like"),
        (json!({ "url": "http://localhost", "collection": "../b" }), "`collection` must be a name"),
        (json!({ "path": "a", "wait": "soon" }), "`wait` takes a time"),
        (json!({ "path": "a", "embedder": "docs" }), "there is no other resource `docs`"),
    ] {
        let manifest =
            stepwell::Manifest::new("a").resource("docs", json!({ "kind": "index" })).resource("docs", table);
        let error = engine.resource(&manifest, "docs").unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}
