//! WASI, linked whole and granting nothing but mounts.
//!
//! Ordinary guests import much of it, sockets included, so an import is no request for access. Clocks, randomness,
//! files and output are our own, because they must be recorded or bounded. The rest is wasmtime's, with an empty
//! context: no arguments, no environment, no input, and every socket refused.

mod census;
mod clocks;
mod files;
mod filesystem;
mod log;
mod random;

use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::p2::bindings as wit;
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub use census::Census;

use crate::guest::Guest;
use crate::{Halt, Host, Mount};

pub const MOST_HANDLES: usize = 10_000;

/// Each part is made on first use, since most calls use none.
pub struct Wasi {
    table: ResourceTable,
    empty: Option<Box<WasiCtx>>,
    mounts: Arc<[Mount]>,
    files: Option<Arc<Mutex<files::Files>>>,
    log: Option<log::Sink>,
    random: Option<Box<random::Generator>>,
}

impl Wasi {
    pub fn new(mounts: Arc<[Mount]>) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_HANDLES);
        Self { table, empty: None, mounts, files: None, log: None, random: None }
    }

    /// Tells the host what has been read from mounts since the last time. A stream has no way to the host itself.
    pub fn report_reads(&mut self, host: &mut dyn Host) -> Result<(), Halt> {
        let Some(files) = &self.files else { return Ok(()) };
        files.lock().seen.drain(..).try_for_each(|(key, digest)| host.saw_file(&key, &digest))
    }

    pub fn logs(&self) -> String {
        self.log.as_ref().map(log::Sink::text).unwrap_or_default()
    }

    /// The log, and if the guest speaks of a missing file, a line on what it can see.
    ///
    /// A guest's own library refuses a path outside its mounts, so the host is never asked and has only those words.
    pub fn logs_of_failure(&self, message: &str) -> String {
        let logs = self.logs();
        if ![message, &logs].iter().any(|text| text.contains("No such file or directory")) {
            return logs;
        }
        let mounts: Vec<_> = self.mounts.iter().map(|mount| format!("/{}", mount.name())).collect();
        let sees = match &mounts.join(", ")[..] {
            "" => "has no mounts, so it sees no files. A manifest grants one".into(),
            all => format!("sees only {all}, less dot-files and what `only` leaves out. A manifest grants more"),
        };
        let gap = if logs.is_empty() || logs.ends_with('\n') { "" } else { "\n" };
        format!("{logs}{gap}[The component {sees} with `mounts = [\"NAME\"]`.]\n")
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: self.wasi.empty.get_or_insert_default(), table: &mut self.wasi.table }
    }
}

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    macro_rules! link {
        ($data:ty, $view:expr, $($($interface:ident)::+),+) => {
            $(wit::$($interface)::+::add_to_linker::<Guest, $data>(linker, $view)?;)+
        };
    }
    link!(HasSelf<ResourceTable>, |guest| &mut guest.wasi.table, io::error, io::poll, io::streams);
    link!(HasSelf<Guest>, |guest| guest, cli::stdout, cli::stderr, clocks::wall_clock, clocks::monotonic_clock);
    link!(HasSelf<Guest>, |guest| guest, random::random, random::insecure, random::insecure_seed);
    link!(HasSelf<Guest>, |guest| guest, filesystem::types, filesystem::preopens);
    link!(WasiCli, Guest::cli, cli::exit, cli::environment, cli::stdin, cli::terminal_input, cli::terminal_output);
    link!(WasiCli, Guest::cli, cli::terminal_stdin, cli::terminal_stdout, cli::terminal_stderr);
    link!(WasiSockets, Guest::sockets, sockets::tcp, sockets::tcp_create_socket, sockets::instance_network);
    link!(WasiSockets, Guest::sockets, sockets::udp, sockets::udp_create_socket, sockets::ip_name_lookup);
    wit::sockets::network::add_to_linker::<Guest, WasiSockets>(linker, &Default::default(), Guest::sockets)
}
