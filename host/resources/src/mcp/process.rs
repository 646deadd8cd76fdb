//! A server that is a child process: what it is given, what it last printed, and making sure that it ends.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stepwell::StepError;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

/// All that it gets of the host's environment.
const INHERITED: &[&str] = match cfg!(windows) {
    true => {
        &["APPDATA", "LOCALAPPDATA", "PATH", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"]
    }
    false => &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"],
};
const TAIL_BYTES: usize = 2000;
/// For a server that is ending to finish.
const GRACE: Duration = Duration::from_secs(3);

pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
}

/// Dropping it ends the server.
pub struct Process {
    status: watch::Receiver<Option<ExitStatus>>,
    /// Closed at the end of its stderr.
    printing: watch::Receiver<()>,
    tail: Arc<Mutex<Vec<u8>>>,
}

impl Program {
    pub fn start(&self) -> Result<(Process, (ChildStdout, ChildStdin)), StepError> {
        let mut command = bare(&self.path);
        command.args(&self.arguments).envs(&self.env).current_dir(&self.folder);
        let watchdog = watchdog(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(watchdog.is_none());
        let failed =
            |error| StepError::permanent("unavailable", format!("cannot start `{}`: {error}", self.path.display()));
        let mut child = command.spawn().map_err(failed)?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, stderr) = pipes.expect("all three are piped");
        let ((ended, status), (printed, printing), tail) = (watch::channel(None), watch::channel(()), Arc::default());
        tokio::spawn(keep_tail(stderr, Arc::clone(&tail), printed));
        tokio::spawn(supervise(child, watchdog, ended));
        Ok((Process { status, printing, tail }, pipes))
    }
}

fn bare(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command
}

/// Leads a process group of its own, and ends that group when its input closes, as that does even if the host is killed.
/// So what a launcher such as `npx` starts ends too. The first second is for a server to leave of its own accord.
#[cfg(unix)]
fn watchdog(server: &mut Command) -> Option<Child> {
    let mut shell = bare("/bin/sh");
    shell.args(["-c", "trap '' HUP INT TERM; read _; sleep 1; kill -s TERM 0; sleep 1; kill -s KILL 0"]);
    let shell =
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    server.process_group(shell.id()?.try_into().ok()?);
    Some(shell)
}

#[cfg(not(unix))]
fn watchdog(_: &mut Command) -> Option<Child> {
    None
}

async fn supervise(mut server: Child, mut watchdog: Option<Child>, ended: watch::Sender<Option<ExitStatus>>) {
    tokio::select! {
        status = server.wait() => drop(ended.send_replace(status.ok())),
        () = ended.closed() => {}
    }
    // Waiting for it closes its input.
    if let Some(watchdog) = &mut watchdog {
        watchdog.wait().await.ok();
    }
    server.kill().await.ok();
}

async fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>, _printing: watch::Sender<()>) {
    let mut buffer = vec![0; 8192];
    while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend_from_slice(&buffer[..read]);
        let extra = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..extra);
    }
}

impl Process {
    pub fn has_ended(&self) -> bool {
        self.status.borrow().is_some()
    }

    /// How it ended and what it last printed, to go on from an error's message. Waits a little for it to end.
    pub async fn last_words(&self) -> String {
        let (mut status, mut printing) = (self.status.clone(), self.printing.clone());
        let ending = async {
            status.wait_for(Option::is_some).await.ok();
            printing.changed().await.ok();
        };
        timeout(GRACE, ending).await.ok();
        let ending = self.status.borrow().map(|status| format!("; it ended with {status}")).unwrap_or_default();
        let tail = self.tail.lock();
        let text = String::from_utf8_lossy(&tail);
        // A secret that is cut in two would not be hidden.
        let text = if tail.len() < TAIL_BYTES { &text } else { text.trim_start_matches(|c: char| !c.is_whitespace()) };
        match text.trim().replace(|c: char| c.is_control() && !c.is_ascii_whitespace(), "\u{fffd}").replace('\r', "") {
            text if text.is_empty() => ending,
            text => format!("{ending}. It last printed:\n{text}"),
        }
    }
}
