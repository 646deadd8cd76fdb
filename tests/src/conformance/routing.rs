//! Where events go, and what the stream shows.

use super::*;

pub async fn s01_two_steps_that_take_one_event_each_run_once<H: Hosting>() {
    let (run, probe) = start::<H>("broadcast", json!({})).await;
    assert_eq!(result(&run).await, 2);
    let mut notes = probe.notes();
    notes.sort_by_key(Value::to_string);
    assert_eq!(notes, ["left", "right"]);
}

pub async fn s02_a_send_to_one_step_reaches_only_that_step<H: Hosting>() {
    let (run, probe) = start::<H>("targeted", json!({ "step": "right" })).await;
    assert_eq!(result(&run).await, "C1");
    assert_eq!((probe.notes(), run.finish().await.usage.calls), (vec![json!("right")], 3));

    for (step, message) in
        [("rihgt", "there is no step `rihgt`; did you mean `right`?"), ("send_to", "does not take `A`")]
    {
        let (run, _) = start::<H>("targeted", json!({ "step": step })).await;
        let failure = failure(&run, Cause::StepError).await;
        assert_eq!(failure.step.as_deref(), Some("send_to"));
        assert!(failure.message.ends_with(message), "{failure}");
    }
}

pub async fn s03_a_run_with_nothing_to_do_stalls_at_once<H: Hosting>() {
    let (run, _) = start::<H>("silent", json!({})).await;
    assert!(failure(&run, Cause::Stalled).await.message.contains("no step emitted `StopEvent`"));
}

pub async fn s04_an_undeclared_kind_is_a_bad_event<H: Hosting>() {
    for action in [json!({ "return": ["Other"] }), json!({ "send": ["Other"] }), json!({ "batch": [["StopEvent"]] })] {
        let step = json!({ "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"], "do": [action] });
        let (run, _) = start_with::<H>(raw(json!({ "steps": [step] })).into(), json!({}), json!({})).await;
        assert!(failure(&run, Cause::BadEvent).await.message.contains("but declares only these"));
    }
}

pub async fn s05_sending_the_stop_event_ends_the_run<H: Hosting>() {
    assert_eq!(result(&start::<H>("send_stop", json!({})).await.0).await, "sent");
}

pub async fn s06_a_step_has_four_workers_by_default<H: Hosting>() {
    for (manifest, workers) in
        [(scenario("gated"), 4), (scenario("gated").step("gated", options(json!({ "workers": 7 }))), 7)]
    {
        let (run, probe) = start_with::<H>(manifest, json!({ "n": 10 }), json!({})).await;
        for item in 0..10 {
            probe
                .until(|seen| seen.blocked.len() >= workers.min(10 - item) && seen.blocked.contains(&item.to_string()))
                .await;
            probe.open(item);
        }
        assert_eq!(result(&run).await, json!((0..10).collect::<Vec<_>>()));
        assert_eq!(probe.see(|seen| seen.most_blocked), workers);
    }
}

pub async fn s23_the_stream_can_be_read_whole_after_the_end_and_twice<H: Hosting>() {
    let (run, probe) = start::<H>("publishing", json!({})).await;
    probe.open_all();
    assert_eq!(result(&run).await, json!({ "Err": "bad-event" }), "publishing the stop kind is refused");
    let stream = run.stream().await;
    assert_eq!(words(&stream), ["A", "B", "completed"]);
    assert_eq!(stream.iter().map(|entry| entry.number).collect::<Vec<_>>(), [0, 1, 2]);
    assert_eq!(run.stream().await, stream);
}

pub async fn a_workflow_may_have_its_own_start_and_stop_kinds<H: Hosting>() {
    let (hosting, _) = load::<H>(scenario("custom_ends"), 0).await.unwrap();
    let run = hosting.start(json!({ "name": "a", "times": 2 }), json!({})).await.unwrap();
    assert_eq!(result(&run).await, json!({ "text": "hello aa" }));
    for (input, named) in
        [(json!({}), "name"), (json!({ "name": 1 }), "field `name`"), (json!({ "name": "a", "tims": 2 }), "tims")]
    {
        let refused = hosting.start(input, json!({})).await.err();
        assert!(matches!(&refused, Some(Error::Input(message)) if message.contains(named)), "{refused:?}");
    }
}

pub async fn a_step_may_emit_the_start_kind_to_loop<H: Hosting>() {
    let (run, _) = start::<H>("restart", json!({ "n": 5 })).await;
    assert_eq!((result(&run).await, run.finish().await.usage.calls), (json!("zero"), 6));
}

pub async fn a_step_sees_its_settings_and_which_call_it_is<H: Hosting>() {
    let (run, _) = start::<H>("settings", json!({})).await;
    let id = run.finish().await.run;
    assert_eq!(result(&run).await, json!([{ "workflow": "settings" }, id, format!("{id}/1"), 1]));
}

pub async fn a_payload_is_checked_where_it_crosses_or_leaves<H: Hosting>() {
    let schema = |field: &str, kind: &str| json!({ "schema": { "properties": { field: { "type": kind } } } });
    for (payload, result_type, misfit) in [
        (json!({ "n": 1 }), "array", None),
        (json!({ "n": "one" }), "array", Some(("give", "field `n`"))),
        (json!({ "n": 1 }), "string", Some(("take", "field `result`"))),
    ] {
        let giver = raw(json!({
            "steps": [{ "name": "give", "any": ["StartEvent"], "emits": ["A"], "do": [{ "return": ["A", payload] }] }],
        }));
        let taker = raw(json!({
            "steps": [{ "name": "take", "any": ["A"], "emits": ["StopEvent"], "do": [{ "echo": "StopEvent" }] }],
            "events": [
                { "kind": "A", "options": schema("n", "integer") },
                { "kind": "StopEvent", "options": schema("result", result_type) },
            ],
        }));
        let manifest = Manifest::new("two").component("giver", giver.trusted()).component("taker", taker.trusted());
        let (run, _) = start_with::<H>(manifest, json!({}), json!({})).await;
        let Some((sender, field)) = misfit else {
            assert_eq!(result(&run).await, json!([payload]));
            continue;
        };
        let failure = failure(&run, Cause::BadEvent).await;
        assert!(failure.step.as_deref() == Some(sender) && failure.message.contains(field), "{failure}");
    }
}
