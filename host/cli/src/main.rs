//! The `stepwell` command.

mod args;
mod commands;
mod context;
mod fields;
mod loading;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use serde_json::json;
use stepwell::CompilerProcess;
use stepwell_telemetry::{Metrics, Spans};

use crate::args::{Anywhere, Cli, Command};
use crate::context::Context;
use crate::terminal::{Format, print_json, say};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NO_TEMPORAL: &str = "this build has no Temporal client. Install one with `--features temporal`";

/// What the exit code says.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    /// The run failed or was cancelled, a replay found a difference, or a check found errors.
    Failed = 1,
    /// The usage, the input or the workflow is at fault, or a check could not finish.
    Refused = 2,
    Waiting = 3,
}

fn main() -> ExitCode {
    let compiler = CompilerProcess::enter();
    let Cli { command, json, store } = Cli::parse();
    let format = if json { Format::Json } else { Format::Text };
    let (metrics, spans) = (matches!(command, Command::Serve(_)).then(Metrics::default), spans(&command));
    let temporal = command.temporal().cloned();
    let exit =
        execute(command, &Context { compiler, format, store, temporal, metrics, spans }).unwrap_or_else(|error| {
            if format == Format::Json {
                let faults =
                    if let Some(stepwell::Error::Faults(faults)) = error.downcast_ref() { &faults[..] } else { &[] };
                print_json(&json!({ "error": { "message": format!("{error:#}"), "faults": faults } })).ok();
            }
            say(format_args!("error: {error:#}"));
            Exit::Refused
        });
    ExitCode::from(exit as u8)
}

/// For the commands that move runs on. Telemetry that is set up wrongly stops none of them.
fn spans(command: &Command) -> Option<Spans> {
    use Command::{Cancel, Fork, Mcp, Resume, Run, Send, Serve};
    if command.temporal().is_some()
        || !matches!(command, Run(_) | Send(_) | Resume(_) | Cancel(_) | Fork(_) | Serve(_) | Mcp(_))
    {
        return None;
    }
    let spans = Spans::from_env(|warning| say(format_args!("warning: {warning}")));
    spans.inspect_err(|error| say(format_args!("warning: no spans are exported: {error}"))).ok()?
}

fn execute(command: Command, context: &Context) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        match command {
            #[cfg(feature = "temporal")]
            command if let Some(flags) = &context.temporal => temporal::execute(command, flags, context).await,
            _ if context.temporal.is_some() => anyhow::bail!(NO_TEMPORAL),
            Command::Worker(_) => anyhow::bail!("a worker needs `--temporal ADDRESS`"),
            Command::Run(Anywhere { args, .. }) => commands::run(args, context).await,
            Command::Check(args) => commands::check(args, context).await,
            Command::Validate(args) => commands::validate(*args, context).await,
            Command::Parse(args) => commands::parse(&args),
            Command::Serve(args) => commands::serve(*args, context).await,
            Command::Mcp(args) => commands::mcp(args, context).await,
            Command::Graph(args) => commands::graph(args, context).await,
            Command::Index(args) => commands::index(args, context).await,
            Command::Build(args) => commands::build(&args, context).await,
            Command::New(args) => commands::new(&args, context.format),
            Command::Setup(args) => commands::setup(args, context).await,
            Command::Runs(Anywhere { args, .. }) => commands::runs(args, context).await,
            Command::Show(Anywhere { args, .. }) => commands::show(args, context).await,
            Command::History(args) => commands::history(args, context).await,
            Command::Send(Anywhere { args, .. }) => commands::send(args, context).await,
            Command::Resume(Anywhere { args, .. }) => commands::resume(args, context).await,
            Command::Cancel(Anywhere { args, .. }) => commands::cancel(args, context).await,
            Command::Fork(args) => commands::fork(args, context).await,
            Command::Replay(args) => commands::replay(args, context).await,
            Command::Prune(args) => commands::prune(args, context).await,
            Command::Export(args) => commands::export(args, context).await,
            Command::Import(args) => commands::import(args, context).await,
        }
    });
    // A question may still be waiting for its line, so tasks are waited for only as long as their last spans take.
    runtime.shutdown_timeout(if context.spans.is_some() { Duration::from_millis(200) } else { Duration::ZERO });
    context.spans.iter().for_each(Spans::finish);
    exit
}
