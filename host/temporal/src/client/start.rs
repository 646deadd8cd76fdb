//! Starts a run, or a new execution of one.

use stepwell::detached::{Detached, Digest, Family, PARENT, now};
use stepwell::{Error, Limit, Start, Status};
use stepwell_core::{Happening, Order, Record};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest};
use temporalio_common::protos::coresdk::AsJsonPayloadExt;
use temporalio_common::protos::temporal::api::common::v1::{Memo, Payloads, WorkflowType};
use temporalio_common::protos::temporal::api::enums::v1::WorkflowIdReusePolicy;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::StartWorkflowExecutionRequest;
use uuid::Uuid;

use crate::cluster::refused;
use crate::packing::{Packed, json};
use crate::wire::{Carry, FORMAT, Head, News, Notes, Piece, Pin, Seat, WORKFLOW_TYPE};
use crate::{Cluster, Run};

/// Where a new run belongs.
pub struct Place<'a> {
    pub family: &'a Family,
    pub member: usize,
    /// As [`Pin::files`].
    pub files: Option<Packed>,
}

impl Cluster {
    /// Starts a run on the workers that have the same code as its workflow. It waits for as long as there are none.
    ///
    /// The run is pinned to the files that its mounts show here and now, which this reads. Its resources are the
    /// workers'. An id that the namespace has never makes a second run: that run is given instead, unless its workflow
    /// or its input is another.
    pub async fn start(&self, start: Start) -> Result<Run, Error> {
        let (run, record) = Detached::begin(start)?;
        let family = Family::of(run.workflow()).await?;
        let count = move || (family.census().into_iter().map(|census| census.digests).collect::<Vec<_>>(), family);
        let (files, family) =
            tokio::task::spawn_blocking(count).await.map_err(|error| Error::Host(error.to_string()))?;
        let files = match files.iter().all(|digests| digests.is_empty()) {
            true => None,
            false => Some(self.packer.pack(run.id(), "the list of the mounts' files", json(&files)).await?),
        };
        Ok(self.begin(&run, record, Place { family: &family, member: 0, files }).await?.0)
    }

    /// Also says whether the run is new.
    pub(crate) async fn begin(&self, run: &Detached, first: Record, place: Place<'_>) -> Result<(Run, bool), Error> {
        let (id, Place { family, member, files }, terms) = (run.id(), place, run.terms());
        let Happening::Started { event, .. } = &first.what else { unreachable!("a run begins with its start") };
        let mut input: serde_json::Value = event.payload.parse().unwrap_or_default();
        input.sort_all_objects();
        let digest = |text: String| Digest::of(text.as_bytes()).to_string();
        let pin = Pin {
            format: FORMAT,
            workflow: run.workflow().name().into(),
            started: first.at,
            parent: terms.labels.get(PARENT).cloned(),
            input: digest(json(&input)),
            event_size: run.limit(Limit::EventSize),
            seat: Seat { run: id.into(), member, files: files.as_ref().map(|files| digest(json(files))) },
            blueprint: self.packer.pack(id, "the workflow's description", json(&family.blueprint(member))).await?,
            files,
        };
        let notes = self.packer.pack(id, "the run's labels", json(&Notes { terms, ..Notes::default() })).await?;
        let version = Uuid::now_v7().to_string();
        let carry = Carry {
            journal: vec![Piece::Records(self.packer.pack(id, "the run's input and state", json(&[first])).await?)],
            head: Head { version, status: Status::Running, shown: 0, wakes: None, owes: false, notes },
            // So the budget that counts is the worker's.
            inbox: vec![Packed::plain(&News::Order(Order::Recover, Default::default()))],
            answers: Default::default(),
            earlier: None,
            pin,
        };
        let task_queue = self.task_queue(family);
        if self.execute(&carry, &task_queue).await? {
            return Ok((Run::new(self, carry.pin, task_queue).await?, true));
        }
        let run = self.open(id).await?;
        match (run.workflow() == carry.pin.workflow, run.0.pin.input == carry.pin.input) {
            (true, true) => Ok((run, false)),
            (true, false) => {
                Err(Error::Input(format!("there is a run `{id}` already, with another input. Give another id")))
            }
            (false, _) => Err(Error::Input(format!(
                "run `{id}` is of the workflow `{}`, not `{}`",
                run.workflow(),
                carry.pin.workflow
            ))),
        }
    }

    /// Starts an execution. False if the run has another in its place.
    pub(super) async fn execute(&self, carry: &Carry, task_queue: &str) -> Result<bool, Error> {
        let unfit = |error| Error::Host(format!("the run has no JSON form: {error}"));
        let memo = carry.memo(carry.first_status(), now()).as_json_payload().map_err(unfit)?;
        let reuse = match carry.earlier {
            Some(_) => WorkflowIdReusePolicy::AllowDuplicateFailedOnly,
            None => WorkflowIdReusePolicy::RejectDuplicate,
        };
        let request = StartWorkflowExecutionRequest {
            namespace: self.namespace(),
            workflow_id: carry.pin.seat.run.clone(),
            workflow_type: Some(WorkflowType { name: WORKFLOW_TYPE.into() }),
            task_queue: Some(TaskQueue { name: task_queue.into(), ..Default::default() }),
            input: Some(Payloads { payloads: vec![carry.as_json_payload().map_err(unfit)?] }),
            // Two that resume one execution make one request, even if the first is over before the second comes.
            request_id: carry.earlier.clone().unwrap_or_else(|| Uuid::now_v7().to_string()),
            workflow_id_reuse_policy: reuse.into(),
            memo: Some(Memo { fields: [(WORKFLOW_TYPE.into(), memo)].into() }),
            ..Default::default()
        };
        match self.client.clone().start_workflow_execution(request.into_request()).await {
            Ok(_) => Ok(true),
            Err(status) if status.code() == Code::AlreadyExists => Ok(false),
            Err(status) => Err(refused(status)),
        }
    }
}
