//! Finding, reading and listing what is in the folder.

use std::io::{ErrorKind, Read};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use serde::Serialize;

use super::guard::{Bounds, Guard};
use super::place::{MOST_DEPTH, objection};
use super::{Amount, Fault, Place};

/// The least that an entry takes in a listing, besides its name.
const ENTRY_BYTES: u64 = 38;

/// The folder, for one call. It is opened anew for each, since its operator may move or remove it.
pub struct Folder {
    pub bounds: Bounds,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    name: String,
    size: u64,
    is_folder: bool,
}

impl Folder {
    pub fn new(guard: &Guard) -> Self {
        Self { bounds: guard.bounds() }
    }

    /// `None` before the first write.
    pub fn root(&self) -> Result<Option<Dir>, Fault> {
        self.bounds.allow(&[])?;
        match Dir::open_ambient_dir(&self.bounds.root, ambient_authority()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    /// What has this name, if anything does. It is judged before it is opened, which for a FIFO would never return.
    pub fn entry(&self, dir: &Dir, name: &str) -> Result<Option<Metadata>, Fault> {
        match dir.symlink_metadata(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
            Ok(info) => self.bounds.allow_entry(&info).map(|()| Some(info)),
        }
    }

    /// The deepest of `folders` that is there, and those that are not.
    pub fn descend<'a>(&self, mut dir: Dir, mut folders: &'a [String]) -> Result<(Dir, &'a [String]), Fault> {
        while let Some((name, rest)) = folders.split_first()
            && self.entry(&dir, name)?.is_some_and(|info| info.is_dir())
        {
            (dir, folders) = (dir.open_dir(name)?, rest);
        }
        Ok((dir, folders))
    }

    pub fn read(&self, place: &Place, most: u64) -> Result<String, Fault> {
        self.bounds.allow(place.names())?;
        let (folders, name) = place.split()?;
        let dir = self.find(folders)?;
        if self.entry(&dir, name)?.is_some_and(|info| info.is_dir()) {
            return Err(Fault::NotFound("is a folder, not a file"));
        }
        // UTF-16 can take two bytes for one of the text.
        let (file, mut bytes, most_saved) = (dir.open(name)?, Vec::new(), most.saturating_mul(2));
        if file.metadata()?.len() > most_saved || file.take(most_saved + 1).read_to_end(&mut bytes)? as u64 > most_saved
        {
            return Err(Fault::TooLarge(most));
        }
        // Nothing is mended or tidied, since the step may write the text back.
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, is_malformed) if is_malformed || text.contains('\0') => Err(Fault::NotText),
            (text, ..) if text.len() as u64 > most => Err(Fault::TooLarge(most)),
            (text, ..) => Ok(text.into()),
        }
    }

    pub fn list(&self, place: &Place, most: u64) -> Result<Vec<Entry>, Fault> {
        self.bounds.allow(place.names())?;
        if place.names().is_empty() && self.root()?.is_none() {
            return Ok(Vec::new());
        }
        let (dir, mut entries, mut left) = (self.find(place.names())?, Vec::new(), most);
        for entry in self.entries(&dir, place.names())? {
            left = left.checked_sub(ENTRY_BYTES + entry.name.len() as u64).ok_or(Fault::TooLarge(most))?;
            entries.push(entry);
        }
        entries.sort();
        Ok(entries)
    }

    /// All that steps can reach.
    pub fn count(&self) -> Result<Amount, Fault> {
        self.root()?.map_or(Ok(Amount::default()), |root| self.count_in(&root, &[]))
    }

    fn count_in(&self, dir: &Dir, names: &[String]) -> Result<Amount, Fault> {
        let mut total = Amount::default();
        for Entry { name, size, is_folder } in self.entries(dir, names)? {
            total = total.plus(Amount { bytes: size, entries: 1 });
            // A folder that the host cannot open, such as `lost+found`, holds nothing of a step's.
            if let Some(Ok(inner)) = (is_folder && names.len() + 1 < MOST_DEPTH).then(|| dir.open_dir(&name)) {
                total = total.plus(self.count_in(&inner, &[names, &[name]].concat()).unwrap_or_default());
            }
        }
        Ok(total)
    }

    fn find(&self, folders: &[String]) -> Result<Dir, Fault> {
        match self.root()?.map(|root| self.descend(root, folders)).transpose()? {
            Some((dir, [])) => Ok(dir),
            Some((dir, [name, ..])) if dir.is_file(name) => Err(Fault::NotFound("has a file where a folder should be")),
            _ => Err(Fault::NotFound("does not exist")),
        }
    }

    /// Leaves out what a step would be denied.
    fn entries(&self, dir: &Dir, names: &[String]) -> Result<impl Iterator<Item = Entry>, Fault> {
        Ok(dir.entries()?.filter_map(move |entry| {
            let name = entry.ok()?.file_name().into_string().ok().filter(|name| objection(name).is_none())?;
            self.bounds.allow(&[names, std::slice::from_ref(&name)].concat()).ok()?;
            let info = self.entry(dir, &name).ok()??;
            Some(Entry { name, size: if info.is_dir() { 0 } else { info.len() }, is_folder: info.is_dir() })
        }))
    }
}
