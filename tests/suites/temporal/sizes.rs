//! Runs that are longer, wider or larger than one Temporal history or payload.

use stepwell::{Cause, Component, Item, Language, Limit};
use stepwell_tests::conformance::*;
use stepwell_tests::guest;

use super::*;

/// Passes `size` random bytes from step to step, through the state and the stream.
const HEAVY: &str = r#"
import os
from stepwell import Context, Event, StartEvent, StopEvent, step

class Load(Event):
    text: str

@step
def make(ctx: Context, ev: StartEvent) -> Load:
    ctx.call("probe", "note", "made")
    return Load(text=os.urandom(ev.size).hex())

@step
def keep(ctx: Context, ev: Load) -> StopEvent:
    ctx.set("kept", ev.text)
    ctx.call("probe", "note", "kept")
    return StopEvent(result=ev.text)
"#;

fn bench() -> Manifest {
    Manifest::new("bench").component("steps", Component::from_path(guest("bench")).resource("probe"))
}

/// How many executions Temporal has of `run`, once its list has caught up.
async fn executions(run: &Held) -> usize {
    let query = format!("WorkflowId = '{}'", run.0.id());
    loop {
        let listed =
            Temporal::shared().command(&["workflow", "list", "-o", "json", "--query", &query]).output().unwrap();
        let listed: Vec<Value> = serde_json::from_slice(&listed.stdout).unwrap();
        if listed.iter().any(|execution| execution["status"] == "WORKFLOW_EXECUTION_STATUS_COMPLETED") {
            return listed.len();
        }
    }
}

tests! {
    async fn a_loop_of_100_000_calls_and_a_batch_of_10_000_complete() {
        let team = Team::new(bench().limit(Limit::RunCalls, 200_000), &Probe::default()).await;
        let run = team.begin(json!({ "scenario": "state", "n": 100_000, "size": 200 })).await;
        assert_eq!(result(&run).await, json!([100_000, 200]));
        let run = team.begin(json!({ "scenario": "fanout", "n": 10_000, "size": 200 })).await;
        assert_eq!(result(&run).await, 10_000 * 10_001 / 2);
    }

    async fn a_long_run_continues_as_new_with_its_stream_whole_and_no_call_repeated() {
        let probe = Probe::default();
        let team = Team::new(children::family().step("act", options(json!({ "workers": 3000 }))), &probe).await;
        let lanes: Vec<_> = (0..1500).map(|n| json!([["say", n.to_string()], ["note", n]])).collect();
        let run = team.begin(json!({ "lanes": lanes })).await;
        let (early, ones) = tokio::join!(run.stream(), result(&run));
        assert_eq!((ones, probe.notes().len()), (json!(vec![1; 1500]), 1500));
        assert!(executions(&run).await > 1);
        assert_eq!(early.iter().filter(|entry| matches!(entry.item, Item::Published { .. })).count(), 1500);
        assert!(early.iter().map(|entry| entry.number).eq(0..=1500) && early == run.stream().await);
    }

    async fn a_large_value_is_refused_with_the_remedy_and_then_goes_to_shared_storage() {
        let (probe, storage) = (Probe::default(), tempfile::tempdir().unwrap());
        let steps = Component::from_script(Language::Python, "heavy.py", HEAVY).resource("probe");
        let team = Team::new(Manifest::new("heavy").component("steps", steps), &probe).await;
        assert_eq!(result(&team.begin(json!({ "size": 50_000 })).await).await.as_str().unwrap().len(), 100_000);

        let run = team.begin(json!({ "size": 3_000_000 })).await;
        let message = failure(&run, Cause::Limit).await.message;
        assert!(message.contains("one value may take 400 kB") && message.contains("--shared-storage"), "{message}");

        let mut recipe = team.recipe.clone();
        recipe.storage = Some(storage.path().into());
        team.replace(&recipe).await;
        let resumed = recipe.connect().await.open(run.0.id()).await.unwrap();
        resumed.resume().await.unwrap();
        let text: String = resumed.finish().await.unwrap().output().unwrap();
        assert!(text.len() == 6_000_000 && resumed.state().await.unwrap()["kept"] == text);
        let without = run.0.report().await.unwrap_err().to_string();
        assert!(without.contains("is in shared storage"), "{without}");
    }
}
