//! The kind `http`, against servers of the test's own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use stepwell::store::Sqlite;
use stepwell::{Component, Language, Lent, Manifest, ResourceCall, StepError};
use stepwell_tests::conformance::restarts;
use stepwell_tests::{Loopback, engine};

const SECRET: &str = "token-0123456789";

struct Server {
    origin: String,
    seen: Arc<Mutex<Vec<Value>>>,
    listening: Loopback,
}

impl Server {
    fn start() -> Self {
        let seen = Arc::<Mutex<Vec<Value>>>::default();
        let log = seen.clone();
        let listening = Loopback::start(Router::new().fallback(
            async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
                let headers: BTreeMap<_, _> =
                    headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
                let request = json!({ "line": format!("{method} {uri}"), "headers": headers, "body": body });
                log.lock().unwrap().push(request.clone());
                answer(&uri, &request).await
            },
        ));
        Self { origin: listening.origin(), seen, listening }
    }

    fn by_name(&self) -> String {
        format!("http://localhost:{}", self.listening.address.port())
    }

    fn seen(&self) -> Vec<Value> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

async fn answer(uri: &Uri, request: &Value) -> Response {
    let Query(query) = Query::<BTreeMap<String, String>>::try_from_uri(uri).unwrap();
    let number = || query["n"].parse::<usize>().unwrap();
    let key = || request["headers"]["x-api-key"].as_str().unwrap();
    match uri.path() {
        "/redirect" => (StatusCode::from_u16(number() as u16).unwrap(), [("location", &*query["to"])]).into_response(),
        "/hops" if number() > 0 => (StatusCode::FOUND, [("location", format!("?n={}", number() - 1))]).into_response(),
        "/bytes" => "x".repeat(number()).into_response(),
        "/endless" => {
            Body::from_stream(futures_util::stream::repeat(Ok::<_, String>("x".repeat(1000)))).into_response()
        }
        "/stall" => std::future::pending().await,
        "/missing" => (StatusCode::NOT_FOUND, "no such page").into_response(),
        "/latin" => ([("content-type", "text/plain; charset=\"ISO-8859-1\"")], b"caf\xe9".to_vec()).into_response(),
        "/binary" => [b"\xff", key().as_bytes()].concat().into_response(),
        "/echo" => ([("x-api-key", key()), ("x-copy", key()), ("set-cookie", "session=1")], request.to_string())
            .into_response(),
        _ => axum::Json(json!("ok")).into_response(),
    }
}

fn try_open(table: Value) -> Result<Lent, stepwell::Error> {
    let manifest = Manifest::new("test").resource("web", json!({ "kind": "http" })).resource("web", table);
    engine().build().unwrap().resource(&manifest, "web")
}

async fn call(web: &Lent, method: &str, arguments: Value) -> Result<Value, StepError> {
    Ok(web.call(ResourceCall::new(method, arguments)).await?.parse().unwrap())
}

async fn get(web: &Lent, url: &str) -> Result<Value, StepError> {
    call(web, "get", json!({ "url": url })).await
}

fn redirect(status: u16, to: &str) -> Value {
    json!({ "url": "/redirect", "query": { "n": status, "to": to } })
}

#[track_caller]
fn assert_error(outcome: Result<Value, StepError>, kind: &str, part: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind == kind && error.message.contains(part), "{error:?}");
}

