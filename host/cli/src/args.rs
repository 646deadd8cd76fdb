//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use stepwell::{Language, Limit, LimitError, Status};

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
    Validate(Box<crate::commands::ValidateArgs>),
    /// Print a file's data as a check sees it
    #[command(after_help = "Example:\n  stepwell parse main.tf")]
    Parse(crate::commands::ParseArgs),
    /// Serve workflows over HTTP, with a page to watch their runs on
    #[command(after_help = "Example:\n  stepwell serve steps/approval --listen 127.0.0.1:8080")]
    #[cfg(feature = "serve")]
    Serve(Box<crate::commands::ServeArgs>),
    /// Serve workflows and `validate` to an agent, as MCP tools on standard input and output
    #[command(after_help = "Example:\n  stepwell mcp steps/terraform-check --mount input=infra")]
    #[cfg(feature = "serve")]
    Mcp(crate::commands::McpArgs),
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
    Index(crate::commands::IndexArgs),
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
    Completions(crate::commands::CompletionsArgs),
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

/// A command whose runs are in the store, or else on Temporal.
#[derive(Args)]
pub struct Anywhere<A: Args> {
    #[command(flatten)]
    pub args: A,
    #[command(flatten)]
    pub temporal: TemporalArgs,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Temporal")]
pub struct TemporalArgs {
    /// Use the Temporal server at HOST:PORT, not the store. TLS and the API key come from Temporal's usual variables and profile
    #[arg(long = "temporal", value_name = "ADDRESS")]
    pub address: Option<String>,
    /// The namespace; by default TEMPORAL_NAMESPACE, the profile's, or `default`
    #[arg(long, value_name = "NAME", requires = "address")]
    pub namespace: Option<String>,
    /// What the names of task queues begin with [default: stepwell]
    #[arg(long, value_name = "PREFIX", requires = "address")]
    pub task_queue: Option<String>,
    /// Where large values go: a folder that all hosts mount, or an s3://, gs:// or az:// URL
    #[arg(long, env = "STEPWELL_SHARED_STORAGE", hide_env_values = true, value_name = "DIR|URL")]
    pub shared_storage: Option<String>,
}

#[derive(Args)]
pub struct WorkerArgs {
    /// Folders with a stepwell.toml, manifests, or bare .wasm, .py or .js files
    #[arg(value_name = "WORKFLOW", required = true)]
    pub workflows: Vec<PathBuf>,
    #[command(flatten)]
    pub loading: Loading,
}

/// The flags of a command that loads several workflows.
#[derive(Args, Clone)]
pub struct Loading {
    /// Point a mount at a folder, in each workflow that has it
    #[arg(long, value_name = "NAME=DIR", value_parser = pair)]
    pub mount: Vec<(String, String)>,
    /// Set a limit, such as memory=512MiB, fuel=1e9 or timeout=2m
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    pub limit: Vec<(Limit, u64)>,
    /// Build the components first, as `stepwell build` does
    #[arg(long)]
    pub build: bool,
}

#[derive(Args)]
pub struct WorkflowArgs {
    /// A folder with a stepwell.toml, a manifest, or one bare .wasm, .py or .js file
    pub workflow: PathBuf,
    /// Point a mount at a folder; for a bare component, this also grants it
    #[arg(long, value_name = "NAME=DIR", value_parser = pair)]
    pub mount: Vec<(String, String)>,
    /// Set a limit, such as memory=512MiB, fuel=1e9 or timeout=2m
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    pub limit: Vec<(Limit, u64)>,
    /// Build the components first, as `stepwell build` does
    #[arg(long)]
    pub build: bool,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// Also reach each resource: this connects to servers, and starts those that are commands
    #[arg(long)]
    pub resources: bool,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// The start event's fields: a JSON object, @FILE, or - for standard input
    #[arg(long, value_name = "JSON|@FILE|-")]
    pub input: Option<String>,
    /// Set one field of the start event, over --input. A.B sets a field of a field
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
    /// The run's id; a new one by default. An id that exists never makes a second run
    #[arg(long)]
    pub id: Option<String>,
    /// Start with the state of a stored run
    #[arg(long, value_name = "RUN")]
    pub state_from: Option<String>,
    /// Keep the run in memory only
    #[arg(long)]
    pub ephemeral: bool,
    /// Trace each call, and end with the usage of each step
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct GraphArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// What to print
    #[arg(long, value_enum, default_value_t = GraphFormat::Mermaid)]
    pub format: GraphFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Mermaid,
    Dot,
    Json,
    /// A page that needs nothing but itself
    Html,
}

#[derive(Args)]
pub struct BuildArgs {
    /// A folder with a stepwell.toml, or a manifest
    #[arg(default_value = ".")]
    pub workflow: PathBuf,
}

#[derive(Args)]
pub struct NewArgs {
    /// The folder to make
    pub name: PathBuf,
    /// The language of its steps
    #[arg(long, value_enum, default_value_t = ProjectLanguage::Rust)]
    pub lang: ProjectLanguage,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ProjectLanguage {
    Rust,
    Python,
    Js,
}

#[derive(Args)]
pub struct SetupArgs {
    /// python or js
    #[arg(value_parser = word::<Language>)]
    pub language: Language,
    /// Take it from a folder that --to has filled, with no network
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Also copy it to this folder
    #[arg(long, value_name = "DIR")]
    pub to: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunsArgs {
    /// Only runs of the workflow with this name
    #[arg(long, value_name = "NAME")]
    pub workflow: Option<String>,
    /// Only runs that are running, waiting, completed, failed or cancelled
    #[arg(long, value_parser = word::<Status>)]
    pub status: Option<Status>,
    /// How many to list
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub last: u32,
    /// Only runs older than this one
    #[arg(long, value_name = "RUN")]
    pub before: Option<String>,
}

#[derive(Args)]
pub struct StoredArgs {
    /// The run's id
    pub run: String,
    /// Set a limit. Those that the run was started with are kept only on Temporal
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    pub limit: Vec<(Limit, u64)>,
}

#[derive(Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub stored: StoredArgs,
    /// Show it as it stood at this point of its history
    #[arg(long, value_name = "N")]
    pub at: Option<u64>,
}

#[derive(Args)]
pub struct GoOnArgs {
    #[command(flatten)]
    pub stored: StoredArgs,
    /// Trace each call, and end with the usage of each step
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct SendArgs {
    #[command(flatten)]
    pub go_on: GoOnArgs,
    /// The answer's kind, which must have the role `response`
    pub kind: String,
    /// Its fields: a JSON object, @FILE, or - for standard input
    #[arg(value_name = "JSON")]
    pub payload: String,
    /// The request that it answers
    #[arg(long, value_name = "ID")]
    pub request: Option<String>,
}

#[derive(Args)]
pub struct ForkArgs {
    #[command(flatten)]
    pub go_on: GoOnArgs,
    /// The point of its history to go on from
    #[arg(long, value_name = "N")]
    pub at: u64,
    /// The new run's id
    #[arg(long)]
    pub id: Option<String>,
    /// Replace the state: a JSON object, @FILE, or - for standard input
    #[arg(long, value_name = "JSON|@FILE|-")]
    pub state: Option<String>,
    /// Change one key of the state. A.B sets a field of a field
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
    /// Go on with today's code and settings, not those that the run began with
    #[arg(long)]
    pub latest: bool,
}

#[derive(Args)]
pub struct ReplayArgs {
    #[command(flatten)]
    pub stored: StoredArgs,
    /// Use today's code and settings, as a regression test
    #[arg(long)]
    pub latest: bool,
}

#[derive(Args)]
pub struct PruneArgs {
    /// The runs to remove; by default, all that are old enough
    pub runs: Vec<String>,
    /// How long ago a run must have ended
    #[arg(long, default_value = "30d", value_name = "TIME", value_parser = humantime::parse_duration, conflicts_with = "runs")]
    pub older_than: Duration,
}

#[derive(Args)]
pub struct ImportArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// What `stepwell export` printed
    pub file: PathBuf,
}

pub fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected a name, `=` and a value".into())
}

pub fn limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, value) = pair(text)?;
    name.parse()
        .and_then(|limit: Limit| Ok((limit, limit.parse(&value)?)))
        .map_err(|error: LimitError| error.to_string())
}
