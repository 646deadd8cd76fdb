//! A run, as a client holds it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use stepwell::detached::{self, is_idle, report};
use stepwell::{Answer, Error, Limit, Progress, Refusal, Report, Status};
use stepwell_core::{Graph, Machine, Order};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowUpdateError};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{Client, WorkflowHandle};
use temporalio_common::protos::temporal::api::failure::v1::{Failure, failure::FailureInfo};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use temporalio_sdk::workflows::WorkflowImplementation;
use uuid::Uuid;

use super::mirror::Mirror;
use super::{Events, RunInfo};
use crate::Cluster;
use crate::cluster::{causes, refused};
use crate::flow::Flow;
use crate::packing::{Packed, json};
use crate::wire::{Carry, News, Pin};

/// One run on a cluster. Whatever a method shows or acknowledges is in its history. Cloning it is cheap.
///
/// ```no_run
/// # async fn example(cluster: stepwell_temporal::Cluster) -> Result<(), stepwell::Error> {
/// let run = cluster.open("nightly").await?;
/// for request in run.idle().await?.requests {
///     let yes = stepwell::Answer::new("HumanResponseEvent", serde_json::json!({ "response": "yes" }));
///     run.send(yes.to(request.id)).await?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Run(pub(super) Arc<Shared>, BTreeMap<Limit, u64>);

/// A run as it stood at one moment. Its JSON form is what `stepwell show --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// Where it stood.
    #[serde(flatten)]
    pub report: Report,
    /// Its state.
    pub state: Value,
    /// What [`Cluster::runs`] says of it, with no lag.
    pub info: RunInfo,
}

pub(super) struct Shared {
    cluster: Cluster,
    pub pin: Pin,
    graph: Arc<Graph>,
    task_queue: String,
    /// A caller takes one out while it reads, so that none waits for another's long poll.
    mirrors: Mutex<Vec<Mirror>>,
}

impl Cluster {
    /// A run of this namespace. Reading it needs no worker, and none of its code.
    pub async fn open(&self, id: &str) -> Result<Run, Error> {
        let latest = self.latest(id).await?;
        let mirror = Mirror::open(self, id, latest.execution).await?;
        let run = Run::new(self, mirror.carry.pin.clone(), latest.task_queue).await?;
        run.0.mirrors.lock().push(mirror);
        Ok(run)
    }
}

impl Run {
    pub(super) async fn new(cluster: &Cluster, pin: Pin, task_queue: String) -> Result<Self, Error> {
        let graph = Arc::new(Graph::with_faults(cluster.packer.unpack(&pin.blueprint).await?).0);
        let shared = Shared { cluster: cluster.clone(), pin, graph, task_queue, mirrors: Mutex::default() };
        Ok(Self(Arc::new(shared), BTreeMap::new()))
    }

    /// Its id, which is that of its Temporal workflow.
    pub fn id(&self) -> &str {
        &self.0.pin.seat.run
    }

    /// The name of its workflow.
    pub fn workflow(&self) -> &str {
        &self.0.pin.workflow
    }

    /// The queue that a worker must poll to go on with it.
    pub fn task_queue(&self) -> &str {
        &self.0.task_queue
    }

    /// Whether a worker has polled its task queue in about the last five minutes.
    pub async fn has_workers(&self) -> Result<bool, Error> {
        let request = DescribeTaskQueueRequest {
            namespace: self.0.cluster.namespace(),
            task_queue: Some(TaskQueue { name: self.task_queue().into(), ..Default::default() }),
            ..Default::default()
        };
        let described = self.0.cluster.client.clone().describe_task_queue(request.into_request()).await;
        Ok(!described.map_err(refused)?.into_inner().pollers.is_empty())
    }

    /// The JSON Schema of one of its kinds of event.
    pub fn schema(&self, kind: &str) -> Option<&Value> {
        self.0.graph.kinds.get(kind)?.schema()
    }

