//! Child runs on a store. How they behave on any hosting is in the conformance suite.

use serde_json::json;
use stepwell::store::{Append, Claim, Query, Sqlite, Store};
use stepwell::{Engine, Status};
use stepwell_tests::conformance::children::{family, through_child};
use stepwell_tests::conformance::restarts::{begin, host, park, recover};
use stepwell_tests::conformance::{HostedRun, reply, requests, result, words};
use stepwell_tests::{Host, Probe};

/// Oldest first.
async fn statuses(engine: &Engine) -> Vec<Status> {
    engine.runs(Query::default()).await.unwrap().iter().rev().map(|run| run.status).collect()
}

#[test]
fn after_a_crash_the_parent_goes_on_with_the_same_child() {
    let (folder, probe) = (tempfile::tempdir().unwrap(), Probe::default());
    let input = through_child(json!([[["note", "once"], ["say", "a"], ["gate", "crash"], ["say", "b"], ["ask", 1]]]));
    Host::new::<Sqlite>(folder.path(), probe.clone()).live(async |engine| {
        begin(engine, family(), input).await.events().next().await.unwrap();
        probe.until_blocked(1).await;
    });
    probe.open_all();
    let asked = Host::new::<Sqlite>(folder.path(), probe.clone())
        .live(async |engine| requests(&recover(engine, family()).await).await);
    Host::new::<Sqlite>(folder.path(), probe.clone()).live(async |engine| {
        assert_eq!(statuses(engine).await, [Status::Waiting; 2]);
        let run = engine.open("it").await.unwrap();
        run.send(reply(1, "yes").to(&asked[0].id)).await.unwrap();
        assert_eq!((result(&run).await, probe.notes()), (json!([[1, "yes"]]), vec![json!("once")]));
        assert_eq!(words(&run.stream().await), ["Said", "Said", "Question?", "completed"]);
        assert_eq!((run.report().await.unwrap().usage.calls, run.replay().await.unwrap().difference), (6, None));
    });
}

#[test]
fn cancelling_a_waiting_parent_cancels_its_child_and_resuming_it_resumes_that() {
    let folder = tempfile::tempdir().unwrap();
    let asked = park::<Sqlite>(folder.path(), family(), through_child(json!([[["child", [[["ask", 1]]]]]])));
    host::<Sqlite>(folder.path()).live(async |engine| engine.open("it").await.unwrap().cancel().await.unwrap());
    host::<Sqlite>(folder.path()).live(async |engine| {
        assert_eq!(statuses(engine).await, [Status::Cancelled; 3]);
        let run = engine.open("it").await.unwrap();
        run.resume().await.unwrap();
        assert_eq!(requests(&run).await, asked);
        run.send(reply(1, "yes")).await.unwrap();
        assert_eq!((result(&run).await, statuses(engine).await), (json!([[["yes"]]]), vec![Status::Completed; 3]));
    });
}

#[test]
fn a_child_is_answered_only_through_its_parent_and_is_never_begun_again() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    park::<Sqlite>(folder.path(), family(), through_child(json!([[["ask", 1]]])));
    let document = host::<Sqlite>(folder.path()).live(async |engine| {
        let child = engine.open(&engine.runs(Query::default()).await.unwrap()[0].id).await.unwrap();
        assert!(child.send(reply(1, "yes")).await.unwrap_err().to_string().contains("is a child of `it`"));
        engine.open("it").await.unwrap().export().await.unwrap()
    });
    host::<Sqlite>(elsewhere.path()).live(async |engine| {
        let mut document: serde_json::Value = serde_json::from_str(&document).unwrap();
        document["runs"][1]["id"] = "no-child-of-its".into();
        let run = engine.load(family()).await.unwrap().import(&document.to_string()).await.unwrap();
        run.send(reply(1, "yes")).await.unwrap();
        assert_eq!(run.finish().await.unwrap().failure.unwrap().kind.as_deref(), Some("child-lost"));
        assert_eq!(statuses(engine).await, [Status::Failed]);
    });
}

