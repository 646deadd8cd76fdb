//! What the tests of the HTTP API share: the workflows of `tests/guests/served`, and plain requests.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::json;

use super::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// It has the workflow `deeds` at `.`, `hasty.toml` for the same with little time, and `typed.py`.
pub fn desk() -> Desk {
    let (desk, guests) = (Desk::new(), stepwell_tests::root().join("tests/guests/served"));
    let read = |name| fs::read_to_string(guests.join(name)).unwrap();
    ["served.py", "typed.py", "stepwell.toml"].into_iter().for_each(|name| desk.write(name, read(name)));
    desk.write("hasty.toml", read("stepwell.toml").replace("deeds", "hasty") + "[limits]\nrun_timeout = \"200ms\"");
    desk.write("gates/open", "");
    desk
}

pub fn order(deeds: Value) -> Value {
    json!({ "start_event": { "deeds": deeds } })
}

pub fn reply(key: u64, text: &str) -> Value {
    json!({ "event": { "type": "Reply", "value": { "key": key, "text": text } } })
}

/// The values of one field of a list's objects.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn until<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// It keeps no connection, because the server may be closing one on which it left a body unread.
pub fn client() -> reqwest::Client {
    #[expect(deprecated, reason = "nothing here is encrypted, but a client needs a provider")]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap()
}

/// A blocking client.
pub struct Api {
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
    url: String,
    token: String,
}

impl Api {
    pub fn of(server: &Served) -> Self {
        Self {
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap(),
            client: client(),
            url: server.url.clone(),
            token: server.token.clone(),
        }
    }

    /// The status and the text, or an error if the connection broke.
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> reqwest::Result<(u16, String)> {
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        self.runtime.block_on(async {
            let response =
                body.into_iter().fold(request.bearer_auth(&self.token), |to, body| to.json(body)).send().await?;
            Ok((response.status().as_u16(), response.text().await?))
        })
    }

    #[track_caller]
    fn json(&self, method: &str, path: &str, body: Option<&Value>, status: u16) -> Value {
        let (given, text) = self.send(method, path, body).unwrap();
        assert_eq!(given, status, "{path}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str, status: u16) -> Value {
        self.json("GET", path, None, status)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value, status: u16) -> Value {
        self.json("POST", path, Some(&body), status)
    }

    /// Starts a run of `deeds`, and gives its id.
    pub fn start(&self, deeds: Value) -> String {
        self.post("/workflows/deeds/run-nowait", order(deeds), 200)["run_id"].as_str().unwrap().into()
    }

    /// Its report, once it has this status.
    #[track_caller]
    pub fn reaches(&self, run: &str, status: &str) -> Value {
        until(|| {
            let report = self.get(&format!("/runs/{run}"), 200)["report"].take();
            assert!(report["status"] != "failed" || status == "failed", "{report}");
            (report["status"] == status).then_some(report)
        })
    }
}

/// A request as it is written, for what a client library would not send or would hide.
pub struct Raw(TcpStream);

impl Raw {
    pub fn connect(server: &Served) -> Self {
        let stream = TcpStream::connect(server.url.strip_prefix("http://").unwrap()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    /// `line` is a method and a path. The host is `localhost` unless `headers` names one.
    pub fn send(server: &Served, line: &str, headers: &[&str], body: &str) -> Self {
        let host = (!headers.iter().any(|header| header.starts_with("Host"))).then_some(&"Host: localhost");
        let headers: String = headers.iter().chain(host).map(|header| format!("{header}\r\n")).collect();
        let mut raw = Self::connect(server);
        raw.0.write_all(format!("{line} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        raw
    }

    /// Reads no further than `words`.
    pub fn read_to(&mut self, words: &str) -> String {
        let (mut read, mut byte) = (Vec::new(), [0]);
        while !read.ends_with(words.as_bytes()) {
            assert!(self.0.read_exact(&mut byte).is_ok(), "no {words:?} in {:?}", String::from_utf8_lossy(&read));
            read.extend(byte);
        }
        String::from_utf8(read).unwrap()
    }

    pub fn has_reply(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        let has_reply = self.0.peek(&mut [0]).is_ok();
        self.0.set_nonblocking(false).unwrap();
        has_reply
    }

    pub fn status(&mut self) -> u16 {
        self.read_to("\r\n")[9..12].parse().unwrap()
    }

    /// All that comes until the connection ends, in whatever way.
    pub fn rest(mut self) -> String {
        let mut rest = Vec::new();
        self.0.read_to_end(&mut rest).ok();
        String::from_utf8(rest).unwrap()
    }
}
