//! Runs that outlive their host. A restart is a new [`Host`] on the same store.

use std::path::Path;

use stepwell::{Engine, Limit, Mount, Run, Status};

use super::*;
use crate::Host;
use crate::store::Storing;

/// Starts the run `it`.
pub async fn begin(engine: &Engine, manifest: Manifest, input: Value) -> Run {
    engine.load(manifest).await.unwrap().start(input).id("it").await.unwrap()
}

/// Does what a host does at start-up, and gives the run `it`.
pub async fn recover(engine: &Engine, manifest: Manifest) -> Run {
    let workflow = engine.load(manifest).await.unwrap();
    workflow.recover().await.unwrap().into_iter().for_each(|tried| drop(tried.unwrap()));
    workflow.open("it").await.unwrap()
}

/// Leaves the run `it` waiting, in a store with no host. Gives its requests.
pub fn park<S: Storing>(folder: &Path, manifest: Manifest, input: Value) -> Vec<Request> {
    host::<S>(folder).live(async |engine| requests(&begin(engine, manifest, input).await).await)
}

/// A host whose probe nobody looks at.
pub fn host<S: Storing>(folder: &Path) -> Host {
    Host::new::<S>(folder, Probe::default())
}

pub fn s37_a_question_is_answered_after_a_restart_with_no_second_prompt<S: Storing>(folder: &Path) {
    let asked = park::<S>(folder, scenario("question"), json!({}));
    host::<S>(folder).live(async |engine| {
        let run = recover(engine, scenario("question")).await;
        assert_eq!(requests(&run).await, asked);
        run.send(say("Ada")).await.unwrap();
        assert_eq!((result(&run).await, run.state().await.unwrap()), (json!("Ada"), json!({ "asked": 1 })));
        assert_eq!(words(&run.stream().await), ["InputRequiredEvent?", "completed"]);
    });
}

pub fn s38_after_a_restart_an_answer_ends_only_its_own_wait<S: Storing>(folder: &Path) {
    let asked = park::<S>(folder, scenario("keyed"), json!({ "n": 2 }));
    host::<S>(folder).live(async |engine| {
        let run = recover(engine, scenario("keyed")).await;
        run.send(reply(1, "11")).await.unwrap();
        assert_eq!(requests(&run).await, asked[..1]);
        run.send(reply(0, "10")).await.unwrap();
        assert_eq!(result(&run).await, json!([10, 11]));
    });
}

pub fn s39_a_deadline_fires_after_a_restart<S: Storing>(folder: &Path) {
    host::<S>(folder).live(async |engine| {
        begin(engine, scenario("timeout"), json!({ "millis": 2000 })).await.events().next().await.unwrap();
    });
    host::<S>(folder).live(async |engine| {
        let run = recover(engine, scenario("timeout")).await;
        assert_eq!(result(&run).await, "nobody");
        assert_eq!(words(&run.stream().await), ["Question?", "completed"]);
    });
}

pub fn s40_a_cancelled_fan_out_resumes_with_only_its_unfinished_items<S: Storing>(folder: &Path) {
    let probe = Probe::default();
    Host::new::<S>(folder, probe.clone()).live(async |engine| {
        let run = begin(engine, scenario("counted"), json!({ "n": 6 })).await;
        probe.open(0);
        probe.open(2);
        probe.until(|seen| seen.notes.len() == 6 && seen.blocked.len() == 4 && seen.keys.len() == 12).await;
        run.cancel().await.unwrap();
        assert_eq!(run.state().await.unwrap(), json!({ "count": 2 }));
    });
    let later = Probe::default();
    later.open_all();
    Host::new::<S>(folder, later.clone()).live(async |engine| {
        let run = recover(engine, scenario("counted")).await;
        assert_eq!(run.report().await.unwrap().status, Status::Cancelled);
        run.resume().await.unwrap();
        assert_eq!(result(&run).await, json!([0, 1, 2, 3, 4, 5]));
        assert_eq!(run.state().await.unwrap(), json!({ "count": 6 }));
    });
    let (before, again) = (probe.see(|seen| seen.keys.clone()), later.see(|seen| seen.keys.clone()));
    assert_eq!((later.notes().len(), again.len()), (0, 4), "only the calls that were cut off are made again");
    assert!(again.iter().all(|key| before.contains(key)));
}

