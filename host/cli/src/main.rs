//! The `stepwell` command.

mod args;
mod commands;
mod draw;
mod fields;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use stepwell::CompilerProcess;

use crate::args::{Cli, Command};
use crate::terminal::{Format, print_json, say};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What the exit code says.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    /// The run failed or was cancelled.
    Failed = 1,
    /// The usage, the input or the workflow is at fault.
    Refused = 2,
    Waiting = 3,
}

fn main() -> ExitCode {
    let compiler = CompilerProcess::enter();
    let Cli { command, json } = Cli::parse();
    let format = if json { Format::Json } else { Format::Text };
    let exit = execute(command, compiler, format).unwrap_or_else(|error| {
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

fn execute(command: Command, compiler: CompilerProcess, format: Format) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        match command {
            Command::Run(args) => commands::run(args, compiler, format).await,
            Command::Check(args) => commands::check(args, compiler, format).await,
            Command::Graph(args) => commands::graph(args, compiler, format).await,
            Command::Build(args) => commands::build(&args, format),
        }
    });
    // A question may still be waiting for its line.
    runtime.shutdown_background();
    exit
}
