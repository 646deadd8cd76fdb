//! Several hosts on one store, hosts that die, and timers.

use futures_util::future::{join, join_all};
use stepwell::store::Query;
use stepwell::{Cause, Methods, Refusal, Status};

use super::*;

/// A host in which the run `it` of `question` is held at a gate.
fn owner(folder: impl AsRef<std::path::Path>, manifest: Manifest, input: Value) -> (Host, Probe) {
    let probe = Probe::default();
    let host = Host::new::<Sqlite>(folder.as_ref(), probe.clone());
    host.block_on(async |engine| {
        begin(engine, manifest, input).await;
        probe.until_blocked(1).await;
    });
    (host, probe)
}

#[test]
fn an_answer_and_its_refusal_reach_across_to_a_live_owner() {
    let (folder, idle) = (tempdir().unwrap(), Probe::default());
    let (_owner, probe) = owner(&folder, scenario("late_wait"), json!({ "key": 4 }));
    Host::new::<Sqlite>(folder.path(), idle.clone()).live(async |engine| {
        let run = recover(engine, scenario("late_wait")).await;
        assert!(matches!(run.send(say("no such kind")).await, Err(Error::Refused(Refusal::Invalid(_)))));
        run.send(reply(4, "from afar")).await.unwrap();
        probe.open_all();
        assert_eq!(result(&run).await, "from afar");
        assert_eq!(words(&run.stream().await).last().unwrap(), "completed");
    });
    assert_eq!(idle.see(|seen| seen.keys.len()), 0, "the run stayed with its owner");
}

#[tokio::test]
async fn a_host_with_none_of_a_runs_resources_can_cancel_it_but_not_resume_it() {
    let (folder, probe) = (tempdir().unwrap(), Probe::default());
    let engine = || stepwell_tests::engine().store(Sqlite::open(&folder).unwrap());
    let owned =
        begin(&engine().resource("probe", probe.clone()).build().unwrap(), scenario("late_wait"), json!({})).await;
    probe.until_blocked(1).await;
    let run = open(&engine().build().unwrap(), scenario("late_wait")).await;
    run.cancel().await.unwrap();
    probe.until(|seen| seen.dropped == ["wait"]).await;
    assert!(matches!(run.resume().await, Err(Error::Faults(_))));
    assert_eq!(owned.finish().await.unwrap().status, Status::Cancelled);
}

