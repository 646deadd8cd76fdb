//! One call of a tool.

use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use stepwell::text::{did_you_mean, excerpt, list};
use stepwell::{Answer, Run};

use super::elicit::Reply;
use super::follow::Stake;
use super::hub::{Fault, Hub, MOST_CALLS};
use super::progress::Progress;
use super::tools::{self, ANSWER, OUTCOME, VALIDATE};
use crate::catalog::Served;

pub struct Call<'a> {
    pub hub: &'a Hub,
    pub context: RequestContext<RoleServer>,
    pub progress: Progress,
}

enum Target {
    Validate,
    Outcome,
    Answer,
    Workflow(Arc<Served>),
    Unknown(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    run: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answering {
    run: String,
    request: String,
    kind: Option<String>,
    answer: JsonObject,
}

impl<'a> Call<'a> {
    pub fn new(hub: &'a Hub, context: RequestContext<RoleServer>) -> Self {
        Self { hub, progress: Progress::new(&context), context }
    }

    /// Only an unknown tool is an error of the protocol. Clients show a model no other kind than a result's.
    pub async fn make(&self, request: CallToolRequestParams) -> Result<CallToolResponse, ErrorData> {
        let made = async {
            let busy = || Fault(format!("{MOST_CALLS} calls are under way, which is the most. Try again shortly"));
            let _permit = self.hub.calls.try_acquire().map_err(|_| busy())?;
            let target = self.unless_cancelled(self.target(&request.name)).await?;
            let arguments = request.arguments.unwrap_or_default();
            let response = match (target, request.request_state) {
                (Target::Unknown(message), _) => return Ok(Err(ErrorData::invalid_params(message, None))),
                (Target::Validate, _) => self.unless_cancelled(self.validate(parse(arguments)?)).await?.into(),
                (target, Some(state)) => {
                    let (run, reply) = self.hub.tickets.redeem(&state, request.input_responses);
                    self.go_on(&target, run, reply).await?
                }
                (Target::Outcome, None) => {
                    self.follow(&self.hub.open(&parse::<Named>(arguments)?.run).await?, Stake::Looks, None).await?
                }
                (Target::Answer, None) => {
                    self.follow(&self.answer(parse(arguments)?).await?, Stake::Looks, None).await?
                }
                (Target::Workflow(served), None) => {
                    self.hub.admit()?;
                    self.follow(&served.workflow.start(arguments).await?, Stake::Owns, None).await?
                }
            };
            Ok(Ok(response))
        };
        made.await.unwrap_or_else(|Fault(message)| Ok(CallToolResult::error(vec![ContentBlock::text(message)]).into()))
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        self.context.ct.run_until_cancelled(work).await.unwrap_or_else(|| Err(Fault("the call was cancelled".into())))
    }

    async fn target(&self, tool: &str) -> Result<Target, Fault> {
        match tool {
            VALIDATE => return Ok(Target::Validate),
            OUTCOME => return Ok(Target::Outcome),
            ANSWER if self.hub.settings.agent_answers => return Ok(Target::Answer),
            _ => {}
        }
        let catalog = self.progress.during("loading the workflows", self.hub.catalog()).await?;
        let (names, shown) = (tools::names(catalog.names()), excerpt(tool, 100));
        let unknown = || Target::Unknown(format!("there is no tool `{shown}`{}", did_you_mean(&shown, names.keys())));
        Ok(names.get(tool).and_then(|name| catalog.get(name)).map_or_else(unknown, Target::Workflow))
    }

    /// The client repeats a call, with the person's reply. That must not start or answer anything a second time.
    async fn go_on(&self, target: &Target, run: &str, reply: Option<Reply>) -> Result<CallToolResponse, Fault> {
        let run = self.hub.open(run).await?;
        match target {
            Target::Workflow(served) if served.outline.name != run.workflow().name() => {
                Err(Fault("the `requestState` is that of another tool's call".into()))
            }
            Target::Workflow(_) => self.follow(&run, Stake::Owns, reply).await,
            _ => self.follow(&run, Stake::Looks, reply).await,
        }
    }

    async fn answer(&self, Answering { run, request, kind, mut answer }: Answering) -> Result<Run, Fault> {
        self.hub.admit()?;
        let run = self.hub.open(&run).await?;
        let open = run.report().await?.requests;
        let Some(request) = open.iter().find(|open| open.id == request) else {
            let (request, open) = (excerpt(&request, 100), list(open.iter().map(|open| &open.id)));
            return Err(Fault(format!("the run has no open request `{request}`; the open ones are: {open}")));
        };
        let kind = match (kind, &request.answers[..]) {
            (Some(kind), _) => kind,
            (None, [only]) => only.to_string(),
            (None, several) => return Err(Fault(format!("give `kind`, which is one of {}", list(several)))),
        };
        for (name, value) in super::form::matching(request) {
            answer.entry(name).or_insert(value);
        }
        run.send(Answer::new(kind, answer).to(&request.id)).await?;
        Ok(run)
    }
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, Fault> {
    let misfit = |error: serde_json::Error| format!("the arguments do not fit: {}", excerpt(&error.to_string(), 500));
    serde_json::from_value(arguments.into()).map_err(|error| Fault(misfit(error)))
}
