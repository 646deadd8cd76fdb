//! What can be checked, and reading one file of it within the limits.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stepwell::{Cause, Failure, Limit, Limits};
use stepwell_documents::{Bounds, File, Format, Place, ReadError};

use crate::Error;

/// The levels that an event puts around a document's data.
pub(crate) const WRAPPING: u64 = 3;

/// A file, a folder, or a file's content.
#[derive(Clone, Debug)]
pub struct Input {
    /// `None` for content with no name.
    pub(crate) path: Option<PathBuf>,
    pub(crate) bytes: Option<Arc<[u8]>>,
}

/// Why a file gives no documents.
pub(crate) enum Unread {
    Syntax(Place, String),
    NotText,
    Failed(Box<Failure>),
}

impl Input {
    /// A file, or a folder to look through.
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self { path: Some(path.as_ref().into()), bytes: None }
    }

    /// Content that is treated as a file with this name.
    pub fn named(name: impl AsRef<Path>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { path: Some(name.as_ref().into()), bytes: Some(bytes.into()) }
    }

    /// JSON or YAML with no name, such as standard input. Every check gets it, as the path `-`.
    pub fn unnamed(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { path: None, bytes: Some(bytes.into()) }
    }

    /// The documents that a check would get. `format` defaults to the one that its name says.
    pub fn parse(&self, format: Option<Format>, limits: &Limits) -> Result<File, Error> {
        let file = self.bytes(limits).and_then(|bytes| parse(&bytes, format.unwrap_or_else(|| self.format()), limits));
        file.map_err(|unread| {
            let reason = match unread {
                Unread::Syntax(Place { line, column }, message) => format!("line {line}, column {column}: {message}"),
                Unread::NotText => ReadError::NotText.to_string(),
                Unread::Failed(failure) => failure.message,
            };
            Error::path(self.name(), reason)
        })
    }

    pub(crate) fn name(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new("-"))
    }

    pub(crate) fn format(&self) -> Format {
        let is_json = |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
        match &self.path {
            Some(path) => Format::of(path),
            None if self.bytes.as_deref().is_some_and(is_json) => Format::Json,
            None => Format::Yaml,
        }
    }

    pub(crate) fn bytes(&self, limits: &Limits) -> Result<Vec<u8>, Unread> {
        let most = limits.get(Limit::EventSize);
        let read = || {
            let file = std::fs::File::open(self.name())?;
            let size = file.metadata()?.len();
            // Of a file that is too large, the start is enough to tell whether it is text.
            let mut bytes = Vec::with_capacity(size.min(most) as usize + 1);
            file.take(if size > most { 1024 } else { most + 1 }).read_to_end(&mut bytes)?;
            Ok::<_, std::io::Error>((size.max(bytes.len() as u64), bytes))
        };
        let (size, bytes) = match &self.bytes {
            Some(bytes) => (bytes.len() as u64, bytes.to_vec()),
            None => read().map_err(|e| Unread::Failed(Failure::new(Cause::Host, format!("it cannot be read: {e}"))))?,
        };
        if size <= most {
            return Ok(bytes);
        }
        parse(&bytes[..bytes.len().min(1024)], Format::Text, &Limits::default())?;
        Err(Unread::Failed(Failure::past(Limit::EventSize, most, "the file is too large")))
    }
}

pub(crate) fn parse(bytes: &[u8], format: Format, limits: &Limits) -> Result<File, Unread> {
    let size = limits.get(Limit::EventSize);
    let depth = Limits::default().with(Limit::JsonDepth, limits.get(Limit::JsonDepth) + WRAPPING);
    let depth = depth.get(Limit::JsonDepth) - WRAPPING;
    File::read(bytes, format, Bounds { size, depth }).map_err(|error| match error {
        ReadError::Syntax { place, message } => Unread::Syntax(place, message),
        ReadError::NotText => Unread::NotText,
        ReadError::TooDeep => Unread::Failed(Failure::past(Limit::JsonDepth, depth, "the file nests too deeply")),
        ReadError::TooLarge => Unread::Failed(Failure::past(Limit::EventSize, size, "its data is too large as JSON")),
    })
}
