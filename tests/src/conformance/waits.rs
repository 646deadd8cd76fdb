//! Questions, waits and timers.

use std::time::Duration;

use stepwell::{Limit, Mount, Refusal, Status};

use super::*;

async fn refusal(run: &impl HostedRun, answer: Answer) -> Refusal {
    match run.send(answer).await {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("expected a refusal, but got {other:?}"),
    }
}

pub async fn s17_a_join_waits_for_an_item_that_asks<H: Hosting>() {
    let (run, _) = start::<H>("item_asks", json!({ "n": 3 })).await;
    let report = run.idle().await;
    assert_eq!((report.status, report.requests.len()), (Status::Waiting, 1));
    run.send(reply(1, "77")).await.unwrap();
    assert_eq!(result(&run).await, json!([0, 77, 2]));
}

pub async fn s24_nothing_before_a_wait_happens_twice<H: Hosting>() {
    let (run, probe) = start::<H>("call_then_wait", json!({})).await;
    let open = requests(&run).await;
    assert_eq!(run.state().await, json!({ "before": 1 }), "a wait commits");
    run.send(reply(8, "wrong")).await.unwrap();
    assert_eq!(requests(&run).await, open);
    tokio::time::sleep(Duration::from_millis(5)).await;
    run.send(reply(7, "right")).await.unwrap();

    let result = result(&run).await;
    assert_eq!(result[0], "right");
    assert_eq!(probe.notes(), [result[1].clone()], "one call, and the same time and chance after the wait");
    assert_eq!(run.state().await, json!({ "before": 1 }));
    assert_eq!(words(&run.stream().await), ["A", "Question?", "completed"]);
}

pub async fn s25_keyed_waits_each_get_their_own_answer<H: Hosting>() {
    let (run, _) = start::<H>("keyed", json!({ "n": 3 })).await;
    assert_eq!(requests(&run).await.len(), 3);
    for key in [2, 1, 0] {
        run.send(reply(key, &format!("10{key}"))).await.unwrap();
    }
    assert_eq!(result(&run).await, json!([100, 101, 102]));
}

pub async fn s26_a_keyed_answer_may_come_before_its_wait<H: Hosting>() {
    let (run, probe) = start::<H>("late_wait", json!({ "key": 4 })).await;
    run.send(reply(3, "for another")).await.unwrap();
    run.send(reply(4, "early")).await.unwrap();
    probe.open_all();
    assert_eq!(result(&run).await, "early");
}

pub async fn s27_a_second_answer_to_one_request_is_refused<H: Hosting>() {
    let (run, _) = start::<H>("two_approvals", json!({})).await;
    let first = requests(&run).await.remove(0).id;
    assert_eq!(refusal(&run, say("yes")).await, Refusal::NeedsId(vec![first.clone()]));
    run.send(say("yes").to(&first)).await.unwrap();
    let second = requests(&run).await;
    assert!(matches!(refusal(&run, say("yes").to(&first)).await, Refusal::NotOpen(_)));
    assert_eq!(requests(&run).await, second);
    run.send(Answer::new("HumanResponseEvent", json!({ "response": "no", "request_id": second[0].id }))).await.unwrap();
    assert_eq!(result(&run).await, json!([true, false]));
    assert_eq!(refusal(&run, say("yes")).await, Refusal::Ended);
}

pub async fn s28_two_identical_waits_each_get_their_own_answer<H: Hosting>() {
    let (run, _) = start::<H>("two_waits", json!({})).await;
    for text in ["first", "second"] {
        assert_eq!(requests(&run).await.len(), 1);
        run.send(reply(0, text)).await.unwrap();
    }
    assert_eq!(result(&run).await, json!(["first", "second"]));
}

pub async fn s29_a_wait_can_time_out<H: Hosting>() {
    assert_eq!(result(&start::<H>("timeout", json!({ "millis": 20 })).await.0).await, "nobody");

    let (run, _) = start::<H>("timeout", json!({ "millis": u64::MAX })).await;
    assert!(requests(&run).await[0].deadline.is_some());
    run.send(reply(1, "in time")).await.unwrap();
    assert_eq!(result(&run).await, "in time");
}

pub async fn s30_waiting_costs_none_of_the_runs_time<H: Hosting>() {
    let (run, _) = start_with::<H>(scenario("question").limit(Limit::RunTimeout, 1000), json!({}), json!({})).await;
    assert_eq!(requests(&run).await.len(), 1);
    tokio::time::sleep(Duration::from_millis(1200)).await;
    run.send(say("slow")).await.unwrap();
    assert_eq!(result(&run).await, "slow");
}

pub async fn s35_waiting_runs_hold_no_slot<H: Hosting>() {
    let (hosting, probe) = load::<H>(scenario("question"), 2).await.unwrap();
    let mut runs = Vec::new();
    for _ in 0..2 {
        runs.push(hosting.start(json!({}), json!({})).await.unwrap());
        assert_eq!(requests(&runs[runs.len() - 1]).await.len(), 1);
    }
    for gate in ["a", "b", "c", "d"] {
        runs.push(hosting.start(json!({ "gate": gate }), json!({})).await.unwrap());
    }
    for left in [4, 3, 2, 1] {
        probe.until(|seen| seen.keys.len() >= (6 - left).min(4) && seen.blocked.len() == left.min(2)).await;
        probe.open(probe.see(|seen| seen.blocked[0].clone()));
    }
    for run in runs {
        assert_eq!(requests(&run).await.len(), 1);
        run.send(say("done")).await.unwrap();
        assert_eq!(result(&run).await, "done");
    }
    assert_eq!(probe.see(|seen| seen.most_blocked), 2);
}

