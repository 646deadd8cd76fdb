//! Finds the checks in a folder.

use std::path::{Path, PathBuf};

use stepwell::Language;

use crate::Error;

/// Each check that `path` stands for, with its name.
pub fn checks(path: &Path) -> Result<Vec<(String, PathBuf)>, Error> {
    let real = path.canonicalize().map_err(|error| Error::path(path, error))?;
    if is_one(path) {
        let is_manifest = real.file_name().is_some_and(|name| name == MANIFEST);
        let name = match real.is_dir() || is_manifest {
            true => real.ancestors().nth(usize::from(is_manifest)).and_then(Path::file_name),
            false => path.file_stem(),
        };
        return Ok(vec![(name.unwrap_or_default().to_string_lossy().into(), path.into())]);
    }
    let mut found = Vec::new();
    look(path, "", &mut found).map_err(|error| Error::path(path, error))?;
    if found.is_empty() {
        return Err(Error::path(path, "this folder has no check: no `.py`, `.js` or `.wasm` file, and no manifest"));
    }
    found.sort();
    Ok(found)
}

const MANIFEST: &str = "stepwell.toml";

fn is_one(path: &Path) -> bool {
    !path.is_dir() || path.join(MANIFEST).exists()
}

pub fn is_workflow(path: &Path) -> bool {
    path.is_dir() || has_extension(path, "toml")
}

fn look(folder: &Path, prefix: &str, found: &mut Vec<(String, PathBuf)>) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_test = stem.starts_with("test_") || stem.ends_with("_test") || stem.ends_with(".test");
        let is_tooling = ["node_modules", "target", "conftest.py"].contains(&&*name) || stem == "eslint.config";
        if name.starts_with(['.', '_']) || is_tooling || (path.is_dir() && name.ends_with(".test")) {
            continue;
        }
        if !is_one(&path) {
            look(&path, &format!("{prefix}{name}/"), found)?;
        } else if path.is_dir() {
            found.push((format!("{prefix}{name}"), path));
        } else if !is_test && (Language::of(&path).is_some() || has_extension(&path, "wasm")) {
            found.push((format!("{prefix}{stem}"), path.clone()));
        }
    }
    Ok(())
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
