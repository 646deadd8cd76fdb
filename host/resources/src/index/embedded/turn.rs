//! Processes take turns with a folder. One that waits holds the file `next`, which tells the owner to let go.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Failure;

const OWNER: &str = "stepwell-owner.lock";
const NEXT: &str = "stepwell-next.lock";
/// So that two busy processes do more than open and close.
const SHORTEST_TURN: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("in use by another process, which has not let go of it. Try again, or raise `wait`")]
pub struct Busy;

pub struct Turn {
    owner: File,
    next: File,
    folder: PathBuf,
    since: Instant,
}

/// False if there is nothing yet. A folder of other files is an error, since git would be told to ignore them.
pub fn is_index(folder: &Path) -> Result<bool, Failure> {
    let names: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        entries => entries?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?,
    };
    let is_index = folder.join(OWNER).exists();
    if !is_index && names.iter().any(|name| name != ".gitignore" && name != ".gitkeep" && name != ".DS_Store") {
        return Err("that folder has other files. Set `path` to a new one".into());
    }
    Ok(is_index)
}

impl Turn {
    /// Makes the folder if need be.
    pub fn take(folder: &Path, may_wait: impl Fn() -> bool) -> Result<Self, Failure> {
        fs::create_dir_all(folder)?;
        let open = |name| File::options().write(true).create(true).truncate(false).open(folder.join(name));
        let (owner, next) = (open(OWNER)?, open(NEXT)?);
        for file in [&next, &owner] {
            while let Err(error) = file.try_lock() {
                match error {
                    TryLockError::WouldBlock if may_wait() => std::thread::sleep(Duration::from_millis(10)),
                    TryLockError::WouldBlock => return Err(Busy.into()),
                    TryLockError::Error(error) => return Err(error.into()),
                }
            }
        }
        next.unlock()?;
        if !fs::metadata(folder.join(".gitignore")).is_ok_and(|file| file.len() > 0) {
            fs::write(folder.join(".gitignore"), "*\n")?;
        }
        Ok(Self { owner, next, folder: folder.into(), since: Instant::now() })
    }

    pub fn is_over(&self) -> bool {
        let is_wanted = || self.next.try_lock().is_err() || self.next.unlock().is_err();
        self.is_removed() || (self.since.elapsed() > SHORTEST_TURN && is_wanted())
    }

    /// Also if another process has made the folder anew.
    pub fn is_removed(&self) -> bool {
        #[cfg(unix)]
        if self.owner.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) == 0) {
            return true;
        }
        !self.folder.join(OWNER).exists()
    }
}
