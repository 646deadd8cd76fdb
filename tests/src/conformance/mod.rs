//! How a run must behave, on real components and however it is hosted.
//!
//! A way of hosting implements [`Hosting`], and gets a test for each scenario from [`conformance_suite!`](crate::conformance_suite). Nothing here
//! depends on speed: a test holds steps at the [`Probe`]'s gates to get the order that it needs.

pub mod batches;
pub mod children;
pub mod failures;
mod hosting;
pub mod joins;
pub mod restarts;
pub mod routing;
pub mod state;
pub mod waits;
pub mod wiring;

use std::num::NonZeroUsize;

use serde_json::{Value, json};
use stepwell::{Answer, Cause, Component, Entry, Error, Failure, Item, Manifest, Report, Request, StepOptions};

pub use hosting::{Embedded, HostedRun, Hosting, InMemory, Keeping, Setup};

use crate::probe::PATIENCE;
use crate::{Probe, guest};

/// A test for each scenario, on the [`Hosting`] that is given. The steps are in Rust, unless a script is named.
///
/// `without max_runs` leaves out the one scenario of that option, which bounds a single engine.
#[macro_export]
macro_rules! conformance_suite {
    (without max_runs, $hosting:ty $(, $script:literal)?) => {
        $crate::conformance_suite!($hosting, concat!("" $(, $script)?);
            routing:
                s01_two_steps_that_take_one_event_each_run_once
                s02_a_send_to_one_step_reaches_only_that_step
                s03_a_run_with_nothing_to_do_stalls_at_once
                s04_an_undeclared_kind_is_a_bad_event
                s05_sending_the_stop_event_ends_the_run
                s06_a_step_has_four_workers_by_default
                s23_the_stream_can_be_read_whole_after_the_end_and_twice
                a_workflow_may_have_its_own_start_and_stop_kinds
                a_step_may_emit_the_start_kind_to_loop
                a_step_sees_its_settings_and_which_call_it_is
                a_payload_is_checked_where_it_crosses_or_leaves;
            batches:
                s07_a_join_gets_source_order_whatever_order_items_finish_in
                s08_items_that_emit_nothing_are_left_out
                s11_nested_batches_close_from_the_inside
                s12_two_batches_of_one_step_are_joined_apart
                s13_take_fires_early_and_cancels_the_rest
                s14_two_joins_on_one_batch_each_get_their_own_kinds
                take_also_cancels_the_batches_inside_an_item
                an_event_for_a_join_from_outside_its_batch_is_not_lost_silently;
            joins:
                s15_halves_of_the_same_item_pair_up
                s16_an_all_step_pairs_oldest_first_and_warns_of_the_surplus
                s18_collect_gives_events_in_the_order_asked
                s19_collect_keeps_the_surplus
                s20_collect_runs_each_call_once
                surplus_in_an_item_is_dropped_with_a_warning
                a_stall_names_each_half_filled_join
                a_retry_sees_the_set_that_it_collected
                what_a_collect_emits_stays_in_the_scope_that_its_set_shares;
            state:
                s21_failed_attempts_send_and_write_nothing
                s22_parallel_increments_lose_nothing
                s22_a_conflict_never_doubles_an_action
                s22_an_exclusive_step_may_pass_what_it_read_to_a_resource
                a_conflict_reuses_actions_time_and_chance
                add_append_and_merge_never_conflict
                an_exclusive_call_holds_back_other_changes
                the_state_is_held_to_its_schema;
            waits:
                s17_a_join_waits_for_an_item_that_asks
                s24_nothing_before_a_wait_happens_twice
                s25_keyed_waits_each_get_their_own_answer
                s26_a_keyed_answer_may_come_before_its_wait
                s27_a_second_answer_to_one_request_is_refused
                s28_two_identical_waits_each_get_their_own_answer
                s29_a_wait_can_time_out
                s30_waiting_costs_none_of_the_runs_time
                an_early_answer_with_no_key_is_not_taken
                an_answer_that_fits_several_requests_must_name_one
                only_a_response_that_fits_may_enter
                a_timer_ends_a_wait
                no_update_is_lost_across_a_wait
                an_event_from_a_step_ends_a_wait_before_or_after_it_begins
                a_wait_that_nothing_can_end_stalls_the_run
                a_retry_goes_back_only_to_the_last_wait
                a_file_that_changes_during_a_wait_is_noticed;
            failures:
                s09_a_failed_item_fails_the_run_unless_it_is_retried
                s10_a_handler_replaces_or_drops_a_failed_item
                s31_a_retry_policy_decides_the_attempts
                s32_backoff_holds_no_worker
                s33_recoveries_are_counted_along_a_chain
                s34_any_ending_stops_a_spinning_step
                no_attempt_begins_later_than_within
                a_handler_of_a_join_works_one_level_out;
            children:
                s45_a_child_is_cancelled_when_its_parent_ends
                a_childs_stream_and_questions_are_passed_up
                children_share_their_parents_budgets
                workflows_nest_only_so_deep
                a_childs_failure_is_the_steps_error_and_can_be_retried;
            wiring:
                s36_each_wiring_fault_is_refused
                s36_all_faults_are_listed_at_once;
        );
    };
    ($hosting:ty $(, $script:literal)?) => {
        $crate::conformance_suite!(without max_runs, $hosting $(, $script)?);
        $crate::conformance_suite!($hosting, concat!("" $(, $script)?); waits: s35_waiting_runs_hold_no_slot;);
    };
    ($hosting:ty, $script:expr; $($module:ident: $($scenario:ident)+;)+) => {$($(
        #[tokio::test(flavor = "multi_thread")]
        async fn $scenario() {
            let scenario = $crate::conformance::$module::$scenario::<$hosting>();
            $crate::conformance::patiently($crate::conformance::SCRIPT.scope($script, scenario)).await;
        }
    )+)+};
}

