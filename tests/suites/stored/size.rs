//! How much a run stores.

use stepwell::{Limit, Status};

use super::*;

#[test]
fn a_large_payload_that_passes_through_many_steps_is_stored_once() {
    let folder = tempdir().unwrap();
    host(&folder).live(async |engine| {
        let run = begin(engine, scenario("relay"), json!({ "hops": 100, "bytes": 300_000 })).await;
        assert_eq!(result(&run).await, 150_000);
        assert!((300_000..400_000).contains(&run.info().await.unwrap().bytes));
        assert_eq!(run.replay().await.unwrap().matched, 102);
    });
    let code = std::fs::metadata(stepwell_tests::guest("scenarios")).unwrap().len();
    assert!(std::fs::metadata(folder.path().join("runs.db")).unwrap().len() < code + 600_000);
}

#[test]
fn a_run_that_stores_more_than_its_limit_fails_and_goes_on_under_a_higher_one() {
    let folder = tempdir().unwrap();
    let limited = |bytes| scenario("late_wait").limit(Limit::RunJournal, bytes);
    let input = |bytes| json!({ "key": 1, "large": "x".repeat(bytes) });
    let probe = Probe::default();
    Host::new::<Sqlite>(folder.path(), probe.clone()).live(async |engine| {
        let run = begin(engine, limited(50_000), input(51_000)).await;
        assert_eq!(run.finish().await.unwrap().failure.unwrap().limit, Some(Limit::RunJournal));
        probe.open_all();
        let within = run.workflow().start(input(45_000)).await.unwrap();
        within.send(reply(1, "within")).await.unwrap();
        assert_eq!(result(&within).await, "within");
    });
    Host::new::<Sqlite>(folder.path(), probe).live(async |engine| {
        let run = open(engine, limited(200_000)).await;
        run.resume().await.unwrap();
        run.send(reply(1, "raised")).await.unwrap();
        assert_eq!(result(&run).await, "raised");
    });
}

#[test]
fn a_run_that_only_ever_waits_is_held_to_the_limit_too() {
    host(tempdir().unwrap().path()).live(async |engine| {
        let run = begin(engine, scenario("keyed").limit(Limit::RunJournal, 50_000), json!({ "n": 1 })).await;
        let mut early = 1..100;
        while run.idle().await.unwrap().status == Status::Waiting {
            let key = early.next().expect("the run never met its limit");
            let sent = run.send(reply(key, &"x".repeat(3000))).await;
            assert!(matches!(sent, Ok(()) | Err(Error::Refused(stepwell::Refusal::Ended))), "{sent:?}");
        }
        assert_eq!(run.finish().await.unwrap().failure.unwrap().limit, Some(Limit::RunJournal));
    });
}
