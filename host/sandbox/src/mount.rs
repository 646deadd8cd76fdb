//! A read-only view of a folder: what it shows, and what it hides.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, File, OpenOptions};
use globset::{GlobBuilder, GlobMatcher};

/// Why a folder cannot be mounted.
#[derive(Debug, thiserror::Error)]
pub enum MountError {
    /// It cannot be opened, or is private.
    #[error("{0}")]
    Folder(#[from] io::Error),
    /// A pattern of `only` is no glob.
    #[error("{0}")]
    Pattern(#[from] globset::Error),
}

/// Shows regular files and folders, in sorted order. A link shows as its target, if that is inside and shown too.
#[derive(Clone)]
pub struct Mount(Arc<View>);

struct View {
    name: String,
    dir: Dir,
    /// Empty shows every file that has no dot-name on its path.
    only: Vec<Pattern>,
    /// The host's own folders and files, relative to the mount. Whatever begins with one of these is hidden.
    private: Vec<PathBuf>,
}

struct Pattern {
    path: GlobMatcher,
    /// Its parts that begin with a dot. Only these reveal a dot-name: a `*` never does.
    dotted: Vec<GlobMatcher>,
}

/// A file or folder that a mount shows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    /// As the guest reached it, relative to the mount.
    pub path: PathBuf,
    /// With links followed.
    pub target: PathBuf,
    /// `None` for a folder.
    pub size: Option<u64>,
}

impl std::fmt::Debug for Mount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mount").field("name", &self.0.name).finish_non_exhaustive()
    }
}

impl Mount {
    /// Shows `folder` at `/name`. A pattern in `only` with no slash is for a file's name, at any depth.
    pub fn open_ambient(name: &str, folder: &Path, only: &[String], private: &[PathBuf]) -> Result<Self, MountError> {
        let root = folder.canonicalize()?;
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
        let mut inside = Vec::new();
        for path in private.iter().map(|path| resolve(path)) {
            if root.starts_with(&path) {
                return Err(io::Error::other("it is part of the store or the cache, which no step may see").into());
            }
            inside.extend(path.strip_prefix(&root).ok().map(PathBuf::from));
        }
        let only = only.iter().map(|pattern| Pattern::new(pattern)).collect::<Result<_, _>>()?;
        Ok(Self(Arc::new(View { name: name.into(), dir, only, private: inside })))
    }

