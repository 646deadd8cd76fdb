//! A run's report as a tool's result.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;
use stepwell::{Json, Report, Request, Run, Status};

use super::call::Call;
use super::follow::Stake;
use super::form::{Form, add_schemas};
use super::tools::{ANSWER, OUTCOME};

/// A run can have thousands open, and a model's context is small.
const MOST_REQUESTS: usize = 20;
const FAILED_INPUT_BYTES: usize = 16 << 10;

impl Call<'_> {
    /// `why` says what kept a question from being answered, if the client could ask it.
    pub fn outcome(&self, run: &Run, mut report: Report, stake: Stake, why: Option<&str>) -> CallToolResult {
        if let (Some(result), Stake::Owns) = (&report.result, stake) {
            return completed(result);
        }
        let (outline, open) = (run.workflow().outline(), report.requests.len());
        report.requests.truncate(MOST_REQUESTS);
        report.requests.iter_mut().for_each(|request| add_schemas(request, &outline));
        if let Some(failure) = &mut report.failure
            && failure.input.iter().map(|event| event.payload.as_str().len()).sum::<usize>() > FAILED_INPUT_BYTES
        {
            failure.input.clear();
        }
        let summary = match (&report.failure, report.status) {
            (Some(failure), _) => format!("Run `{}` failed: {}", report.run, failure.message),
            (_, Status::Running | Status::Waiting) => self.advice(&report, open, why),
            (_, status) => format!("Run `{}` is {status}.", report.run),
        };
        let json = serde_json::to_string(&report).expect("a report has a JSON form");
        let content = vec![ContentBlock::text(summary), ContentBlock::text(&json)];
        // A workflow's tool may give nothing but what fits its output schema, unless it is an error.
        if stake == Stake::Owns {
            return CallToolResult::error(content);
        }
        let has_failed = matches!(report.status, Status::Failed | Status::Cancelled);
        let mut result = if has_failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
        result.structured_content = serde_json::from_str(&json).ok();
        result
    }

    fn advice(&self, report: &Report, open: usize, why: Option<&str>) -> String {
        let (run, because) = (&report.run, why.map(|why| format!(" ({why})")).unwrap_or_default());
        let state = match (report.status, open) {
            (Status::Running, 0) => "is still at work".into(),
            (_, 0) => "sleeps".into(),
            (_, 1) => "waits for an answer".into(),
            _ => format!("waits for {open} answers"),
        };
        let mut lines =
            vec![format!("Run `{run}` {state}{because}. It has not failed, and is stored: do not start it again.")];
        if open > 0 {
            // What a person has declined is not handed to the agent.
            lines.push(match self.hub.settings.agent_answers && why.is_none() {
                true => format!("You may answer with the tool `{ANSWER}`, or leave it to a person."),
                false => {
                    "This is for a person to answer, not for you. Show them the question, and how to answer.".into()
                }
            });
            let is_remote = self.hub.app.is_some();
            lines.extend(is_remote.then(|| "A person answers on this server's page, under this run.".into()));
            let commands: Vec<_> = report.requests.iter().flat_map(|request| self.commands(run, request)).collect();
            let lead = if is_remote { "Or, on the server's machine and store," } else { "A person answers" };
            lines.extend((!commands.is_empty()).then(|| format!("{lead} by filling in and running:")));
            lines.extend(commands);
        }
        lines.push(format!(r#"For the outcome, call `{OUTCOME}` later with {{"run": "{run}"}}."#));
        lines.join("\n")
    }

    fn commands(&self, run: &str, request: &Request) -> Vec<String> {
        let Some(spell) = &self.hub.settings.command else { return Vec::new() };
        let blank = |kind: &str| Form::new(request, kind).blank().to_string();
        let command = |kind: &str| spell(&["send", run, kind, &blank(kind), "--request", &request.id]);
        request.answers.iter().map(|kind| format!("  {}", command(kind))).collect()
    }
}

/// The text is the step's own JSON, so its numbers are exact.
fn completed(result: &Json) -> CallToolResult {
    let value = result.parse::<Value>().ok();
    let text = value.as_ref().and_then(Value::as_str).unwrap_or(result.as_str());
    let mut completed = CallToolResult::success(vec![ContentBlock::text(text)]);
    completed.structured_content = value.filter(Value::is_object);
    completed
}
