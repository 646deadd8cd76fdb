//! The commands on stored runs.

use std::process::{Child, Stdio};

use insta::assert_snapshot;
use serde_json::json;

use super::*;

const ANSWER: &str = r#"HumanResponseEvent '{"response": "Ada"}'"#;

impl Desk {
    /// With the run `it` of `question`, waiting.
    fn asked() -> Self {
        let desk = Self::with_scenario("question", "");
        assert_eq!(desk.json("run . --id it", 3)["status"], "waiting");
        desk
    }

    /// With the run `it` of `sum`, complete. Its points 3 to 6 are the items.
    fn summed() -> Self {
        let desk = Self::with_scenario("sum", "");
        assert_eq!(desk.json("run . --id it --set n=4", 0)["result"], json!([0, 1, 3, 6]));
        desk
    }

    fn json(&self, arguments: &str, code: i32) -> Value {
        self.run(&format!("stepwell {arguments} --json")).json(code)
    }

    fn ids(&self, arguments: &str) -> Vec<String> {
        let runs = self.json(&format!("runs {arguments}"), 0);
        runs.as_array().unwrap().iter().map(|run| run["id"].as_str().unwrap().into()).collect()
    }

    fn edit(&self, from: &str, to: &str) {
        let manifest = fs::read_to_string(self.0.path().join("stepwell.toml")).unwrap();
        assert!(manifest.contains(from), "{manifest}");
        self.write("stepwell.toml", manifest.replace(from, to));
    }

