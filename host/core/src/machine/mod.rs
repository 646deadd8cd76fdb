//! A run, as a state machine: it takes a record and gives commands.
//!
//! It has no clock, no randomness and no hash-order iteration, so the same records always give the same state.

mod answers;
mod batch;
mod calls;
mod children;
mod collect;
mod commit;
mod ending;
mod held;
mod in_line;
mod order;
mod outstanding;
mod pairing;
mod progress;
mod recovery;
mod requests;
mod resources;
mod routing;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

pub use answers::Refusal;
pub(crate) use answers::fields;
pub use children::{ChildNews, ChildOrders, Tally};
pub use order::{Driven, Order, Standing};
pub use progress::{BatchProgress, Progress, StepProgress};

use self::batch::{Batch, Scope};
use self::calls::{Call, Lane};
use self::recovery::Chain;
use crate::graph::StepId;
use crate::{
    Budget, CallId, Command, End, Ending, Entry, Event, Graph, Happening, Item, Name, Need, Record, Segment, State,
    Ticket, Timestamp, Usage,
};

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It has work to do.
    Running,
    /// It can do nothing until an answer comes or a timer fires.
    Waiting,
    /// It reached its stop event.
    Completed,
    /// It failed.
    Failed,
    /// Someone cancelled it.
    Cancelled,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    run: Name,
    budget: Budget,
    now: Timestamp,
    ending: Option<Ending>,
    state: State,
    usage: Usage,
    /// The run's working time, in microseconds: the longest chain of work that was done one piece after another.
    worked: u64,
    /// What it holds besides its state, as counted against `run_memory`.
    weight: u64,
    /// The length of its stream, and what that holds.
    shown: u64,
    shown_weight: u64,

    calls: BTreeMap<CallId, Box<Call>>,
    last_call: u64,
    /// By step, once it has been used.
    lanes: Vec<Option<Box<Lane>>>,
    /// How many calls hold a worker.
    active: u32,
    timers: BTreeSet<(Timestamp, CallId)>,

    /// The `exclusive` call that is at work.
    exclusive: Option<CallId>,
    /// The commits that it holds back.
    held_back: VecDeque<CallId>,
    /// The `exclusive` steps that wait their turn.
    next_exclusive: VecDeque<StepId>,

    batches: BTreeMap<Scope, Box<Batch>>,
    last_scope: u64,
    pairings: pairing::Pairings,
    buffers: collect::Buffers,
    requests: requests::Requests,
    /// Calls of each resource since the start or the last answer from outside.
    resource_calls: resources::Made,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    children: BTreeMap<CallId, Box<children::Child>>,
}

/// An event on its way, with where it stands in the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parcel {
    event: Event,
    scope: Scope,
    chain: Chain,
}

/// The handling of one record.
struct Turn<'a> {
    run: &'a mut Machine,
    graph: &'a Graph,
    commands: &'a mut Vec<Command>,
    /// Steps that may be able to begin a call.
    ready: VecDeque<StepId>,
    /// Batches whose joins have all fired. They are cancelled once the commit that fired the last is whole.
    spent: Vec<Scope>,
}

impl Machine {
    /// A run from the first record of its journal, or `None` if that is not `Started`.
    pub fn start(graph: &Graph, record: Record, commands: &mut Vec<Command>) -> Option<Self> {
        let Happening::Started { run, event, state, budget } = record.what else { return None };
        let mut machine = Self {
            run,
            budget,
            now: record.at,
            ending: None,
            state,
            usage: Usage::default(),
            worked: 0,
            weight: 0,
            shown: 0,
            shown_weight: 0,
            calls: BTreeMap::new(),
            last_call: 0,
            lanes: vec![None; graph.steps.len()],
            active: 0,
            timers: BTreeSet::new(),
            exclusive: None,
            held_back: VecDeque::new(),
            next_exclusive: VecDeque::new(),
            batches: BTreeMap::new(),
            last_scope: 0,
            pairings: Default::default(),
            buffers: Default::default(),
            requests: Default::default(),
            resource_calls: BTreeMap::new(),
            children: BTreeMap::new(),
        };
        let mut turn = Turn::new(&mut machine, graph, commands);
        turn.deliver(Parcel { event, scope: Scope::ROOT, chain: Chain::default() }, None);
        turn.finish();
        Some(machine)
    }

