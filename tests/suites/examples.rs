//! The small workflows in `steps/`.

use serde_json::{Value, json};
use stepwell::{Manifest, Run};
use stepwell_tests::conformance::say;
use stepwell_tests::{build_workflow, engine};

async fn start(manifest: Manifest, input: Value) -> Run {
    engine().build().unwrap().load(manifest).await.unwrap().start(input).await.unwrap()
}

fn example(name: &str) -> Manifest {
    Manifest::open(build_workflow(name)).unwrap()
}

async fn result(run: Run) -> Value {
    run.finish().await.unwrap().output().unwrap()
}

#[tokio::test]
async fn square_root_loops_until_it_is_close() {
    for number in [0.0, 0.25, 2.0, 1e300_f64] {
        let root =
            result(start(example("square-root"), json!({ "number": number })).await).await["root"].as_f64().unwrap();
        assert!((root - number.sqrt()).abs() <= number.sqrt() * 1e-15, "{root}");
    }
}

#[tokio::test]
async fn word_count_adds_up_every_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("inner")).unwrap();
    for (name, text) in [("a.txt", "\u{feff}One fish, two fish\r\n"), ("inner/b.md", "Fish: one"), ("c.log", "two two")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let run = start(example("word-count").remount("input", folder.path()).unwrap(), json!({ "top": 2 })).await;
    assert_eq!(result(run).await, json!({ "files": 2, "top": [["fish", 3], ["one", 2]] }));
}

#[tokio::test]
async fn approval_asks_only_about_large_expenses() {
    let small = start(example("approval"), json!({ "item": "pen", "amount": 3 })).await;
    assert_eq!(result(small).await, json!({ "approved": true, "by": "the limit" }));
    let large = start(example("approval"), json!({ "item": "boat", "amount": 9000 })).await;
    large.send(say("no").to(&large.idle().await.unwrap().requests[0].id)).await.unwrap();
    assert_eq!(result(large).await, json!({ "approved": false, "by": "a person" }));
}
