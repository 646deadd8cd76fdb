//! Where a run stands, and what it has used.

use serde::Serialize;
use serde::de::DeserializeOwned;

use stepwell_core::{Graph, Machine};

use super::driver::Driver;
use crate::{Ending, Error, Failure, Json, Name, Request, Status, Usage};

/// The outcome of a run. Its JSON form is what `stepwell run --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The run's id.
    pub run: Name,
    /// Where it stands.
    pub status: Status,
    /// If it completed: the stop event's payload, or for the plain `StopEvent`, its `result` field.
    pub result: Option<Json>,
    /// If it failed: why.
    pub failure: Option<Box<Failure>>,
    /// Its open requests.
    pub requests: Vec<Request>,
    /// What it has used.
    pub usage: Usage,
}

impl Report {
    /// That of a run which has just started, made without waiting for what it has done since to be stored.
    pub fn begun(run: &str) -> Self {
        let (result, failure, requests, usage) = Default::default();
        Self { run: run.into(), status: Status::Running, result, failure, requests, usage }
    }

    /// The result as a `T`, or why there is none.
    pub fn output<T: DeserializeOwned>(&self) -> Result<T, Error> {
        match (&self.result, &self.failure) {
            (Some(result), _) => {
                result.parse().map_err(|error| Error::NoResult(format!("the result does not fit: {error}")))
            }
            (None, Some(failure)) => Err(failure.clone().into()),
            (None, None) => Err(Error::NoResult(format!("the run is {}, and has no result", self.status))),
        }
    }
}

impl Driver {
    pub(crate) fn report(&self, machine: &Machine) -> Report {
        Report { run: self.id.clone(), ..report(machine, self.graph()) }
    }
}

/// Where `machine` stands.
pub fn report(machine: &Machine, graph: &Graph) -> Report {
    Report {
        run: machine.id().clone(),
        status: machine.status(),
        result: machine.ending().and_then(Ending::result),
        failure: if let Some(Ending::Failed(failure)) = machine.ending() { Some(failure.clone()) } else { None },
        requests: machine.requests(graph),
        usage: machine.usage(),
    }
}
