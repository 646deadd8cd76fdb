//! The embedding API, as a host of customers' plugins would use it.

use std::time::Duration;

use serde_json::{Value, json};
use stepwell::{Cause, Component, Error, Item, Limit, Manifest, Methods, ResourceCall, StepError, Trigger, Verdict};
use stepwell_tests::conformance::{raw, scenario, words};
use stepwell_tests::{Probe, engine, guest};

fn calling(resource: &str) -> Value {
    json!({ "do": "call", "path": resource, "n": 1, "value": 20 })
}

#[tokio::test]
async fn a_plugin_from_bytes_is_inspected_granted_held_to_schemas_and_run() {
    let engine = engine().build().unwrap();
    let bytes = std::fs::read(guest("scenarios")).unwrap();
    let plugin = Component::from_bytes(bytes).setting("workflow", "custom_ends");
    let outline = engine.inspect(plugin.clone()).await.unwrap();
    assert_eq!((&*outline.start, &*outline.stop), ("Greet", "Greeting"));
    assert_eq!(outline.steps[0].trigger, Trigger::Any(vec!["Greet".into()]));
    assert_eq!(outline.kinds["Greet"].schema.as_ref().unwrap()["required"], json!(["name"]));

    let held = |start: Value, stop: Value| Manifest::from(plugin.clone()).require_start(start).require_stop(stop);
    let (start, stop) =
        (json!({ "properties": { "name": {} } }), json!({ "properties": { "text": { "maxLength": 8 } } }));
    let workflow = engine.load(held(start, stop)).await.unwrap();
    let finish = async |name| workflow.start(json!({ "name": name })).await.unwrap().finish().await.unwrap();
    assert_eq!(finish("me").await.output::<Value>().unwrap(), json!({ "text": "hello me" }));
    assert_eq!(finish("everybody").await.failure.unwrap().cause, Cause::BadEvent);

    let refused = engine.load(held(json!({ "properties": { "id": {} } }), json!({ "required": ["score"] }))).await;
    let Err(Error::Faults(faults)) = refused else { panic!("it loads") };
    assert!(faults[0].message.ends_with("`name`") && faults[1].message.ends_with("`score`"), "{faults:?}");
}

#[tokio::test]
async fn inspecting_shows_what_a_plugin_needs_before_it_is_granted() {
    let needs = json!({ "resources": ["tickets"], "mounts": ["input"] });
    let plugin =
        raw(json!({ "steps": [{ "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"], "options": needs }] }));
    let options = engine().build().unwrap().inspect(plugin).await.unwrap().steps.remove(0).options;
    assert_eq!((options.resources, options.mounts), (Some(vec!["tickets".into()]), Some(vec!["input".into()])));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_a_workflow_and_its_runs_unloads_its_code() {
    let cache = tempfile::tempdir().unwrap();
    let is_mapped = || {
        std::fs::read_to_string("/proc/self/maps")
            .unwrap()
            .lines()
            .any(|line| line.contains(" r-xp ") && line.contains(cache.path().to_str().unwrap()))
    };
    let engine = engine().cache(cache.path()).build().unwrap();
    let workflow = engine.load(guest("unruly")).await.unwrap();
    let run = workflow.start(json!({ "do": "nothing" })).await.unwrap();
    drop(workflow);
    run.finish().await.unwrap();
    assert!(is_mapped());
    drop(run);
    assert!(!is_mapped());
}

#[tokio::test]
async fn a_run_has_its_own_resources_and_labels() {
    let (sender, mut calls) = tokio::sync::mpsc::unbounded_channel();
    let named = |owner: &'static str| {
        let sender = sender.clone();
        Methods::new().on_call("note", move |n: u32, call: ResourceCall| {
            std::future::ready(sender.send((owner, n, call.labels.get("customer").cloned(), call.run, call.step)))
        })
    };
    let engine = engine().resource("db", named("engine")).build().unwrap();
    let workflow = engine.load(Component::from_path(guest("unruly")).resource("db")).await.unwrap();
    workflow.start(calling("db")).id("first").await.unwrap();
    assert_eq!(calls.recv().await, Some(("engine", 20, None, "first".into(), "act".into())));
    let run = workflow
        .start(calling("db"))
        .id("second")
        .resource("db", named("run"))
        .label("customer", "acme")
        .await
        .unwrap();
    assert_eq!(calls.recv().await, Some(("run", 20, Some("acme".into()), "second".into(), "act".into())));
    assert_eq!(run.labels()["customer"], "acme");
}

#[tokio::test]
async fn a_granted_resource_must_exist_before_a_run_starts() {
    let workflow = engine().build().unwrap().load(Component::from_path(guest("unruly")).resource("db")).await.unwrap();
    assert!(
        matches!(workflow.start(calling("db")).await, Err(Error::Faults(faults)) if faults[0].check == "resources")
    );
    assert!(workflow.start(calling("db")).resource("db", Probe::default()).await.is_ok());
}

