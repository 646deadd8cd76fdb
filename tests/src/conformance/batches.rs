//! Fan-outs, and the joins that close them.

use super::*;

/// Lets the calls at `gates` through one at a time.
async fn open_in_turn(probe: &Probe, gates: &[u64]) {
    probe.until_blocked(gates.len()).await;
    for (opened, gate) in gates.iter().enumerate() {
        probe.open(gate);
        probe.until_blocked(gates.len() - opened - 1).await;
    }
}

pub async fn s07_a_join_gets_source_order_whatever_order_items_finish_in<H: Hosting>() {
    let (run, probe) = start::<H>("gated", json!({ "n": 4 })).await;
    for (item, writes) in [3, 2, 1].into_iter().zip(1..) {
        probe.open(item);
        while run.state().await["writes"] != writes {
            tokio::task::yield_now().await;
        }
    }
    probe.open(0);
    assert_eq!(result(&run).await, json!([0, 1, 2, 3]));
}

pub async fn s08_items_that_emit_nothing_are_left_out<H: Hosting>() {
    for (n, drop, joined) in [(0, json!([]), json!([])), (3, json!([1]), json!([0, 2])), (2, json!([0, 1]), json!([]))]
    {
        let (run, _) = start_with::<H>(scenario("filtered"), json!({ "n": n }), json!({ "drop": drop })).await;
        assert_eq!(result(&run).await, joined);
    }
}

pub async fn s11_nested_batches_close_from_the_inside<H: Hosting>() {
    assert_eq!(result(&start::<H>("nested", json!({ "n": 3 })).await.0).await, json!([[], [10], [20, 21]]));
}

pub async fn s12_two_batches_of_one_step_are_joined_apart<H: Hosting>() {
    let (run, probe) = start::<H>("two_batches", json!({})).await;
    open_in_turn(&probe, &[21, 10, 20, 11]).await;
    assert_eq!(result(&run).await, json!([[10, 11], [20, 21]]));
}

pub async fn s13_take_fires_early_and_cancels_the_rest<H: Hosting>() {
    let (run, probe) = start::<H>("take", json!({ "n": 3 })).await;
    probe.until_blocked(3).await;
    probe.open(2);
    probe.open(0);
    probe.until(|seen| seen.dropped == ["1"] && seen.blocked == ["end"]).await;
    probe.open_all();
    assert_eq!((result(&run).await, run.state().await), (json!([0, 2]), json!({ "writes": 2 })));

    let manifest = scenario("take").step("take_two", options(json!({ "take": 9 })));
    let (run, probe) = start_with::<H>(manifest, json!({ "n": 3 }), json!({})).await;
    probe.open_all();
    assert_eq!(result(&run).await, json!([0, 1, 2]));
}

pub async fn s14_two_joins_on_one_batch_each_get_their_own_kinds<H: Hosting>() {
    assert_eq!(result(&start::<H>("mixed", json!({})).await.0).await, json!([[1, 3], [2]]));
}

pub async fn take_also_cancels_the_batches_inside_an_item<H: Hosting>() {
    let (run, probe) = start::<H>("take_nested", json!({ "n": 3 })).await;
    probe.until_blocked(3).await;
    probe.open(10);
    probe.until(|seen| seen.dropped.len() == 2 && seen.blocked == ["end"]).await;
    probe.open_all();
    assert_eq!(result(&run).await, json!([10]));
}

pub async fn an_event_for_a_join_from_outside_its_batch_is_not_lost_silently<H: Hosting>() {
    let (run, _) = start::<H>("stray", json!({})).await;
    assert!(failure(&run, Cause::BadEvent).await.message.contains("outside any batch of `split_or_stray`"));
}
