//! Lets the terminal follow a run that is on Temporal.

use serde_json::Value;
use stepwell::{Answer, Entry, Error, Progress, Report};
use stepwell_temporal::{Events, Run};

use crate::terminal::{Entries, Watched, by_own_methods};

impl Watched for Run {
    type Entries = Events;

    by_own_methods!();

    fn schema(&self, kind: &str) -> Option<Value> {
        self.schema(kind).cloned()
    }

    async fn entries(&self) -> Result<u64, Error> {
        self.entries().await
    }

    /// The run is the cluster's, so it goes on.
    async fn interrupt(&self) -> Result<Report, Error> {
        self.report().await
    }
}

impl Entries for Events {
    fn position(&self) -> u64 {
        self.position()
    }

    async fn next(&mut self) -> Option<Result<Entry, Error>> {
        self.next().await.transpose()
    }

    /// All of its stream is stored.
    fn try_next(&mut self) -> Option<Entry> {
        None
    }
}
