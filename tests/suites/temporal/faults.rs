//! Workers and servers that die, and workers that have other files.

use std::collections::BTreeMap;

use stepwell::{Cause, Component, Language, Mount, Status};
use stepwell_tests::conformance::children::family;
use stepwell_tests::conformance::*;

use super::*;

/// Each item reads in another way, and takes long enough to be handed out.
const READER: &str = r#"
import os, time
from stepwell import Event, StartEvent, StopEvent, step

class Item(Event):
    how: str

class Seen(Event):
    what: str

@step
def split(ev: StartEvent) -> list[Item]:
    return [Item(how=how) for how in ["read", "list", "probe", "size"] * 4]

@step
def look(ev: Item) -> Seen:
    until = time.time() + 0.06
    while time.time() < until:
        pass
    return Seen(what=str({
        "read": lambda: open("/input/a/../a/plan.txt").read(),
        "list": lambda: os.listdir("/input/a"),
        "probe": lambda: [os.path.exists(f"/input/{name}") for name in ("only-ours", "only-theirs")],
        "size": lambda: os.path.getsize("/input/size"),
    }[ev.how]()))

@step
def join(seen: list[Seen]) -> StopEvent:
    return StopEvent(result=sorted({one.what for one in seen}))
"#;

fn reader(files: &[(&str, &str)]) -> (Manifest, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("a")).unwrap();
    files.iter().for_each(|(path, text)| std::fs::write(folder.path().join(path), text).unwrap());
    let steps = Component::from_script(Language::Python, "reader.py", READER).mount("input");
    (Manifest::new("reader").component("steps", steps).mount("input", Mount::new(folder.path())), folder)
}

tests! {
    async fn killing_a_worker_and_the_server_in_a_fan_out_loses_nothing_and_repeats_no_finished_call() {
        let (mut server, probe) = (Temporal::on_disk(), Probe::default());
        let manifest = scenario("counted").step("count_then_gate", options(json!({ "workers": 16 })));
        let team = Team::on(Recipe::new(&server, &manifest, probe.clone()).await, manifest, 2).await.unwrap();
        let run = team.begin(json!({ "n": 60 })).await;
        // A client that follows all along.
        let finished = tokio::spawn({
            let run = run.0.clone();
            async move { run.finish().await.unwrap() }
        });
        let at_gates = async |open: u64| {
            (0..open).for_each(|gate| probe.open(gate));
            probe.until(|seen| (open..open + 16).all(|gate| seen.blocked.contains(&gate.to_string()))).await;
        };
        at_gates(20).await;
        assert_eq!(probe.see(|seen| seen.callers.len()), 2, "the items spread over both workers");
        team.workers.lock().await.kill(0).await;
        at_gates(40).await;
        server.kill();
        probe.open_all();
        server.start();

        let all = json!((0..60).collect::<Vec<_>>());
        assert_eq!(finished.await.unwrap().output::<Value>().unwrap(), all);
        assert_eq!((run.state().await, run.finish().await.usage.calls), (json!({ "count": 60 }), 62));
        let mut made = BTreeMap::<_, u32>::new();
        probe.see(|seen| seen.keys.iter().for_each(|key| *made.entry(key.clone()).or_default() += 1));
        let again = made.values().filter(|&&times| times > 1).count();
        assert!(made.len() == 120 && (1..=32).contains(&again), "only calls that were cut off, with their keys: {made:?}");
        assert_eq!(probe.notes().iter().filter(|note| note.as_u64() < Some(56)).count(), 56);
    }

    async fn a_call_that_is_unsafe_to_repeat_is_not_made_again_when_its_worker_dies() {
        let probe = Probe::default();
        let team = Team::new(family(), &probe).await;
        let run = team.begin(json!({ "lanes": [[["unsafe", "pay"]]] })).await;
        probe.until_blocked(1).await;
        team.restart().await;
        assert_eq!(failure(&run, Cause::StepError).await.kind.as_deref(), Some("outcome-unknown"));
        assert_eq!(probe.see(|seen| seen.keys.len()), 1);
    }

    async fn a_worker_with_other_files_leaves_the_calls_to_one_that_has_the_runs() {
        let (ours, _ours) = reader(&[("a/plan.txt", "ours"), ("only-ours", ""), ("size", "1")]);
        let (theirs, _theirs) = reader(&[("a/plan.txt", "not!"), ("a/more", ""), ("only-theirs", ""), ("size", "22")]);
        let recipe = Recipe::new(Temporal::shared(), &ours, Probe::default()).await;
        let team = Team::on(recipe.clone(), ours, 0).await.unwrap();
        team.workers.lock().await.add(&recipe.with(&theirs)).await;
        let run = team.begin(json!({})).await;
        assert!(failure(&run, Cause::Diverged).await.message.contains("the workers have another there"));

        team.workers.lock().await.add(&recipe).await;
        while run.0.resume().await.is_ok() && run.finish().await.status != Status::Completed {
            failure(&run, Cause::Diverged).await;
        }
        assert_eq!(result(&run).await, json!(["1", "['plan.txt']", "[True, False]", "ours"]));
    }

    async fn a_file_that_is_replaced_with_its_length_and_time_kept_is_not_taken_for_the_runs() {
        let files = [("a/plan.txt", "ours"), ("size", "1")];
        let ((ours, _ours), (copy, folder)) = (reader(&files), reader(&files));
        let recipe = Recipe::new(Temporal::shared(), &copy, Probe::default()).await;
        let team = Team::on(recipe, ours, 1).await.unwrap();
        assert_eq!(result(&team.begin(json!({})).await).await[3], "ours");

        let path = folder.path().join("a/plan.txt");
        let modified = path.metadata().unwrap().modified().unwrap();
        std::fs::write(&path, "not!").unwrap();
        std::fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        let message = failure(&team.begin(json!({})).await, Cause::Diverged).await.message;
        assert!(message.contains("a/plan.txt` has changed"), "{message}");
    }

    async fn temporals_own_tools_cancel_and_terminate_a_run_and_it_can_be_resumed() {
        let team = Team::new(scenario("question"), &Probe::default()).await;
        let run = team.begin(json!({})).await;
        for verb in ["cancel", "terminate"] {
            assert_eq!(requests(&run).await.len(), 1);
            let mut command = Temporal::shared().command(&["workflow", verb, "--workflow-id", run.0.id()]);
            assert!(command.output().unwrap().status.success());
            assert_eq!(run.finish().await.status, Status::Cancelled);
            run.0.resume().await.unwrap();
        }
        run.send(say("again")).await.unwrap();
        assert_eq!((result(&run).await, run.state().await), (json!("again"), json!({ "asked": 1 })));
    }
}
