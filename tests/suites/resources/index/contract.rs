//! What holds on either back end, with no model.

use std::fs;

use serde_json::{Value, json};
use stepwell_resources::index::Folder;

use super::{Place, one};

const NONE: [&str; 0] = [];

pub async fn an_index_that_was_never_written_is_empty(place: &Place) {
    let index = place.open();
    assert_eq!(index.find("anything").await, NONE);
    assert_eq!(index.call("delete", json!({ "ids": ["a"] })).await.unwrap(), json!({}));
    assert_eq!(index.0.probe().await.unwrap(), "0 documents, searched by words");
    assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 0);
}

pub async fn an_id_is_any_string_and_names_one_document(place: &Place) {
    let index = place.open();
    index.put(&[("", "apple"), ("0", "banana"), ("../ü \0", "cherry"), ("marks", "--- ???")]).await;
    let payload = json!({ "id": 7, "text": null, "tags": ["x"], "deep": { "half": 0.5 } });
    let documents = json!([{ "id": "0", "text": "lime" }, { "id": "0", "text": "mango", "payload": payload }]);
    assert_eq!(index.call("upsert", json!({ "documents": documents })).await.unwrap(), json!({ "count": 1 }));
    let mut found = index.call("search", json!({ "query": "banana lime mango" })).await.unwrap();
    assert!(found["hits"][0]["score"].take().as_f64().unwrap() > 0.0);
    assert_eq!(found, json!({ "hits": [{ "id": "0", "text": "mango", "score": null, "payload": payload }] }));
    assert_eq!(index.find("banana").await, NONE);
    assert_eq!(index.0.probe().await.unwrap(), "4 documents, searched by words");
    index.call("delete", json!({ "ids": ["", "unknown"] })).await.unwrap();
    index.call("delete", json!({ "ids": [] })).await.unwrap();
    assert_eq!(index.find("apple cherry").await, ["../ü \0"]);
    for nothing in [json!({ "query": "" }), json!({ "query": "???" }), json!({ "query": "mango", "limit": 0 })] {
        assert_eq!(index.ids(nothing).await, NONE);
    }
}

pub async fn rare_words_and_whole_identifiers_count_most(place: &Place) {
    let index = place.open();
    index
        .put(&[
            ("bucket", "resource \"aws_s3_bucket\" \"logs\" takes force_destroy, object_lock_enabled and tags"),
            ("policy", "aws_s3_bucket_policy: the bucket of an aws s3 bucket policy"),
            ("prose", "On AWS an S3 bucket is a bucket in S3, and AWS bills for each S3 bucket"),
            ("queue", "aws_sqs_queue has a zebra"),
            ("chatter", "What is the way? What is it that is there?"),
        ])
        .await;
    assert_eq!(index.find("aws_s3_bucket").await[0], "bucket");
    assert_eq!(index.find("Unsupported argument in aws_s3_bucket.logs").await[0], "bucket");
    assert_eq!(index.find("aws_s3_bucket_policy").await[0], "policy");
    assert_eq!(index.find("bucket zebra").await[0], "queue");
    assert_eq!(index.find("forceDestroy").await, ["bucket"]);
    assert_eq!(index.find("What is the zebra?").await, ["queue"]);
    assert_eq!(index.find("what").await, ["chatter"]);
    assert_eq!(index.ids(json!({ "query": "aws", "limit": 2 })).await.len(), 2);
}

pub async fn words_are_found_in_other_forms_and_scripts(place: &Place) {
    let index = place.open();
    let documents = [
        ("en", "Retrying requests on GitHub"),
        ("fr", "Le cafe\u{301} ﬁltre"),
        ("ru", "Очередь задач"),
        ("ja", "東京のサーバーでwasmを動かす"),
    ];
    index.put(&documents).await;
    let found = [("retried", "en"), ("github", "en"), ("CAFÉ", "fr"), ("cafe", "fr"), ("filtre", "fr")];
    for (query, id) in found.into_iter().chain([("очередь", "ru"), ("サーバー", "ja"), ("wasm", "ja")]) {
        assert_eq!(index.find(query).await, [id], "{query}");
    }
}