    /// Folds in the next record, and adds what must now be done to `commands`.
    pub fn apply(&mut self, graph: &Graph, record: Record, commands: &mut Vec<Command>) {
        self.now = record.at;
        let mut turn = Turn::new(self, graph, commands);
        match record.what {
            Happening::Resumed { budget } => turn.resume(budget),
            Happening::Forked { run, state } => {
                turn.run.run = run;
                turn.run.state = state.unwrap_or_else(|| std::mem::take(&mut turn.run.state));
                if turn.run.children.is_empty() {
                    return;
                }
                turn.disown_children();
            }
            _ if turn.run.ending.is_some() => return,
            Happening::Started { .. } => {}
            Happening::Executed { ticket, learned, usage, end, .. } => turn.executed(ticket, learned, usage, end),
            Happening::Published { ticket, event } => turn.published(ticket, event),
            Happening::Returned { ticket, result, micros, tokens, fuel } => {
                turn.returned(ticket, result, micros, Usage { tokens, fuel, ..Usage::default() })
            }
            Happening::Followed { ticket, news } => turn.followed(ticket, *news),
            Happening::AnsweredChild { event, request } => turn.answered_child(event, request),
            Happening::Answered { event, request } => turn.answered(event, request),
            Happening::Ticked => turn.fire_timers(),
            Happening::Cancelled => turn.end(Ending::Cancelled),
            Happening::Failed(failure) => turn.end(Ending::Failed(failure)),
        }
        turn.finish();
    }

    /// Folds in any record of a journal: `machine` is `None` before the first.
    pub fn fold(machine: &mut Option<Self>, graph: &Graph, record: Record) -> Vec<Command> {
        let mut commands = Vec::new();
        match machine {
            Some(machine) => machine.apply(graph, record, &mut commands),
            None => *machine = Self::start(graph, record, &mut commands),
        }
        commands
    }

    pub fn id(&self) -> &Name {
        &self.run
    }

    pub fn status(&self) -> Status {
        match self.ending {
            Some(Ending::Completed(_)) => Status::Completed,
            Some(Ending::Failed(_)) => Status::Failed,
            Some(Ending::Cancelled) => Status::Cancelled,
            None if self.active > 0 => Status::Running,
            None => Status::Waiting,
        }
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The time of its last record.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// When `Ticked` is next due.
    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().filter(|_| self.ending.is_none()).map(|&(at, _)| at)
    }

    /// Gives back the room that it has grown but does not use, for a run that is going to wait.
    pub fn shrink(&mut self) {
        self.lanes.iter_mut().flatten().for_each(|lane| lane.queue.shrink_to_fit());
        if self.calls.is_empty() {
            self.calls = BTreeMap::new();
        }
    }

    /// How many entries its stream has.
    pub fn shown(&self) -> u64 {
        self.shown
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// What counts against `run_memory`.
    pub fn memory(&self) -> u64 {
        self.memory_without_stream() + self.shown_weight
    }

    /// About how large it is itself.
    pub fn memory_without_stream(&self) -> u64 {
        self.weight + self.state.weight()
    }
}

impl<'a> Turn<'a> {
    fn new(run: &'a mut Machine, graph: &'a Graph, commands: &'a mut Vec<Command>) -> Self {
        Self { run, graph, commands, ready: VecDeque::new(), spent: Vec::new() }
    }

    fn is_over(&self) -> bool {
        self.run.ending.is_some()
    }

    fn executed(&mut self, ticket: Ticket, learned: Option<Box<Segment>>, usage: Usage, end: End) {
        let Some(step) = self.current(ticket).filter(|call| call.is_executing()).map(|call| call.step) else { return };
        let id = ticket.0;
        self.count(step, usage);
        self.worked(id, usage.micros);
        self.record_published(id);
        if let Some(learned) = learned.filter(|_| end.may_run_again()) {
            self.record(id, |recording| recording.learn(*learned));
        }
        match end {
            End::Done { commit, output } => self.commit(id, commit, commit::Then::Finish(output)),
            End::Failed(failure) => self.attempt_failed(id, failure, usage),
            End::Needs(need) => match *need {
                Need::Resource { call, max_calls, is_child } => self.invoke(id, call, max_calls, is_child),
                Need::Collect { buffer, kinds } => self.collect(id, buffer, &kinds),
                Need::Wait { commit, wait } => self.commit(id, commit, commit::Then::Wait(Box::new(wait))),
            },
        }
    }

    fn published(&mut self, ticket: Ticket, event: Event) {
        let Some(call) = self.current(ticket).filter(|call| call.is_executing()) else { return };
        let (step, attempt) = (self.graph[call.step].name.clone(), call.attempt);
        *self.call(ticket.0).published.entry(event.kind.clone()).or_default() += 1;
        self.show(event.weight(), Item::Published { step, call: ticket.0, attempt, event });
    }

    fn show(&mut self, weight: u64, item: Item) {
        self.run.shown_weight += weight;
        self.commands.push(Command::Show(Box::new(Entry { number: self.run.shown, at: self.run.now, item })));
        self.run.shown += 1;
    }

    /// Does all that follows from the record.
    fn finish(mut self) {
        while !self.is_over() && (self.cancel_spent_batch() || self.release_held_commit()) {}
        self.check_budget();
        self.schedule();
        if !self.is_over() && self.run.active == 0 && !self.run.can_be_woken() {
            self.stall();
        }
    }
}

impl End {
    /// Whether another execution of the same attempt may follow, and need what this one learned.
    fn may_run_again(&self) -> bool {
        match self {
            Self::Done { commit, .. } => !commit.guards.is_empty(),
            Self::Failed(_) => false,
            Self::Needs(_) => true,
        }
    }
}
