//! Makes a new stored run out of records that exist already.

use std::collections::BTreeMap;

use stepwell_core::{Command, Machine, Record};

use crate::journal::Journal;
use crate::store::{Append, RunInfo};
use crate::{Engine, Error, Name, Workflow};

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
        let mut run = RunInfo::new(id, workflow.name(), crate::run::now(), plan.digest());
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

    /// Stores them whole, in one commit and with no owner.
    pub async fn store(engine: &Engine, copies: Vec<Self>) -> Result<(), Error> {
        let (keeper, mut appends) = (engine.keeper()?, Vec::new());
        let taken = |id: &str| Error::Input(format!("there is a run `{id}` already. Give another id"));
        for Self { mut journal, machine, appends: earlier, .. } in copies {
            let machine = machine.ok_or(Error::Input("the journal does not begin with a start".into()))?;
            // The store would refuse only this one, and keep the others.
            let id = &journal.run.id;
            if keeper.find(id).is_some() || engine.run_info(id).await?.is_some() {
                return Err(taken(id));
            }
            appends.extend(earlier.into_iter().chain([journal.take(&machine, true).pack()]));
        }
        let append = move |store: &dyn crate::store::Store| {
            let refused = store.append(&appends)?.iter().position(|made| !made);
            Ok(refused.map(|place| appends[place].run.id.clone()))
        };
        keeper.ask(append).await?.map_or(Ok(()), |id| Err(taken(&id)))
    }
}
