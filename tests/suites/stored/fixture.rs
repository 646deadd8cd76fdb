//! A store of format 1, which every later release must open. Never write `format-1.db` again: a new format gets a new file.
//!
//! It has the completed run `done` and the waiting run `it`, of a component with two steps: `ask` gives a question, and
//! `greet` takes the answer. Each began with an input that is large enough for a blob and a snapshot.

use stepwell::Status;
use stepwell::store::{Query, Store};

use super::*;

#[test]
fn a_store_of_format_1_is_read_whole_and_goes_on() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("runs.db"), include_bytes!("format-1.db")).unwrap();
    let step = json!({ "name": "other", "any": ["StartEvent"], "emits": ["StopEvent"] });
    let today = Manifest::new("fixture").component("steps", raw(json!({ "steps": [step] })));
    let (host, state) = (host(&folder), json!({ "seen": [1, "é"] }));
    assert!(host.store.snapshot("it").unwrap().is_some());
    host.live(async |engine| {
        let runs = engine.runs(Query::default()).await.unwrap();
        let listed: Vec<_> = runs.iter().map(|run| (&*run.id, run.status, &*run.labels["tenant"])).collect();
        assert_eq!(listed, [("it", Status::Waiting, "acme"), ("done", Status::Completed, "acme")]);

        let waiting = open(engine, today).await;
        waiting.send(say("Ada").to(&requests(&waiting).await[0].id)).await.unwrap();
        let (done, fork) = (waiting.workflow().open("done").await.unwrap(), waiting.fork(3).await.unwrap());
        for run in [done, waiting, fork] {
            assert_eq!((result(&run).await, run.state().await.unwrap()), (json!("hello"), state.clone()));
            assert_eq!(words(&run.stream().await), ["InputRequiredEvent?", "completed"]);
            assert_eq!(json!(history(&run).await[0].input[0].payload), json!({ "notes": "ab".repeat(5000) }));
            assert_eq!(history(&run).await.last().unwrap().input[0].payload.as_str(), r#"{"response":"Ada"}"#);
            assert_eq!(json!(run.replay().await.unwrap()), json!({ "matched": 2, "difference": null }));
        }
    });
}
