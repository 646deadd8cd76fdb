//! The `stepwell` command.

mod args;
mod commands;
mod context;
mod fields;
mod flags;
mod loading;
#[cfg(feature = "serve")]
mod observers;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use stepwell::CompilerProcess;

use crate::args::{Cli, Command};
use crate::context::Context;
use crate::flags::Anywhere;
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
    let context = Context {
        compiler,
        format,
        store,
        temporal: command.temporal().cloned(),
        #[cfg(feature = "serve")]
        observers: observers::Observers::of(&command),
    };
    let exit = execute(command, &context).unwrap_or_else(|error| {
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
            #[cfg(feature = "serve")]
            Command::Serve(args) => commands::serve(*args, context).await,
            #[cfg(feature = "serve")]
            Command::Mcp(args) => commands::mcp(args, context).await,
            Command::Graph(args) => commands::graph(args, context).await,
            #[cfg(feature = "resources")]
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
            Command::Completions(args) => commands::completions(&args),
            Command::Import(args) => commands::import(args, context).await,
        }
    });
    // A question may still be waiting for its line, so the runtime is not waited for.
    #[cfg(feature = "serve")]
    context.observers.finish(runtime);
    #[cfg(not(feature = "serve"))]
    runtime.shutdown_background();
    exit
}
