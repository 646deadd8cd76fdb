//! What can keep a workflow from loading, or a run from starting or being acted on.

use std::path::PathBuf;

use crate::{Failure, Fault, Refusal};

/// An operator's or a host's error. A step's is not one: it ends its run, and is in the [`Report`](crate::Report).
///
/// A message may quote a guest's words, so escape it before it reaches a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A manifest cannot be found or read.
    #[error("{}: {reason}", path.display())]
    Manifest {
        /// The manifest, or the folder that should hold it.
        path: PathBuf,
        /// The cause and the remedy.
        reason: String,
    },
    /// A component cannot be read, compiled or described.
    #[error("component `{name}` {reason}")]
    Component {
        /// Its name in the manifest.
        name: String,
        /// The cause and the remedy.
        reason: String,
    },
    /// The components load, but do not make a workflow that can run. This is every fault.
    #[error("{}", show(.0))]
    Faults(Vec<Fault>),
    /// What was given to start a run does not fit.
    #[error("{0}")]
    Input(String),
    /// An answer was not let into its run.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A result was asked of a run that failed.
    #[error(transparent)]
    Failed(#[from] Box<Failure>),
    /// A result was asked of a run that has none, or none of that type.
    #[error("{0}")]
    NoResult(String),
    /// The store has no run with this id.
    #[error("the store has no run `{0}`")]
    UnknownRun(String),
    /// A run cannot be started or acted on now. Nothing was changed.
    #[error("{0}")]
    Unavailable(String),
    /// The store cannot be read or written. Nothing was acknowledged that it does not hold.
    #[error(transparent)]
    Store(#[from] crate::store::StoreError),
    /// The host cannot do its part.
    #[error("{0}")]
    Host(String),
}

fn show(faults: &[Fault]) -> String {
    const SHOWN: usize = 100;
    if let [fault] = faults {
        return fault.to_string();
    }
    let lines: String = faults.iter().take(SHOWN).map(|fault| format!("\n  - {fault}")).collect();
    format!("the workflow has {} faults:{lines}{}", faults.len(), if faults.len() > SHOWN { "\n  - …" } else { "" })
}