tokio::task_local! {
    /// The script that has the scenarios' steps; empty for those in Rust.
    pub static SCRIPT: &'static str;
}

/// Fails rather than hangs. Building and compiling the guests is part of the first test's time.
pub async fn patiently<T>(test: impl Future<Output = T>) -> T {
    tokio::time::timeout(10 * PATIENCE, test).await.expect("the test hangs")
}

/// One workflow of `tests/guests/scenarios`.
pub fn scenario(workflow: &str) -> Manifest {
    scenario_with(workflow, |component| component)
}

pub fn scenario_with(workflow: &str, grant: impl FnOnce(Component) -> Component) -> Manifest {
    let script = SCRIPT.try_get().ok().filter(|name| !name.is_empty());
    let path = script.map_or_else(|| guest("scenarios"), crate::script);
    let component = Component::from_path(path).setting("workflow", workflow).resource("probe");
    Manifest::new(workflow).component("steps", grant(component))
}

/// `tests/guests/raw`, with these settings.
pub fn raw(settings: Value) -> Component {
    let Value::Object(settings) = settings else { panic!("settings are an object") };
    settings
        .into_iter()
        .fold(Component::from_path(guest("raw")), |component, (key, value)| component.setting(key, value))
}

pub fn options(options: Value) -> StepOptions {
    serde_json::from_value(options).unwrap()
}

async fn load<H: Hosting>(manifest: Manifest, max_runs: usize) -> Result<(H, Probe), Error> {
    let probe = Probe::default();
    Ok((H::load(Setup { manifest, probe: probe.clone(), max_runs: NonZeroUsize::new(max_runs) }).await?, probe))
}

async fn start_with<H: Hosting>(manifest: Manifest, input: Value, state: Value) -> (H::Run, Probe) {
    let (hosting, probe) = load::<H>(manifest, 0).await.unwrap();
    (hosting.start(input, state).await.unwrap(), probe)
}

async fn start<H: Hosting>(workflow: &str, input: Value) -> (H::Run, Probe) {
    start_with::<H>(scenario(workflow), input, json!({})).await
}

pub async fn result(run: &impl HostedRun) -> Value {
    run.finish().await.output().unwrap()
}

pub async fn failure(run: &impl HostedRun, cause: Cause) -> Failure {
    match run.finish().await {
        Report { failure: Some(failure), .. } if failure.cause == cause => *failure,
        report => panic!("expected a failure of {cause}, but got {report:?}"),
    }
}

/// The open requests, once there is nothing else to do.
pub async fn requests(run: &impl HostedRun) -> Vec<Request> {
    run.idle().await.requests
}

pub fn reply(key: u64, text: &str) -> Answer {
    Answer::new("Reply", json!({ "key": key, "text": text }))
}

pub fn say(text: &str) -> Answer {
    Answer::new("HumanResponseEvent", json!({ "response": text }))
}

/// A word for each entry: the kind that was published or asked, `warning`, or the ending.
pub fn words(stream: &[Entry]) -> Vec<String> {
    let word = |entry: &Entry| match &entry.item {
        Item::Published { event, .. } => event.kind.to_string(),
        Item::Request(request) => format!("{}?", request.kind.as_deref().unwrap_or_default()),
        Item::Warning(_) => "warning".into(),
        Item::Ended(stepwell::Ending::Completed(_)) => "completed".into(),
        Item::Ended(stepwell::Ending::Failed(failure)) => failure.cause.to_string(),
        Item::Ended(stepwell::Ending::Cancelled) => "cancelled".into(),
        other => panic!("unexpected entry {other:?}"),
    };
    stream.iter().map(word).collect()
}
