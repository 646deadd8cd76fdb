//! The store's file: who can read it, and what is refused in its place.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn only_its_owner_can_read_a_store() {
    let folder = tempdir().unwrap();
    let (made, given) = (folder.path().join("new/runs.db"), folder.path().join("empty.db"));
    fs::write(&given, "").unwrap();
    let mode = |path: &std::path::Path| fs::metadata(path).ok().map(|file| file.permissions().mode() & 0o777);
    for path in [&made, &given] {
        let _store = Sqlite::open(path).unwrap();
        let modes: Vec<_> = Sqlite::files_of(path).iter().filter_map(|file| mode(file)).collect();
        assert_eq!(modes, [0o600, 0o600, 0o600, 0o700]);
    }
    assert_eq!(mode(made.parent().unwrap()), Some(0o700));
}

#[test]
fn a_newer_foreign_or_damaged_file_is_refused_by_name_and_left_as_it_is() {
    let folder = tempdir().unwrap();
    drop(Sqlite::open(&folder).unwrap());
    let good = fs::read(folder.path().join("runs.db")).unwrap();
    let with = |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    // SQLite's header has the user's version at byte 60, and the application's id at 68.
    for (name, bytes, reason) in [
        ("newer.db", with(60, &[0, 0, 0, 2]), "has format 2, and this release reads format 1"),
        ("foreign.db", with(68, b"else"), "is another program's database"),
        ("unmarked.db", with(60, &[0; 12]), "is another program's database"),
        ("notes.txt", b"Remember the milk.\n".repeat(50), "is not a Stepwell store"),
        ("short.txt", b"x".into(), "is not a Stepwell store"),
        ("cut.db", good[..good.len() / 2].into(), "is damaged"),
        ("garbled.db", with(100, &[0xff; 2000]), "is damaged"),
    ] {
        let path = folder.path().join(name);
        fs::write(&path, &bytes).unwrap();
        let message = Sqlite::open(&path).expect_err(name).to_string();
        assert!(message.starts_with(&format!("the store `{}` {reason}", path.display())), "{message}");
        assert!(fs::read(&path).unwrap() == bytes, "{name} was changed");
    }
}

#[test]
fn a_run_with_a_flipped_bit_is_refused_and_the_others_go_on() {
    let folder = tempdir().unwrap();
    host(&folder).live(async |engine| {
        let run = begin(engine, scenario("question"), json!({ "mark": "a needle to find" })).await;
        run.workflow().start(json!({})).id("other").await.unwrap().idle().await.unwrap();
        run.idle().await.unwrap();
    });
    let path = folder.path().join("runs.db");
    let mut bytes = fs::read(&path).unwrap();
    for at in 0..bytes.len() {
        bytes[at] ^= u8::from(bytes[at..].starts_with(b"a needle to find"));
    }
    fs::write(&path, bytes).unwrap();
    host(&folder).live(async |engine| {
        let run = open(engine, scenario("question")).await;
        let message = run.send(say("hello")).await.unwrap_err().to_string();
        assert!(message.starts_with("run `it` is damaged in the store") && message.contains("runs.db"), "{message}");
        let other = run.workflow().open("other").await.unwrap();
        other.send(say("hello")).await.unwrap();
        assert_eq!(result(&other).await, "hello");
    });
}

#[test]
fn a_backup_with_a_rollback_journal_is_put_back_in_wal_mode() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("runs.db");
    drop(Sqlite::open(&path).unwrap());
    // SQLite's header has 2 at bytes 18 and 19 for WAL, and 1 for a rollback journal.
    let mut bytes = fs::read(&path).unwrap();
    bytes[18..20].fill(1);
    fs::write(&path, bytes).unwrap();
    drop(Sqlite::open(&path).unwrap());
    assert_eq!(fs::read(&path).unwrap()[18..20], [2, 2]);
}

#[test]
fn pruning_gives_back_more_room_than_one_commit_frees() {
    let folder = tempdir().unwrap();
    host(&folder).live(async |engine| {
        let run = begin(engine, scenario("question"), json!({ "large": "x".repeat(10 << 20) })).await;
        run.cancel().await.unwrap();
        assert_eq!(engine.prune(["it"]).await.unwrap().len(), 1);
        assert!(fs::metadata(folder.path().join("runs.db")).unwrap().len() < 100_000);
    });
}
