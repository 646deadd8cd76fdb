//! One pass of a step over its input: the seam between a step and everything outside it.
//!
//! Whatever the step asks is answered from the attempt's recording if it is there. Otherwise it is learned and
//! recorded, or the execution ends with a [`Need`].

mod actions;
mod ambient;
mod emit;
mod state;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::graph::{Component, Step, StepId};
use crate::state::Draft;
use crate::{
    Allowed, Cause, Commit, End, Event, Failure, Graph, Happening, Json, Limit, Limits, Name, Need, Output, Recording,
    Segment, StepError, Ticket, Usage, Work,
};

/// Why an execution cannot go on.
#[derive(Debug)]
pub enum Halt {
    Failed(Box<Failure>),
    Needs(Box<Need>),
}

/// Why a step did not get what it asked for.
#[derive(Debug)]
pub enum Stop {
    /// The step is told, and may go on.
    Refused(StepError),
    Halted(Halt),
}

pub type Reply<T> = Result<T, Stop>;

impl From<Box<Failure>> for Stop {
    fn from(failure: Box<Failure>) -> Self {
        Self::Halted(Halt::Failed(failure))
    }
}

impl From<Need> for Stop {
    fn from(need: Need) -> Self {
        Self::Halted(Halt::Needs(Box::new(need)))
    }
}

impl From<Halt> for End {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Failed(failure) => Self::Failed(failure),
            Halt::Needs(need) => Self::Needs(need),
        }
    }
}

/// How far into its segment of the recording an execution is.
#[derive(Default)]
struct Cursor {
    reads: usize,
    actions: usize,
    /// The entry, and the readings of it that have been used.
    clock: (usize, u64),
    published: BTreeMap<Name, u64>,
}

pub struct Execution {
    graph: Arc<Graph>,
    /// The run's own limits.
    overrides: Option<Arc<Limits>>,
    work: Work,
    /// How many waits it has passed.
    segment: usize,
    cursor: Cursor,
    /// What is not in the recording yet.
    learned: Option<Box<Segment>>,
    draft: Draft,
    sent: Vec<(Event, Option<StepId>)>,
    /// What counts against `output_size`.
    output: u64,
    /// About what its state changes will take once parsed.
    written: u64,
    last_reading: u64,
    /// It is a replay, so it may read no state and call no resource that is not in the recording.
    sealed: bool,
}

impl Execution {
    pub fn new(graph: Arc<Graph>, overrides: Option<Arc<Limits>>, work: Work) -> Self {
        let (cursor, draft, sent) = Default::default();
        Self {
            graph,
            overrides,
            work,
            segment: 0,
            cursor,
            learned: None,
            draft,
            sent,
            output: 0,
            written: 0,
            last_reading: 0,
            sealed: false,
        }
    }

    /// An execution that goes over a journalled one again, which added `learned` to its recording. All that it publishes
    /// after its last wait is given to the caller, to compare.
    pub fn replaying(
        graph: Arc<Graph>,
        overrides: Option<Arc<Limits>>,
        mut work: Work,
        learned: Option<Box<Segment>>,
    ) -> Self {
        let recording = Arc::make_mut(work.recording.get_or_insert_default());
        recording.learn(*learned.unwrap_or_default());
        recording.open.published.clear();
        Self { sealed: true, ..Self::new(graph, overrides, work) }
    }

    pub fn work(&self) -> &Work {
        &self.work
    }

    pub fn step(&self) -> &Step {
        &self.graph[self.work.step]
    }

    fn component(&self) -> &Component {
        &self.graph.components[self.step().component]
    }

    pub fn limit(&self, limit: Limit) -> u64 {
        let none = Limits::default();
        self.graph.limit(self.work.step, limit, self.overrides.as_deref().unwrap_or(&none))
    }

    /// The step `did` something that passed `limit`.
    pub fn past(&self, limit: Limit, did: impl std::fmt::Display) -> Box<Failure> {
        let (step, value) = (self.step(), self.limit(limit));
        let what = format!("step `{}` {did}", step.name);
        if step.options.limits.explicit(limit) == Some(value) {
            return Failure::of_limit(limit, value, what, "The step sets that itself: raise it in its `limits` option");
        }
        Failure::past(limit, value, what)
    }

    /// How long it may take: `timeout`, or what is left of the run's time.
    pub fn time_allowed(&self) -> Duration {
        Duration::from_millis(self.limit(Limit::Timeout)).min(self.work.time_left)
    }

    /// The end of an execution whose step returned.
    pub fn returned(&mut self, output: Result<Output<emit::RawEvent>, (StepError, Option<String>)>) -> End {
        let output = match output {
            Ok(output) => self.check_used_up().and_then(|()| self.output(output)),
            Err((error, details)) => Err(self.step_error(error, details)),
        };
        output.map_or_else(End::Failed, |output| End::Done { commit: self.take_commit(), output })
    }

