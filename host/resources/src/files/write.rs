//! Changing what is in the folder. A change is whole or absent, and is on disk before it is acknowledged.

use std::io::{self, Write};
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use cap_tempfile::TempFile;

use super::{Amount, Fault, Folder, Place, Quota};

impl Folder {
    pub fn write(&self, place: &Place, text: &str, overwrite: bool, quota: &mut Quota) -> Result<(), Fault> {
        let (folders, name) = place.split()?;
        self.bounds.allow_change(place.names())?;
        let root = self.root()?.map_or_else(|| make_ambient(&self.bounds.root).map_err(Fault::from), Ok)?;
        let _turn = lock(&root)?;
        let (mut dir, missing) = self.descend(root, folders)?;
        let old = self.entry(&dir, missing.first().map_or(name, |folder| folder))?;
        match &old {
            Some(_) if !missing.is_empty() => return Err(Fault::Exists("has a file where a folder should be")),
            Some(old) if old.is_dir() => return Err(Fault::Exists("is a folder")),
            Some(old) if !overwrite => {
                // This may be the call that wrote it, made again after a crash.
                let is_same = old.len() == text.len() as u64 && dir.read(name)? == text.as_bytes();
                return if is_same { Ok(sync(&dir)?) } else { Err(Fault::Exists("exists, with other text")) };
            }
            Some(old) if old.permissions().readonly() => return Err(Fault::Denied("is read-only")),
            _ => {}
        }
        let added = Amount { bytes: text.len() as u64, entries: missing.len() as u64 + 1 };
        quota.spend(self, old.as_ref().map(amount).unwrap_or_default(), added, || {
            for folder in missing {
                dir = make(&dir, folder)?;
            }
            let mut file = TempFile::new(&dir)?;
            #[cfg(unix)]
            if let Some(old) = &old {
                use cap_std::fs::{Permissions, PermissionsExt};
                // As private as it was, but a step's text is never executable.
                file.as_file().set_permissions(Permissions::from_mode(old.permissions().mode() & 0o666))?;
            }
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.replace(name)?;
            sync(&dir)
        })
    }

    /// What is not there counts as deleted, so that the call can be made again after a crash.
    pub fn delete(&self, place: &Place, quota: &mut Quota) -> Result<(), Fault> {
        let (folders, name) = place.split()?;
        self.bounds.allow_change(place.names())?;
        let Some(root) = self.root()? else { return Ok(()) };
        let _turn = lock(&root)?;
        let (dir, []) = self.descend(root, folders)? else { return Ok(()) };
        match self.entry(&dir, name)? {
            None => {}
            Some(old) if old.permissions().readonly() => return Err(Fault::Denied("is read-only")),
            Some(old) => {
                if old.is_dir() { dir.remove_dir(name) } else { dir.remove_file(name) }?;
                quota.release(amount(&old));
            }
        }
        Ok(sync(&dir)?)
    }
}

fn amount(info: &Metadata) -> Amount {
    Amount { bytes: if info.is_dir() { 0 } else { info.len() }, entries: 1 }
}

fn make_ambient(path: &Path) -> io::Result<Dir> {
    match (Dir::open_ambient_dir(path, ambient_authority()), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
            make(&make_ambient(parent)?, name)
        }
        (opened, _) => opened,
    }
}

fn make(parent: &Dir, name: impl AsRef<Path>) -> io::Result<Dir> {
    parent.create_dir_all(&name)?;
    sync(parent)?;
    parent.open_dir(name)
}

/// Only Unix can open a folder as a file. A `Dir`'s own handle can be neither synced nor locked.
fn as_file(dir: &Dir) -> io::Result<Option<std::fs::File>> {
    cfg!(unix).then(|| Ok(dir.open(".")?.into_std())).transpose()
}

fn sync(dir: &Dir) -> io::Result<()> {
    as_file(dir)?.map_or(Ok(()), |dir| dir.sync_all())
}

/// Keeps another process from taking a name between the look at it and the write. Not every file system can.
fn lock(root: &Dir) -> io::Result<Option<std::fs::File>> {
    Ok(as_file(root)?.filter(|root| root.lock().is_ok()))
}