#[tokio::test]
async fn a_host_that_has_just_answered_a_large_run_sees_what_another_has_done_since() {
    let folder = tempdir().unwrap();
    let engine = || {
        let engine = stepwell_tests::engine().store(Sqlite::open(&folder).unwrap());
        engine.resource("probe", Probe::default()).build().unwrap()
    };
    let workflow = engine().load(scenario("keyed")).await.unwrap();
    let start = workflow.start(json!({ "n": 9 })).state(json!({ "ballast": "x".repeat(100_000) }));
    let runs = [start.id("it").await.unwrap(), open(&engine(), scenario("keyed")).await];
    assert_eq!(requests(&runs[0]).await.len(), 9);
    for (key, host) in (0..).zip([0, 0, 1, 0, 1, 1, 0, 0]) {
        runs[host].send(reply(key, &key.to_string())).await.unwrap();
        for run in [&runs[host], &runs[1 - host]] {
            assert_eq!(requests(run).await.len() as u64, 8 - key);
        }
    }
    runs[1].send(reply(8, "8")).await.unwrap();
    assert_eq!(result(&runs[0]).await, json!([0, 1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(words(&runs[0].stream().await).len(), 10);
}

#[test]
fn of_hosts_that_race_to_answer_each_request_exactly_one_is_acknowledged() {
    const REQUESTS: u64 = 40;
    let folder = tempdir().unwrap();
    let asked = park::<Sqlite>(folder.path(), scenario("keyed"), json!({ "n": REQUESTS }));
    let ready = std::sync::Barrier::new(3);
    let answer = |own: u64| {
        let host = host(&folder);
        let run = host.block_on(async |engine| open(engine, scenario("keyed")).await);
        ready.wait();
        host.live(async |_| {
            let mut won = Vec::new();
            for (key, request) in (0..).zip(&asked) {
                match run.send(reply(key, &own.to_string()).to(&request.id)).await {
                    Ok(()) => won.push(key),
                    Err(error) => assert!(matches!(error, Error::Refused(_)), "{error}"),
                }
            }
            let winners: Vec<u64> = run.finish().await.unwrap().output().unwrap();
            assert_eq!(won, (0..REQUESTS).filter(|&key| winners[key as usize] == own).collect::<Vec<_>>());
        });
    };
    std::thread::scope(|scope| (0..3).for_each(|own| drop(scope.spawn(move || answer(own)))));
}

#[test]
fn starting_an_id_that_exists_from_many_tasks_gives_each_the_run_on_its_own_code() {
    let folder = tempdir().unwrap();
    park::<Sqlite>(folder.path(), scenario("question"), json!({}));
    let rebuilt = scenario_with("question", |steps| steps.setting("workflow", "two_approvals"));
    host(&folder).live(async |engine| {
        let workflow = engine.load(rebuilt).await.unwrap();
        let pinned = workflow.open("it").await.unwrap().workflow().clone();
        for _ in 0..30 {
            let starts = (0..4).map(|_| tokio::spawn(workflow.start(json!({})).id("it").into_future()));
            let opens = (0..4).map(|_| tokio::spawn(workflow.open("it").into_future()));
            for run in join_all(starts.zip(opens).flat_map(<[_; 2]>::from)).await {
                let run = run.unwrap().unwrap();
                assert_eq!(json!(run.workflow().outline()), json!(pinned.outline()));
                assert_eq!(run.state().await.unwrap(), json!({ "asked": 1 }));
            }
            // Lets the run leave memory, so that most rounds begin without it.
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        let refusal = workflow.start(json!({ "other": 1 })).id("it").await.unwrap_err();
        assert_eq!(refusal.to_string(), "there is a run `it` already, with another input. Give another id");
        assert_eq!(engine.runs(Query::default()).await.unwrap().len(), 1);
    });
}

#[test]
fn a_run_that_three_hosts_in_a_row_died_with_waits_for_a_resume_by_hand() {
    let folder = tempdir().unwrap();
    drop(owner(&folder, scenario("counted"), json!({ "n": 1 })));
    for _ in 0..2 {
        let probe = Probe::default();
        Host::new::<Sqlite>(folder.path(), probe.clone())
            .live(async |engine| drop(join(recover(engine, scenario("counted")), probe.until_blocked(1)).await));
    }
    let probe = Probe::default();
    probe.open_all();
    Host::new::<Sqlite>(folder.path(), probe.clone()).live(async |engine| {
        let workflow = engine.load(scenario("counted")).await.unwrap();
        for _ in 0..2 {
            assert_eq!(
                workflow.recover().await.unwrap().remove(0).unwrap_err().to_string(),
                "run `it` is left as it is: three hosts in a row have died while it was at work. Resume it by hand"
            );
        }
        let run = workflow.open("it").await.unwrap();
        run.resume().await.unwrap();
        assert_eq!((result(&run).await, run.info().await.unwrap().deaths), (json!([0]), 0));
    });
}

#[test]
fn a_call_that_was_cut_off_and_is_unsafe_to_repeat_has_an_unknown_outcome() {
    let folder = tempdir().unwrap();
    drop(owner(&folder, scenario("counted"), json!({ "n": 1 })));
    let careful = Methods::new().on("gate", async |_: Value| Ok::<_, String>(())).unsafe_to_repeat("gate");
    Host::new::<Sqlite>(folder.path(), careful).live(async |engine| {
        let run = recover(engine, scenario("counted")).await;
        assert_eq!(json!(failure(&run, Cause::StepError).await)["kind"], "outcome-unknown");
    });
}

#[test]
fn a_timer_fires_after_its_run_has_left_memory_and_nobody_holds_it() {
    let folder = tempdir().unwrap();
    host(&folder).live(async |engine| {
        drop(begin(engine, scenario("timer"), json!({ "millis": 1500 })).await);
        while engine.runs(Query::default()).await.unwrap()[0].status != Status::Completed {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        assert!(result(&open(engine, scenario("timer")).await).await.as_u64() >= Some(1500));
    });
}

#[test]
fn a_deadline_that_passed_with_no_host_up_comes_before_a_late_answer() {
    let folder = tempdir().unwrap();
    host(&folder).live(async |engine| {
        begin(engine, scenario("timeout"), json!({ "millis": 300 })).await.events().next().await.unwrap();
    });
    std::thread::sleep(std::time::Duration::from_millis(310));
    host(&folder).live(async |engine| {
        let run = open(engine, scenario("timeout")).await;
        assert!(matches!(run.send(reply(1, "late")).await, Err(Error::Refused(_))));
        assert_eq!(result(&run).await, "nobody");
    });
}

#[test]
fn a_full_store_acknowledges_nothing_and_the_run_goes_on_once_there_is_room() {
    let folder = tempdir().unwrap();
    let asked = park::<Sqlite>(folder.path(), scenario("question"), json!({}));
    let full = host(&folder);
    full.store.set_room(0);
    full.block_on(async |engine| {
        let run = open(engine, scenario("question")).await;
        assert!(matches!(run.send(say("lost")).await, Err(Error::Store(_))));
        assert!(matches!(run.finish().await, Err(Error::Store(_))));
        full.store.set_room(u64::MAX);
        run.resume().await.unwrap();
        assert_eq!(requests(&run).await, asked);
        run.send(say("kept")).await.unwrap();
        assert_eq!(result(&run).await, "kept");
        assert_eq!(words(&run.stream().await), ["InputRequiredEvent?", "completed"]);
    });
}

#[test]
fn a_run_that_one_host_failed_to_store_can_be_answered_from_another() {
    let folder = tempdir().unwrap();
    park::<Sqlite>(folder.path(), scenario("question"), json!({}));
    let full = host(&folder);
    full.store.set_room(0);
    let run = full.block_on(async |engine| open(engine, scenario("question")).await);
    full.block_on(async |_| run.send(say("lost")).await.unwrap_err());
    host(&folder).live(async |engine| {
        let run = open(engine, scenario("question")).await;
        run.send(say("kept")).await.unwrap();
        assert_eq!(result(&run).await, "kept");
    });
}
