//! Makes a new stored run out of records that exist already.

use std::collections::BTreeMap;

use stepwell_core::{Command, Machine, Record};

use crate::journal::{Journal, new_run};
use crate::store::Append;
use crate::{Error, Name, Workflow};

/// Records are gathered into chunks of about this many, so that reading them back takes little memory.
const RECORDS_IN_A_CHUNK: u64 = 1000;

pub struct Copy {
    workflow: Workflow,
    journal: Journal,
    machine: Option<Machine>,
    appends: Vec<Append>,
}

impl Copy {
    pub fn new(workflow: &Workflow, id: Name, labels: BTreeMap<String, String>) -> Result<Self, Error> {
        let plan = workflow.plan()?;
        let mut run = new_run(id, workflow, plan.digest(), crate::run::now());
        run.labels = labels;
        let journal = Journal::new(run, plan.blobs.clone(), 0);
        Ok(Self { workflow: workflow.clone(), journal, machine: None, appends: Vec::new() })
    }

    pub fn push(&mut self, record: Record) -> Vec<Command> {
        if let Some(machine) =
            self.machine.as_ref().filter(|_| self.journal.run.records.is_multiple_of(RECORDS_IN_A_CHUNK))
        {
            self.appends.push(self.journal.take(machine, false).pack());
            self.journal.written(self.appends.last().ok_or(crate::journal::Lost::Refused));
        }
        self.journal.push(&record);
        Machine::fold(&mut self.machine, &self.workflow.0.graph, record)
    }

    /// Stores it whole, in one commit and with no owner.
    pub async fn store(mut self) -> Result<Name, Error> {
        let machine = self.machine.ok_or(Error::Input("the journal does not begin with a start".into()))?;
        self.appends.push(self.journal.take(&machine, true).pack());
        let id = self.journal.run.id.clone();
        let keeper = self.workflow.0.engine.keeper()?;
        let taken = || Error::Input(format!("there is a run `{id}` already. Give another id"));
        if keeper.find(&id).is_some() {
            return Err(taken());
        }
        let made = keeper.ask(move |store| store.append(&self.appends)).await?;
        if made.iter().all(|&made| made) { Ok(id) } else { Err(taken()) }
    }
}
