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
        tokio::task::yield_now().await;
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

    async fn answers_that_come_at_once_while_a_run_continues_as_new_each_count_once() {
        let server = Temporal::with(&["limit.historyCount.suggestContinueAsNew=12"]);
        let manifest = children::family().step("act", options(json!({ "workers": 40 })));
        let team = Team::on(Recipe::new(&server, &manifest, Probe::default()).await, manifest, 2).await.unwrap();
        // Each key is asked for twice, so an answer that counted twice would leave one request less.
        let lanes: Vec<_> = (0..30).map(|key| json!([["ask", key], ["ask", key]])).collect();
        let run = team.begin(json!({ "lanes": lanes })).await;
        assert_eq!(requests(&run).await.len(), 30);
        futures_util::future::try_join_all((0..30).map(|key| run.send(reply(key, "first")))).await.unwrap();
        let asked: Vec<_> = requests(&run).await.iter().map(|request| request.id[1..].parse::<u32>().unwrap()).collect();
        assert!(asked.into_iter().eq(31..=60));
        let query = || stepwell::store::Query::default().status(stepwell::Status::Waiting);
        while team.cluster.runs(query()).await.unwrap().is_empty() {}
    }

    async fn a_worker_with_no_shared_storage_refuses_an_answer_and_leaves_a_run_to_one_that_has_it() {
        let (team, storage) = (Team::new(scenario("question"), &Probe::default()).await, tempfile::tempdir().unwrap());
        let mut recipe = team.recipe.clone();
        recipe.storage = Some(storage.path().into());
        let (cluster, large) = (recipe.connect().await, (0..9000).map(|_| format!("{:x}", rand::random::<u32>())).collect::<String>());
        let run = cluster.start(team.workflow.start(json!({}))).await.unwrap();
        run.idle().await.unwrap();
        let refusal = run.send(say(&large)).await.unwrap_err().to_string();
        assert!(refusal.contains("--shared-storage"), "{refusal}");

        let run = cluster.start(team.workflow.start(json!({})).state(json!({ "large": large }))).await.unwrap();
        let history = || Temporal::shared().command(&["workflow", "show", "-o", "json", "-w", run.id()]).output().unwrap();
        while !String::from_utf8_lossy(&history().stdout).contains("is in shared storage") {
            tokio::task::yield_now().await;
        }
        team.workers.lock().await.kill(0).await;
        team.workers.lock().await.add(&recipe).await;
        assert_eq!(run.idle().await.unwrap().requests.len(), 1);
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
