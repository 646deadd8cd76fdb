//! Runs each call again on its record, and compares.

use std::collections::HashMap;

use serde::Serialize;
use stepwell_core::text::excerpt;
use stepwell_core::{Command, End, Execution, Graph, Happening, Need, Output, Work};

use super::history::effects;
use crate::{CallId, Cause, Error, Event, Name, Run, Verdict, Workflow};

/// What came of a replay.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// How many executions gave what they had given before.
    pub matched: u64,
    /// The first that did not.
    pub difference: Option<Difference>,
}

/// Where a replay departed from the journal.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The record that differs.
    pub at: u64,
    /// The call.
    pub call: CallId,
    /// Its step.
    pub step: Name,
    /// The events that it was called with.
    pub input: Vec<Event>,
    /// The first thing that it did then and does not now.
    pub recorded: String,
    /// What it does in that place now.
    pub replayed: String,
}

/// A call that is under way in the journal.
#[derive(Default)]
struct Open {
    work: Option<Work>,
    published: Vec<Event>,
    /// A conflict has made it execute again, and what it published the first time stands.
    conflicted: bool,
}

impl Run {
    /// Runs every call again on its record, with the code that the run is pinned to, and finds the first difference.
    ///
    /// No resource is called and nothing is stored. Mounts are read, and a file that has changed is a difference.
    pub async fn replay(&self) -> Result<Replay, Error> {
        self.replay_on(&self.driver.workflow).await
    }

    /// As [`Self::replay`] with other code, such as [`Self::latest`] gives: a regression test.
    pub async fn replay_on(&self, workflow: &Workflow) -> Result<Replay, Error> {
        if let Some(reason) = &workflow.0.stranded {
            return Err(Error::Unavailable(format!("run `{}` cannot be replayed: {reason}", self.id())));
        }
        self.driver.flush().await?;
        let (mut fold, mut open, mut matched) = (self.driver.fold()?, HashMap::<CallId, Open>::new(), 0);
        while let Some(record) = fold.next().await? {
            match &record.what {
                Happening::Published { ticket, event } => {
                    open.entry(ticket.0).or_default().published.push(event.clone())
                }
                Happening::Executed { ticket, learned, end, .. } => {
                    let call = open.get_mut(&ticket.0);
                    let work = call.and_then(|call| Some((call.work.take_if(|work| work.ticket == *ticket)?, &*call)));
                    if let Some((work, call)) = work.filter(|_| is_repeatable(end)) {
                        let (step, input) = (self.driver.graph()[work.step].name.clone(), work.input.to_vec());
                        if let Some((recorded, replayed)) =
                            self.compare(workflow, work, learned.clone(), end, call).await
                        {
                            let difference =
                                Difference { at: fold.records + 1, call: ticket.0, step, input, recorded, replayed };
                            return Ok(Replay { matched, difference: Some(difference) });
                        }
                        matched += 1;
                    }
                }
                _ => {}
            }
            for command in fold.apply(record) {
                match command {
                    Command::Execute(work) => drop(open.entry(work.ticket.0).or_default().work.replace(work)),
                    Command::Settled { call, verdict: Verdict::Conflicted, .. } => {
                        open.entry(call).or_default().conflicted = true
                    }
                    Command::Settled { call, verdict, .. } if verdict != Verdict::Cancelled => drop(open.remove(&call)),
                    _ => {}
                }
            }
        }
        Ok(Replay { matched, difference: None })
    }

    /// The first line in which the execution differs, then and now.
    async fn compare(
        &self,
        workflow: &Workflow,
        mut work: Work,
        learned: Option<Box<stepwell_core::Segment>>,
        end: &End,
        call: &Open,
    ) -> Option<(String, String)> {
        let (then, now) = (self.driver.graph(), &workflow.0.graph);
        let Some(&step) = now.by_name.get(&then[work.step].name) else {
            return Some(("the step ran".into(), "there is no such step".into()));
        };
        work.step = step;
        let limits = self.driver.own.as_ref().map(|own| own.limits.clone());
        let execution = Execution::replaying(now.clone(), limits, work, learned);
        let (replayed, published) = crate::run::replay(workflow, &self.driver.id, execution).await;
        let shown = |published| if call.conflicted { &[][..] } else { published };
        let (recorded, mut now) = (lines(then, end, shown(&call.published)), lines(now, &replayed, shown(&published)));
        let place = recorded.iter().zip(&now).position(|(then, now)| then != now)?;
        // A failure explains all that is missing before it, and its message says more than its cause.
        if let End::Failed(failure) = &replayed {
            now[place] = format!("fails ({}): {failure}", failure.cause);
        }
        Some((excerpt(&recorded[place], 2000), excerpt(&now[place], 2000)))
    }
}

/// Whether an execution that ended so would end so again. A need that was met is checked with the execution after it.
fn is_repeatable(end: &End) -> bool {
    match end {
        End::Done { .. } => true,
        End::Failed(failure) => failure.limit.is_none() && !matches!(failure.cause, Cause::Host | Cause::Diverged),
        End::Needs(need) => matches!(**need, Need::Wait { .. }),
    }
}

/// A line for each thing that an execution did, and a last for how it ended.
fn lines(graph: &Graph, end: &End, published: &[Event]) -> Vec<String> {
    let (events, changes) = effects(end);
    let (sent, last) = match end {
        End::Done { commit, output: Output::Batch(_) } => (&commit.sent[..], "returns a batch".into()),
        End::Done { commit, .. } => (&commit.sent[..], "returns".into()),
        End::Failed(failure) if failure.cause == Cause::StepError => {
            (&[][..], format!("fails (step-error): {failure}"))
        }
        End::Failed(failure) => (&[][..], format!("fails ({})", failure.cause)),
        End::Needs(need) => match &**need {
            Need::Wait { commit, wait } => (
                &commit.sent[..],
                format!("waits: {}", crate::Json::new(wait).map(|j| j.to_string()).unwrap_or_default()),
            ),
            _ => (&[][..], "collects".into()),
        },
    };
    let published = published.iter().map(|event| format!("publishes {} {}", event.kind, event.payload));
    let changes = changes.iter().map(|change| {
        format!("{} {:?} {}", change.change, change.path, change.value.as_ref().map_or("", |value| value.as_str()))
    });
    let events = events.iter().enumerate().map(|(place, event)| {
        let target = sent.get(place).and_then(|(_, target)| *target).map(|step| format!(" to `{}`", graph[step].name));
        format!("emits {} {}{}", event.kind, event.payload, target.unwrap_or_default())
    });
    published.chain(changes).chain(events).chain([last]).collect()
}
