//! What keeps a validation from beginning.

use std::path::{Path, PathBuf};

/// The operator's or the host's error. A check's is not one: it is a [`Failure`](crate::Failure) in the report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A path that was given cannot be used.
    #[error("{}: {reason}", path.display())]
    Path {
        /// As it was given.
        path: PathBuf,
        /// The cause and the remedy.
        reason: String,
    },
    /// A glob is malformed.
    #[error("{0}")]
    Pattern(String),
    /// There is nothing to check, which must not look like a pass.
    #[error("{0}")]
    NoFiles(String),
    /// The documents of a [`Trial`](crate::Trial) are too many or too few, or one has a bad path.
    #[error("{0}")]
    Documents(String),
    /// The host cannot do its part.
    #[error(transparent)]
    Engine(#[from] stepwell::Error),
}

impl Error {
    pub(crate) fn path(path: impl AsRef<Path>, reason: impl ToString) -> Self {
        Self::Path { path: path.as_ref().into(), reason: reason.to_string() }
    }
}
