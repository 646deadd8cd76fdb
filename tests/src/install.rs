//! Installs the real programs that tests run against, on first use.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::scratch;

/// The `bin` folder of a package from conda-forge, as in `name=version`.
pub fn conda(package: &str) -> PathBuf {
    let folder = scratch("conda").join(package.replace(|c: char| !c.is_alphanumeric(), "-"));
    once(&folder.with_extension("installed"), |_| {
        let mut command = Command::new("micromamba");
        command.args(["create", "-qy", "-c", "conda-forge", package, "-p"]).arg(&folder);
        command
    });
    folder.join("bin")
}

/// Runs the command unless `path` exists, which it does only once the command has succeeded.
pub fn once(path: &Path, command: impl FnOnce(&Path) -> Command) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let lock = File::create(path.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !path.exists() {
        let partial = path.with_extension("partial");
        File::create(&partial).unwrap();
        let mut command = command(&partial);
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        std::fs::rename(partial, path).unwrap();
    }
}
