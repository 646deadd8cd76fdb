//! A run's machine while one advance has it, and all that has come of the records since.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use stepwell::detached::{Detached, id_of, now};
use stepwell::{Entry, Refusal};
use stepwell_core::{Command, Driven, Graph, Happening, Machine, Order, Record, Standing, Ticket};

use crate::packing::json;
use crate::wire::Notes;

/// A snapshot's size beside what the machine holds.
const SNAPSHOT_OVERHEAD: usize = 2000;

pub struct Turn {
    pub run: Detached,
    /// Shared with the execution that is reading its state.
    pub machine: Arc<Mutex<Machine>>,
    pub notes: Notes,
    /// The JSON of each record. `None` once a snapshot would be shorter than the journal since the last.
    pub records: Option<Vec<String>>,
    /// False where a snapshot is known not to fit.
    pub may_snap: bool,
    pub shown: Vec<Entry>,
    /// The length of the JSON of `shown`.
    pub shown_size: usize,
    /// Commands that are not with an activity, oldest first. Some may have been overtaken.
    pub ready: VecDeque<Ticket>,
}

impl Turn {
    pub fn new(run: Detached, machine: Machine, notes: Notes) -> Self {
        let (machine, records) = (Arc::new(Mutex::new(machine)), Some(Vec::new()));
        Self { run, machine, notes, records, may_snap: true, shown: Vec::new(), shown_size: 0, ready: VecDeque::new() }
    }

    pub fn obey(&mut self, order: &Order) -> Result<(), Refusal> {
        self.run.check_size(order)?;
        // These come only at the start of an execution, when no activity is pending.
        let is_new_host = matches!(order, Order::Recover | Order::Resume);
        order.obey(self, Standing { budget: self.run.budget(), now: now(), is_new_host, is_kept: true })
    }

    /// Notes what a record says of how long things take, and applies it.
    pub fn learn(&mut self, what: Happening) {
        match &what {
            Happening::Executed { ticket, usage, .. } => {
                if let Some(Command::Execute(work)) = self.machine.lock().command(*ticket) {
                    let cost = self.notes.costs.entry(work.step.0).or_insert(usage.micros);
                    *cost = cost.midpoint(usage.micros);
                }
            }
            Happening::Followed { ticket, news } => drop(self.notes.followed.insert(ticket.0, (*ticket, news.micros))),
            _ => {}
        }
        self.apply(what);
    }
}

impl Driven for Turn {
    fn look<T>(&self, look: impl FnOnce(&Machine, &Graph) -> T) -> T {
        look(&self.machine.lock(), self.run.graph())
    }

    fn apply(&mut self, what: Happening) {
        let mut machine = self.machine.lock();
        if machine.ending().is_some() && !matches!(what, Happening::Resumed { .. }) {
            return;
        }
        let (record, mut commands) = (Record { at: now(), what }, Vec::new());
        if let Some(records) = &mut self.records {
            let text = json(&record);
            self.notes.unsnapped += text.len();
            records.push(text);
        }
        machine.apply(self.run.graph(), record, &mut commands);
        let snapshot = machine.memory_without_stream() as usize + SNAPSHOT_OVERHEAD;
        self.records.take_if(|_| self.may_snap && self.notes.unsnapped > snapshot);
        for command in commands {
            match command {
                Command::Execute(work) => self.ready.push_back(work.ticket),
                Command::Invoke(invocation) => {
                    self.notes.repeated.extend(invocation.repeated.then_some(invocation.ticket));
                    self.ready.push_back(invocation.ticket);
                }
                Command::Abandon { call, key, .. } => {
                    drop(self.notes.abandoned.insert(call, id_of(self.run.id(), &key)))
                }
                Command::Show(entry) => {
                    self.shown_size += json(&entry).len();
                    self.shown.push(*entry);
                }
                // An activity whose tickets are overtaken is recalled.
                Command::Abort(_) | Command::Began { .. } | Command::Settled { .. } => {}
            }
        }
    }
}