#[tokio::test]
async fn a_response_of_any_status_is_a_result() {
    let server = Server::start();
    let web = try_open(json!({ "origins": [server.origin], "headers": { "Accept": "application/json" } })).unwrap();
    let query = json!({ "flag": true, "none": null, "q": "a&b é", "tag": [1, 2] });
    let result = call(&web, "get", json!({ "url": "/find?page=2", "query": query, "headers": { "X-Mine": "1" } }))
        .await
        .unwrap();
    let path = "/find?page=2&flag=true&q=a%26b+%C3%A9&tag=1&tag=2";
    assert_eq!(
        json!([result["status"], result["text"], result["headers"]["content-type"]]),
        json!([200, "\"ok\"", "application/json"])
    );
    assert_eq!(result["url"], format!("{}{path}", server.origin));
    let seen = &server.seen()[0];
    assert_eq!(
        [&seen["line"], &seen["headers"]["x-mine"], &seen["headers"]["accept"]],
        [&*format!("GET {path}"), "1", "application/json"]
    );

    let missing = get(&web, "missing").await.unwrap();
    assert!(missing["status"] == 404 && missing["text"] == "no such page");
    assert_eq!(get(&web, "/latin").await.unwrap()["text"], "café");
    assert_eq!(call(&web, "head", json!({ "url": "/bytes?n=9000000" })).await.unwrap()["text"], "");
    assert_eq!(web.probe().await.unwrap(), format!("{} answers 200", server.origin));
}

#[tokio::test]
async fn post_and_patch_carry_the_idempotency_key() {
    let server = Server::start();
    let web = try_open(json!({ "origins": [server.origin] })).unwrap();
    for (method, arguments, body, kind, has_key) in [
        ("post", json!({ "url": "/", "json": [1] }), "[1]", json!("application/json"), true),
        (
            "patch",
            json!({ "url": "/", "body": "a,b", "headers": { "content-type": "text/csv" } }),
            "a,b",
            json!("text/csv"),
            true,
        ),
        ("put", json!({ "url": "/", "body": "é" }), "é", json!("text/plain; charset=utf-8"), false),
        ("delete", json!({ "url": "/" }), "", json!(null), false),
    ] {
        let call = ResourceCall::new(method, arguments);
        web.call(call.clone()).await.unwrap();
        let seen = &server.seen()[0];
        assert_eq!(seen["line"], format!("{} /", method.to_uppercase()));
        assert_eq!((&seen["body"], &seen["headers"]["content-type"]), (&json!(body), &kind));
        assert_eq!(seen["headers"]["idempotency-key"], json!(has_key.then_some(call.idempotency_key)));
    }
}

#[tokio::test]
async fn an_origin_that_is_not_listed_gets_no_request_even_by_a_redirect() {
    let (server, other) = (Server::start(), Server::start());
    let web = try_open(json!({ "origins": [server.origin], "methods": ["get"] })).unwrap();
    let (ours, theirs) = (server.listening.address, other.listening.address);
    let elsewhere = [
        other.origin.clone(),
        format!("//{theirs}/"),
        format!("\\\\{theirs}/"),
        format!("https://{ours}"),
        server.by_name(),
    ];
    let odd = [
        format!("http://{ours}@{theirs}/"),
        format!("http://me@{ours}/"),
        format!("blob:http://{ours}/"),
        "data:,x".into(),
    ];
    for (urls, part) in [(&elsewhere[..], "add it to `origins`"), (&odd[..], "not HTTP, or has a user")] {
        for url in urls {
            assert_error(get(&web, url).await, "denied", part);
            assert!(server.seen().is_empty());
            assert_error(call(&web, "get", redirect(302, url)).await, "denied", part);
            assert_eq!(server.seen().len(), 1);
        }
    }
    assert_error(call(&web, "post", json!({ "url": "/" })).await, "denied", "add it to `methods`");
    assert!(server.seen().is_empty() && other.seen().is_empty());
}

#[tokio::test]
async fn a_name_that_should_be_public_does_not_lead_to_this_machine() {
    let (server, other) = (Server::start(), Server::start());
    let web = try_open(json!({ "origins": [other.origin, { "url": server.by_name(), "private": false }] })).unwrap();
    assert_error(get(&web, &server.by_name()).await, "denied", "`localhost` resolves to an address that is not public");
    assert_error(
        get(&web, &format!("{}/redirect?n=302&to={}", other.origin, server.by_name())).await,
        "denied",
        "not public",
    );
    assert!(server.seen().is_empty());
    for origin in [json!(server.by_name()), json!({ "url": server.by_name(), "private": true })] {
        assert_eq!(get(&try_open(json!({ "origins": [origin] })).unwrap(), "/").await.unwrap()["status"], 200);
    }
}

