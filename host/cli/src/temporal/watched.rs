//! Lets the terminal follow a run that is on Temporal.

use serde_json::Value;
use stepwell::{Answer, Entry, Error, Progress, Report};
use stepwell_temporal::{Events, Run};

use crate::terminal::{Entries, Watched};

impl Watched for Run {
    type Entries = Events;

    fn id(&self) -> &str {
        self.id()
    }

    fn schema(&self, kind: &str) -> Option<Value> {
        self.schema(kind).cloned()
    }

    fn events_from(&self, number: u64) -> Events {
        self.events_from(number)
    }

    async fn entries(&self) -> Result<u64, Error> {
        self.entries().await
    }

    async fn report(&self) -> Result<Report, Error> {
        self.report().await
    }

    async fn progress(&self) -> Result<Progress, Error> {
        self.progress().await
    }

    async fn idle(&self) -> Result<Report, Error> {
        self.idle().await
    }

    async fn finish(&self) -> Result<Report, Error> {
        self.finish().await
    }

    async fn send(&self, answer: Answer) -> Result<(), Error> {
        self.send(answer).await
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
