//! Which hosts are alive. Each holds a lock on a file of its own, which the system lets go the moment that it dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

pub struct Hosts {
    pub own: String,
    /// `None` for a store in memory, which has no other host.
    place: Option<(PathBuf, File)>,
}

impl Hosts {
    pub fn alone() -> Self {
        Self { own: "alone".into(), place: None }
    }

    pub fn join(folder: PathBuf) -> io::Result<Self> {
        super::file::private_folder(&folder)?;
        let own = uuid::Uuid::now_v7().simple().to_string();
        // It gets its name only once it is locked, so that nobody takes it for a dead host's.
        let unnamed = folder.join(format!(".{own}"));
        let file = File::create_new(&unnamed)?;
        file.lock()?;
        fs::rename(unnamed, folder.join(&own))?;
        let hosts = Self { own, place: Some((folder.clone(), file)) };
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().to_str().is_some_and(|host| !host.starts_with('.') && !hosts.is_alive(host)) {
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok(hosts)
    }

    /// In doubt it is alive: two owners would be worse than none.
    pub fn is_alive(&self, host: &str) -> bool {
        let Some((folder, _)) = self.place.as_ref().filter(|_| host != self.own) else { return true };
        match File::open(folder.join(host)) {
            Ok(file) => matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock | TryLockError::Error(_))),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        if let Some((folder, _)) = &self.place {
            fs::remove_file(folder.join(&self.own)).ok();
        }
    }
}
