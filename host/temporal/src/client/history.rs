//! Reads the history of one execution, as it grows.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use stepwell::Error;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_common::protos::constants::LOCAL_ACTIVITY_MARKER_NAME;
use temporalio_common::protos::coresdk::common::extract_local_activity_marker_details;
use temporalio_common::protos::temporal::api::common::v1::{Payload, WorkflowExecution};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeWorkflowExecutionRequest, GetWorkflowExecutionHistoryRequest,
};

use crate::Cluster;
use crate::cluster::refused;
use crate::packing::damaged;
use crate::wire::{Advanced, Carry, FORMAT, WORKFLOW_TYPE};

pub struct History {
    cluster: Cluster,
    run: String,
    pub execution: String,
    /// The id of the last event that it has given.
    pub position: i64,
    fetched: VecDeque<HistoryEvent>,
    token: Vec<u8>,
}

pub enum Seen {
    Advanced(Box<Advanced>),
    /// The run goes on in the execution with this id.
    Continued(String),
    Closed,
    Other,
}

/// A run's last execution, as it is now.
pub struct Latest {
    pub execution: String,
    pub events: i64,
    pub task_queue: String,
}

impl Cluster {
    pub(super) async fn latest(&self, run: &str) -> Result<Latest, Error> {
        let execution = Some(WorkflowExecution { workflow_id: run.into(), run_id: String::new() });
        let request = DescribeWorkflowExecutionRequest { namespace: self.namespace(), execution };
        let described = self.client.clone().describe_workflow_execution(request.into_request()).await;
        let info = described.map_err(|status| unknown(run, status))?.into_inner().workflow_execution_info;
        let info = info.filter(|info| info.r#type.as_ref().is_some_and(|kind| kind.name == WORKFLOW_TYPE));
        let info =
            info.ok_or_else(|| Error::Input(format!("`{run}` is the id of a Temporal workflow that is not a run")))?;
        let execution = info.execution.unwrap_or_default().run_id;
        Ok(Latest { execution, events: info.history_length, task_queue: info.task_queue })
    }
}

impl History {
    /// Also gives the execution's input.
    pub async fn open(cluster: &Cluster, run: &str, execution: String) -> Result<(Self, Carry), Error> {
        let (cluster, run) = (cluster.clone(), run.into());
        let mut history = Self { cluster, run, execution, position: 0, fetched: VecDeque::new(), token: Vec::new() };
        let Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) = history.event().await? else {
            return Err(damaged("it has no start"));
        };
        let input = started.input.and_then(|mut input| input.payloads.pop()).unwrap_or_default();
        // First by itself, because nothing else of a later format may be legible.
        if parse::<serde_json::Value>(&input)?["pin"]["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(Error::Unavailable(format!("run `{}` is of a later Stepwell. Upgrade this one", history.run)));
        }
        Ok((history, parse(&input)?))
    }

    /// Waits for the next event. Dropping this loses none.
    pub async fn next(&mut self) -> Result<Seen, Error> {
        seen(self.event().await?)
    }

    /// Whether [`Self::next`] would give an event with no request.
    pub fn has_more(&self) -> bool {
        !self.fetched.is_empty()
    }

    async fn event(&mut self) -> Result<Option<Attributes>, Error> {
        loop {
            match self.fetched.pop_front() {
                Some(event) if event.event_id <= self.position => continue,
                Some(event) => {
                    self.position = event.event_id;
                    return Ok(event.attributes);
                }
                None => {}
            }
            let request = GetWorkflowExecutionHistoryRequest {
                namespace: self.cluster.namespace(),
                execution: Some(WorkflowExecution { workflow_id: self.run.clone(), run_id: self.execution.clone() }),
                next_page_token: self.token.clone(),
                wait_new_event: true,
                skip_archival: true,
                ..Default::default()
            };
            match self.cluster.client.clone().get_workflow_execution_history(request.into_request()).await {
                Ok(page) => {
                    let page = page.into_inner();
                    (self.fetched, self.token) = (page.history.unwrap_or_default().events.into(), page.next_page_token);
                }
                // A long poll that a proxy or the server has cut off.
                Err(status) if matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled) => {}
                // A server that has restarted or failed over may not know the token. What was given already is skipped.
                Err(status) if status.code() == Code::InvalidArgument && !self.token.is_empty() => self.token.clear(),
                Err(status) => return Err(unknown(&self.run, status)),
            }
        }
    }
}

