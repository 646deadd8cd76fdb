//! Finds and reads modules in a folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Sources;
use crate::schema::{self, SchemaError, Table};
use crate::sources::{self, LOCK_FILE, MAX_MODULE_BYTES};

/// A folder, read on demand.
pub struct Tree {
    root: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{} is not the output of `tofu providers schema -json`: {}", .0.display(), .1)]
    Schema(PathBuf, SchemaError),
}

#[derive(Default)]
struct Listing {
    folders: Vec<String>,
    files: Vec<String>,
}

impl Tree {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The folders that hold configuration files, in order. Hidden folders, such as `.terraform`, are skipped.
    pub fn modules(&self) -> Result<Vec<String>, ReadError> {
        let mut modules = Vec::new();
        let mut pending = vec![String::new()];
        while let Some(dir) = pending.pop() {
            let Listing { folders, files } = self.list(&dir)?;
            let visible = folders.iter().rev().filter(|name| !name.starts_with('.'));
            pending.extend(visible.map(|name| sources::join(&dir, name)));
            if files.iter().any(|name| sources::split(name).is_some()) {
                modules.push(dir);
            }
        }
        Ok(modules)
    }

    /// Reads the module in `dir`. Of one that is too large to check, it reads only enough to show that.
    pub fn sources(&self, dir: &str) -> Result<Sources, ReadError> {
        let mut room = 2 * MAX_MODULE_BYTES;
        let mut files = Vec::new();
        for name in sources::wanted(self.list(dir)?.files) {
            let text = read(&self.root.join(dir).join(&name), room as u64)?;
            room = room.saturating_sub(text.len());
            files.push((name, text));
        }
        Ok(Sources::new(dir, files))
    }

    /// Reduces each `*.json` file at the root to a table for each provider. A lock file there gives their versions.
    pub fn schemas(&self) -> Result<BTreeMap<String, Table>, ReadError> {
        let files = self.list("")?.files;
        let lock = if files.iter().any(|name| name == LOCK_FILE) { self.text(LOCK_FILE)? } else { String::new() };
        let mut tables = BTreeMap::new();
        for name in files.iter().filter(|name| name.ends_with(".json")) {
            let reduced = schema::reduce(&self.text(name)?, &lock);
            tables.extend(reduced.map_err(|error| ReadError::Schema(self.root.join(name), error))?);
        }
        Ok(tables)
    }

    fn text(&self, name: &str) -> Result<String, ReadError> {
        read(&self.root.join(name), u64::MAX)
    }

    fn list(&self, dir: &str) -> Result<Listing, ReadError> {
        let path = self.root.join(dir);
        let list = || -> io::Result<Listing> {
            let mut listing = Listing::default();
            for entry in fs::read_dir(&path)? {
                let entry = entry?;
                let names = if entry.file_type()?.is_dir() { &mut listing.folders } else { &mut listing.files };
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
            listing.folders.sort();
            listing.files.sort();
            Ok(listing)
        };
        list().map_err(|error| ReadError::Io(path, error))
    }
}

/// Decodes lossily, because OpenTofu allows any bytes in a comment.
fn read(path: &Path, limit: u64) -> Result<String, ReadError> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| {
        bytes.reserve(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit).read_to_end(&mut bytes)
    });
    read.map_err(|error| ReadError::Io(path.into(), error))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
