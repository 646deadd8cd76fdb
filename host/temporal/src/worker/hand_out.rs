//! Makes activities of what a machine has asked for and nobody is doing.

use std::collections::{BTreeMap, BTreeSet};

use stepwell::{CallId, Event, StateAccess};
use stepwell_core::{Command, Machine, State, Ticket, Work};

use super::Activities;
use super::turn::Turn;
use crate::packing::{LARGEST, Unpackable, json};
use crate::wire::{Advance, Executions, ResourceCall, Task, TaskKind};

/// About how many microseconds of executions make one activity: a few times what its round trip takes.
pub const GROUP: u64 = 25_000;
/// The most activities that a run has pending. Temporal allows 2,000, but their results must also fit in what is left
/// of a history's 50 MB when it is time to continue as new.
const MOST_PENDING: usize = 64;
const MOST_PENDING_BESIDE_STORAGE: usize = 512;
const ABANDONED_AT_ONCE: usize = 100;

pub struct Handed {
    pub tasks: Vec<Task>,
    /// The places of the pending activities that are no longer wanted.
    pub recalled: Vec<usize>,
    /// More could be pending, but did not fit in this advance.
    pub has_more: bool,
}

/// A task whose job is not packed yet, and what to call that if it is too large.
struct Draft(TaskKind, Vec<Ticket>, String, String);

impl Activities {
    pub(super) async fn hand_out(&self, advance: &Advance, turn: &mut Turn) -> Result<Handed, Unpackable> {
        let packer = &self.cluster.packer;
        let most = if packer.has_storage() { MOST_PENDING_BESIDE_STORAGE } else { MOST_PENDING };
        let room = if advance.is_draining { 0 } else { most.saturating_sub(advance.leased.len()) };
        let mut busy: BTreeSet<CallId> = advance.leased.iter().flatten().map(|ticket| ticket.0).collect();
        let (recalled, mut todo): (Vec<_>, Vec<_>) = {
            let machine = turn.machine.lock();
            let is_wanted = |&ticket: &Ticket| ticket == abandonment(ticket.0) || machine.is_outstanding(ticket);
            let recalled = (0..advance.leased.len()).filter(|&place| !advance.leased[place].iter().any(is_wanted));
            // A call whose child is being cancelled may be about to resume it.
            let is_free = |ticket: &Ticket| !busy.contains(&ticket.0) && !turn.notes.abandoned.contains_key(&ticket.0);
            (recalled.collect(), machine.outstanding().filter(is_free).collect())
        };
        todo.reverse();

        let (mut tasks, mut size) = (Vec::new(), 0);
        // The rest goes with the next workflow task, so that this one's fits a message.
        while tasks.len() < room && size < LARGEST / 2 {
            let draft = abandon(turn, &mut busy).or_else(|| draft(turn, &mut todo));
            let Some(Draft(kind, tickets, summary, job)) = draft else { break };
            let job = packer.pack(&advance.seat.run, &format!("what `{summary}` is given"), job).await?;
            size += job.size() + 30 * tickets.len();
            tasks.push(Task { kind, tickets, summary, job });
        }
        Ok(Handed { has_more: tasks.len() < room && !todo.is_empty(), tasks, recalled })
    }
}

/// What a call's lease is while its child is cancelled. No command has it.
fn abandonment(call: CallId) -> Ticket {
    Ticket(call, 0)
}

fn abandon(turn: &Turn, busy: &mut BTreeSet<CallId>) -> Option<Draft> {
    let free = turn.notes.abandoned.iter().filter(|(call, _)| busy.insert(**call));
    let children: BTreeMap<_, _> = free.take(ABANDONED_AT_ONCE).collect();
    let tickets: Vec<_> = children.keys().map(|&&call| abandonment(call)).collect();
    (!tickets.is_empty()).then(|| Draft(TaskKind::Abandon, tickets, "cancel children".into(), json(&children)))
}

/// Takes the next of `todo`, which is in reverse.
fn draft(Turn { run, machine, notes, .. }: &mut Turn, todo: &mut Vec<Ticket>) -> Option<Draft> {
    let (machine, terms, ticket) = (machine.lock(), notes.terms.clone(), todo.pop()?);
    Some(match machine.command(ticket)? {
        Command::Invoke(mut invocation) => {
            invocation.repeated = notes.repeated.remove(&ticket);
            let kind = if invocation.child.is_some() { TaskKind::Follow } else { TaskKind::Invoke };
            let summary =
                stepwell::text::excerpt(&format!("{}.{}", invocation.call.resource, invocation.call.method), 100);
            let followed =
                notes.followed.get(&ticket.0).filter(|(of, _)| *of == ticket).map_or(0, |(_, micros)| *micros);
            Draft(kind, vec![ticket], summary, json(&ResourceCall { terms, invocation: *invocation, followed }))
        }
        Command::Execute(work) => {
            let step = &run.graph()[work.step];
            let cost = notes.costs.get(&work.step.0).copied().unwrap_or(GROUP);
            let works = group(&machine, work, todo, (GROUP / cost.max(1)) as usize);
            let may_read = run.graph().components[step.component].state >= StateAccess::Read;
            let state = if may_read { machine.state().clone() } else { State::default() };
            let tickets = works.iter().map(|work| work.ticket).collect();
            Draft(TaskKind::Execute, tickets, step.name.to_string(), json(&Executions { terms, works, state }))
        }
        _ => return None,
    })
}

/// `first`, and up to `most` in all of the executions of its step that follow it.
fn group(machine: &Machine, first: Work, todo: &mut Vec<Ticket>, most: usize) -> Vec<Work> {
    let weigh = |work: &Work| {
        work.input.iter().map(|event: &Event| event.payload.as_str().len()).sum::<usize>()
            + work.recording.as_ref().map_or(0, |recording| json(recording).len())
            + 200
    };
    let (mut size, mut works) = (weigh(&first), vec![first]);
    while works.len() < most
        && let Some(Command::Execute(work)) = todo.last().and_then(|&ticket| machine.command(ticket))
        && work.step == works[0].step
    {
        size += weigh(&work);
        if size > LARGEST / 4 {
            break;
        }
        works.push(work);
        todo.pop();
    }
    works
}