#[tokio::test]
async fn the_tables_proxy_carries_what_is_public() {
    let (server, proxy, local) = (Server::start(), Server::start(), Server::start());
    let origins = json!([{ "url": server.by_name(), "private": false }, local.origin]);
    let web = try_open(json!({ "origins": origins, "proxy": proxy.origin })).unwrap();
    get(&web, &server.by_name()).await.unwrap();
    get(&web, &local.origin).await.unwrap();
    let [seen] = &proxy.seen()[..] else { panic!("the proxy should have one request") };
    assert_eq!(seen["line"], format!("GET {}/", server.by_name()));
    assert_eq!((server.seen().len(), local.seen().len()), (0, 1));
}

#[tokio::test]
async fn a_redirect_changes_the_method_as_in_a_browser_and_is_followed_five_times() {
    let server = Server::start();
    let web = try_open(json!({ "origins": [server.origin] })).unwrap();
    for (method, status, line, body) in [
        ("post", 302, "GET /b", ""),
        ("put", 303, "GET /b", ""),
        ("put", 301, "PUT /b", "x"),
        ("post", 307, "POST /b", "x"),
    ] {
        let mut arguments = redirect(status, "b");
        arguments["body"] = json!("x");
        assert_eq!(call(&web, method, arguments).await.unwrap()["url"], format!("{}/b", server.origin));
        let seen = &server.seen()[1];
        assert_eq!([&seen["line"], &seen["body"]], [line, body]);
    }
    assert_eq!(get(&web, "/hops?n=5").await.unwrap()["status"], 200);
    assert_error(get(&web, "/hops?n=6").await, "too-many-redirects", "5 times");
}

#[tokio::test]
async fn a_secret_header_goes_only_to_its_own_origin_and_never_comes_back() {
    let (server, other) = (Server::start(), Server::start());
    let origins = json!([{ "url": server.origin, "headers": { "X-Api-Key": SECRET } }, other.origin]);
    let web = try_open(json!({ "origins": origins })).unwrap();
    let url = format!("{}/redirect?n=307&to={}", server.origin, other.origin);
    call(&web, "get", json!({ "url": url, "headers": { "authorization": "the step's", "x-mine": "1" } }))
        .await
        .unwrap();
    let (first, second) = (&server.seen()[0]["headers"], &other.seen()[0]["headers"]);
    assert_eq!([&first["x-api-key"], &first["authorization"]], [SECRET, "the step's"]);
    assert_eq!(json!([second["x-api-key"], second["authorization"], second["x-mine"]]), json!([null, null, "1"]));

    let echo = get(&web, &format!("{}/echo", server.origin)).await.unwrap();
    let headers = &echo["headers"];
    assert_eq!(
        json!([headers["x-api-key"], headers["set-cookie"], headers["x-copy"]]),
        json!([null, null, "[secret]"])
    );
    assert!(echo["text"].as_str().unwrap().contains("[secret]") && !echo.to_string().contains(SECRET));
    // The byte 0xff, and `[secret]`.
    assert_eq!(get(&web, &format!("{}/binary", server.origin)).await.unwrap()["base64"], "/1tzZWNyZXRd");
}

