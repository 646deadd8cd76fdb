//! The checks before a run.

use super::*;

const START: &str = "StartEvent";
const STOP: &str = "StopEvent";

fn step(name: &str, takes: &[&str], emits: &[&str]) -> Value {
    json!({ "name": name, "any": takes, "emits": emits })
}

fn with(mut step: Value, key: &str, value: Value) -> Value {
    step[key] = value;
    step
}

fn role(kind: &str, role: &str) -> Value {
    json!({ "kind": kind, "role": role })
}

/// The check of each fault.
async fn faults<H: Hosting>(manifest: Manifest) -> Vec<&'static str> {
    match load::<H>(manifest, 0).await {
        Ok(_) => Vec::new(),
        Err(Error::Faults(faults)) => {
            faults.iter().inspect(|fault| assert_ne!(fault.remedy, "")).map(|f| f.check).collect()
        }
        Err(error) => panic!("{error}"),
    }
}

pub async fn s36_each_wiring_fault_is_refused<H: Hosting>() {
    let sound = step("main", &[START], &[STOP]);
    let handler = |name, options| with(step(name, &["StepFailedEvent"], &[STOP]), "options", options);
    let fan_out = |name| with(step(name, &[START], &[]), "fans_out", json!(["A"]));
    let join = with(step("join", &[], &[STOP]), "batch", json!(["A"]));
    let island = step("island", &["A"], &["A", STOP]);
    let (gives_a, sink) = (step("main", &[START], &["A", STOP]), step("sink", &["A"], &[]));
    let cases: [(Value, Value, &[&str]); 21] = [
        (json!([sound]), json!([]), &[]),
        (json!([island]), json!([]), &["start"]),
        (json!([step("main", &[START, "Go"], &[STOP])]), json!([role("Go", "start")]), &["start"]),
        (json!([step("main", &[START], &[START])]), json!([]), &["stop"]),
        (json!([step("main", &[START], &[STOP, "End"])]), json!([role("End", "stop")]), &["stop"]),
        (json!([step("main", &[START, "A"], &[STOP])]), json!([]), &["unproduced"]),
        (json!([gives_a]), json!([]), &["unconsumed"]),
        (json!([with(gives_a.clone(), "awaits", json!(["A"]))]), json!([]), &[]),
        (json!([sound, island]), json!([]), &["reachability"]),
        (json!([sound, with(island.clone(), "options", json!({ "skip_checks": ["reachability"] }))]), json!([]), &[]),
        (json!([gives_a, sink]), json!([]), &["dead_end"]),
        (json!([gives_a, with(sink.clone(), "options", json!({ "skip_checks": ["dead_end"] }))]), json!([]), &[]),
        (json!([step("main", &[START], &["InputRequiredEvent", STOP])]), json!([]), &["unanswerable"]),
        (json!([gives_a, join]), json!([]), &["join"]),
        (json!([fan_out("one"), fan_out("other"), join]), json!([]), &["join"]),
        (json!([step("main", &[START, STOP], &[STOP])]), json!([]), &["takes_stop"]),
        (
            json!([sound, handler("one", json!({})), handler("other", json!({}))]),
            json!([]),
            &["handlers", "reachability"],
        ),
        (json!([sound, handler("one", json!({ "catches": ["main", "mian"] }))]), json!([]), &["handlers"]),
        (json!([sound, sound]), json!([]), &["step_names"]),
        (
            json!([with(sound.clone(), "options", json!({ "mounts": ["a"], "resources": ["b"] }))]),
            json!([]),
            &["grants"; 2],
        ),
        (json!([with(sound.clone(), "options", json!({ "take": 1 }))]), json!([]), &["options"]),
    ];
    for (steps, events, expected) in cases {
        assert_eq!(faults::<H>(raw(json!({ "steps": steps, "events": events })).into()).await, expected, "{steps}");
    }

    let giver = raw(json!({ "steps": [step("give", &[START], &["A"])] })).trusted();
    let taker = raw(json!({ "steps": [step("take", &["A"], &[STOP])], "events": [role("A", "response")] })).trusted();
    assert_eq!(faults::<H>(Manifest::new("two").component("giver", giver).component("taker", taker)).await, ["roles"]);
}

pub async fn s36_all_faults_are_listed_at_once<H: Hosting>() {
    let steps = [
        step("main", &[START], &["Chekced", STOP]),
        step("report", &["Checked"], &[]),
        step("main", &[START], &[STOP]),
    ];
    let manifest = Manifest::from(raw(json!({ "steps": steps })).mount("input")).step("mian", StepOptions::default());
    let expected = ["step_names", "options", "unconsumed", "unproduced", "reachability", "dead_end", "mounts"];
    assert_eq!(faults::<H>(manifest).await, expected);
}