pub fn s41_attempts_are_counted_across_a_restart_during_backoff<S: Storing>(folder: &Path) {
    let retry = options(json!({ "retry": { "attempts": 3, "delay": "700ms" } }));
    let (probe, manifest) = (Probe::default(), scenario("always_fails").step("always_fail", retry));
    Host::new::<S>(folder, probe.clone()).live(async |engine| {
        let run = begin(engine, manifest.clone(), json!({})).await;
        while run.history().await.unwrap().next().await.unwrap().is_none() {}
    });
    Host::new::<S>(folder, probe.clone()).live(async |engine| {
        let run = recover(engine, manifest).await;
        failure(&run, Cause::StepError).await;
        let (mut history, mut attempts) = (run.history().await.unwrap(), Vec::new());
        while let Some(call) = history.next().await.unwrap() {
            attempts.push(call.attempt);
        }
        assert_eq!(attempts, [1, 2, 3]);
    });
}

pub fn s42_a_run_completes_on_its_pinned_code_after_a_rebuild<S: Storing>(folder: &Path) {
    park::<S>(folder, scenario("question"), json!({}));
    let step = json!({ "name": "renamed", "any": ["StartEvent"], "emits": ["StopEvent"], "do": [
        { "return": ["StopEvent", { "result": "new" }] },
    ]});
    let rebuilt = Manifest::new("question").component("steps", raw(json!({ "steps": [step] })));
    host::<S>(folder).live(async |engine| {
        let run = recover(engine, rebuilt.clone()).await;
        run.send(say("old")).await.unwrap();
        assert_eq!(result(&run).await, "old");
        assert_eq!(result(&engine.load(rebuilt).await.unwrap().start(json!({})).await.unwrap()).await, "new");
    });
}

pub fn s43_a_run_from_anothers_state_gets_only_that_and_fresh_budgets<S: Storing>(folder: &Path) {
    let manifest = scenario("sum").limit(Limit::RunCalls, 6);
    let first = host::<S>(folder)
        .live(async |engine| begin(engine, manifest.clone(), json!({ "n": 4 })).await.finish().await.unwrap());
    assert_eq!((first.output::<Value>().unwrap(), first.usage.calls), (json!([0, 1, 3, 6]), 6));
    host::<S>(folder).live(async |engine| {
        let earlier = recover(engine, manifest).await;
        let run = earlier.workflow().start(json!({ "n": 4 })).state(earlier.state().await.unwrap()).await.unwrap();
        assert_eq!((result(&run).await, run.finish().await.unwrap().usage.calls), (json!([6, 7, 9, 12]), 6));
        assert_eq!(words(&run.stream().await), ["completed"]);
    });
}

pub fn s44_a_file_that_changed_while_no_host_was_up_is_named<S: Storing>(folder: &Path) {
    let input = tempfile::tempdir().unwrap();
    std::fs::write(input.path().join("plan.txt"), "keep it").unwrap();
    let manifest =
        scenario_with("read_then_wait", |steps| steps.mount("input")).mount("input", Mount::new(input.path()));
    let asked = park::<S>(folder, manifest.clone(), json!({}));
    std::fs::write(input.path().join("plan.txt"), "drop it").unwrap();
    host::<S>(folder).live(async |engine| {
        let run = recover(engine, manifest).await;
        run.send(say("yes").to(&asked[0].id)).await.unwrap();
        assert!(failure(&run, Cause::Diverged).await.message.starts_with("`/input/plan.txt` has changed"));
    });
}

/// A test for each scenario that needs a store, on the [`Storing`] that is given.
#[macro_export]
macro_rules! durable_suite {
    ($store:ty) => {
        $crate::durable_suite!($store;
            s37_a_question_is_answered_after_a_restart_with_no_second_prompt
            s38_after_a_restart_an_answer_ends_only_its_own_wait
            s39_a_deadline_fires_after_a_restart
            s40_a_cancelled_fan_out_resumes_with_only_its_unfinished_items
            s41_attempts_are_counted_across_a_restart_during_backoff
            s42_a_run_completes_on_its_pinned_code_after_a_rebuild
            s43_a_run_from_anothers_state_gets_only_that_and_fresh_budgets
            s44_a_file_that_changed_while_no_host_was_up_is_named
        );
    };
    ($store:ty; $($scenario:ident)+) => {$(
        #[test]
        fn $scenario() {
            $crate::store::in_folder($crate::conformance::restarts::$scenario::<$store>);
        }
    )+};
}
