//! What can go wrong with a file, and the error that the step gets for it.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use stepwell::text::excerpt;
use stepwell::{Limit, StepError};

/// Each text goes on from the file's path.
pub enum Fault {
    Denied(&'static str),
    Exists(&'static str),
    NotFound(&'static str),
    NotText,
    Quota(String),
    /// With the step's `event_size`.
    TooLarge(u64),
    Io(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::NotFound("does not exist"),
            ErrorKind::DirectoryNotEmpty => Self::Exists("is a folder that is not empty"),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Self::Denied("is closed to the host itself"),
            _ => Self::Io(error),
        }
    }
}

impl Fault {
    pub fn about(self, path: &impl Display) -> StepError {
        let path = format!("`{}`", excerpt(&path.to_string(), 200).escape_debug());
        let (kind, reason) = match self {
            Self::Denied(reason) => ("denied", reason.into()),
            Self::Exists(reason) => ("exists", reason.into()),
            Self::NotFound(reason) => ("not-found", reason.into()),
            Self::NotText => ("not-text", "is not text in UTF-8, or in UTF-16 with a byte order mark".into()),
            Self::Quota(reason) => ("quota", reason),
            Self::TooLarge(most) => {
                let (size, remedy) = (Limit::EventSize.show(most), Limit::EventSize.remedy(most));
                ("too-large", format!("would give a result of over {size}. {remedy}"))
            }
            Self::Io(error) => return StepError::retryable("unavailable", format!("{path}: {error}")),
        };
        StepError::permanent(kind, format!("{path} {reason}"))
    }
}
