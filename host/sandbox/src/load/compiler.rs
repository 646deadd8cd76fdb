//! Compiles a component, on a thread or in a child process that can be stopped.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use wasmtime::Engine;

use super::{LoadError, reason, shorten};
use crate::Sandbox;
use crate::config::{Layout, config};

/// Set in the child, to the layout that it is to compile for.
const VARIABLE: &str = "STEPWELL_COMPILE_FOR";
/// The child's exit code for a component that is at fault.
const INVALID: i32 = 3;
const CHILD_MEMORY: u64 = 4 << 30;

/// Proof that this program can act as its own compiler process.
///
/// A compile on a thread cannot be stopped: after `compile_timeout` the load fails, but the thread runs on. One in a
/// child process is killed, and on Unix is also held to 4 GiB.
///
/// ```
/// # use stepwell_sandbox::CompilerProcess;
/// // The first line of `main`. Give the value to the engine's builder.
/// let compiler = CompilerProcess::enter();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CompilerProcess(());

impl CompilerProcess {
    /// Call this first in `main`. In a process that was started to compile, it does that and exits.
    pub fn enter() -> Self {
        let Some(layout) = std::env::var_os(VARIABLE) else { return Self(()) };
        let layout = if layout == format!("{:?}", Layout::Compact).as_str() { Layout::Compact } else { Layout::Pooled };
        let Err((code, error)) = serve(layout) else { std::process::exit(0) };
        eprint!("{}", reason(&error));
        std::process::exit(code)
    }
}

fn serve(layout: Layout) -> Result<(), (i32, wasmtime::Error)> {
    let broken = |error: std::io::Error| (1, error.into());
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = Some(getrlimit(Resource::Data).current.unwrap_or(u64::MAX).min(CHILD_MEMORY));
        setrlimit(Resource::Data, Rlimit { current: limit, maximum: limit }).map_err(|error| broken(error.into()))?;
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(broken)?;
    let engine = Engine::new(&config(layout)).map_err(|error| (1, error))?;
    let artifact = engine.precompile_component(&bytes).map_err(|error| (INVALID, error))?;
    std::io::stdout().write_all(&artifact).and_then(|()| std::io::stdout().flush()).map_err(broken)
}

impl Sandbox {
    pub(super) async fn compile(&self, bytes: Arc<[u8]>) -> Result<Vec<u8>, LoadError> {
        let compiling = async {
            match self.options.compiler {
                Some(_) => {
                    in_child(self.layout, &bytes).await.map_err(|error| LoadError::Compiler(error.to_string()))?
                }
                None => on_thread(self.layout, bytes).await,
            }
        };
        tokio::time::timeout(self.options.compile_timeout, compiling).await.map_err(|_| LoadError::TimedOut)?
    }
}

async fn on_thread(layout: Layout, bytes: Arc<[u8]>) -> Result<Vec<u8>, LoadError> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // Not the runtime's blocking pool, whose shutdown would wait for a compile that has been given up.
    let thread = std::thread::Builder::new().name("stepwell-compiler".into()).spawn(move || {
        drop(sender.send(Engine::new(&config(layout)).and_then(|engine| engine.precompile_component(&bytes))));
    });
    thread.map_err(|error| LoadError::Compiler(error.to_string()))?;
    let artifact = receiver.await.map_err(|_| LoadError::Compiler("the compiler panicked".into()))?;
    artifact.map_err(|error| LoadError::Invalid(reason(&error)))
}

/// An upgrade may have replaced the program's file while it runs. Linux then names a path that is gone.
fn own_program() -> std::io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path })
}

async fn in_child(layout: Layout, bytes: &[u8]) -> std::io::Result<Result<Vec<u8>, LoadError>> {
    let mut child = tokio::process::Command::new(own_program()?)
        .env(VARIABLE, format!("{layout:?}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut input = child.stdin.take().expect("its input is a pipe");
    // If the child dies early the write fails, and its exit says why.
    let (_, output) = tokio::join!(async move { input.write_all(bytes).await }, child.wait_with_output());
    let output = output?;
    let said = shorten(String::from_utf8_lossy(&output.stderr).trim());
    Ok(match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(INVALID) => Err(LoadError::Invalid(said)),
        _ => {
            Err(LoadError::Compiler(format!("the compiler, which may use 4 GiB, ended with {}: {said}", output.status)))
        }
    })
}
