//! The kind `files`, on real folders.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use futures_util::future::join_all;
use serde_json::{Value, json};
use stepwell::store::Sqlite;
use stepwell::{Engine, Lent, Manifest, ResourceCall, StepError};
use stepwell_tests::engine;
use tempfile::TempDir;

const MANIFEST: &str = r#"
[components.agent]
path = "agent.py"
[components.rules]
path = "built/later/rules.wasm"
build = "rules"
[resources.files]
kind = "files"
path = "out"
"#;

/// A workflow's folder, which also has its store and its cache.
struct Project {
    folder: TempDir,
    engine: Engine,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let at = |path| folder.path().join(path);
        fs::create_dir(at("rules")).unwrap();
        for (path, text) in [("stepwell.toml", MANIFEST), ("agent.py", "# code"), ("rules/Cargo.toml", "# code")] {
            fs::write(at(path), text).unwrap();
        }
        let engine = engine().cache(at("cache")).store(Sqlite::open(at("runs.db")).unwrap()).build().unwrap();
        Self { folder, engine }
    }

    fn at(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    fn try_open(&self, table: Value) -> Result<Files, stepwell::Error> {
        self.engine.resource(&Manifest::open(self.folder.path()).unwrap().resource("files", table), "files").map(Files)
    }

    fn open(&self, table: Value) -> Files {
        self.try_open(table).unwrap()
    }
}

struct Files(Lent);

impl Files {
    async fn call(&self, method: &str, arguments: Value) -> Result<Value, StepError> {
        Ok(self.0.call(ResourceCall::new(method, arguments)).await?.parse().unwrap())
    }

    /// `ok`, or the error's kind.
    async fn outcome(&self, method: &str, arguments: Value) -> String {
        self.call(method, arguments).await.map_or_else(|error| error.kind, |_| "ok".into())
    }

    async fn write(&self, path: &str, text: &str) -> String {
        self.outcome("write", json!({ "path": path, "text": text })).await
    }

    async fn on(&self, method: &str, path: &str) -> String {
        self.outcome(method, json!({ "path": path })).await
    }

    async fn names(&self) -> Vec<Value> {
        let listed = self.call("list", json!({})).await.unwrap();
        listed["entries"].as_array().unwrap().iter().map(|entry| entry["name"].clone()).collect()
    }

    async fn assert_denied(&self, paths: &[&str]) {
        for path in paths {
            let outcomes = [self.on("read", path).await, self.write(path, "x").await, self.on("delete", path).await];
            assert_eq!(outcomes, ["denied"; 3], "{path}");
        }
    }
}

#[tokio::test]
async fn the_folder_is_made_by_the_first_write_and_its_files_are_read_listed_and_deleted() {
    let project = Project::new();
    let files = project.open(json!({ "path": "out/deep" }));
    assert!(files.names().await.is_empty());
    assert_eq!([files.on("read", "a").await, files.on("delete", "a").await], ["not-found", "ok"]);
    assert_eq!(files.0.probe().await.unwrap(), "0 entries, 0 B");
    assert!(!project.at("out").exists());

    let written = files.call("write", json!({ "path": "./b//c.txt", "text": "é\n" })).await.unwrap();
    assert_eq!(written, json!({ "path": "b/c.txt", "size": 3 }));
    assert_eq!(fs::read_to_string(project.at("out/deep/b/c.txt")).unwrap(), "é\n");
    assert_eq!(files.call("read", json!({ "path": "b/c.txt" })).await.unwrap(), json!({ "text": "é\n" }));
    files.write("a", "12").await;
    let entries =
        json!([{ "name": "a", "size": 2, "is_folder": false }, { "name": "b", "size": 0, "is_folder": true }]);
    assert_eq!(files.call("list", json!({ "path": "." })).await.unwrap()["entries"], entries);

    assert_eq!(
        [files.write("b", "").await, files.write("a/x", "").await, files.on("delete", "b").await],
        ["exists"; 3]
    );
    assert_eq!(
        [files.on("read", "b").await, files.on("list", "a").await, files.on("list", "z").await],
        ["not-found"; 3]
    );
    assert_eq!([files.on("delete", "b/c.txt").await, files.on("delete", "b").await], ["ok"; 2]);
    assert_eq!(files.names().await, ["a"]);
    assert_eq!(files.outcome("read", json!({ "path": "a", "lines": 1 })).await, "bad-arguments");
    assert_eq!(files.on("rename", "a").await, "unknown-method");

    fs::rename(project.at("out"), project.at("moved")).unwrap();
    assert_eq!(files.write("new", "").await, "ok");
    assert!(project.at("out/deep/new").exists());
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved_and_only_within_the_result_size() {
    let project = Project::new();
    let files = project.open(json!({ "path": "." }));
    let read = |most| {
        let mut call = ResourceCall::new("read", json!({ "path": "a" }));
        call.result_size = most;
        files.0.call(call)
    };
    let utf16 = |bytes: fn(u16) -> [u8; 2]| "\u{feff}é\r\nsome more text".encode_utf16().flat_map(bytes).collect();
    let expected = r#"{"text":"é\r\nsome more text"}"#;
    let utf8 = ["é\r\nsome more text", "\u{feff}é\r\nsome more text"].map(Vec::from);
    for saved in utf8.into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        fs::write(project.at("a"), saved).unwrap();
        assert_eq!(read(expected.len() as u64).await.unwrap().as_str(), expected);
        assert_eq!(read(expected.len() as u64 - 1).await.unwrap_err().kind, "too-large");
    }
    for saved in [b"PNG\0", b"caf\xe9"] {
        fs::write(project.at("a"), saved).unwrap();
        assert_eq!(files.on("read", "a").await, "not-text");
    }
    fs::File::create(project.at("a")).unwrap().set_len(1 << 36).unwrap();
    assert_eq!(files.on("read", "a").await, "too-large");
}

