//! Finds and reads modules in a folder, or in files that are given as text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::Sources;
use crate::schema::{self, SchemaError, Table};
use crate::sources::{self, LOCK_FILE, MAX_MODULE_BYTES};
use crate::validate::callees;

/// A folder, read on demand.
pub struct Tree {
    root: PathBuf,
    /// Text by path, which stands in for the folder.
    given: Option<BTreeMap<String, String>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{} is not the output of `tofu providers schema -json`: {}", .0.display(), .1)]
    Schema(PathBuf, SchemaError),
    #[error("`{0}` in `files` is not a plain relative path, such as `modules/network/main.tf`")]
    Path(String),
}

#[derive(Default)]
struct Listing {
    folders: Vec<String>,
    files: Vec<String>,
}

impl Tree {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), given: None }
    }

    /// Has `files`, if there are any, take the folder's place.
    pub fn or_given(self, files: Option<BTreeMap<String, String>>) -> Result<Self, ReadError> {
        let is_odd = |path: &&String| path.split('/').any(|part| matches!(part, "" | "." | ".."));
        match files.iter().flat_map(BTreeMap::keys).find(is_odd) {
            Some(path) => Err(ReadError::Path(path.clone())),
            None => Ok(Self { given: files, ..self }),
        }
    }

    /// Of files that were given, those that checking the module in `dir` reads.
    pub fn given_for(&self, dir: &str) -> Result<Option<BTreeMap<String, String>>, ReadError> {
        if self.given.is_none() {
            return Ok(None);
        }
        let mut files = BTreeMap::new();
        for dir in callees(&self.sources(dir)?).into_iter().chain([dir.into()]) {
            let sources = self.sources(&dir)?;
            files.extend(sources.files().iter().map(|file| (sources::join(&dir, &file.name), file.text.clone())));
        }
        Ok(Some(files))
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
            let text = self.read(&sources::join(dir, &name), room)?;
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
        self.read(name, usize::MAX)
    }

    fn read(&self, path: &str, limit: usize) -> Result<String, ReadError> {
        match self.given.as_ref().and_then(|files| files.get(path)) {
            Some(text) => Ok(text[..text.floor_char_boundary(limit)].into()),
            None => read(&self.root.join(path), limit as u64),
        }
    }

    fn list(&self, dir: &str) -> Result<Listing, ReadError> {
        if let Some(files) = &self.given {
            return Ok(list_given(files, dir));
        }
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

fn list_given(given: &BTreeMap<String, String>, dir: &str) -> Listing {
    let prefix = sources::join(dir, "");
    let (mut folders, mut files) = (BTreeSet::new(), Vec::new());
    for rest in given.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix)) {
        match rest.split_once('/') {
            Some((folder, _)) => folders.extend([folder]),
            None => files.push(rest.into()),
        }
    }
    Listing { folders: folders.into_iter().map(Into::into).collect(), files }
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
