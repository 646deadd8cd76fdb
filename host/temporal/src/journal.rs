//! Folds the pieces of a run's journal into its machine.

use stepwell::Error;
use stepwell_core::{Graph, Machine, Record};

use crate::packing::{Packer, damaged};
use crate::wire::Piece;

/// `machine` is `None` before the first piece.
pub async fn fold(
    mut machine: Option<Machine>,
    pieces: &[Piece],
    graph: &Graph,
    packer: &Packer,
) -> Result<Machine, Error> {
    for piece in pieces {
        match piece {
            Piece::Snapshot(packed) => machine = Some(packer.unpack(packed).await?),
            Piece::Records(packed) => {
                for record in packer.unpack::<Vec<Record>>(packed).await? {
                    if !record.fits(graph) {
                        return Err(damaged("a record names what its workflow does not have"));
                    }
                    Machine::fold(&mut machine, graph, record);
                }
            }
        }
    }
    machine.ok_or_else(|| damaged("its journal has no start"))
}