fn seen(event: Option<Attributes>) -> Result<Seen, Error> {
    Ok(match event {
        Some(Attributes::MarkerRecordedEventAttributes(mut marker))
            if marker.marker_name == LOCAL_ACTIVITY_MARKER_NAME =>
        {
            match extract_local_activity_marker_details(&mut marker.details).1 {
                Some(result) => Seen::Advanced(parse(&result)?),
                // It failed, and is tried again.
                None => Seen::Other,
            }
        }
        Some(Attributes::WorkflowExecutionContinuedAsNewEventAttributes(continued)) => {
            Seen::Continued(continued.new_execution_run_id)
        }
        Some(
            Attributes::WorkflowExecutionCompletedEventAttributes(_)
            | Attributes::WorkflowExecutionFailedEventAttributes(_)
            | Attributes::WorkflowExecutionCanceledEventAttributes(_)
            | Attributes::WorkflowExecutionTerminatedEventAttributes(_)
            | Attributes::WorkflowExecutionTimedOutEventAttributes(_),
        ) => Seen::Closed,
        _ => Seen::Other,
    })
}

pub fn parse<T: DeserializeOwned>(payload: &Payload) -> Result<T, Error> {
    serde_json::from_slice(&payload.data).map_err(damaged)
}

fn unknown(run: &str, status: Status) -> Error {
    // A namespace that does not exist has the same code, and only the details tell them apart.
    let is_namespace = status.details().windows(17).any(|name| name == b"NamespaceNotFound");
    if status.code() == Code::NotFound && !is_namespace { Error::UnknownRun(run.into()) } else { refused(status) }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use stepwell_core::Graph;
    use temporalio_client::WorkflowHistory;
    use temporalio_common::protos::temporal::api::history::v1::History as Recorded;
    use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

    use super::*;
    use crate::flow::Flow;
    use crate::packing::Packer;

    /// Of a run with a batch, resource calls, a timer and an answer. It must never be recorded again.
    fn first_format() -> WorkflowHistory {
        Recorded::decode(&include_bytes!("../../tests/format-1.binpb")[..]).unwrap().into()
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_history_of_the_first_format_replays() {
        let options = WorkflowReplayerOptions::new().register_workflow::<Flow>().unwrap().build();
        WorkflowReplayer::new(options).unwrap().replay_workflow(first_format()).await.unwrap();
    }

    #[tokio::test]
    async fn a_history_of_the_first_format_folds() {
        let mut events = first_format().into_events().await.unwrap().into_iter().map(|event| event.attributes);
        let Some(Some(Attributes::WorkflowExecutionStartedEventAttributes(started))) = events.next() else { panic!() };
        let (mut carry, packer) = (parse::<Carry>(&started.input.unwrap().payloads[0]).unwrap(), Packer::default());
        for event in events {
            if let Seen::Advanced(advanced) = seen(event).unwrap() {
                carry.advance(advanced.piece, advanced.head);
            }
        }
        let graph = Graph::new(packer.unpack(&carry.pin.blueprint).await.unwrap()).unwrap();
        let machine = crate::journal::fold(None, &carry.journal, &graph, &packer).await.unwrap();
        assert_eq!(machine.ending().unwrap().result().unwrap().as_str(), r#"{"answer":"yes"}"#);
        assert_eq!(machine.state().value()["sum"], 3);
    }
}
