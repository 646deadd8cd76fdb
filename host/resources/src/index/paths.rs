//! One name for a folder, however it was spelled.

use std::path::{Component, Path, PathBuf};

/// Absolute and without links. It need not exist.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    path.components().fold(PathBuf::new(), |mut real, part| {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real.canonicalize().unwrap_or(real)
    })
}

/// The relative path between two real ones, with `/` on every system.
pub fn way(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..".into());
    up.chain(to.iter().skip(shared).map(|part| part.to_string_lossy())).collect::<Vec<_>>().join("/")
}
