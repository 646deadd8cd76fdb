//! Why a file could not be read.

use crate::{Place, Text};

/// Messages can quote the file, which can hold a name of any length.
const MAX_MESSAGE: usize = 300;

/// A fault in the file, or a limit that it exceeds.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The file is not valid in its format.
    #[error("line {}, column {}: {message}", place.line, place.column)]
    Syntax {
        /// Where the first fault is.
        place: Place,
        /// What it is, without the place.
        message: String,
    },
    /// The decoded file has NUL characters, as binary files do and UTF-16 with no byte order mark.
    #[error("the file has NUL bytes; if it is text, save it as UTF-8")]
    NotText,
    /// The data nests deeper than [`Bounds::depth`](crate::Bounds::depth).
    #[error("the data is nested too deeply")]
    TooDeep,
    /// The data is longer than [`Bounds::size`](crate::Bounds::size), building it would take work out of all proportion
    /// to the file, or the file is over 128 MiB.
    #[error("the data is too large")]
    TooLarge,
}

/// A [`ReadError`] whose place is still a byte offset.
pub(crate) enum Fault {
    Syntax(usize, String),
    TooDeep,
    TooLarge,
}

pub(crate) type Parsed<T> = Result<T, Fault>;

pub(crate) fn syntax<T>(at: usize, message: impl Into<String>) -> Parsed<T> {
    Err(Fault::Syntax(at, message.into()))
}

pub(crate) fn not_utf8(at: usize) -> Fault {
    Fault::Syntax(at, "the text here is not UTF-8; save the file as UTF-8".into())
}

impl Fault {
    pub fn placed(self, text: &Text) -> ReadError {
        match self {
            Self::Syntax(at, _) if text.is_malformed_at(at) => not_utf8(at).into_error(text),
            fault => fault.into_error(text),
        }
    }

    fn into_error(self, text: &Text) -> ReadError {
        match self {
            Self::Syntax(at, mut message) => {
                if message.len() > MAX_MESSAGE {
                    message.truncate(message.floor_char_boundary(MAX_MESSAGE));
                    message.push('…');
                }
                let place = text.place(at);
                if text.line(place.line).is_some_and(|line| line.contains('\u{a0}')) {
                    message.push_str(" (this line has a no-break space, U+00A0, which does not count as a space)");
                }
                ReadError::Syntax { place, message }
            }
            Self::TooDeep => ReadError::TooDeep,
            Self::TooLarge => ReadError::TooLarge,
        }
    }
}