    /// The record of reaching `end`. After a need, the execution may go on once it is given [`Self::resume`].
    pub fn report(&mut self, mut end: End, usage: Usage) -> Happening {
        if let End::Failed(failure) = &mut end {
            let [fuel, memory, timeout_ms] =
                [Limit::Fuel, Limit::Memory, Limit::Timeout].map(|limit| self.limit(limit));
            failure.allowed = Some(Allowed { fuel, memory, timeout_ms });
        }
        // The machine is about to add to the recording, and would have to copy it if it were shared.
        self.work.recording = None;
        Happening::Executed { ticket: self.work.ticket, learned: self.learned.take(), usage, end, logs: String::new() }
    }

    /// Goes on in place, with the work that answers its need.
    pub fn resume(&mut self, work: Work) {
        self.work = work;
    }

    /// About how many bytes it has emitted, written and recorded.
    pub fn output_size(&self) -> u64 {
        self.output
    }

    pub fn ticket(&self) -> Ticket {
        self.work.ticket
    }

    /// Whether an earlier execution went past this point.
    pub fn is_retracing(&self) -> bool {
        self.sealed
            || self.is_committed()
            || self.recorded().is_some_and(|segment| self.cursor.actions < segment.actions.len())
    }

    fn recording(&self) -> Option<&Recording> {
        self.work.recording.as_deref()
    }

    fn recorded(&self) -> Option<&Segment> {
        let recording = self.recording()?;
        Some(recording.closed.get(self.segment).map_or(&recording.open, |waited| &waited.segment))
    }

    /// Whether it is going over a stretch that a wait has committed, where there can be nothing new to learn.
    fn is_committed(&self) -> bool {
        self.recording().is_some_and(|recording| self.segment < recording.closed.len())
    }

    fn learn(&mut self, what: impl FnOnce() -> String) -> Result<&mut Segment, Box<Failure>> {
        if self.is_committed() {
            return Err(self.diverged(&format!("it {}, which it had not done", what())));
        }
        Ok(self.learned.get_or_insert_default())
    }

    /// As `learn`, for what only a live run can give.
    fn learn_live(&mut self, what: impl FnOnce() -> String) -> Result<&mut Segment, Box<Failure>> {
        if self.sealed {
            Err(self.diverged(&format!("it {}, which it had not done", what())))
        } else {
            self.learn(what)
        }
    }

    fn diverged(&self, difference: &str) -> Box<Failure> {
        let step = &self.step().name;
        Failure::new(Cause::Diverged, format!("step `{step}` departed from its record when it ran again: {difference}"))
    }

    fn spend(&mut self, bytes: u64) -> Result<(), Box<Failure>> {
        self.output += bytes;
        if self.output > self.limit(Limit::OutputSize) {
            return Err(self.past(Limit::OutputSize, "emitted, wrote and recorded too much"));
        }
        Ok(())
    }

    /// Holds `json` to the limits on one value.
    fn check_value(&self, json: &Json, depth: usize, what: impl Fn() -> String) -> Result<(), Box<Failure>> {
        match json.passes(depth as u64, |limit| self.limit(limit)) {
            None => Ok(()),
            Some(Limit::JsonDepth) => {
                Err(self.past(Limit::JsonDepth, format_args!("{} that nests too deeply", what())))
            }
            Some(limit) => Err(self.past(limit, format_args!("{} of {} bytes", what(), json.size()))),
        }
    }

    /// Reads JSON text that the step passed to the host, and counts it as output.
    fn take_json(&mut self, text: &str, depth: usize, what: impl Fn() -> String) -> Reply<Json> {
        self.spend(text.len() as u64 + 64)?;
        let misfit = |error| StepError::permanent("bad-value", format!("it {} that is not JSON: {error}", what()));
        let json = text.parse().map_err(|error| Stop::Refused(misfit(error)))?;
        self.check_value(&json, depth, what)?;
        Ok(json)
    }

    fn step_error(&mut self, mut error: StepError, details: Option<String>) -> Box<Failure> {
        error.kind = crate::text::excerpt(&error.kind, 100);
        error.message = crate::text::excerpt(&error.message, 16 << 10);
        error.details = details.and_then(|text| text.parse().ok()).filter(|json: &Json| json.as_str() != "null");
        let too_large = error.details.iter().find_map(|json| self.check_value(json, 1, || "gave details".into()).err());
        too_large.unwrap_or_else(|| Failure::of_step(&self.step().name, error))
    }

    fn take_commit(&mut self) -> Commit {
        Commit { sent: std::mem::take(&mut self.sent), ..self.draft.commit() }
    }
}
