//! What mounts show, as digests, so that a host can tell whether it sees the files that another saw.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::files::{Files, Handle};
use crate::Mount;

/// A digest of each file and folder, by its path in the guest. A folder's ends with a slash.
#[derive(Debug)]
pub struct Census {
    /// All that another host needs, for [`Self::new`].
    pub digests: BTreeMap<String, String>,
    /// Each file's metadata when it was found to match, so that it is read whole only once.
    matched: Mutex<HashMap<String, String>>,
}

impl Census {
    /// One that was taken elsewhere.
    pub fn new(digests: BTreeMap<String, String>) -> Self {
        Self { digests, matched: Mutex::default() }
    }

    /// Reads all that `mounts` show.
    pub fn take(mounts: &[Mount]) -> Self {
        let mut digests = BTreeMap::new();
        let mut todo: Vec<_> = mounts.iter().map(root).collect();
        while let Some(handle) = todo.pop() {
            digests.insert(handle.path(), digest(&handle));
            let names = handle.node.size.is_none().then(|| handle.mount.list(&handle.node).ok()).flatten();
            todo.extend(names.iter().flatten().filter_map(|(name, _)| Files::default().find(&handle, name).ok()));
        }
        Self::new(digests)
    }

    /// Whether what an execution saw in `mounts`, as [`Host::saw_file`](crate::Host::saw_file) was told it, is what it
    /// would have seen where the census was taken. If not, gives the path in the guest.
    pub fn check<'a>(&self, mounts: &[Mount], key: &'a str, saw: &str) -> Result<(), &'a str> {
        let (path, how) = key.rsplit_once('\0').unwrap_or((key, ""));
        let inside =
            |mount: &Mount| Some((root(mount), Path::new(path).strip_prefix(format!("/{}", mount.name())).ok()?));
        // No host has anything outside its mounts.
        let Some((root, rest)) = mounts.iter().find_map(inside) else { return Ok(()) };
        let mut files = Files::default();
        let Ok(handle) = files.find(&root, &rest.to_string_lossy()) else {
            let was_there = Mount::normal(&root.node, rest).is_ok_and(|rest| self.get(&root.mount, &rest).is_some());
            return if saw == "error" && !was_there { Ok(()) } else { Err(path) };
        };
        // Looking again once the file is known to match shows whether it was replaced after the execution had read it.
        let matches = match (how, handle.node.size) {
            // A folder that is only passed through may well hold other files.
            ("find", None) => self.counted(&handle).is_some_and(|digest| digest.ends_with('/')),
            _ => self.matches(&handle),
        };
        match how.split_once('+').and_then(|(offset, length)| offset.parse().ok().zip(length.parse().ok())) {
            Some((offset, length)) => drop(files.read(&handle, offset, length)),
            None if how == "list" => drop(files.list(&handle)),
            None => {}
        }
        if matches && files.seen.last().is_some_and(|(_, again)| again == saw) { Ok(()) } else { Err(path) }
    }

    fn get(&self, mount: &Mount, path: &Path) -> Option<&String> {
        self.digests.get(&format!("/{}/{}", mount.name(), path.display()))
    }

    /// A walk follows one link to a folder and no second, so a path may have been counted only as its target.
    fn counted(&self, Handle { mount, node }: &Handle) -> Option<&String> {
        self.get(mount, &node.path).or_else(|| self.get(mount, &node.target))
    }

    fn matches(&self, handle: &Handle) -> bool {
        let stamp = handle.mount.open(&handle.node).and_then(|file| file.metadata()).ok().and_then(stamp);
        if stamp.is_some() && self.matched.lock().get(&handle.path()) == stamp.as_ref() {
            return true;
        }
        let matches = self.counted(handle) == Some(&digest(handle));
        if let Some(stamp) = stamp.filter(|_| matches) {
            self.matched.lock().insert(handle.path(), stamp);
        }
        matches
    }
}

/// What no change to a file leaves as it was. Its time of modification can be set back.
#[cfg(unix)]
fn stamp(file: cap_std::fs::Metadata) -> Option<String> {
    use cap_std::fs::MetadataExt;
    Some(format!("{:?}", (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
}

#[cfg(not(unix))]
fn stamp(_: cap_std::fs::Metadata) -> Option<String> {
    None
}

fn root(mount: &Mount) -> Handle {
    Handle { mount: mount.clone(), node: Mount::root() }
}

fn digest(Handle { mount, node }: &Handle) -> String {
    let mut hash = Sha256::new();
    let read = match node.size {
        Some(_) => mount.open(node).and_then(|mut file| io::copy(&mut file, &mut hash)).map(drop),
        None => mount.list(node).map(|names| hash.update(format!("{names:?}"))),
    };
    let digest = read.map_or_else(|_| "error".into(), |()| format!("{:.32x}", hash.finalize()));
    if node.size.is_some() { digest } else { digest + "/" }
}
