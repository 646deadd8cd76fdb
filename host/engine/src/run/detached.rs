//! The parts of a run, for a host that keeps its machine elsewhere: `stepwell-temporal`. Nothing here is stable.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use stepwell_core::{Budget, Graph, Happening, Invocation, Order, Record, Work};
pub use stepwell_sandbox::{Census, Digest};

pub use super::child::{PARENT, failed, followed, id_of, lost};
use super::driver::Driver;
pub use super::driver::now;
use super::execute::execute;
pub use super::follow::orders_for;
pub use super::invoke::out_of_time;
pub use super::is_idle;
pub use super::report::report;
use super::seam::{Outside, Seam};
use super::start::Own;
use crate::resource::Sink;
pub use crate::workflow::Family;
use crate::{Answer, Ending, Error, Failure, Json, Limit, Limits, Refusal, Start, StepError, Usage, Workflow};

/// What one run has that its workflow's other runs do not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    /// Its own limits.
    pub limits: BTreeMap<Limit, u64>,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
}

/// Reads the run's committed state at a path.
pub type ReadState = dyn Fn(&[String]) -> Option<Json> + Send + Sync;

/// What one execution did.
#[derive(Debug, Default)]
pub struct Did {
    /// What it published, and last how it ended.
    pub records: Vec<Happening>,
    /// What it saw in mounts, for [`Census::check`].
    pub saw: BTreeSet<(String, String)>,
}

/// A run's code, limits and resources on this host.
#[derive(Clone)]
pub struct Detached(Arc<Driver>);

/// The order that gives `answer`.
pub fn order(answer: Answer) -> Result<Order, Refusal> {
    answer.into_order()
}

impl Detached {
    /// Run `id` of `workflow`.
    pub fn new(workflow: &Workflow, id: &str, terms: &Terms) -> Self {
        let limits = terms.limits.iter().fold(Limits::default(), |limits, (&limit, &value)| limits.with(limit, value));
        let own = Own { limits: limits.into(), labels: terms.labels.clone().into(), ..Own::default() };
        Self(Driver::new(workflow.clone(), Some(Box::new(own)), id.into()))
    }

    /// The run that `start` would start, and its first record.
    pub fn begin(start: Start) -> Result<(Self, Record), Error> {
        let (driver, event, state) = start.checked()?;
        if driver.own.as_ref().is_some_and(|own| !own.resources.is_empty()) {
            return Err(Error::Input("a run on other hosts cannot bring resources. Give them to each host".into()));
        }
        Ok((Self(driver.clone()), driver.first_record(event, state)))
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its workflow.
    pub fn workflow(&self) -> &Workflow {
        &self.0.workflow
    }

    /// Its workflow's wiring.
    pub fn graph(&self) -> &Graph {
        self.0.graph()
    }

    /// What must go with it to another host.
    pub fn terms(&self) -> Terms {
        let labels = self.0.own.as_ref().map(|own| BTreeMap::clone(&own.labels)).unwrap_or_default();
        Terms { limits: self.0.given_limits().collect(), labels }
    }

    /// One of its limits on this host.
    pub fn limit(&self, limit: Limit) -> u64 {
        self.0.limit(limit)
    }

    /// Its budget on this host.
    pub fn budget(&self) -> Budget {
        self.0.budget()
    }

    /// Holds an answer to the limits on what enters a run.
    pub fn check_size(&self, order: &Order) -> Result<(), Refusal> {
        self.0.check_size(order)
    }

    /// Runs a step from the top until it ends or needs something. Nothing outside changes, so this can be dropped.
    pub async fn execute(&self, work: Work, state: Box<ReadState>) -> Did {
        let outside = Outside::Detached { driver: self.0.clone(), state, did: Did::default() };
        let (mut seam, end, usage) = execute(&self.0.workflow, Seam::new(outside, self.0.execution(work))).await;
        let last = seam.report(end, usage);
        let mut did = if let Outside::Detached { did, .. } = seam.outside { did } else { Did::default() };
        did.records.push(last);
        did
    }

    /// Makes a resource call that has no child.
    pub async fn invoke(&self, invocation: Invocation) -> Happening {
        let (ticket, sink, began) = (invocation.ticket, Arc::<Sink>::default(), Instant::now());
        let call = tokio::time::timeout(invocation.time_left, self.0.call_resource(invocation, sink.clone()));
        let result = call.await.unwrap_or_else(|_| Err(out_of_time()));
        Happening::returned(ticket, result, began.elapsed().as_micros() as u64, *sink.used.lock())
    }

    /// The child that `invocation` asks for, held to what this run has left given that it has `used` so much.
    pub async fn child(&self, invocation: &Invocation, used: Usage) -> Result<Start, StepError> {
        let Some((child, orders)) = self.0.child(&invocation.call.resource).zip(invocation.child.as_ref()) else {
            let message = format!("this host has no workflow as the resource `{}`", invocation.call.resource);
            return Err(StepError::permanent("denied", message));
        };
        let (workflow, mut own) = self.0.conceive(child, invocation).await?;
        self.0.ration(workflow, &mut own, orders.budget, used);
        let id = id_of(&self.0.id, &invocation.idempotency_key);
        Ok(Start::new(workflow.clone(), &invocation.call.arguments).id(&id).owning(own))
    }

    /// The result of the call whose `child` has ended, or else the failure of this run.
    pub fn child_ended(
        &self,
        invocation: &Invocation,
        child: &Self,
        ending: &Ending,
    ) -> Result<Result<Json, StepError>, Box<Failure>> {
        self.0.child_ended(invocation, ending, |limit| child.limit(limit) < child.graph().limits.get(limit))
    }
}

impl std::fmt::Debug for Detached {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Detached").field("id", &self.id()).finish_non_exhaustive()
    }
}
