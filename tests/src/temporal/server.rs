//! Temporal's own development server.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::install::conda;
use crate::probe::PATIENCE;

const PACKAGE: &str = "temporalio-cli=1.7.0";
/// By default a server looks for new tasks twenty times a second, and for timers once.
const EAGER: [&str; 3] = [
    "history.transferProcessorMaxPollRPS=1000",
    "history.timerProcessorMaxTimeShift=\"20ms\"",
    "system.enableActivityEagerExecution=true",
];

/// It listens on a free port of 127.0.0.1, and stops when it is dropped or this process ends.
pub struct Temporal {
    port: u16,
    /// Where it keeps its database, if not in memory.
    folder: Option<TempDir>,
    settings: &'static [&'static str],
    keeper: Option<Child>,
}

impl Temporal {
    /// One for all tests, in memory, and set to hand out work at once.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Temporal> = LazyLock::new(|| Temporal::new(None, &EAGER));
        &SHARED
    }

    /// One on a file, with the default settings, which can be restarted.
    pub fn on_disk() -> Self {
        Self::new(Some(tempfile::tempdir().unwrap()), &[])
    }

    /// One in memory, with this dynamic configuration.
    pub fn with(settings: &'static [&'static str]) -> Self {
        Self::new(None, settings)
    }

    fn new(folder: Option<TempDir>, settings: &'static [&'static str]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Self { port, folder, settings, keeper: None };
        server.start();
        server
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Temporal's own command, on this server.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(conda(PACKAGE).join("temporal"));
        command.args(arguments).args(["--address", &self.address()]);
        command
    }

    /// With no warning.
    pub fn kill(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            drop(keeper.stdin.take());
            keeper.wait().unwrap();
        }
    }

    pub fn start(&mut self) {
        // The shell kills it when its input closes, which happens however this process ends.
        let mut command = Command::new("sh");
        command.args(["-c", r#""$@" & read _; kill -9 $!; wait"#, "sh"]).arg(conda(PACKAGE).join("temporal"));
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &self.port.to_string()]);
        command.args(self.settings.iter().flat_map(|setting| ["--dynamic-config-value", setting]));
        if let Some(folder) = &self.folder {
            command.arg("--db-filename").arg(folder.path().join("temporal.db"));
        }
        self.keeper = Some(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let began = Instant::now();
        while !self.command(&["workflow", "count"]).output().unwrap().status.success() {
            assert!(began.elapsed() < PATIENCE, "Temporal did not start");
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        self.kill();
    }
}
