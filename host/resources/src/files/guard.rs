//! Keeping steps from the manifest, the components, the store and the cache.

use std::path::{Component, Path, PathBuf};

use cap_std::fs::Metadata;

use super::Fault;

/// As many as Linux follows in one path.
const MOST_LINKS: u32 = 40;
const PROTECTED: Fault = Fault::Denied("belongs to the workflow or to the host, so no step may use it");

/// The folder and what is protected, as absolute paths. Their links are followed anew for each call.
pub struct Guard {
    root: PathBuf,
    protected: Vec<PathBuf>,
}

/// Where all that is, for the length of one call.
pub struct Bounds {
    pub root: PathBuf,
    /// In one case, because some file systems ignore it. They need not exist.
    paths: Vec<PathBuf>,
    /// Of those that exist, so that a second mount of their folder does not reveal them.
    identities: Vec<(u64, u64)>,
}

impl Guard {
    pub fn new(root: &Path, protected: &[PathBuf]) -> Result<Self, String> {
        let absolute = |path: &Path| {
            std::path::absolute(Path::new(".").join(path)).map_err(|error| format!("{}: {error}", path.display()))
        };
        let protected = protected.iter().map(|path| absolute(path)).collect::<Result<_, _>>()?;
        let guard = Self { root: absolute(root)?, protected };
        let bounds = guard.bounds();
        match bounds.paths.iter().position(|path| folded(&bounds.root).starts_with(path)) {
            Some(at) => Err(format!("`path` is in {}, which no step may use", guard.protected[at].display())),
            None if bounds.root.metadata().is_ok_and(|info| !info.is_dir()) => Err("`path` is not a folder".into()),
            None => Ok(guard),
        }
    }

    pub fn bounds(&self) -> Bounds {
        let real = |path: &PathBuf| real(path, &mut { MOST_LINKS });
        let info = self.protected.iter().filter_map(|path| path.metadata().ok().map(Metadata::from_just_metadata));
        Bounds {
            root: real(&self.root),
            paths: self.protected.iter().map(|path| folded(&real(path))).collect(),
            identities: info.filter_map(|info| identity(&info)).collect(),
        }
    }
}

impl Bounds {
    /// Refuses what is protected, or is in a folder that is.
    pub fn allow(&self, names: &[String]) -> Result<(), Fault> {
        let path = self.path(names);
        if self.paths.iter().any(|protected| path.starts_with(protected)) { Err(PROTECTED) } else { Ok(()) }
    }

    /// Also refuses a folder on the way to something protected, which must be neither removed nor taken by a file.
    pub fn allow_change(&self, names: &[String]) -> Result<(), Fault> {
        let path = self.path(names);
        if self.paths.iter().any(|protected| protected.starts_with(&path)) { Err(PROTECTED) } else { self.allow(names) }
    }

    /// Refuses all but folders and plain files. Since no link is followed, a path says where a file really is.
    pub fn allow_entry(&self, info: &Metadata) -> Result<(), Fault> {
        match info.file_type() {
            _ if identity(info).is_some_and(|identity| self.identities.contains(&identity)) => Err(PROTECTED),
            kind if kind.is_dir() => Ok(()),
            kind if kind.is_symlink() => Err(Fault::Denied("is a link, or is behind one. Links are not followed")),
            kind if !kind.is_file() => Err(Fault::Denied("is not a regular file")),
            #[cfg(unix)]
            _ if cap_std::fs::MetadataExt::nlink(info) > 1 => {
                Err(Fault::Denied("is a hard link, which could be to anything"))
            }
            _ => Ok(()),
        }
    }

    fn path(&self, names: &[String]) -> PathBuf {
        folded(&self.root.join(names.join("/")))
    }
}

#[cfg(unix)]
fn identity(info: &Metadata) -> Option<(u64, u64)> {
    use cap_std::fs::MetadataExt;
    Some((info.dev(), info.ino()))
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_uppercase().into()
}

/// As `canonicalize`, but the path, and the target of a link in it, need not exist.
fn real(path: &Path, links: &mut u32) -> PathBuf {
    let mut found = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            found.pop();
            continue;
        }
        found.push(part);
        if let Some(target) = found.read_link().ok().filter(|_| *links > 0) {
            *links -= 1;
            found = real(&found.with_file_name(target), links);
        }
    }
    found
}