pub async fn what_was_deleted_does_not_upset_the_ranking(place: &Place) {
    let (index, old) = (place.open(), Vec::from_iter((0..50).map(|n| n.to_string())));
    index.put(&Vec::from_iter(old.iter().map(|id| (&**id, "zebra")))).await;
    index.put(&[("much", "zebra zebra zebra"), ("little", "one zebra among other animals"), ("none", "horse")]).await;
    index.call("delete", json!({ "ids": old })).await.unwrap();
    assert_eq!(index.find("zebra").await, ["much", "little"]);
}

pub async fn filters_hold_for_search_count_and_delete(place: &Place) {
    let index = place.open();
    let payloads = [
        ("a", json!({ "cloud": "aws", "year": 2020, "ok": true, "labels": ["x", "y"], "by": { "age": 3 } })),
        ("b", json!({ "cloud": "azure", "year": 2021.0, "ok": false, "odd key[0]": 1.5, "big": u64::MAX })),
        ("c", json!({ "cloud": "AWS", "year": "2020", "ok": null, "big": u64::MAX - 1 })),
    ];
    let documents = payloads.map(|(id, payload)| json!({ "id": id, "text": "storage", "payload": payload }));
    index.call("upsert", json!({ "documents": documents })).await.unwrap();
    for (filter, wanted) in [
        (json!(null), "abc"),
        (json!({}), "abc"),
        (json!({ "cloud": "aws" }), "a"),
        (json!({ "cloud": ["aws", "azure", 1] }), "ab"),
        (json!({ "cloud": [] }), ""),
        (json!({ "cloud": "aws", "ok": false }), ""),
        (json!({ "ok": null }), "c"),
        (json!({ "year": [2020.0, 2021] }), "ab"),
        (json!({ "year": { "gte": 2020, "lt": 2021 } }), "a"),
        (json!({ "year": { "gt": 2020, "lte": 2021 } }), "b"),
        (json!({ "labels": "y" }), "a"),
        (json!({ "by.age": 3 }), "a"),
        (json!({ "by.age": { "gt": 2.5 } }), "a"),
        (json!({ "odd key[0]": { "lt": 2 } }), "b"),
        (json!({ "big": u64::MAX }), "b"),
        (json!({ "id": "a" }), ""),
    ] {
        let mut ids = index.ids(json!({ "query": "storage", "filter": filter })).await;
        ids.sort();
        assert_eq!(ids.concat(), wanted, "{filter}");
        assert_eq!(index.call("count", json!({ "filter": filter })).await.unwrap()["count"], wanted.len(), "{filter}");
    }
    index.call("delete", json!({ "ids": ["a", "c"], "filter": { "cloud": ["aws", "azure"] } })).await.unwrap();
    assert_eq!(index.count().await, 2);
    index.call("delete", json!({ "filter": { "year": { "gt": 0 } } })).await.unwrap();
    assert_eq!(index.find("storage").await, ["c"]);
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!({ "in": inner }))
}

