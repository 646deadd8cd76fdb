//! Scenarios 37 to 44. A restart is the death of both workers, and two new ones.

use stepwell::{Cause, Limit, Mount, Status};
use stepwell_tests::conformance::*;

use super::*;

async fn parked(manifest: Manifest, input: Value) -> (Team, Held, Vec<stepwell::Request>) {
    let team = Team::new(manifest, &Probe::default()).await;
    let run = team.begin(input).await;
    let asked = requests(&run).await;
    (team, run, asked)
}

tests! {
    async fn s37_a_question_is_answered_after_a_restart_with_no_second_prompt() {
        let (team, run, asked) = parked(scenario("question"), json!({})).await;
        team.restart().await;
        assert_eq!(requests(&run).await, asked);
        run.send(say("Ada")).await.unwrap();
        assert_eq!((result(&run).await, run.state().await), (json!("Ada"), json!({ "asked": 1 })));
        assert_eq!(words(&run.stream().await), ["InputRequiredEvent?", "completed"]);
    }

    async fn s38_after_a_restart_an_answer_ends_only_its_own_wait() {
        let (team, run, asked) = parked(scenario("keyed"), json!({ "n": 2 })).await;
        team.restart().await;
        run.send(reply(1, "11")).await.unwrap();
        assert_eq!(requests(&run).await, asked[..1]);
        run.send(reply(0, "10")).await.unwrap();
        assert_eq!(result(&run).await, json!([10, 11]));
    }

    async fn s39_a_deadline_fires_after_a_restart() {
        let (team, run, _) = parked(scenario("timeout"), json!({ "millis": 2000 })).await;
        team.restart().await;
        assert_eq!(result(&run).await, "nobody");
        assert_eq!(words(&run.stream().await), ["Question?", "completed"]);
    }

    async fn s40_a_cancelled_fan_out_resumes_with_only_its_unfinished_items() {
        let probe = Probe::default();
        let team = Team::new(scenario("counted"), &probe).await;
        let run = team.begin(json!({ "n": 6 })).await;
        probe.open(0);
        probe.open(2);
        probe.until(|seen| seen.notes.len() == 6 && seen.blocked.len() == 4 && seen.keys.len() == 12).await;
        run.cancel().await;
        assert_eq!(run.state().await, json!({ "count": 2 }));
        team.restart().await;
        probe.open_all();
        run.0.resume().await.unwrap();
        assert_eq!((result(&run).await, run.state().await), (json!([0, 1, 2, 3, 4, 5]), json!({ "count": 6 })));
        let keys = probe.see(|seen| seen.keys.clone());
        assert!(keys.len() == 16 && keys[12..].iter().all(|key| keys[..12].contains(key)), "{keys:?}");
        assert_eq!(words(&run.stream().await), ["cancelled", "completed"]);
    }

    async fn s41_attempts_are_counted_across_a_restart_during_backoff() {
        let (probe, retry) = (Probe::default(), options(json!({ "retry": { "attempts": 3, "delay": "700ms" } })));
        let team = Team::new(scenario("always_fails").step("always_fail", retry), &probe).await;
        let run = team.begin(json!({})).await;
        while run.0.report().await.unwrap().status == Status::Running {}
        team.restart().await;
        assert_eq!(failure(&run, Cause::StepError).await.attempts, 3);
    }

    async fn s42_a_run_waits_for_a_worker_with_its_pinned_code() {
        let (old, run, _) = parked(scenario("question"), json!({})).await;
        let step = json!({ "name": "renamed", "any": ["StartEvent"], "emits": ["StopEvent"], "do": [
            { "return": ["StopEvent", { "result": "new" }] },
        ]});
        let rebuilt = Manifest::new("question").component("steps", raw(json!({ "steps": [step] })));
        let new = Team::on(old.recipe.with(&rebuilt), rebuilt, 0).await.unwrap();
        old.replace(&new.recipe).await;
        let mut sent = std::pin::pin!(run.send(say("old")));
        tokio::select! {
            _ = &mut sent => panic!("a worker with other code took the answer"),
            fresh = async { result(&new.begin(json!({})).await).await } => assert_eq!(fresh, "new"),
        }
        old.workers.lock().await.add(&old.recipe).await;
        sent.await.unwrap();
        assert_eq!(result(&run).await, "old");
    }

    async fn s43_a_run_from_anothers_state_gets_only_that_and_fresh_budgets() {
        let team = Team::new(scenario("sum").limit(Limit::RunCalls, 6), &Probe::default()).await;
        let first = team.begin(json!({ "n": 4 })).await;
        assert_eq!(result(&first).await, json!([0, 1, 3, 6]));
        team.restart().await;
        let run = team.start(json!({ "n": 4 }), first.state().await).await.unwrap();
        assert_eq!((result(&run).await, run.finish().await.usage.calls), (json!([6, 7, 9, 12]), 6));
    }

    async fn s44_a_file_that_changed_while_no_worker_was_up_is_named() {
        let input = tempfile::tempdir().unwrap();
        std::fs::write(input.path().join("plan.txt"), "keep it").unwrap();
        let manifest = scenario_with("read_then_wait", |steps| steps.mount("input"));
        let (team, run, asked) = parked(manifest.mount("input", Mount::new(input.path())), json!({})).await;
        std::fs::write(input.path().join("plan.txt"), "drop it").unwrap();
        team.restart().await;
        run.send(say("yes").to(&asked[0].id)).await.unwrap();
        assert!(failure(&run, Cause::Diverged).await.message.starts_with("`/input/plan.txt` has changed"));

        std::fs::write(input.path().join("plan.txt"), "keep it").unwrap();
        run.0.resume().await.unwrap();
        assert_eq!(result(&run).await, json!([true, "keep it"]));
    }
}