    /// The `event_size` that it was started with, or was given here.
    pub fn event_size(&self) -> u64 {
        self.1.get(&Limit::EventSize).copied().unwrap_or(self.0.pin.event_size)
    }

    /// Sets a limit of the run, from when this handle next answers or resumes it.
    #[must_use]
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.1.insert(limit, value);
        self
    }

    /// A reader of its stream, from the entry with this `number`. Any number may read, early or late.
    pub fn events_from(&self, number: u64) -> Events {
        Events::new(&self.0.cluster, self.id(), number)
    }

    /// Waits until it has ended, however long it waits for answers. A failure is in the report.
    pub async fn finish(&self) -> Result<Report, Error> {
        self.until(|machine, graph| machine.ending().map(|_| report(machine, graph))).await
    }

    /// Waits until it has ended, or has nothing to do but wait for answers, and for timers that are over a minute off.
    pub async fn idle(&self) -> Result<Report, Error> {
        self.until(|machine, graph| is_idle(machine, graph).then(|| report(machine, graph))).await
    }

    /// Where it stands now, with its open requests.
    pub async fn report(&self) -> Result<Report, Error> {
        self.look(report).await
    }

    /// Its state, as last committed.
    pub async fn state(&self) -> Result<Value, Error> {
        self.look(|machine, _| machine.state().value().clone()).await
    }

    /// What each step is doing and has used, and how far each batch is.
    pub async fn progress(&self) -> Result<Progress, Error> {
        self.look(Machine::progress).await
    }

    /// How many entries its stream has.
    pub async fn entries(&self) -> Result<u64, Error> {
        let mirror = self.current().await?;
        let shown = mirror.carry.head.shown;
        self.0.mirrors.lock().push(mirror);
        Ok(shown)
    }

    /// All that can be said of it, at one moment.
    pub async fn moment(&self) -> Result<Moment, Error> {
        let look =
            |machine: &Machine, graph: &Graph| (report(machine, graph), machine.state().value().clone(), machine.now());
        let (report, state, updated) = self.look(look).await?;
        let (id, workflow, task_queue) = (self.id().into(), self.workflow().into(), self.task_queue().into());
        let info = RunInfo { id, workflow, status: report.status, started: self.0.pin.started, updated, task_queue };
        Ok(Moment { report, state, info })
    }

    /// Gives it an answer, as a Temporal Update. This waits for a worker.
    pub async fn send(&self, answer: Answer) -> Result<(), Error> {
        self.check_not_followed().await?;
        self.order(detached::order(answer)?).await
    }

    /// Ends it, and stops its calls, resource calls and child runs. This waits for a worker, but holds if it is dropped.
    pub async fn cancel(&self) -> Result<(), Error> {
        self.check_not_followed().await?;
        self.order(Order::Cancel).await
    }

    /// Has it go on after it failed, was cancelled or was terminated, as a new execution with the same id. The call that
    /// failed gets fresh attempts. This does nothing to any other run.
    pub async fn resume(&self) -> Result<(), Error> {
        self.check_not_followed().await?;
        self.order(Order::Resume).await
    }

    pub(crate) async fn order(&self, order: Order) -> Result<(), Error> {
        match order {
            Order::Cancel => {
                self.request_cancel().await?;
                self.finish().await.map(drop)
            }
            Order::Resume => self.start_again().await,
            order => self.update(order).await,
        }
    }

    pub(crate) async fn request_cancel(&self) -> Result<(), Error> {
        match self.handle().cancel(Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(WorkflowInteractionError::Rpc(status)) => Err(refused(status)),
            Err(error) => Err(Error::Unavailable(causes(&error))),
        }
    }

    async fn update(&self, order: Order) -> Result<(), Error> {
        let (id, order) = (Uuid::now_v7().to_string(), self.pack(order).await?);
        let is_untaken = |failure: &Failure| matches!(&failure.failure_info, Some(FailureInfo::ApplicationFailureInfo(info)) if info.r#type == "UnprocessedUpdate");
        loop {
            return match self
                .handle()
                .execute_update(Flow::answer, (id.clone(), order.clone()), Default::default())
                .await
            {
                Ok(refusal) => refusal.map_or(Ok(()), |refusal| Err(refusal.into())),
                Err(WorkflowUpdateError::NotFound(_)) => Err(Refusal::Ended.into()),
                // It came with a workflow task that ended before the worker had looked at it.
                Err(WorkflowUpdateError::Failed(failure)) if is_untaken(&failure) => continue,
                Err(WorkflowUpdateError::Failed(failure)) => {
                    Err(Error::Unavailable(format!("Temporal says: {}", failure.message)))
                }
                Err(WorkflowUpdateError::Rpc(status)) => Err(refused(status)),
                Err(error) => Err(Error::Unavailable(causes(&error))),
            };
        }
    }

    fn handle(&self) -> WorkflowHandle<Client, <Flow as WorkflowImplementation>::Run> {
        self.0.cluster.client.get_workflow_handle(self.id())
    }

    async fn pack(&self, order: Order) -> Result<Packed, Error> {
        Ok(self.0.cluster.packer.pack(self.id(), "the answer", json(&News::Order(order, self.1.clone()))).await?)
    }

    async fn start_again(&self) -> Result<(), Error> {
        let mut mirror = self.current().await?;
        while !mirror.is_settled() {
            mirror.read().await?;
        }
        if mirror.is_closed && mirror.carry.head.status != Status::Completed {
            let inbox = vec![self.pack(Order::Resume).await?];
            let carry = Carry { inbox, earlier: Some(mirror.history.execution), ..mirror.carry };
            self.0.cluster.execute(&carry, self.task_queue()).await?;
        }
        Ok(())
    }

    /// A child is acted on through its parent, which would otherwise take answers for questions that are closed.
    async fn check_not_followed(&self) -> Result<(), Error> {
        let Some(parent) = &self.0.pin.parent else { return Ok(()) };
        match async { self.0.cluster.open(parent).await?.report().await }.await.map(|report| report.status) {
            Ok(Status::Running | Status::Waiting) => Err(detached::followed(self.id(), parent)),
            Ok(_) | Err(Error::UnknownRun(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn files(&self) -> Option<&Packed> {
        self.0.pin.files.as_ref()
    }

    /// A mirror that has all that the history had when this was called.
    async fn current(&self) -> Result<Mirror, Error> {
        let latest = self.0.cluster.latest(self.id()).await?;
        let kept = self.0.mirrors.lock().pop().filter(|mirror| mirror.history.execution == latest.execution);
        let mut mirror = match kept {
            Some(mirror) => mirror,
            None => Mirror::open(&self.0.cluster, self.id(), latest.execution.clone()).await?,
        };
        while mirror.history.execution == latest.execution
            && mirror.history.position < latest.events
            && !mirror.is_closed
        {
            mirror.read().await?;
        }
        Ok(mirror)
    }

    pub(crate) async fn look<T>(&self, look: impl FnOnce(&Machine, &Graph) -> T) -> Result<T, Error> {
        let mut mirror = self.current().await?;
        let seen = look(mirror.machine(&self.0.graph).await?, &self.0.graph);
        self.0.mirrors.lock().push(mirror);
        Ok(seen)
    }

    /// Waits until `probe` finds something in the run when it is not at work.
    pub(crate) async fn until<T>(&self, probe: impl Fn(&Machine, &Graph) -> Option<T>) -> Result<T, Error> {
        let mut mirror = self.current().await?;
        loop {
            if mirror.is_settled()
                && (mirror.is_closed || mirror.carry.head.status != Status::Running)
                && let Some(found) = probe(mirror.machine(&self.0.graph).await?, &self.0.graph)
            {
                self.0.mirrors.lock().push(mirror);
                return Ok(found);
            }
            mirror.read().await?;
        }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Run").field(&self.id()).finish()
    }
}