    /// Its name, with no slash.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn root() -> Node {
        Node { path: PathBuf::new(), target: PathBuf::new(), size: None }
    }

    /// Where `path` leads from the folder `from`, before any link is followed.
    pub(crate) fn normal(from: &Node, path: &Path) -> io::Result<PathBuf> {
        let mut normal = from.path.clone();
        for part in path.components() {
            match part {
                Component::Normal(name) => normal.push(name),
                Component::CurDir => {}
                Component::ParentDir if normal.pop() => {}
                _ => return Err(ErrorKind::PermissionDenied.into()),
            }
        }
        Ok(normal)
    }

    /// Looks up `path` from the folder `from`. What is hidden is not found.
    pub(crate) fn find(&self, from: &Node, path: &Path) -> io::Result<Node> {
        let normal = Self::normal(from, path)?;
        if normal.as_os_str().is_empty() {
            return Ok(Self::root());
        }
        // Whether a hidden thing is missing, forbidden or a link that leads out is hidden too.
        let target = self.0.dir.canonicalize(self.respell(&normal)).map_err(not_found)?;
        let metadata = self.0.dir.metadata(&target)?;
        let target = target.strip_prefix(".").map_or(target.clone(), PathBuf::from);
        let node = Node { path: normal, target, size: metadata.is_file().then(|| metadata.len()) };
        if (metadata.is_file() || metadata.is_dir()) && self.shows(&node) {
            Ok(node)
        } else {
            Err(ErrorKind::NotFound.into())
        }
    }

    /// WASI cannot spell a name that is not UTF-8, so it is listed with U+FFFD. This finds the one name that is so listed.
    fn respell<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        if !path.to_string_lossy().contains(char::REPLACEMENT_CHARACTER) {
            return path.into();
        }
        let real = path.iter().fold(PathBuf::from("."), |folder, part| {
            let listed = part.to_string_lossy();
            let entries = listed.contains(char::REPLACEMENT_CHARACTER).then(|| self.0.dir.read_dir(&folder).ok());
            let names = entries.flatten().into_iter().flatten().flatten().map(|entry| entry.file_name());
            match &names.filter(|name| name.to_string_lossy() == listed).collect::<Vec<_>>()[..] {
                [only] => folder.join(only),
                _ => folder.join(part),
            }
        });
        real.into()
    }

    /// The names in a folder, each with whether it is a folder itself.
    pub(crate) fn list(&self, folder: &Node) -> io::Result<Vec<(String, bool)>> {
        let mut names = Vec::new();
        for entry in self.0.dir.read_dir(Path::new(".").join(&folder.target))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let node = if kind.is_file() || kind.is_dir() {
                let size = kind.is_file().then_some(0);
                Some(Node { path: folder.path.join(&name), target: folder.target.join(&name), size })
                    .filter(|node| self.shows(node))
            } else {
                // A walk follows one link to a folder and no second, and none back up, so it always ends.
                let leads_round = |node: &Node| folder.path != folder.target || folder.target.starts_with(&node.target);
                match self.find(folder, Path::new(&name)) {
                    Err(error) if is_passing(&error) => return Err(error),
                    found => found.ok().filter(|node| node.size.is_some() || !leads_round(node)),
                }
            };
            names.extend(node.map(|node| (name.to_string_lossy().into_owned(), node.size.is_none())));
        }
        names.sort();
        Ok(names)
    }

    pub(crate) fn open(&self, node: &Node) -> io::Result<File> {
        let mut options = OpenOptions::new();
        // If a FIFO has taken the file's place since it was found, opening it must not wait for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
        let file = self.0.dir.open_with(&node.target, options.read(true))?;
        if file.metadata()?.is_file() { Ok(file) } else { Err(ErrorKind::NotFound.into()) }
    }

    fn shows(&self, node: &Node) -> bool {
        let View { only, private, .. } = &*self.0;
        let allowed = |path: &Path| match (only.is_empty(), node.size) {
            (true, _) => dot_names(path).next().is_none(),
            (false, None) => only.iter().any(|pattern| pattern.reveals(path)),
            (false, Some(_)) => only.iter().any(|pattern| pattern.reveals(path) && pattern.path.is_match(path)),
        };
        !private.iter().any(|path| node.target.starts_with(path)) && allowed(&node.path) && allowed(&node.target)
    }
}

impl Pattern {
    fn new(pattern: &str) -> Result<Self, globset::Error> {
        let glob = |text: &str| Ok(GlobBuilder::new(text).literal_separator(true).build()?.compile_matcher());
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        let below = if pattern.ends_with('/') { "**" } else { "" };
        let dotted = pattern.split('/').filter(|part| part.starts_with('.')).map(glob);
        Ok(Self { dotted: dotted.collect::<Result<_, _>>()?, path: glob(&format!("{anywhere}{pattern}{below}"))? })
    }

    fn reveals(&self, path: &Path) -> bool {
        dot_names(path).all(|name| self.dotted.iter().any(|glob| glob.is_match(name)))
    }
}

/// Whether the machine failed, which says nothing of the file.
fn is_passing(error: &io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        if let Some(Errno::MFILE | Errno::NFILE | Errno::IO) = Errno::from_io_error(error) {
            return true;
        }
    }
    use ErrorKind::{OutOfMemory, StaleNetworkFileHandle, TimedOut};
    matches!(error.kind(), OutOfMemory | StaleNetworkFileHandle | TimedOut)
}

fn not_found(error: io::Error) -> io::Error {
    if is_passing(&error) { error } else { ErrorKind::NotFound.into() }
}

fn dot_names(path: &Path) -> impl Iterator<Item = &std::ffi::OsStr> {
    path.iter().filter(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The real place of `path`, even if its last parts do not exist yet.
fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let real = |base: &Path| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?));
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}

#[cfg(all(test, unix))]
mod tests {
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn a_host_that_is_out_of_descriptors_does_not_say_that_a_file_is_missing() {
        let is_missing = |errno: Errno| not_found(errno.into()).kind() == ErrorKind::NotFound;
        assert_eq!(
            [Errno::ACCESS, Errno::LOOP, Errno::MFILE, Errno::NOMEM].map(is_missing),
            [true, true, false, false]
        );
    }
}
