//! Reads a stored run's journal back, record by record, into its machine.

use std::collections::VecDeque;
use std::sync::Arc;

use stepwell_core::{Command, Graph, Machine, Record};

use super::Keeper;
use super::codec::unpack;
use crate::store::StoreError;
use crate::{Error, Name};

const CHUNKS_AT_ONCE: usize = 16;
/// Past this, the rest of those chunks are left for later.
const BYTES_AT_ONCE: u64 = 1 << 20;

pub struct Fold {
    keeper: Arc<Keeper>,
    graph: Arc<Graph>,
    id: Name,
    machine: Option<Machine>,
    ahead: VecDeque<Record>,
    /// How many records have been read from the store, and whether those were all.
    fetched: (u64, bool),
    /// How many records the machine stands for.
    pub records: u64,
    /// The size of the records that have been read.
    pub bytes: u64,
}

impl Fold {
    /// Before the first record.
    pub fn new(keeper: &Arc<Keeper>, graph: &Arc<Graph>, id: &Name) -> Self {
        let (keeper, graph, id) = (keeper.clone(), graph.clone(), id.clone());
        Self { keeper, graph, id, machine: None, ahead: VecDeque::new(), fetched: (0, false), records: 0, bytes: 0 }
    }

    /// Skips to the run's snapshot if `fits` likes it and its number of records. One that cannot be read costs only time.
    pub async fn skip(mut self, fits: impl FnOnce(&Machine, u64) -> bool) -> Result<Self, Error> {
        let id = self.id.clone();
        let snapshot = self.keeper.ask(move |store| {
            let Some((records, packed)) = store.snapshot(&id)? else { return Ok(None) };
            Ok(unpack(store, &packed)?
                .and_then(|text| serde_json::from_slice::<Machine>(&text).ok())
                .zip(Some(records)))
        });
        if let Some((machine, records)) = snapshot.await?.filter(|(machine, records)| fits(machine, *records)) {
            (self.machine, self.records, self.fetched.0) = (Some(machine), records, records);
        }
        Ok(self)
    }

    /// The next record, which the caller then applies.
    pub async fn next(&mut self) -> Result<Option<Record>, Error> {
        if self.ahead.is_empty() && !self.fetched.1 {
            let (id, from) = (self.id.clone(), self.fetched.0);
            let page = self.keeper.ask(move |store| {
                let chunks = store.chunks(&id, from, CHUNKS_AT_ONCE)?;
                let (mut records, mut bytes) = (VecDeque::new(), 0);
                for chunk in &chunks {
                    if bytes > BYTES_AT_ONCE {
                        return Ok((records, bytes, false));
                    }
                    let text = unpack(store, chunk)?.ok_or_else(|| damaged(store, &id, "its checksum is wrong"))?;
                    bytes += text.len() as u64;
                    for record in serde_json::Deserializer::from_slice(&text).into_iter() {
                        records.push_back(record.map_err(|error| damaged(store, &id, &error.to_string()))?);
                    }
                }
                Ok((records, bytes, chunks.len() < CHUNKS_AT_ONCE))
            });
            let (records, bytes, is_last) = page.await?;
            (self.fetched, self.bytes) = ((from + records.len() as u64, is_last), self.bytes + bytes);
            self.ahead = records;
        }
        Ok(self.ahead.pop_front())
    }

    /// Has the next [`Self::next`] ask the store, even if it had no more.
    pub fn look_again(&mut self) {
        self.fetched.1 = false;
    }

    pub fn has_ended(&self) -> bool {
        self.machine.as_ref().is_some_and(|machine| machine.ending().is_some())
    }

    pub fn apply(&mut self, record: Record) -> Vec<Command> {
        self.records += 1;
        Machine::fold(&mut self.machine, &self.graph, record)
    }

    /// Goes on until the machine stands for `records` records, or there are no more.
    pub async fn advance(&mut self, records: u64) -> Result<(), Error> {
        while self.records < records {
            let Some(record) = self.next().await? else { break };
            self.apply(record);
        }
        Ok(())
    }

    pub fn into_machine(self) -> Result<Machine, Error> {
        self.machine.ok_or_else(|| Error::UnknownRun(self.id.to_string()))
    }
}

pub fn damaged(store: &dyn crate::store::Store, id: &str, reason: &str) -> StoreError {
    let file = store.files().first().map(|file| format!(" `{}`", file.display())).unwrap_or_default();
    StoreError(format!("run `{id}` is damaged in the store{file}: {reason}. Restore the store from a backup"))
}
