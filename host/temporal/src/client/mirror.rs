//! A client's copy of a run, made from its history.

use std::sync::Arc;

use stepwell::Error;
use stepwell::detached::now;
use stepwell_core::{Graph, Happening, Machine, Record};

use super::history::{History, Seen};
use crate::Cluster;
use crate::journal::fold;
use crate::wire::{Carry, Piece};

/// One whose future is dropped may be left behind its history, and must be dropped too.
pub struct Mirror {
    cluster: Cluster,
    pub history: History,
    pub carry: Carry,
    pub is_closed: bool,
    /// The machine after so many pieces of the journal.
    folded: Option<(usize, Machine)>,
}

impl Mirror {
    /// At the start of `execution`.
    pub async fn open(cluster: &Cluster, run: &str, execution: String) -> Result<Self, Error> {
        let (history, carry) = History::open(cluster, run, execution).await?;
        Ok(Self { cluster: cluster.clone(), history, carry, is_closed: false, folded: None })
    }

    /// Takes in the next events, and waits if there are none.
    pub async fn read(&mut self) -> Result<(), Error> {
        loop {
            match self.history.next().await? {
                Seen::Advanced(advanced) => {
                    self.folded.take_if(|_| matches!(advanced.piece, Some(Piece::Snapshot(_))));
                    self.carry.inbox.clear();
                    self.carry.advance(advanced.piece, advanced.head);
                }
                Seen::Continued(execution) => {
                    *self = Self::open(&self.cluster, &self.carry.pin.seat.run, execution).await?
                }
                Seen::Closed => self.is_closed = true,
                Seen::Other => {}
            }
            if !self.history.has_more() {
                return Ok(());
            }
        }
    }

    /// Whether it is as it will stay until something more comes. An ending counts once the run's children are cancelled,
    /// and a run that was resumed stands as it ended until a worker has taken it up.
    pub fn is_settled(&self) -> bool {
        self.is_closed || !self.carry.head.has_ended()
    }

    pub async fn machine(&mut self, graph: &Arc<Graph>) -> Result<&Machine, Error> {
        let (pieces, machine) = self.folded.take().unzip();
        let mut machine =
            fold(machine, &self.carry.journal[pieces.unwrap_or(0)..], graph, &self.cluster.packer).await?;
        // It was terminated with Temporal's own tools.
        if self.is_closed && machine.ending().is_none() {
            machine.apply(graph, Record { at: now(), what: Happening::Cancelled }, &mut Vec::new());
        }
        Ok(&self.folded.insert((self.carry.journal.len(), machine)).1)
    }
}