pub async fn an_early_answer_with_no_key_is_not_taken<H: Hosting>() {
    let (run, probe) = start::<H>("late_wait", json!({})).await;
    run.send(reply(0, "too early")).await.unwrap();
    probe.open_all();
    assert_eq!(requests(&run).await.len(), 1);
    run.send(reply(0, "now")).await.unwrap();
    assert_eq!(result(&run).await, "now");
}

pub async fn an_answer_that_fits_several_requests_must_name_one<H: Hosting>() {
    let ask = |name| {
        json!({ "name": name, "any": ["StartEvent"], "awaits": ["Reply"], "emits": ["StopEvent"], "do": [
            { "wait": { "kinds": ["Reply"] } }, { "return": ["StopEvent", { "result": name }] },
        ]})
    };
    let component =
        raw(json!({ "steps": [ask("one"), ask("other")], "events": [{ "kind": "Reply", "role": "response" }] }));
    let (run, _) = start_with::<H>(component.into(), json!({}), json!({})).await;
    let open = requests(&run).await;
    assert_eq!(
        refusal(&run, reply(0, "")).await,
        Refusal::NeedsId(open.iter().map(|request| request.id.clone()).collect())
    );
    run.send(reply(0, "").to(&open[1].id)).await.unwrap();
    assert_eq!(result(&run).await, &*open[1].step);
}

pub async fn only_a_response_that_fits_may_enter<H: Hosting>() {
    let (run, _) = start::<H>("keyed", json!({ "n": 2 })).await;
    let open = requests(&run).await;
    for answer in [
        Answer::new("Done", json!({ "n": 5 })),
        Answer::new("StopEvent", json!({})),
        Answer::new("Reply", json!({ "key": 0 })),
        Answer::new("Reply", json!([0, "text"])),
        reply(1, "5").to(&open[0].id),
    ] {
        assert!(matches!(refusal(&run, answer).await, Refusal::Invalid(_)));
    }
    assert!(matches!(refusal(&run, reply(0, "5").to("q99")).await, Refusal::NotOpen(_)));
    run.send(reply(0, "5")).await.unwrap();
    assert!(matches!(refusal(&run, reply(0, "6")).await, Refusal::NotOpen(_)), "it fits a closed request");
    assert_eq!(requests(&run).await, open[1..]);
}

pub async fn a_timer_ends_a_wait<H: Hosting>() {
    let (run, _) = start::<H>("timer", json!({ "millis": 50 })).await;
    assert!(run.idle().await.output::<u64>().unwrap() >= 50);
}

pub async fn an_event_from_a_step_ends_a_wait_before_or_after_it_begins<H: Hosting>() {
    for first in ["signal", "await"] {
        let (run, probe) = start::<H>("inner_event", json!({})).await;
        probe.open(first);
        tokio::time::sleep(Duration::from_millis(100)).await;
        probe.open_all();
        assert_eq!(result(&run).await, 5);
    }
}

pub async fn a_wait_that_nothing_can_end_stalls_the_run<H: Hosting>() {
    let (run, probe) = start::<H>("never_signalled", json!({})).await;
    probe.open_all();
    assert!(failure(&run, Cause::Stalled).await.message.ends_with("step `await_signal` waits for `A`"));
}

pub async fn a_retry_goes_back_only_to_the_last_wait<H: Hosting>() {
    let (run, probe) = start::<H>("retry_after_wait", json!({})).await;
    run.send(say("go").to(requests(&run).await.remove(0).id)).await.unwrap();
    assert_eq!((result(&run).await, run.state().await), (json!("go"), json!({ "before": 1, "after": 1 })));
    assert_eq!(probe.notes(), ["before", "after", "after"]);
    assert_eq!(words(&run.stream().await), ["InputRequiredEvent?", "completed"]);
}

pub async fn a_file_that_changes_during_a_wait_is_noticed<H: Hosting>() {
    for later in ["keep it", "drop it"] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("plan.txt"), "keep it").unwrap();
        let manifest =
            scenario_with("read_then_wait", |steps| steps.mount("input")).mount("input", Mount::new(folder.path()));
        let (run, _) = start_with::<H>(manifest, json!({}), json!({})).await;
        let request = requests(&run).await.remove(0);
        std::fs::write(folder.path().join("plan.txt"), later).unwrap();
        run.send(say("yes").to(request.id)).await.unwrap();
        if later == "keep it" {
            assert_eq!(result(&run).await, json!([true, "keep it"]));
        } else {
            assert!(failure(&run, Cause::Diverged).await.message.starts_with("`/input/plan.txt` has changed"));
        }
    }
}

pub async fn no_update_is_lost_across_a_wait<H: Hosting>() {
    for text in ["read again", "go on"] {
        let (run, _) = start::<H>("set_after_wait", json!({ "n": 2 })).await;
        for key in 0..2 {
            assert_eq!(requests(&run).await.len() as u64, 2 - key);
            run.send(reply(key, text)).await.unwrap();
        }
        if text == "read again" {
            assert_eq!((result(&run).await, run.state().await), (json!([0, 1]), json!({ "count": 2 })));
        } else {
            assert!(failure(&run, Cause::Conflict).await.message.contains("Read it again after the wait"));
        }
    }
}
