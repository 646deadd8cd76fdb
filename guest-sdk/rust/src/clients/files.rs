//! The client of a folder.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Line;
use crate::private::Result;

/// Text files under one folder, by paths relative to it. See [`Context::files`](crate::Context::files).
#[derive(Debug)]
pub struct Files<'a>(pub(super) Line<'a>);

impl Files<'_> {
    /// A file's text.
    pub fn read(&mut self, path: impl AsRef<str>) -> Result<String> {
        self.0.field("read", json!({ "path": path.as_ref() }), "text")
    }

    /// Writes a file, in place of any that is there.
    pub fn write(&mut self, path: impl AsRef<str>, text: impl AsRef<str>) -> Result<Written> {
        self.0.call("write", json!({ "path": path.as_ref(), "text": text.as_ref() }))
    }

    /// As [`write`](Self::write), but a file that is there is the error `exists`.
    pub fn create(&mut self, path: impl AsRef<str>, text: impl AsRef<str>) -> Result<Written> {
        self.0.call("write", json!({ "path": path.as_ref(), "text": text.as_ref(), "overwrite": false }))
    }

    /// What a folder holds. `""` is the resource's own.
    pub fn list(&mut self, path: impl AsRef<str>) -> Result<Vec<Entry>> {
        let path = path.as_ref();
        self.0.field("list", if path.is_empty() { json!({}) } else { json!({ "path": path }) }, "entries")
    }

    /// Deletes a file.
    pub fn delete(&mut self, path: impl AsRef<str>) -> Result<()> {
        self.0.tell("delete", json!({ "path": path.as_ref() }))
    }
}

/// A file that was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Written {
    /// Relative to the folder.
    pub path: String,
    /// In bytes.
    pub size: u64,
}

/// A file or a folder in a listing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Without its folder.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// Whether it can be listed.
    pub is_folder: bool,
}
