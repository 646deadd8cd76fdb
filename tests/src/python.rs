//! Python environments for real servers, clients and peers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{root, scratch};

/// The `python` of a virtual environment that has `requirements`. It is made again only when that file changes.
pub fn python_env(name: &str, requirements: impl AsRef<Path>) -> PathBuf {
    let (folder, requirements) = (scratch(name), requirements.as_ref());
    let (python, installed) = (folder.join("bin/python"), folder.join("requirements.txt"));
    fs::create_dir_all(scratch("")).unwrap();
    // Tests in several threads and processes may want it at once.
    let lock = fs::File::create(scratch(&format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    if !python.exists() || fs::read(&installed).ok() != Some(fs::read(requirements).unwrap()) {
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder));
        run(Command::new(&python).args(["-m", "pip", "install", "-r"]).arg(requirements));
        fs::copy(requirements, installed).unwrap();
    }
    python
}

/// The command for `tests/servers/mcp_tools.py` over stdio. More arguments may follow, such as `--notes FILE`.
pub fn mcp_server() -> Vec<String> {
    let servers = root().join("tests/servers");
    let command = [python_env("mcp", servers.join("requirements.txt")), servers.join("mcp_tools.py")];
    command.map(|path| path.display().to_string()).into()
}

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
}
