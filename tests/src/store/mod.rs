//! Tests for an implementation of [`Store`].
//!
//! Implement [`Storing`], and run [`store_suite!`](crate::store_suite) and [`durable_suite!`](crate::durable_suite).

pub mod contract;
mod fragile;

use std::path::Path;

use stepwell::store::{Sqlite, Store};

pub use fragile::Fragile;

/// A store that tests can connect to.
pub trait Storing: Store {
    /// A new host's connection to the place that `folder` stands for. Each test has its own folder, which begins empty.
    /// Dropping the connection must count as that host's death.
    fn connect(folder: &Path) -> Self;
}

impl Storing for Sqlite {
    fn connect(folder: &Path) -> Self {
        Self::open(folder).unwrap()
    }
}

/// Runs `test` with a new folder.
pub fn in_folder(test: fn(&Path)) {
    test(tempfile::tempdir().unwrap().path());
}

/// A test for each part of [`Store`]'s contract, on the [`Storing`] that is given.
#[macro_export]
macro_rules! store_suite {
    ($store:ty) => {
        $crate::store_suite!($store;
            what_is_appended_is_read_back_by_a_later_host
            what_was_never_stored_is_absent
            an_append_with_no_records_keeps_no_chunk
            a_refused_append_changes_nothing_and_spares_the_others
            a_run_has_one_owner_until_that_gives_it_up
            of_hosts_that_race_only_one_creates_or_claims
            a_dead_owners_run_is_claimed_at_once_and_counts_a_death_if_it_was_running
            runs_are_listed_newest_first_by_workflow_status_and_page
            runs_are_found_by_the_start_of_their_id_taken_as_plain_text
            only_ended_runs_with_no_owner_are_deleted
            a_blob_lasts_as_long_as_a_run_that_refers_to_it
            a_message_reaches_the_owner_until_it_is_replied_to
            a_message_that_is_withdrawn_or_whose_sender_died_is_not_delivered
            another_hosts_append_is_news_even_between_ones_own
        );
    };
    ($store:ty; $($test:ident)+) => {$(
        #[test]
        fn $test() {
            $crate::store::in_folder($crate::store::contract::$test::<$store>);
        }
    )+};
}