#[test]
fn an_exported_run_goes_on_elsewhere_with_its_children_and_theirs() {
    let (folder, elsewhere, probe) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), Probe::default());
    park::<Sqlite>(folder.path(), family(), through_child(json!([[["child", [[["note", "once"], ["ask", 1]]]]]])));
    let document =
        host::<Sqlite>(folder.path()).live(async |engine| engine.open("it").await.unwrap().export().await.unwrap());
    Host::new::<Sqlite>(elsewhere.path(), probe.clone()).live(async |engine| {
        let run = engine.load(family()).await.unwrap().import(&document).await.unwrap();
        assert_eq!(statuses(engine).await, [Status::Waiting; 3]);
        run.send(reply(1, "yes")).await.unwrap();
        assert_eq!((result(&run).await, probe.notes()), (json!([[[1, "yes"]]]), vec![]));
    });
}

#[test]
fn with_its_manifest_gone_a_family_is_cancelled_and_pruned_but_no_child_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["stepwell.toml", "family.py"] {
        std::fs::copy(stepwell_tests::root().join("tests/guests/family").join(file), folder.path().join(file)).unwrap();
    }
    let manifest = stepwell::Manifest::open(&folder).unwrap();
    park::<Sqlite>(folder.path(), manifest, through_child(json!([[["child", [[["ask", 1]]]]]])));
    std::fs::remove_file(folder.path().join("stepwell.toml")).unwrap();
    host::<Sqlite>(folder.path()).live(async |engine| {
        engine.open("it").await.unwrap().cancel().await.unwrap();
        assert_eq!(statuses(engine).await, [Status::Cancelled; 3]);
        let children = engine.runs(Query::default().most(2)).await.unwrap();
        assert_eq!(engine.prune(children.into_iter().map(|run| run.id)).await.unwrap(), []);
        assert_eq!(engine.prune(["it"]).await.unwrap().len(), 3);
    });
}

#[test]
fn pruning_a_run_takes_the_child_that_a_crash_left_waiting() {
    let folder = tempfile::tempdir().unwrap();
    park::<Sqlite>(folder.path(), family(), through_child(json!([[["ask", 1]]])));
    let host = host::<Sqlite>(folder.path());
    let Claim::Claimed(run) = host.store.claim("it").unwrap() else { panic!("its host is dead") };
    let mut ended = Append::new(*run.clone(), run.records, Vec::new());
    (ended.run.status, ended.release) = (Status::Cancelled, true);
    host.store.append(&[ended]).unwrap();
    host.live(async |engine| {
        assert_eq!(statuses(engine).await, [Status::Cancelled, Status::Waiting]);
        assert_eq!((engine.prune(["it"]).await.unwrap().len(), statuses(engine).await), (2, vec![]));
    });
}

#[test]
fn a_fork_has_a_child_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    park::<Sqlite>(folder.path(), family(), through_child(json!([[["ask", 1]]])));
    host::<Sqlite>(folder.path()).live(async |engine| {
        let run = engine.open("it").await.unwrap();
        let fork = run.fork(run.info().await.unwrap().records).await.unwrap();
        for (run, text) in [(&fork, "fork"), (&run, "original")] {
            run.send(reply(1, text).to(&requests(run).await[0].id)).await.unwrap();
            assert_eq!(result(run).await, json!([[text]]));
        }
    });
}

#[test]
fn a_child_that_cannot_be_loaded_keeps_its_parent_from_starting() {
    let folder = tempfile::tempdir().unwrap();
    host::<Sqlite>(folder.path()).live(async |engine| {
        let workflow = engine.load(family().resource("child", json!({ "path": "gone" }))).await.unwrap();
        let error = workflow.start(json!({ "lanes": [] })).await.unwrap_err().to_string();
        assert!(
            error.starts_with("the resource `child` cannot be used") && error.contains("gone: no such file"),
            "{error}"
        );
    });
}

#[test]
fn pruning_a_run_removes_its_children_and_theirs_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    host::<Sqlite>(folder.path()).live(async |engine| {
        let input = through_child(json!([[["child", [[]]], ["child", [[]]]]]));
        let run = begin(engine, family(), input.clone()).await;
        let other = run.workflow().start(input).id("it2").await.unwrap();
        assert_eq!(result(&run).await, result(&other).await);
        assert_eq!(statuses(engine).await, [Status::Completed; 8]);
        assert_eq!((engine.prune(["it"]).await.unwrap().len(), statuses(engine).await.len()), (4, 4));
        assert_eq!((engine.prune(["it2"]).await.unwrap().len(), statuses(engine).await.len()), (4, 0));
    });
}