#[tokio::test]
async fn bad_arguments_and_the_hosts_headers_are_refused() {
    let (server, other) = (Server::start(), Server::start());
    let web = try_open(json!({ "origins": [server.origin], "headers": { "X-Api-Key": SECRET } })).unwrap();
    for name in ["Host", "x-api-key", "X_API_KEY", "Content-Length", "X-Forwarded-Host", "X-HTTP-Method-Override"] {
        assert_error(call(&web, "get", json!({ "url": "/", "headers": { name: "1" } })).await, "denied", name);
    }
    for (method, arguments, part) in [
        ("get", json!({ "url": "/", "timeout": 1 }), "unknown field `timeout`"),
        ("get", json!({ "url": "/", "headers": { "a": "1\r\nHost: b" } }), "no header may have"),
        ("get", json!({ "url": "/", "query": { "a": { "b": 1 } } }), "nested"),
        ("get", json!({ "url": "x".repeat(70_000) }), "the URL is over"),
        ("get", json!({ "url": "/", "body": "x" }), "takes no `body`"),
        ("post", json!({ "url": "/", "body": "x", "json": 1 }), "not both"),
    ] {
        assert_error(call(&web, method, arguments).await, "bad-arguments", part);
    }
    assert_error(call(&web, "trace", json!({ "url": "/" })).await, "unknown-method", "`get`");
    let several = try_open(json!({ "origins": [server.origin, other.origin] })).unwrap();
    assert_error(get(&several, "/").await, "bad-arguments", "must be absolute");
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn a_response_is_bounded_in_size_and_time() {
    let server = Server::start();
    let web = try_open(json!({ "origins": [server.origin], "max_size": "2 KiB" })).unwrap();
    assert_error(get(&web, "/bytes?n=2049").await, "too-large", "over 2 KiB. Raise the resource's `max_size`");
    assert_error(get(&web, "/endless").await, "too-large", "2 KiB");
    let hasty = try_open(json!({ "origins": [server.origin], "timeout": "200ms" })).unwrap();
    assert_error(get(&hasty, "/stall").await, "timeout", "200ms");
    assert_eq!(get(&web, "/bytes?n=2048").await.unwrap()["text"], "x".repeat(2048));
}

#[test]
fn a_bad_table_is_explained() {
    let (server, other) = (Server::start(), Server::start());
    let origin = &server.origin;
    for (table, part) in [
        (json!({ "origins": [] }), "`origins` is empty"),
        (json!({ "origins": ["localhost"] }), "`origins[0]` must be a URL"),
        (json!({ "origins": [format!("{origin}/api")] }), "a grant is for a whole origin"),
        (json!({ "origins": ["http://*.localhost"] }), "wildcard"),
        (json!({ "origins": [origin, format!("{origin}/")] }), "`origins[1]` is listed twice"),
        (json!({ "origins": [{ "url": origin, "private": false }] }), "its address is not public"),
        (json!({ "origins": [{ "url": origin, "privat": true }] }), "perhaps `private`"),
        (json!({ "origins": [origin, other.origin], "headers": { "a": SECRET } }), "say which one `headers` are for"),
        (json!({ "origins": [origin], "methods": ["GET"] }), "`methods` has `GET`"),
        (json!({ "origins": [origin], "max_size": "big" }), "`max_size` takes a size"),
    ] {
        let message = try_open(table).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn after_a_crash_a_put_is_made_again_and_a_post_is_not() {
    const STEP: &str = r#"
from stepwell import Context, Failure, StartEvent, StopEvent, step

@step
def send(ctx: Context, start: StartEvent) -> StopEvent:
    try:
        return StopEvent(ctx.call("web", start.method, {"url": "/"})["text"])
    except Failure as error:
        return StopEvent(error.kind)
"#;
    for (method, expected) in [("put", "again"), ("post", "outcome-unknown"), ("patch", "outcome-unknown")] {
        let (count, mut counted) = tokio::sync::watch::channel(0);
        let server = Loopback::start(Router::new().fallback(async move || {
            count.send_modify(|count| *count += 1);
            let is_first = *count.borrow() == 1;
            if is_first { std::future::pending().await } else { "again" }
        }));
        let manifest = Manifest::new("send")
            .component("send", Component::from_script(Language::Python, "send.py", STEP).resource("web"))
            .resource("web", json!({ "kind": "http", "origins": [server.origin()] }));
        let folder = tempfile::tempdir().unwrap();
        let host = || restarts::host::<Sqlite>(folder.path());
        host().live(async |engine| {
            let workflow = engine.load(manifest.clone()).await.unwrap();
            let run = workflow.start(json!({ "method": method })).id("it").await.unwrap();
            counted.wait_for(|count| *count == 1).await.unwrap();
            run
        });
        host().live(async |engine| {
            let run = engine.load(manifest).await.unwrap().open("it").await.unwrap();
            run.resume().await.unwrap();
            assert_eq!(run.finish().await.unwrap().output::<String>().unwrap(), expected);
        });
    }
}
