//! A process that does the work of runs.

mod activities;
mod advance;
mod children;
mod execute;
mod files;
mod hand_out;
mod machines;
mod trouble;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use stepwell::detached::Family;
use stepwell::{Error, Workflow};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};

pub(crate) use activities::Activities;

use self::trouble::Trouble;
use crate::Cluster;
use crate::cluster::{innermost, refused};
use crate::flow::Flow;

/// How long activities get to end once a worker is told to stop. Another worker then does them again.
const GRACE: Duration = Duration::from_secs(30);
/// How often an activity hears whether it is still wanted.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a run's next turn waits for the worker that has it in memory.
const STICKINESS: Duration = Duration::from_secs(2);

/// Polls a task queue for each of its workflows. Any number of workers may have the same.
pub struct Worker {
    cluster: Cluster,
    families: Vec<(String, Family)>,
    trouble: Trouble,
}

impl Cluster {
    /// A worker for the runs of these workflows and of their children, with their engines' resources and limits.
    pub async fn worker(&self, workflows: impl IntoIterator<Item = Workflow>) -> Result<Worker, Error> {
        let mut families: Vec<(String, Family)> = Vec::new();
        for workflow in workflows {
            workflow.check_resources()?;
            let family = Family::of(&workflow).await?;
            let queue = self.task_queue(&family);
            if families.iter().any(|(other, _)| *other == queue) {
                let name = workflow.name();
                return Err(Error::Input(format!("the workflow `{name}` is given twice. Give it once, or rename one")));
            }
            families.push((queue, family));
        }
        let request = DescribeNamespaceRequest { namespace: self.namespace(), ..Default::default() };
        self.client.clone().describe_namespace(request.into_request()).await.map_err(refused)?;
        self.packer.probe().await?;
        Ok(Worker { cluster: self.clone(), families, trouble: Trouble::default() })
    }
}

impl Worker {
    /// Each workflow's name, and its task queue. That changes with the code, settings, grants and step options.
    pub fn task_queues(&self) -> impl Iterator<Item = (&str, &str)> {
        self.families.iter().map(|(queue, family)| (family.members[0].name(), &**queue))
    }

    /// Has `listener` told of each job that this worker cannot do, which Temporal then gives out again. Defaults to none.
    #[must_use]
    pub fn on_trouble(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { trouble: Trouble::new(listener), ..self }
    }

    /// Works until `stop`, and then for up to 30 s more on what it has taken. As with Temporal's own worker, the future
    /// is not `Send`.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let failed = |error: &dyn std::error::Error| {
            Error::Unavailable(format!("the worker cannot go on: {}", innermost(error)))
        };
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(|error| failed(&error))?;
        let mut workers = Vec::new();
        for (queue, family) in self.families {
            let options = WorkerOptions::new(queue)
                .register_activities(Activities::new(self.cluster.clone(), Arc::new(family), self.trouble.clone()))
                .register_workflow::<Flow>()
                .map_err(|error| failed(&error))?
                .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
                .sticky_queue_schedule_to_start_timeout(STICKINESS)
                .max_heartbeat_throttle_interval(HEARTBEAT)
                .graceful_shutdown_period(GRACE)
                .tuner(slots())
                .build();
            let worker = temporalio_sdk::Worker::new(&runtime, self.cluster.client.clone(), options);
            workers.push(worker.map_err(|error| failed(&error))?);
        }
        let stops: Vec<_> = workers.iter().map(temporalio_sdk::Worker::shutdown_handle).collect();
        let stop = async {
            stop.await;
            stops.iter().for_each(|stop| stop());
            tokio::time::sleep(GRACE + 5 * HEARTBEAT).await;
        };
        tokio::select! {
            ended = try_join_all(workers.iter_mut().map(|worker| worker.run())) => ended.map(drop).map_err(|error| failed(&error)),
            () = stop => Ok(()),
        }
    }
}

/// Most activities only wait, for a resource or a child, and the engine itself bounds those that compute.
fn slots() -> TunerHolder {
    let slots = FixedSizeSlotSupplier::new;
    TunerHolder::builder()
        .activity_task_slot_supplier(slots(2000))
        .workflow_task_slot_supplier(slots(100))
        .local_activity_task_slot_supplier(slots(100))
        .nexus_task_slot_supplier(slots(1))
        .build()
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.task_queues()).finish()
    }
}