    fn spawn(&self, arguments: &str) -> Child {
        let mut command = self.command(&format!("exec stepwell {arguments} --json"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// A process that spins in the run `it`, once it owns that.
    fn owner(&self, arguments: &str, records: u64) -> Child {
        let mut child = self.spawn(&format!("{arguments} --limit fuel=1e15 --limit timeout=5m"));
        while self.json("runs", 0)[0]["records"].as_u64() < Some(records) {
            assert_eq!(child.try_wait().unwrap(), None);
        }
        child
    }
}

fn finish(child: Child) -> Said {
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_waiting_run_is_listed_shown_and_answered_by_later_processes() {
    let desk = Desk::asked();
    desk.json("run . --id other", 3);
    let shown = desk.json("show it", 0);
    assert_eq!((&shown["state"], &shown["requests"][0]["step"]), (&json!({ "asked": 1 }), &json!("ask")));
    assert_eq!(desk.json("resume it", 3)["requests"], shown["requests"]);
    assert_eq!(desk.json(&format!("send it {ANSWER}"), 0)["result"], "Ada");
    assert!(desk.refused(&format!("stepwell send it {ANSWER}")).contains("ended"));
    assert_eq!(desk.json("resume it", 0)["result"], "Ada");
    assert_eq!(desk.ids(""), ["other", "it"]);
    assert_eq!([desk.ids("--status waiting"), desk.ids("--last 1")], [["other"], ["other"]]);
    assert_eq!([desk.ids("--before other"), desk.ids("--workflow question --status completed")], [["it"], ["it"]]);
    assert_snapshot!(desk.refused("stepwell show nobody"), @"error: the store has no run `nobody`");
}

#[test]
fn history_gives_the_points_that_show_takes() {
    let desk = Desk::summed();
    let history = desk.json("history it", 0);
    let call = &history[3];
    assert_eq!(history.as_array().unwrap().len(), 6);
    assert_eq!(call["changes"], json!([{ "change": "set", "path": ["total"], "value": 3 }]));
    assert_eq!([&call["input"][0]["payload"], &call["output"][0]["payload"]], [&json!({ "n": 2 }), &json!({ "n": 3 })]);
    let shown = desk.json(&format!("show it --at {}", call["at"]), 0);
    assert_eq!((&shown["state"], &shown["status"]), (&json!({ "total": 3 }), &json!("running")));
    assert!(desk.run("stepwell history it").out.contains("takes  Item {\"n\":2}\n         state  set total 3\n"));
    assert_snapshot!(desk.refused("stepwell show it --at 99"), @"error: run `it` has no point 99; its points are 1 to 7");
}

#[test]
fn a_fork_goes_on_with_changed_state_and_leaves_the_original_alone() {
    let desk = Desk::summed();
    let before = desk.json("show it", 0);
    assert_eq!(desk.json("fork it --at 4 --set total=100 --id b", 0)["result"], json!([0, 1, 102, 105]));
    assert_eq!(desk.json(r#"fork b --at 2 --state '{"total": 7}'"#, 0)["result"], json!([7, 8, 10, 13]));
    assert_eq!(desk.json("replay b", 0)["difference"], Value::Null);
    assert_snapshot!(desk.refused("stepwell fork it --at 4 --id b"), @"error: there is a run `b` already. Give another id");
    assert_eq!(desk.json("show it", 0), before);
}

#[test]
fn only_latest_makes_a_fork_or_a_replay_use_todays_code() {
    let desk = Desk::new();
    let step = r#"{ name = "a", any = ["StartEvent"], emits = ["StopEvent"], do = [{ return = ["StopEvent", { result = "old" }] }] }"#;
    fs::copy(guest("raw"), desk.0.path().join("raw.wasm")).unwrap();
    desk.write("stepwell.toml", format!("name = 'w'\n[components.c]\npath = 'raw.wasm'\nsettings.steps = [{step}]"));
    desk.json("run . --id it", 0);
    desk.edit("old", "new");
    assert_eq!(desk.json("fork it --at 1 --latest", 0)["result"], "new");
    let said = desk.run("stepwell replay it --latest");
    assert_eq!(said.code, 1);
    assert_snapshot!(said.out, @r#"
    a #1 differs at point 2
      input  StartEvent {}
      then   emits StopEvent {"result":"old"}
      now    emits StopEvent {"result":"new"}
    "#);
    desk.write("raw.wasm", "half built");
    assert_eq!(desk.json("fork it --at 1", 0)["result"], "old");
    assert_eq!(desk.json("replay it", 0), json!({ "matched": 1, "difference": null }));
}

#[test]
fn a_cancelled_run_takes_no_answer_until_it_is_resumed() {
    let desk = Desk::asked();
    assert_eq!(desk.json("cancel it", 0)["status"], "cancelled");
    desk.refused(&format!("stepwell send it {ANSWER}"));
    assert_eq!(desk.json("resume it", 3)["requests"].as_array().unwrap().len(), 1);
    assert_eq!(desk.json(&format!("send it {ANSWER}"), 0)["result"], "Ada");
    assert_snapshot!(desk.run("stepwell cancel it").err, @"run `it` had completed already");
}

#[test]
fn a_failed_run_resumes_under_a_higher_limit() {
    let desk = Desk::new();
    let failed = desk.json("run unruly.wasm --id it --set do=hoard --set n=20000000 --limit memory=4MiB", 1);
    assert_eq!(failed["failure"]["limit"], "memory");
    desk.json("resume it --limit memory=5MiB", 1);
    assert_eq!(desk.json("resume it", 0)["result"], 20_000_000);
}

#[test]
fn an_id_makes_one_run_even_from_several_processes_at_once() {
    let desk = Desk::with_scenario("sum", "");
    for child in [(); 4].map(|()| desk.spawn("run . --id it --set n=300")) {
        assert_eq!(finish(child).json(0)["usage"]["calls"], 302);
    }
    assert_eq!(desk.json("run . --id it --set n=300", 0)["result"][299], 44850);
    assert_snapshot!(desk.refused("stepwell run . --id it --set n=1"), @"error: there is a run `it` already, with another input. Give another id");
    assert_eq!((desk.ids(""), &desk.json("show it", 0)["info"]["records"]), (vec!["it".into()], &json!(303)));
}

#[test]
fn a_run_may_begin_with_anothers_state_and_an_ephemeral_one_is_not_kept() {
    let desk = Desk::summed();
    assert_eq!(desk.json("run . --set n=2 --state-from it --ephemeral", 0)["result"], json!([6, 7]));
    assert_eq!(desk.ids(""), ["it"]);
    assert_eq!(desk.json("run . --set n=3 --state-from it", 0)["result"], json!([6, 7, 9]));
    desk.json("run . --set n=1 --ephemeral --store unused/runs.db", 0);
    assert!(!desk.0.path().join("unused").exists());
}

#[test]
fn an_answer_and_a_cancel_reach_the_process_that_owns_the_run() {
    let desk = Desk::with_scenario("spin_and_ask", "");
    let owner = desk.owner("run . --id it", 2);
    assert_eq!(desk.json(&format!("send it {ANSWER}"), 0)["result"], "Ada");
    assert_eq!(finish(owner).json(0)["result"], "Ada");

    let desk = Desk::new();
    let owner = desk.owner("run unruly.wasm --id it --set do=spin", 1);
    assert_eq!(desk.json("cancel it", 0)["status"], "cancelled");
    assert_eq!(finish(owner).json(1)["status"], "cancelled");
}

#[test]
fn a_killed_owners_run_is_taken_up_by_the_next_command() {
    let desk = Desk::with_scenario("spin_and_ask", "");
    let mut owner = desk.owner("run . --id it", 2);
    owner.kill().unwrap();
    owner.wait().unwrap();
    assert_eq!(desk.ids("--status running"), ["it"]);
    assert_eq!(desk.json(&format!("send it {ANSWER} --limit fuel=1e15"), 0)["result"], "Ada");
}

#[test]
fn a_far_timer_parks_the_run_and_one_that_is_due_fires_at_the_next_resume() {
    let desk = Desk::with_scenario("timeout", "");
    desk.json("run . --id far --set millis=86400000", 3);
    assert!(desk.json("show far", 0)["info"]["wakes"].is_u64());
    desk.json("resume far", 3);
    // On a slow machine it may be over before the command is.
    assert!(matches!(desk.run("stepwell run . --id near --set millis=500").code, 0 | 3));
    std::thread::sleep(std::time::Duration::from_millis(510));
    assert_eq!(desk.json("resume near", 0)["result"], "nobody");
}

#[test]
fn without_its_manifest_a_run_can_only_be_read_cancelled_and_pruned() {
    let desk = Desk::asked();
    desk.json("run . --id other", 3);
    let before = desk.json("show it", 0);
    desk.run("mv stepwell.toml away");
    for command in [&format!("send it {ANSWER}"), "resume it", "fork it --at 1"] {
        let message = desk.refused(&format!("stepwell {command}"));
        assert!(message.contains("left as it is: its manifest cannot be read") && message.contains("stepwell.toml"));
    }
    assert_eq!(desk.json("cancel other", 0)["status"], "cancelled");
    assert_eq!(desk.json("prune other", 0)["removed"], json!(["other"]));
    assert!(desk.refused("stepwell runs --before other").contains("no run `other` to list from"));
    assert_eq!((desk.json("show it", 0), desk.ids("")), (before, vec!["it".into()]));
    desk.run("mv away stepwell.toml");
    assert_eq!(desk.run(&format!("cd / && stepwell send it {ANSWER} --json")).json(0)["result"], "Ada");
}

#[test]
fn a_grant_that_the_manifest_has_taken_away_is_gone_on_resuming() {
    let desk = Desk::with_scenario("read_after_wait", "mounts = ['input']\n[mounts]\ninput = '.'");
    desk.write("a.txt", "text");
    for id in ["before", "after"] {
        desk.json(&format!(r#"run . --id {id} --input '{{"files": ["a.txt", "store/runs.db"]}}'"#), 3);
    }
    let read = |id| desk.json(&format!("send {id} {ANSWER} --request q1"), 0)["result"].take();
    assert_eq!(read("before"), json!(["text", null]));
    desk.edit("mounts = ['input']\n[mounts]\ninput = '.'", "");
    assert_eq!(read("after"), json!([null, null]));
}

#[test]
fn prune_removes_only_runs_that_have_ended_and_are_old_enough() {
    let desk = Desk::asked();
    desk.json("fork it --at 2 --id fork", 3);
    desk.json("cancel it", 0);
    assert_eq!(desk.json("prune", 0)["removed"], json!([]));
    assert_snapshot!(desk.refused("stepwell prune fork"), @"error: removed 0 runs, but not `fork`: a run must exist, and have ended");
    assert_eq!(desk.json("prune --older-than 0s", 0)["removed"], json!(["it"]));
    assert_eq!(desk.json(&format!("send fork {ANSWER}"), 0)["result"], "Ada");
    assert_eq!(desk.json("prune fork", 0)["removed"], json!(["fork"]));
    assert!(fs::metadata(desk.0.path().join("store/runs.db")).unwrap().len() < 100_000, "the room is given back");
}

#[test]
fn an_exported_run_goes_on_in_another_store() {
    let (here, there) = (Desk::asked(), Desk::with_scenario("question", ""));
    let document = here.run("stepwell export it").out;
    drop(here);
    there.write("it.json", &document);
    there.write("cut.json", &document[..document.len() / 2]);
    there.write("newer.json", r#"{"stepwell_run": 2}"#);
    assert!(there.refused("stepwell import . cut.json").contains("not a whole exported run"));
    assert_snapshot!(there.refused("stepwell import . newer.json"), @"error: the run has format 2, and this release reads format 1");
    assert_snapshot!(there.refused("stepwell import unruly.wasm it.json"), @r#"error: the run is of the workflow "question", not `unruly`"#);
    assert_eq!(there.json("import . it.json", 0)["status"], "waiting");
    assert!(there.refused("stepwell import . it.json").contains("a run `it` already"));
    assert_eq!(there.json(&format!("send it {ANSWER}"), 0)["result"], "Ada");
}

#[test]
fn a_file_that_is_no_store_is_refused_by_name() {
    let desk = Desk::new();
    desk.write("notes.txt", "Remember the milk.\n");
    assert_snapshot!(desk.refused("stepwell runs --store notes.txt"), @"error: the store `notes.txt` is not a Stepwell store, or is damaged. Give another path");
    assert_eq!(desk.run("cat notes.txt*").out, "Remember the milk.\n");
}

#[test]
fn a_full_disk_acknowledges_nothing_and_the_run_resumes_once_there_is_room() {
    let desk = Desk::asked();
    desk.write("long.json", json!({ "response": "x".repeat(600_000) }).to_string());
    let said = desk.run("trap '' XFSZ; ulimit -f 200; stepwell send it HumanResponseEvent @long.json");
    assert_eq!((said.code, &*said.out), (2, ""), "{said:?}");
    assert!(said.err.contains("store/runs.db` cannot") && said.err.contains("ake room"), "{said:?}");
    assert_eq!(desk.json("resume it", 3)["status"], "waiting");
    assert_eq!(desk.json("send it HumanResponseEvent @long.json", 0)["result"].as_str().unwrap().len(), 600_000);
}
