//! The commands, each with an example.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::commands::*;
use crate::flags::{Anywhere, GoOnArgs, StoredArgs, TemporalArgs, WorkerArgs};

/// Runs event-driven workflows whose steps are sandboxed WebAssembly components.
///
/// Exit codes: 0 success; 1 the run failed, or a check found errors; 2 bad usage, input or workflow, or a check could not finish; 3 the run is waiting.
#[derive(Parser)]
#[command(name = "stepwell", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print a machine-readable report to stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// The file that runs are kept in; by default stepwell/runs.db in your data folder
    #[arg(long, global = true, env = "STEPWELL_STORE", value_name = "PATH")]
    pub store: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow, and print its result
    #[command(after_help = "Example:\n  stepwell run steps/terraform-check --mount input=infra")]
    Run(Anywhere<RunArgs>),
    /// Report every wiring fault, and list what is granted
    #[command(after_help = "Example:\n  stepwell check steps/terraform-check")]
    Check(CheckArgs),
    /// Run sandboxed checks over files, and report their findings
    #[command(after_help = "Example:\n  stepwell validate --with checks deploy .github")]
    Validate(Box<ValidateArgs>),
    /// Print a file's data as a check sees it
    #[command(after_help = "Example:\n  stepwell parse main.tf")]
    Parse(ParseArgs),
    /// Serve workflows over HTTP, with a page to watch their runs on
    #[command(after_help = "Example:\n  stepwell serve steps/approval --listen 127.0.0.1:8080")]
    #[cfg(feature = "serve")]
    Serve(Box<ServeArgs>),
    /// Serve workflows and `validate` to an agent, as MCP tools on standard input and output
    #[command(after_help = "Example:\n  stepwell mcp steps/terraform-check --mount input=infra")]
    #[cfg(feature = "serve")]
    Mcp(McpArgs),
    /// Do the work of runs on a Temporal cluster
    #[command(after_help = "Example:\n  stepwell worker steps/approval --temporal localhost:7233")]
    #[command(mut_arg("address", |temporal| temporal.required(true)))]
    Worker(Anywhere<WorkerArgs>),
    /// Draw a workflow
    #[command(after_help = "Example:\n  stepwell graph steps/terraform-check --format html > graph.html")]
    Graph(GraphArgs),
    /// Load folders of documents into a workflow's index, or try a search
    #[command(after_help = "Example:\n  stepwell index steps/corrective-rag docs --search 'memory limit'")]
    #[cfg(feature = "resources")]
    Index(IndexArgs),
    /// Build each component that has a `build` folder or script. This runs that project's build scripts, unsandboxed
    #[command(after_help = "Example:\n  stepwell build steps/terraform-check")]
    Build(BuildArgs),
    /// Make a project with a workflow, a test and a copy of the SDK
    #[command(after_help = "Example:\n  stepwell new review --lang python")]
    New(NewArgs),
    /// Build a language's interpreter now, rather than on first use
    #[command(after_help = "Example:\n  stepwell setup python --to interpreters")]
    Setup(SetupArgs),
    /// List stored runs, newest first
    #[command(after_help = "Example:\n  stepwell runs --status waiting")]
    Runs(Anywhere<RunsArgs>),
    /// Show a stored run: its status, result, open requests and state
    #[command(after_help = "Example:\n  stepwell show nightly --at 12")]
    Show(Anywhere<ShowArgs>),
    /// List each call of a stored run, with what it took, gave, changed and used
    #[command(after_help = "Example:\n  stepwell history nightly")]
    History(StoredArgs),
    /// Answer a run, and go on until it ends or waits
    #[command(
        after_help = "Example:\n  stepwell send nightly HumanResponseEvent '{\"response\": \"yes\"}' --request q1"
    )]
    Send(Anywhere<SendArgs>),
    /// Go on with a run that was interrupted, failed or was cancelled, or whose timer is due
    #[command(after_help = "Example:\n  stepwell resume nightly --limit fuel=2e10")]
    Resume(Anywhere<GoOnArgs>),
    /// End a run, wherever it is
    #[command(after_help = "Example:\n  stepwell cancel nightly")]
    Cancel(Anywhere<StoredArgs>),
    /// Go on from an earlier point of a run, as a new run
    #[command(after_help = "Example:\n  stepwell fork nightly --at 12 --set retries=0 --latest")]
    Fork(ForkArgs),
    /// Run each call again on its record, with no outside contact, and report the first difference
    #[command(after_help = "Example:\n  stepwell replay nightly --latest")]
    Replay(ReplayArgs),
    /// Remove stored runs that have ended
    #[command(after_help = "Example:\n  stepwell prune --older-than 7d")]
    Prune(PruneArgs),
    /// Print a run as one JSON document, with its code
    #[command(after_help = "Example:\n  stepwell export nightly > nightly.json")]
    Export(StoredArgs),
    /// Store a run that was exported
    #[command(after_help = "Example:\n  stepwell import steps/approval nightly.json")]
    Import(ImportArgs),
    /// Print the script that completes these commands in a shell
    #[command(
        after_help = "Example:\n  stepwell completions bash > ~/.local/share/bash-completion/completions/stepwell"
    )]
    Completions(CompletionsArgs),
}

impl Command {
    /// Its flags for Temporal, if it was given an address.
    pub fn temporal(&self) -> Option<&TemporalArgs> {
        let flags = match self {
            Self::Run(Anywhere { temporal, .. })
            | Self::Runs(Anywhere { temporal, .. })
            | Self::Show(Anywhere { temporal, .. })
            | Self::Send(Anywhere { temporal, .. })
            | Self::Resume(Anywhere { temporal, .. })
            | Self::Cancel(Anywhere { temporal, .. })
            | Self::Worker(Anywhere { temporal, .. }) => temporal,
            _ => return None,
        };
        flags.address.is_some().then_some(flags)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_has_an_example_that_parses() {
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let example = help.strip_prefix("Example:\n").and_then(|example| example.split(" > ").next());
            let words = example.and_then(shlex::split).unwrap_or_default();
            assert_eq!(words.get(1).map(|name| &**name), Some(command.get_name()));
            Cli::try_parse_from(words).map(drop).unwrap();
        }
    }
}
