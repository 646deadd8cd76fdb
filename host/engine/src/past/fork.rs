//! Going on from an earlier point of a run, as a new run.

use futures_util::future::BoxFuture;
use serde::Serialize;
use stepwell_core::graph::StepId;
use stepwell_core::{Command, End, Graph, Happening, Need, Record};

use super::copy::Copy;
use crate::run::{Open, Order, checked_id, checked_state, now};
use crate::{Error, Json, Name, Run, Workflow};

/// A fork that has not been made. Await it to start it.
#[must_use = "a fork is made only when this is awaited"]
pub struct Fork {
    original: Run,
    at: u64,
    id: Option<Name>,
    state: Option<serde_json::Result<Json>>,
    workflow: Option<Workflow>,
}

impl Run {
    /// A new run that goes on from point `at` of this one, which is left alone. It has this handle's limits, resources
    /// and labels. Its resource calls from then on are new ones, with keys of their own.
    pub fn fork(&self, at: u64) -> Fork {
        Fork { original: self.clone(), at, id: None, state: None, workflow: None }
    }
}

impl Fork {
    /// As [`Start::id`](crate::Start::id), but an id that exists is refused.
    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Replaces the state at that point.
    pub fn state(self, state: impl Serialize) -> Self {
        Self { state: Some(Json::new(&state)), ..self }
    }

    /// Goes on with other code, such as [`Run::latest`] gives. It must route all that came before in the same way.
    pub fn on(self, workflow: &Workflow) -> Self {
        Self { workflow: Some(workflow.clone()), ..self }
    }

    async fn start(self) -> Result<Run, Error> {
        let Self { original, at, id, state, workflow } = self;
        let driver = &original.driver;
        original.check_point(at).await?;
        if let Some(parent) = original.labels().get(crate::run::PARENT) {
            return Err(Error::Input(format!("run `{}` is a child of `{parent}`. Fork that one", original.id())));
        }
        let workflow = workflow.map_or_else(|| driver.check_can_run().map(|()| driver.workflow.clone()), Ok)?;
        // Before it is stored, so that a refusal leaves no run behind.
        workflow.0.check_resources(&|name| driver.own.as_ref().is_some_and(|own| own.resources.get(name).is_some()))?;
        let state = state.map(|state| checked_state(&workflow, driver.own.as_deref(), state)).transpose()?;
        let (id, then, today) = (checked_id(id)?, driver.graph(), &*workflow.0.graph);

        let (mut fold, mut copy) = (driver.fold()?, Copy::new(&workflow, id.clone(), original.labels())?);
        while fold.records < at {
            let Some(record) = fold.next().await? else { break };
            let (translated, before) = (translate(record.clone(), then, today), fold.apply(record));
            if translated.is_none_or(|record| !is_same(before, then, copy.push(record), today)) {
                let (point, id) = (fold.records, original.id());
                return Err(Error::Input(format!(
                    "the other code is wired so that run `{id}` would have gone another way at point {point}. Fork from \
                     before that, or keep its own code"
                )));
            }
        }
        copy.push(Record { at: now(), what: Happening::Forked { run: id.clone(), state } });
        Copy::store(&workflow.0.engine, vec![copy]).await?;
        let run = Open::new(&workflow.0.engine, Some(&workflow), &id, driver.own.clone()).await?;
        run.driver.order(Order::Resume).await?;
        Ok(run)
    }
}

impl IntoFuture for Fork {
    type Output = Result<Run, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start())
    }
}

/// The record with today's numbers for steps, unless it names a step or a kind that is gone.
fn translate(mut record: Record, then: &Graph, today: &Graph) -> Option<Record> {
    let commit = match &mut record.what {
        Happening::Executed { end: End::Done { commit, .. }, .. } => Some(commit),
        Happening::Executed { end: End::Needs(need), .. } => match &mut **need {
            Need::Wait { commit, .. } => Some(commit),
            _ => None,
        },
        _ => None,
    };
    for target in commit.into_iter().flat_map(|commit| &mut commit.sent).filter_map(|(_, target)| target.as_mut()) {
        *target = *today.by_name.get(&then[*target].name)?;
    }
    record.fits(today).then_some(record)
}

/// Whether two graphs have made the same of one record.
fn is_same(before: Vec<Command>, then: &Graph, after: Vec<Command>, today: &Graph) -> bool {
    let outline = |commands: Vec<Command>, graph: &Graph| -> Vec<_> {
        let name = |step: StepId| graph[step].name.clone();
        let outline = commands.into_iter().filter_map(|command| match command {
            Command::Execute(work) => Some((Some((work.ticket, name(work.step), work.input)), None)),
            Command::Settled { call, verdict, .. } => Some((None, Some((call, verdict)))),
            _ => None,
        });
        outline.collect()
    };
    outline(before, then) == outline(after, today)
}

impl std::fmt::Debug for Fork {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fork").field("original", &self.original).field("at", &self.at).finish_non_exhaustive()
    }
}