pub async fn bad_arguments_are_refused_and_nothing_is_written(place: &Place) {
    let (index, good) = (place.open(), json!({ "id": "good", "text": "text" }));
    let with = |payload| json!({ "documents": [good, { "id": "a", "text": "text", "payload": payload }, good] });
    for (method, arguments, said) in [
        ("upsert", with(json!([1])), "expected a map"),
        ("upsert", with(nested(33)), "the depth of the payload of the document `a` is 33; the most is 32"),
        ("upsert", with(json!({ "many": vec![0; 4097] })), "is 4097; the most is 4096"),
        ("upsert", with(json!({ "long": "x".repeat(256 << 10) })), "the most is 262144"),
        ("upsert", one("a", " \n"), "the text of the document `a` is blank"),
        ("upsert", one("a", &"x".repeat((1 << 20) + 1)), "is 1048577; the most is 1048576"),
        ("upsert", one(&"x".repeat(8193), "text"), "is 8193; the most is 8192"),
        ("upsert", json!({ "documents": vec![&good; 10_001] }), "the number of documents is 10001"),
        ("upsert", json!({ "documents": [{ "id": "a", "text": "text", "vector": [] }] }), "unknown field `vector`"),
        ("delete", json!({}), "`delete` needs `ids`, or a `filter` with a field"),
        ("delete", json!({ "filter": {} }), "`delete` needs"),
        ("delete", json!({ "filter": { "a": {} } }), "the filter on `a` must be"),
        ("delete", json!({ "filter": { "a": { "gt": null } } }), "the filter on `a` must be"),
        ("count", json!({ "filter": { "a": { "gt": 1, "ne": 2 } } }), "the filter on `a` must be"),
        ("count", json!({ "filter": { "a": [[1]] } }), "the filter on `a` must be"),
        ("count", json!({ "filter": { "a": vec![0; 1025] } }), "is 1025; the most is 1024"),
        ("count", json!({ "filter": { "a\"": { "gt": 1 } } }), "a range cannot be on `a\"`"),
        ("search", json!({ "query": "a", "limit": 101 }), "`limit` is 101; the most is 100"),
        ("search", json!({ "query": "a".repeat(65_537) }), "the most is 65536"),
        ("search", json!({ "query": "a", "top": 1 }), "unknown field `top`"),
    ] {
        let refusal = index.refused(method, arguments).await;
        assert!(refusal.starts_with("bad-arguments: ") && refusal.contains(said), "{refusal}");
    }
    let mut from_step = stepwell::ResourceCall::new("loaded", json!("docs"));
    from_step.step = "step".into();
    assert_eq!(index.0.call(from_step).await.unwrap_err().kind, "unknown-method");
    assert_eq!(index.count().await, 0);
}

pub async fn what_is_just_within_the_limits_is_taken(place: &Place) {
    let index = place.open();
    let (id, text) = ("x".repeat(8192), format!("{} end", "x".repeat((1 << 20) - 4)));
    let documents = json!([
        { "id": id, "text": text, "payload": nested(32) },
        { "id": "many", "text": "end", "payload": { "many": Vec::from_iter(0..4096) } },
    ]);
    index.call("upsert", json!({ "documents": documents })).await.unwrap();
    assert_eq!(index.ids(json!({ "query": "end ".repeat(16_384), "limit": 100 })).await.len(), 2);
    let filter = json!({ "many": Vec::from_iter(4095..4095 + 1024) });
    assert_eq!(index.ids(json!({ "query": "end", "filter": filter })).await, ["many"]);
}

pub async fn loading_again_follows_the_folder_and_leaves_the_rest(place: &Place) {
    let (index, root) = (place.open(), place.folder.path());
    let write = |path: &str, text: &str| {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    };
    let load = async |folder: &str| {
        let loaded = Folder::list(root.join(folder)).await.unwrap().load(&index.0, || {}).await.unwrap();
        (loaded.chunks, loaded.written, loaded.removed)
    };
    let section = |title: &str| format!("# {title}\n\n{}\n\n", "Some filling. ".repeat(50));
    write("docs/guide.md", &["Alpha", "Beta", "Gamma"].map(section).concat());
    write("docs/sub/gone.txt", "delta");
    write("other/docs/sub/gone.txt", "epsilon");
    assert_eq!((load("docs").await, load("other/docs").await), ((4, 4, 0), (1, 1, 0)));
    let hit = index.call("search", json!({ "query": "beta" })).await.unwrap()["hits"][0].take();
    assert_eq!(hit["payload"], json!({ "path": "docs/guide.md", "chunk": 1, "line": 5 }));
    assert_eq!(hit["text"], section("Beta").trim());
    let own = json!({ "id": "own", "text": "zeta", "payload": hit["payload"] });
    index.call("upsert", json!({ "documents": [own] })).await.unwrap();
    assert_eq!(load("other/../docs/").await, (4, 0, 0));

    write("docs/guide.md", &["Alpha", "Omega"].map(section).concat());
    fs::remove_file(root.join("docs/sub/gone.txt")).unwrap();
    assert_eq!(load("docs").await, (2, 1, 2));
    assert_eq!(index.find("beta gamma delta").await, NONE);
    assert_eq!(index.find("alpha omega epsilon zeta").await.len(), 4);
}
