//! What the terminal needs of a run, wherever it is.

use serde_json::Value;
use stepwell::{Answer, Entry, Error, Events, Progress, Report, Run};

/// As the methods of [`Run`].
pub trait Watched {
    type Entries: Entries;

    fn id(&self) -> &str;
    fn schema(&self, kind: &str) -> Option<Value>;
    fn events_from(&self, number: u64) -> Self::Entries;
    /// The length of its stored stream.
    async fn entries(&self) -> Result<u64, Error>;
    async fn report(&self) -> Result<Report, Error>;
    async fn progress(&self) -> Result<Progress, Error>;
    async fn idle(&self) -> Result<Report, Error>;
    async fn finish(&self) -> Result<Report, Error>;
    async fn send(&self, answer: Answer) -> Result<(), Error>;
    /// Does what Ctrl-C should.
    async fn interrupt(&self) -> Result<Report, Error>;
}

/// As the methods of [`Events`].
pub trait Entries {
    fn position(&self) -> u64;
    async fn next(&mut self) -> Option<Result<Entry, Error>>;
    fn try_next(&mut self) -> Option<Entry>;
}

/// The methods of [`Watched`] that each kind of run has itself, under the same names.
macro_rules! by_own_methods {
    () => {
        fn id(&self) -> &str {
            self.id()
        }

        fn events_from(&self, number: u64) -> Self::Entries {
            self.events_from(number)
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
    };
}
#[cfg(feature = "temporal")]
pub(crate) use by_own_methods;

impl Watched for Run {
    type Entries = Events<'static>;

    by_own_methods!();

    fn schema(&self, kind: &str) -> Option<Value> {
        self.workflow().outline().kinds.remove(kind)?.schema
    }

    async fn entries(&self) -> Result<u64, Error> {
        Ok(self.info().await?.entries)
    }

    async fn interrupt(&self) -> Result<Report, Error> {
        self.cancel().await?;
        self.finish().await
    }
}

impl Entries for Events<'_> {
    fn position(&self) -> u64 {
        self.position()
    }

    async fn next(&mut self) -> Option<Result<Entry, Error>> {
        self.next().await.map(Ok)
    }

    fn try_next(&mut self) -> Option<Entry> {
        self.try_next()
    }
}
