//! History, forks, replay, export and pruning.

use stepwell::store::Query;
use stepwell::{Status, Verdict};

use super::*;

#[test]
fn history_has_each_call_and_the_state_after_it() {
    host(tempdir().unwrap().path()).live(async |engine| {
        let run = begin(engine, scenario("third_time"), json!({})).await;
        run.finish().await.unwrap();
        let calls = history(&run).await;
        let outline = calls.iter().map(|call| (&*call.step, call.attempt, call.failure.is_some(), call.changes.len()));
        assert_eq!(
            outline.collect::<Vec<_>>(),
            [
                ("third_time", 1, true, 0),
                ("third_time", 2, true, 0),
                ("third_time", 3, false, 1),
                ("count_a", 1, false, 0)
            ]
        );
        let third = &calls[2];
        assert_eq!((third.verdict, &third.output), (Verdict::Committed, &calls[3].input));
        assert_eq!(json!(third.resources[0].result), 3);
        assert!(calls.iter().all(|call| call.usage.fuel > 0));
        assert_eq!(run.at(third.at - 1).await.unwrap().state, json!({}));
        assert_eq!(run.at(third.at).await.unwrap().state, json!({ "writes": 1 }));
        for outside in [0, calls[3].at + 1] {
            assert!(matches!(run.at(outside).await, Err(Error::Input(_))));
        }
    });
}

#[test]
fn a_fork_from_every_point_ends_as_the_original_did_and_leaves_it_alone() {
    let (folder, probe) = (tempdir().unwrap(), Probe::default());
    probe.open_all();
    Host::new::<Sqlite>(folder.path(), probe).live(async |engine| {
        let run = begin(engine, scenario("counted"), json!({ "n": 3 })).await;
        run.finish().await.unwrap();
        let before = run.export().await.unwrap();
        for at in 1..=run.info().await.unwrap().records {
            let fork = run.fork(at).await.unwrap();
            assert_eq!((result(&fork).await, fork.state().await.unwrap()), (json!([0, 1, 2]), json!({ "count": 3 })));
            assert_eq!(fork.replay().await.unwrap().difference, None, "from {at}");
        }
        assert!(matches!(run.fork(1).id("it").await, Err(Error::Input(_))));
        assert!(run.export().await.unwrap() == before);
    });
}

#[test]
fn a_forks_resource_calls_have_keys_of_their_own_and_a_replay_makes_none() {
    let (folder, probe) = (tempdir().unwrap(), Probe::default());
    probe.open_all();
    Host::new::<Sqlite>(folder.path(), probe.clone()).live(async |engine| {
        let run = begin(engine, scenario("counted"), json!({ "n": 1 })).await;
        run.finish().await.unwrap();
        let (info, replay) = (run.info().await.unwrap(), run.replay().await.unwrap());
        assert_eq!((replay.matched, replay.difference, probe.see(|seen| seen.keys.len())), (3, None, 2));
        assert_eq!(run.info().await.unwrap(), info);
        for at in 1..=info.records {
            run.fork(at).await.unwrap().finish().await.unwrap();
        }
        let keys = probe.see(|seen| seen.keys.clone());
        assert!(keys.len() > 4 && keys.iter().collect::<std::collections::BTreeSet<_>>().len() == keys.len());
    });
}

#[test]
fn a_fork_onto_code_that_routes_otherwise_or_lacks_a_resource_leaves_no_run() {
    host(tempdir().unwrap().path()).live(async |engine| {
        let run = begin(engine, scenario("sum"), json!({ "n": 2 })).await;
        run.finish().await.unwrap();
        let rewired = engine.load(scenario("filtered")).await.unwrap();
        assert!(run.fork(3).on(&rewired).await.unwrap_err().to_string().contains("another way at point 2"));
        let needy = engine.load(scenario_with("sum", |steps| steps.resource("missing"))).await.unwrap();
        assert!(matches!(run.fork(1).on(&needy).await, Err(Error::Faults(_))));
        assert_eq!(engine.runs(Query::default()).await.unwrap().len(), 1);
    });
}

#[test]
fn a_long_run_reads_the_same_through_snapshots_forks_and_an_import() {
    let (first, second) = (tempdir().unwrap(), tempdir().unwrap());
    let (document, expected) = host(&first).live(async |engine| {
        let run = begin(engine, scenario("sum"), json!({ "n": 2500 })).await;
        let expected = result(&run).await;
        assert_eq!(result(&run.fork(2100).await.unwrap()).await, expected);
        (run.export().await.unwrap(), expected)
    });
    host(&second).live(async |engine| {
        let run = engine.load(scenario("sum")).await.unwrap().import(&document).await.unwrap();
        assert_eq!(result(&run).await, expected);
        for at in [3, 1000, 1001, 2502] {
            assert_eq!(run.at(at).await.unwrap().state["total"], expected[at as usize - 3]);
        }
        let journal = |document: &str| serde_json::from_str::<Value>(document).unwrap()["runs"][0]["journal"].take();
        assert!(journal(&run.export().await.unwrap()) == journal(&document));
    });
}

#[test]
fn a_document_with_records_missing_or_out_of_order_never_panics_the_host() {
    host(tempdir().unwrap().path()).live(async |engine| {
        let run = begin(engine, scenario("eventful"), json!({ "n": 2 })).await;
        for key in 0..2 {
            run.idle().await.unwrap();
            run.send(reply(key, "1")).await.unwrap();
        }
        run.finish().await.unwrap();
        let mut document: Value = serde_json::from_str(&run.export().await.unwrap()).unwrap();
        let (journal, workflow) = (document["runs"][0]["journal"].as_array().unwrap().clone(), run.workflow());
        for place in (0..journal.len() - 1).step_by(3) {
            let mut changed = journal.clone();
            if place % 2 == 0 {
                drop(changed.remove(place))
            } else {
                changed.swap(place, place + 1)
            }
            (document["runs"][0]["id"], document["runs"][0]["journal"]) =
                (json!(format!("changed-{place}")), json!(changed));
            match workflow.import(&document.to_string()).await {
                Ok(run) => assert!(!history(&run).await.is_empty() && run.cancel().await.is_ok()),
                Err(error) => assert!(matches!(error, Error::Input(_)), "{error}"),
            }
        }
    });
}

#[test]
fn pruning_keeps_a_waiting_run_and_what_a_fork_needs() {
    let folder = tempdir().unwrap();
    host(&folder).live(async |engine| {
        let run = begin(engine, scenario("question"), json!({ "large": "x".repeat(50_000) })).await;
        run.idle().await.unwrap();
        assert_eq!(run.fork(1).id("fork").await.unwrap().idle().await.unwrap().status, Status::Waiting);
        run.send(say("done")).await.unwrap();
        run.finish().await.unwrap();
        assert_eq!(engine.prune(["it", "fork"]).await.unwrap(), ["it".into()]);
    });
    host(&folder).live(async |engine| {
        let rebuilt = scenario_with("question", |steps| steps.setting("workflow", "timer"));
        let workflow = engine.load(rebuilt).await.unwrap();
        assert!(matches!(workflow.open("it").await, Err(Error::UnknownRun(_))));
        let fork = workflow.open("fork").await.unwrap();
        fork.send(say("still here")).await.unwrap();
        assert_eq!(result(&fork).await, "still here");
        assert!(history(&fork).await[0].input[0].payload.as_str().len() > 50_000);
    });
}
