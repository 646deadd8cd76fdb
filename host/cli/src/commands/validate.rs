//! `stepwell validate`

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args, ValueEnum};
use stepwell_validate::{Checks, ChecksBuilder, Input, Severity, Validation};

use super::parse::Reading;
use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::word;
use crate::terminal::{self, files_bar, findings, print_json, print_text, say};

#[derive(Args)]
pub struct ValidateArgs {
    /// Files, folders, or - for standard input. With --test: a folder that has pass/ and fail/
    #[arg(value_name = "PATH", required_unless_present = "test")]
    paths: Vec<PathBuf>,
    /// A .py, .js or .wasm check, a folder of them, or a workflow that returns findings
    #[arg(long, value_name = "CHECK", required = true)]
    with: Vec<PathBuf>,
    /// Parameters for the checks: a JSON, YAML, TOML or HCL file. A later one's keys win
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// Check only the files that match. A check that names no files gets them whatever their format
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the files and folders that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t = Output::Text)]
    format: Output,
    /// The least severity that exits 1: error, warning or note
    #[arg(long, value_name = "SEVERITY", default_value = "error", value_parser = word::<Severity>)]
    fail_on: Severity,
    /// Leave out these rules' findings
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    skip_rule: Vec<String>,
    /// Leave out the findings that this file knows
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's findings to the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Succeed if no file is for any check
    #[arg(long)]
    allow_no_files: bool,
    /// Try each check on the examples in NAME.test/pass and NAME.test/fail beside it
    #[arg(long, conflicts_with_all = ["baseline", "skip_rule", "include", "exclude", "parser", "stdin_name"])]
    test: bool,
    /// Build a workflow's components first, as `stepwell build` does
    #[arg(long)]
    build: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Json,
    Sarif,
    Junit,
}

pub async fn validate(mut args: ValidateArgs, context: &Context) -> Result<Exit> {
    if context.format == terminal::Format::Json && args.format == Output::Text {
        args.format = Output::Json;
    }
    let (engine, checks) = (context.engine(args.reading.limit.clone(), Keep::Nothing)?, args.checks()?);
    super::prepare(&engine, &checks.manifests()?, args.build).await?;
    let checks = checks.load(&engine).await?;
    if args.test {
        return test(&checks, &args).await;
    }

    let bar = files_bar();
    let progress = move |done, all| {
        bar.update(|state| {
            state.set_len(all as u64);
            state.set_pos(done as u64);
        })
    };
    let report = args.validation(&checks)?.on_progress(progress).await?;
    if args.update_baseline && !report.failures.is_empty() {
        say("the baseline is left as it is, because not every check finished");
    }
    match args.format {
        Output::Text => findings::print(&report)?,
        Output::Json => print_json(&report)?,
        Output::Sarif => print_json(&report.sarif())?,
        Output::Junit => print_text(&report.junit(args.fail_on))?,
    }
    say(findings::summary(&report));
    Ok(exit(report.failures.is_empty(), report.passes(args.fail_on)))
}

fn exit(has_finished: bool, passes: bool) -> Exit {
    match (has_finished, passes) {
        (false, _) => Exit::Refused,
        (_, false) => Exit::Failed,
        _ => Exit::Success,
    }
}

impl ValidateArgs {
    fn checks(&self) -> Result<ChecksBuilder> {
        let mut checks = self.with.iter().fold(Checks::builder(), ChecksBuilder::with);
        for path in &self.data {
            for document in Input::path(path).parse(None, &self.reading.limits())?.documents() {
                let params = document.data().and_then(|data| serde_json::from_str(data.get()).ok());
                checks = checks.params(params.with_context(|| {
                    format!("{}: parameters must be a JSON, YAML, TOML or HCL file of names and values", path.display())
                })?);
            }
        }
        let limits = self.reading.limit.iter().filter(|(limit, _)| !limit.is_for_host());
        Ok(limits.fold(checks, |checks, &(limit, value)| checks.limit(limit, value)))
    }

    fn validation(&self, checks: &Checks) -> Result<Validation> {
        let inputs = self.paths.iter().map(|path| self.reading.input(path)).collect::<Result<Vec<_>>>()?;
        let mut validation = self.include.iter().fold(checks.validate(inputs), Validation::include);
        validation = self.exclude.iter().fold(validation, Validation::exclude);
        validation = self.skip_rule.iter().fold(validation, Validation::skip_rule);
        validation = self.reading.parser.into_iter().fold(validation, Validation::format);
        // A shell makes the file that the output goes to before the command looks through its folder.
        let own = self.data.iter().map(PathBuf::as_path).chain([Path::new("/dev/stdout")]);
        validation = own.fold(validation, Validation::hide);
        let baseline = if self.update_baseline { Validation::update_baseline } else { Validation::baseline };
        validation = self.baseline.iter().fold(validation, baseline);
        Ok(if self.allow_no_files { validation.allow_no_files() } else { validation })
    }
}

async fn test(checks: &Checks, args: &ValidateArgs) -> Result<Exit> {
    ensure!(args.paths.len() <= 1, "`--test` takes at most one folder of examples");
    let examples = checks.test(args.paths.first().map(PathBuf::as_path)).await?;
    match args.format {
        Output::Text => findings::print_examples(&examples)?,
        Output::Json => print_json(&serde_json::json!({ "examples": examples }))?,
        Output::Sarif | Output::Junit => bail!("`--test` prints only `text` or `json`"),
    }
    let has_finished = examples.iter().all(|example| example.report.failures.is_empty());
    Ok(exit(has_finished, examples.iter().all(|example| example.fault.is_none())))
}