#[tokio::test(flavor = "multi_thread")]
async fn without_overwrite_one_writer_wins_and_may_repeat_itself() {
    let project = Project::new();
    // Their tables differ, so they share nothing but the folder, as two processes would.
    let writers: Vec<_> = (0..8).map(|n| project.open(json!({ "max_entries": 10 + n }))).collect();
    let create =
        |n: usize| writers[n].outcome("write", json!({ "path": "a", "text": n.to_string(), "overwrite": false }));
    let outcomes = join_all((0..8).map(create)).await;
    let winner: usize = fs::read_to_string(project.at("out/a")).unwrap().parse().unwrap();
    assert_eq!(outcomes, (0..8).map(|n| if n == winner { "ok" } else { "exists" }).collect::<Vec<_>>());
    assert_eq!(create(winner).await, "ok");
}

#[tokio::test]
async fn a_write_replaces_the_file_whole_and_keeps_it_private() {
    let project = Project::new();
    let (files, path) = (project.open(json!({})), project.at("out/a"));
    files.write("a", "old").await;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
    let reader = fs::File::open(&path).unwrap();
    assert_eq!(files.write("a", "new").await, "ok");
    assert_eq!([std::io::read_to_string(reader).unwrap(), fs::read_to_string(&path).unwrap()], ["old", "new"]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(project.at("out")).unwrap().count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_quota_holds_under_concurrent_writes() {
    let project = Project::new();
    for (name, mut table) in [("bytes", json!({ "quota": 100 })), ("entries", json!({ "max_entries": 10 }))] {
        table["path"] = name.into();
        let files = project.open(table);
        let outcomes = join_all((0..40).map(async |n| files.write(&n.to_string(), "0123456789").await)).await;
        assert_eq!(outcomes.iter().filter(|outcome| *outcome == "quota").count(), 30, "{outcomes:?}");
        assert_eq!(files.0.probe().await.unwrap(), "10 entries, 100 B");
    }
}

#[tokio::test]
async fn the_quota_counts_what_was_there_and_sees_room_that_is_made() {
    let project = Project::new();
    fs::create_dir_all(project.at("out/old")).unwrap();
    fs::write(project.at("out/old/a"), "x".repeat(20)).unwrap();
    let files = project.open(json!({ "quota": "10 B", "max_entries": 4 }));
    let error = files.call("write", json!({ "path": "b", "text": "x" })).await.unwrap_err();
    insta::assert_snapshot!(error.message, @"`b` would bring the folder to 21 B; its `quota` is 10 B. Raise that, or delete files");
    assert_eq!([files.write("old/a", &"x".repeat(15)).await, files.write("old/a", "12345").await], ["ok"; 2]);
    assert_eq!([files.write("b", "123456").await, files.write("c/d/e", "").await], ["quota"; 2]);
    assert!(!project.at("out/c").exists());
    assert_eq!(
        [files.write("b", "12345").await, files.on("delete", "b").await, files.write("c", "12345").await],
        ["ok"; 3]
    );
    fs::remove_dir_all(project.at("out/old")).unwrap();
    assert_eq!(files.write("d/e", "12345").await, "ok");
}

#[tokio::test]
async fn the_workflow_the_store_and_the_cache_are_out_of_reach() {
    let project = Project::new();
    let files = project.open(json!({ "path": "." }));
    let present = ["stepwell.toml", "agent.py", "AGENT.PY", "rules", "rules/Cargo.toml", "runs.db", "runs.db-wal"];
    files.assert_denied(&present).await;
    files.assert_denied(&["rules/build.rs", "runs.db-journal", "cache/a/b", "built/later/rules.wasm"]).await;
    assert_eq!(files.on("list", "rules").await, "denied");
    assert!(files.names().await.is_empty());

    assert_eq!(files.write("built", "").await, "denied");
    assert_eq!([files.write("built/later/a", "").await, files.on("delete", "built/later/a").await], ["ok"; 2]);
    assert_eq!([files.on("delete", "built/later").await, files.on("delete", ".").await], ["denied"; 2]);
    assert_eq!(files.write("agent.py.txt", "").await, "ok");
    assert_eq!(fs::read_to_string(project.at("agent.py")).unwrap(), "# code");
}

#[tokio::test]
async fn links_lead_neither_out_of_the_folder_nor_to_what_is_protected() {
    let project = Project::new();
    fs::create_dir(project.at("out")).unwrap();
    symlink("out", project.at("alias")).unwrap();
    let files = project.open(json!({ "path": "alias" }));
    symlink("..", project.at("out/up")).unwrap();
    symlink(project.at("agent.py"), project.at("out/soft")).unwrap();
    symlink("absent", project.at("out/dangling")).unwrap();
    fs::hard_link(project.at("rules/Cargo.toml"), project.at("out/hard")).unwrap();
    // So the component that is not built yet will be in the folder.
    symlink("out/target", project.at("built")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(project.at("out/fifo")).status().unwrap().success());
    files
        .assert_denied(&["up/agent.py", "up/new", "soft", "dangling", "hard", "target/later/rules.wasm", "fifo"])
        .await;
    assert_eq!([files.on("list", "up").await, files.write("plain", "").await], ["denied", "ok"]);
    assert_eq!(files.names().await, ["plain"]);
}

#[tokio::test]
async fn some_names_are_denied_everywhere() {
    let project = Project::new();
    let files = project.open(json!({}));
    let (outside, long, deep) = (project.at("new").display().to_string(), "x".repeat(256), "a/".repeat(33));
    files
        .assert_denied(&["../new", "a/../b", &outside, ".env", ".git/hooks/pre-commit", "a/.b", "", &long, &deep])
        .await;
    files.assert_denied(&["a/stepwell.toml", "Stepwell.TOML", "stepwell.toml/a", "a\\b", "a\0b", "a\u{1b}[0m"]).await;
    assert!(!project.at("out").exists());
    assert_eq!([files.write(&long[1..], "").await, files.write(&deep[2..], "").await], ["ok"; 2]);
}

#[tokio::test]
async fn a_read_only_folder_is_only_read() {
    let project = Project::new();
    project.open(json!({})).write("a", "x").await;
    let files = project.open(json!({ "read_only": true }));
    assert_eq!(
        [files.write("a", "").await, files.on("delete", "a").await, files.on("read", "a").await],
        ["denied", "denied", "ok"]
    );
}

#[test]
fn a_bad_table_is_refused() {
    let project = Project::new();
    fs::write(project.at("file"), "").unwrap();
    for (table, reason) in [
        (json!({ "path": "rules/out" }), "rules, which no step may use"),
        (json!({ "path": "file" }), "`path` is not a folder"),
        (json!({ "path": "" }), "`path` is empty"),
        (json!({ "quota": "lots" }), "`quota` takes a size"),
    ] {
        let error = project.try_open(table).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
