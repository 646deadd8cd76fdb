//! What only a folder has: sharing it, and finding it as a kill left it.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use insta::assert_snapshot;
use serde_json::json;

use super::{Index, Place, one};

fn folder(place: &Place) -> PathBuf {
    place.folder.path().join("index")
}

fn copy(from: &Path, to: &Path) {
    assert!(std::process::Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

/// What a kill would leave now, while the index is still open.
fn as_if_killed(place: &Place) -> Place {
    let left = Place::embedded();
    copy(&folder(place), &folder(&left));
    left
}

#[tokio::test]
async fn what_was_acknowledged_is_on_disk() {
    let place = Place::embedded();
    let index = place.open();
    index.put(&[("a", "apple"), ("b", "banana")]).await;
    index.put(&[("a", "apricot")]).await;
    index.call("delete", json!({ "ids": ["b"] })).await.unwrap();
    let left = as_if_killed(&place);
    assert_eq!((left.open().find("apricot").await, left.open().find("apple banana").await), (vec!["a".into()], vec![]));
    assert_eq!(fs::read_to_string(folder(&place).join(".gitignore")).unwrap(), "*\n");
}

#[tokio::test]
async fn a_kill_while_optimising_leaves_no_document_twice() {
    let place = Place::embedded();
    let index = place.open();
    index.put(&[("a", "apple"), ("b", "banana")]).await;
    let left = as_if_killed(&place);
    let segments = folder(&left).join("segments");
    let segment = fs::read_dir(&segments).unwrap().next().unwrap().unwrap().path();
    copy(&segment, &segments.join("7c9e6679-7425-40de-944b-e07fc1f90ae7"));
    fs::write(folder(&left).join("stepwell-unfinished.json"), r#"{"upsert": {"poi"#).unwrap();
    let index = left.open();
    assert_eq!((index.count().await, index.find("apple").await), (json!(2), vec!["a".into()]));
}

#[tokio::test]
async fn a_write_that_was_cut_off_is_finished() {
    let place = Place::embedded();
    let index = place.open();
    index.put(&[("a", "apple")]).await;
    let left = as_if_killed(&place);
    let delete = json!({ "delete": { "filter": { "must_not": [{ "has_id": [0] }] } } });
    fs::write(folder(&left).join("stepwell-unfinished.json"), delete.to_string()).unwrap();
    assert_eq!(left.open().count().await, 0);
}

#[tokio::test]
async fn loads_in_one_process_share_a_folder_however_it_is_spelled() {
    let place = Place::embedded();
    let write = async |n: usize| {
        // With no time to wait, they could not take turns.
        let path = folder(&place).join("../index/".repeat(n));
        let manifest = place.manifest(json!({ "path": path, "wait": "1ms" }));
        let index = Index::of(&stepwell_tests::engine().build().unwrap(), &manifest);
        index.put(&[(&n.to_string(), "text")]).await;
        index
    };
    assert_eq!(join_all((0..8).map(write)).await[0].count().await, 8);
}

#[tokio::test]
async fn an_owner_that_does_not_let_go_is_an_error_to_try_again() {
    let place = Place::embedded();
    fs::create_dir(folder(&place)).unwrap();
    let owner = fs::File::create(folder(&place).join("stepwell-owner.lock")).unwrap();
    owner.lock().unwrap();
    let index = Index::of(&stepwell_tests::engine().build().unwrap(), &place.manifest(json!({ "wait": "1ms" })));
    let error = index.call("upsert", one("a", "apple")).await.unwrap_err();
    assert_eq!((&*error.kind, error.retryable), ("busy", true));
    assert_snapshot!(error.message, @"the index in `index` is in use by another process, which has not let go of it. Try again, or raise `wait`");
    owner.unlock().unwrap();
    index.put(&[("a", "apple")]).await;
}

#[tokio::test]
async fn a_folder_of_other_files_is_left_alone() {
    let place = Place::embedded();
    fs::create_dir(folder(&place)).unwrap();
    fs::write(folder(&place).join("notes.md"), "mine").unwrap();
    assert_snapshot!(place.open().refused("upsert", one("a", "apple")).await, @"storage: the index in `index` cannot be used: that folder has other files. Set `path` to a new one");
    assert_eq!(fs::read_dir(folder(&place)).unwrap().count(), 1);
}

#[tokio::test]
async fn an_index_that_is_removed_while_it_is_open_starts_anew() {
    let place = Place::embedded();
    let index = place.open();
    index.put(&[("a", "apple")]).await;
    fs::remove_dir_all(folder(&place)).unwrap();
    assert_eq!(index.count().await, 0);
    index.put(&[("b", "banana")]).await;
    assert_eq!(index.find("apple banana").await, ["b"]);
}

#[tokio::test]
async fn a_damaged_index_is_an_error() {
    let place = Place::embedded();
    let index = place.open();
    index.put(&[("a", "apple")]).await;
    let left = as_if_killed(&place);
    let segment = fs::read_dir(folder(&left).join("segments")).unwrap().next().unwrap().unwrap().path();
    fs::write(segment.join("segment.json"), "{").unwrap();
    assert!(left.open().refused("count", json!({})).await.starts_with("storage: the index in `index` cannot be used"));
}

#[tokio::test]
async fn it_is_optimised_as_it_grows_and_still_takes_changes() {
    let place = Place::embedded();
    let index = place.open();
    let filling = Vec::from_iter((0..1000).map(|n| n.to_string())).join(" ");
    let document = |n| json!({ "id": format!("{n}"), "text": format!("x{n} {filling}"), "payload": { "n": n } });
    index.call("upsert", json!({ "documents": Vec::from_iter((0..700).map(document)) })).await.unwrap();
    assert!(fs::read_dir(folder(&place).join("segments")).unwrap().count() > 1, "it has sealed a segment");
    index.put(&[("699", "apple")]).await;
    index.call("delete", json!({ "filter": { "n": [0, 698] } })).await.unwrap();

    let left = as_if_killed(&place);
    let index = left.open();
    assert_eq!((index.count().await, index.find("x0 x698 x699").await), (json!(698), vec![]));
    assert_eq!(index.ids(json!({ "query": "500", "filter": { "n": 697 } })).await, ["697"]);
    assert!(fs::read_dir(folder(&left).join("wal")).unwrap().count() <= 3, "the log is trimmed");
    index.put(&[("699", "banana"), ("697", "cherry")]).await;
    assert_eq!((index.find("apple x697").await, index.find("banana cherry").await.len()), (vec![], 2));
}

#[tokio::test]
async fn a_long_file_loses_no_line() {
    let place = Place::embedded();
    let (index, docs) = (place.open(), place.folder.path().join("docs"));
    let lines = Vec::from_iter((1..=800).map(|n| format!("- {n} {}", "é".repeat(42))));
    fs::create_dir(&docs).unwrap();
    fs::write(docs.join("list.md"), lines.join("\n")).unwrap();
    stepwell_resources::index::Folder::list(docs).await.unwrap().load(&index.0, || {}).await.unwrap();
    let mut found = index.call("search", json!({ "query": "é".repeat(42), "limit": 100 })).await.unwrap();
    let hits = found["hits"].as_array_mut().unwrap();
    hits.sort_by_key(|hit| hit["payload"]["chunk"].as_u64());
    let mut rest = &lines[..];
    for hit in hits {
        assert_eq!(hit["payload"]["line"], lines.len() - rest.len() + 1);
        let own = Vec::from_iter(hit["text"].as_str().unwrap().lines());
        assert_eq!(rest.split_off(..own.len()).unwrap(), own);
    }
    assert!(rest.is_empty(), "{rest:?}");
}