#[tokio::test]
async fn whatever_goes_wrong_in_a_resource_reaches_the_step_as_an_error() {
    let never = Methods::new().on("note", |_: u32| std::future::pending::<Result<(), String>>());
    for (resource, kind, retryable) in [
        (never.with_timeout(Duration::from_millis(20)), "timeout", true),
        (Methods::new().on("note", async |_: String| Ok::<_, String>(())), "bad-arguments", false),
        (Methods::new().on("other", async |_: u32| Ok::<_, String>(())), "unknown-method", false),
        (Methods::new().on("note", async |_: u32| Err::<(), _>(std::io::Error::other("no"))), "error", true),
        (Methods::new().on("note", async |_: u32| Err::<(), _>(StepError::permanent("gone", "no"))), "gone", false),
        (
            Methods::new().on("note", async |n: u32| if n < 20 { Ok::<_, String>(n) } else { panic!("a secret") }),
            "resource-panicked",
            false,
        ),
    ] {
        let workflow = engine()
            .resource("db", resource)
            .build()
            .unwrap()
            .load(Component::from_path(guest("unruly")).resource("db"))
            .await;
        let failure = workflow.unwrap().start(calling("db")).await.unwrap().finish().await.unwrap().failure.unwrap();
        assert_eq!((failure.kind.as_deref(), failure.retryable), (Some(kind), retryable));
        assert!(!failure.message.contains("secret"));
    }
}

#[tokio::test]
async fn the_same_call_made_twice_has_two_keys() {
    let probe = Probe::default();
    let engine = engine().resource("db", probe.clone()).build().unwrap();
    let workflow = engine.load(Component::from_path(guest("unruly")).resource("db")).await.unwrap();
    for _ in 0..2 {
        workflow.start(json!({ "do": "call", "path": "db", "n": 2 })).await.unwrap().finish().await.unwrap();
    }
    assert_eq!(probe.see(|seen| seen.keys.iter().collect::<std::collections::BTreeSet<_>>().len()), 4);
}

#[tokio::test]
async fn the_stream_is_live_and_a_handle_reads_each_entry_once() {
    let probe = Probe::default();
    let workflow =
        engine().resource("probe", probe.clone()).build().unwrap().load(scenario("publishing")).await.unwrap();
    let run = workflow.start(json!({})).await.unwrap();
    let mut seen = Vec::new();
    while let Some(entry) = run.events().next().await {
        seen.push(entry);
        probe.open_all();
    }
    assert_eq!(words(&seen), ["A", "B", "completed"]);
    assert_eq!(run.events_from(1).next().await.as_ref(), seen.get(1));
    assert_eq!(run.clone().events().next().await.as_ref(), seen.first());
}

#[tokio::test]
async fn a_traced_run_shows_each_call_in_its_place() {
    let probe = Probe::default();
    probe.open_all();
    let workflow = engine().resource("probe", probe).build().unwrap().load(scenario("publishing")).await.unwrap();
    let run = workflow.start(json!({})).trace().await.unwrap();
    let mut seen = Vec::new();
    while let Some(entry) = run.events().next().await {
        seen.push(match entry.item {
            Item::Began(call) => format!("> {}", call.step),
            Item::Settled(call, Verdict::Committed, usage) if usage.fuel > 0 => format!("< {}", call.step),
            _ => words(&[entry]).remove(0),
        });
    }
    assert_eq!(seen, ["> publish", "A", "B", "< publish", "completed"]);
}

#[tokio::test]
async fn progress_shows_workers_queues_and_batches() {
    let probe = Probe::default();
    let workflow = engine().resource("probe", probe.clone()).build().unwrap().load(scenario("gated")).await.unwrap();
    let run = workflow.start(json!({ "n": 10 })).await.unwrap();
    probe.open(0);
    probe.until(|seen| seen.blocked.contains(&"4".into())).await;
    let progress = run.progress().await.unwrap();
    assert_eq!((progress.steps[1].working, progress.steps[1].queued), (4, 5));
    assert_eq!((&*progress.batches[0].step, progress.batches[0].done, progress.batches[0].size), ("split", 1, 10));
}

#[tokio::test]
async fn a_run_cannot_have_a_limit_of_the_host_or_a_strange_id() {
    let workflow = engine().build().unwrap().load(guest("unruly")).await.unwrap();
    let start = || workflow.start(json!({ "do": "nothing" }));
    for start in [
        start().limit(Limit::HostMemory, 1),
        start().id("../a"),
        start().state([1]),
        start().state(std::collections::BTreeMap::from([("n", u128::MAX)])),
    ] {
        assert!(matches!(start.await, Err(Error::Input(_))));
    }
}

#[tokio::test]
async fn runs_that_wait_in_memory_count_against_host_memory_until_they_end_or_are_dropped() {
    let engine = engine().limit(Limit::HostMemory, 128 << 20).resource("probe", Probe::default()).build().unwrap();
    let workflow = engine.load(scenario("question")).await.unwrap();
    let park = async || {
        let run = workflow.start(json!({})).state(json!({ "ballast": "x".repeat(12 << 20) })).await?;
        run.idle().await.map(|_| run)
    };
    let mut runs = vec![park().await.unwrap(), park().await.unwrap(), park().await.unwrap()];
    assert_eq!(
        park().await.unwrap_err().to_string(),
        "no run can start until some that wait in memory have ended; the limit `host_memory` is 128 MiB. Raise it with \
         `--limit host_memory=256MiB`, or keep runs in a store"
    );
    runs[0].cancel().await.unwrap();
    runs.push(park().await.unwrap());
    drop(runs.remove(1));
    park().await.unwrap();
}
