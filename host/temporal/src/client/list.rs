//! Lists runs, from Temporal's visibility store.

use std::collections::HashSet;

use serde::Serialize;
use stepwell::store::Query;
use stepwell::{Error, Status, Timestamp};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_common::protos::temporal::api::workflow::v1::WorkflowExecutionInfo;
use temporalio_common::protos::temporal::api::workflowservice::v1::ListWorkflowExecutionsRequest;

use super::history::parse;
use crate::Cluster;
use crate::cluster::refused;
use crate::wire::{Memo, WORKFLOW_TYPE};

/// What Temporal's list says of a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RunInfo {
    /// Its id.
    pub id: String,
    /// The name of its workflow.
    pub workflow: String,
    /// Where it stands.
    pub status: Status,
    /// When it was started.
    pub started: Timestamp,
    /// When its status last changed.
    pub updated: Timestamp,
    /// The queue that a worker must poll to go on with it.
    pub task_queue: String,
}

impl Cluster {
    /// Runs in Temporal's order: those that have not ended, and then the last to end first. The list lags a little.
    pub async fn runs(&self, query: Query) -> Result<Vec<RunInfo>, Error> {
        let is_open = matches!(query.status, Some(Status::Running | Status::Waiting));
        let statuses = if is_open { "= 'Running'" } else { "!= 'ContinuedAsNew'" };
        let mut request = ListWorkflowExecutionsRequest {
            namespace: self.namespace(),
            query: format!("WorkflowType = '{WORKFLOW_TYPE}' AND ExecutionStatus {statuses}"),
            ..Default::default()
        };
        let (mut runs, mut seen, mut before) = (Vec::new(), HashSet::new(), query.before.as_deref());
        let most = query.most.map_or(usize::MAX, |most| most as usize);
        loop {
            let page = self.client.clone().list_workflow_executions(request.clone().into_request()).await;
            let page = page.map_err(refused)?.into_inner();
            // A run that was resumed has several executions, and its last comes first.
            for run in page.executions.into_iter().filter_map(info).filter(|run| seen.insert(run.id.clone())) {
                let fits = before.is_none()
                    && query.workflow.as_ref().is_none_or(|workflow| *workflow == run.workflow)
                    && query.status.is_none_or(|status| status == run.status)
                    && query.prefix.as_ref().is_none_or(|prefix| run.id.starts_with(prefix));
                before.take_if(|before| *before == run.id);
                runs.extend(fits.then_some(run));
            }
            if runs.len() >= most || page.next_page_token.is_empty() {
                runs.truncate(most);
                return Ok(runs);
            }
            request.next_page_token = page.next_page_token;
        }
    }
}

fn info(listed: WorkflowExecutionInfo) -> Option<RunInfo> {
    let Memo { workflow, status, started, updated } = parse(listed.memo?.fields.get(WORKFLOW_TYPE)?).ok()?;
    let is_terminated = listed.close_time.is_some() && matches!(status, Status::Running | Status::Waiting);
    let status = if is_terminated { Status::Cancelled } else { status };
    Some(RunInfo {
        id: listed.execution?.workflow_id,
        workflow,
        status,
        started,
        updated,
        task_queue: listed.task_queue,
    })
}
