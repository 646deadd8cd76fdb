//! `all` joins and `collect`.

use super::*;

pub async fn s15_halves_of_the_same_item_pair_up<H: Hosting>() {
    let (run, probe) = start::<H>("halves", json!({ "n": 3 })).await;
    for (item, blocked) in [(2, 3), (1, 2), (0, 1)] {
        probe.until_blocked(blocked).await;
        probe.open(item);
    }
    assert_eq!(result(&run).await, json!([0, 11, 22]));
}

pub async fn s16_an_all_step_pairs_oldest_first_and_warns_of_the_surplus<H: Hosting>() {
    let (run, _) = start::<H>("pairs", json!({})).await;
    assert_eq!(result(&run).await, json!([[0, 1], [2, 3]]));
    assert_eq!(words(&run.stream().await), ["warning", "completed"]);
}

pub async fn s18_collect_gives_events_in_the_order_asked<H: Hosting>() {
    assert_eq!(result(&start::<H>("collect_aab", json!({ "order": "BAA" })).await.0).await, json!(["A1", "A2", "B0"]));
}

pub async fn s19_collect_keeps_the_surplus<H: Hosting>() {
    assert_eq!(result(&start::<H>("collect_ab", json!({ "order": "AABB" })).await.0).await, json!([[0, 2], [1, 3]]));
}

pub async fn s20_collect_runs_each_call_once<H: Hosting>() {
    let (run, probe) = start::<H>("collect_eight", json!({ "n": 8 })).await;
    assert_eq!(result(&run).await, 0b1111_1111);
    assert_eq!((probe.notes().len(), run.finish().await.usage.calls), (8, 9));
}

pub async fn surplus_in_an_item_is_dropped_with_a_warning<H: Hosting>() {
    let (run, _) = start::<H>("lone_half", json!({ "n": 3 })).await;
    assert_eq!(result(&run).await, json!([0, 22]));
    let warning = "step `meet` has 1 `A` and lacks 1 `B` when an item of its batch ended; its events were dropped";
    assert_eq!(run.stream().await[0].item, Item::Warning(warning.into()));
}

pub async fn a_stall_names_each_half_filled_join<H: Hosting>() {
    for (workflow, clue) in [
        ("half_filled", "step `needs_both` has 2 `A` and lacks 1 `B`"),
        ("collect_aab", "the buffer `mine` of step `collect_aab` has 2 `A` and lacks 1 `B`"),
    ] {
        let failure = failure(&start::<H>(workflow, json!({ "order": "AA" })).await.0, Cause::Stalled).await;
        assert!(failure.message.ends_with(clue), "{failure}");
    }
}

pub async fn a_retry_sees_the_set_that_it_collected<H: Hosting>() {
    assert_eq!(result(&start::<H>("collect_retried", json!({ "order": "AB" })).await.0).await, json!([0, 1]));
}

pub async fn what_a_collect_emits_stays_in_the_scope_that_its_set_shares<H: Hosting>() {
    assert_eq!(result(&start::<H>("collect_in_items", json!({ "n": 3 })).await.0).await, json!([0, 1, 2]));
}
