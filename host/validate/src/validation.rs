//! A validation that is about to run: what to leave out of it, and putting its report together.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use stepwell::text::list;
use stepwell_documents::Format;

use crate::baseline::{Baseline, fingerprint};
use crate::pass::{Pass, Progress};
use crate::patterns::Patterns;
use crate::select::{Filter, Selection};
use crate::{Checks, Error, Input, Report};

/// A validation that has not begun. Await it to run it, on every thread of the runtime.
#[must_use = "a validation runs only when this is awaited"]
pub struct Validation {
    checks: Checks,
    inputs: Vec<Input>,
    include: Vec<String>,
    exclude: Vec<String>,
    hidden: Vec<PathBuf>,
    format: Option<Format>,
    skipped_rules: Vec<String>,
    /// Its file, and whether to update that.
    baseline: Option<(PathBuf, bool)>,
    may_be_empty: bool,
    time: Option<Duration>,
    progress: Progress,
}

impl Validation {
    pub(crate) fn new(checks: Checks, inputs: Vec<Input>) -> Self {
        let (include, exclude, hidden, format, skipped_rules, baseline, may_be_empty, time) = Default::default();
        let progress = Box::new(|_, _| {});
        Self { checks, inputs, include, exclude, hidden, format, skipped_rules, baseline, may_be_empty, time, progress }
    }

    /// Checks only the files that match this glob or another that is included, whatever their format.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.include.push(glob.into());
        self
    }

    /// Leaves out the files and folders that match.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.exclude.push(glob.into());
        self
    }

    /// Leaves out one file, such as that of the parameters.
    pub fn hide(mut self, file: impl AsRef<Path>) -> Self {
        self.hidden.push(file.as_ref().into());
        self
    }

    /// Reads every file as `format`. Defaults to the one that each file's name says.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Leaves out a rule's findings.
    pub fn skip_rule(mut self, rule: impl Into<String>) -> Self {
        self.skipped_rules.push(rule.into());
        self
    }

    /// Leaves out the findings that this file knows.
    pub fn baseline(self, file: impl AsRef<Path>) -> Self {
        Self { baseline: Some((file.as_ref().into(), false)), ..self.hide(file) }
    }

    /// As [`Self::baseline`], but first writes today's findings to the file, unless a check has failed.
    pub fn update_baseline(self, file: impl AsRef<Path>) -> Self {
        Self { baseline: Some((file.as_ref().into(), true)), ..self.hide(file) }
    }

    /// Gives an empty report, and not [`Error::NoFiles`], if there is nothing to check.
    pub fn allow_no_files(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    /// Stops the checks after this long. The report then has a failure, and the findings so far.
    pub(crate) fn within(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Calls `progress` with how many files are done, and how many there are.
    pub fn on_progress(self, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    async fn run(self) -> Result<Report, Error> {
        let Self { checks, inputs, hidden, format, .. } = self;
        let (include, exclude) = (Patterns::of_trees(&self.include)?, Patterns::of_trees(&self.exclude)?);
        let baseline = self.baseline.as_ref().map(|(file, updates)| Baseline::open(file, *updates)).transpose()?;
        let given = list(inputs.iter().map(|input| input.name().display()));
        let select = move || Selection::of(inputs, Filter { include, exclude, hidden, format });
        let selection = tokio::task::spawn_blocking(select).await.map_err(crate::pass::panicked)??;
        let (mut report, files) = Pass::run(checks, selection, self.time, self.progress).await?;
        if report.checked == 0 && report.failures.is_empty() && !self.may_be_empty {
            return Err(Error::NoFiles(match report.skipped {
                0 => format!("no file to check in {given}: there is none, or `.gitignore` or a glob leaves all out"),
                skipped => format!(
                    "no file to check in {given}: {skipped} skipped. A check is for the files that it names, or else for \
                     JSON, YAML, TOML, HCL and what `--include` names"
                ),
            }));
        }
        let all = report.findings.len();
        report.findings.retain(|finding| !self.skipped_rules.contains(&finding.rule));
        report.ignored += all - report.findings.len();
        report.findings.sort_unstable();
        report.failures.sort_by(|a, b| (&a.path, &a.check, &a.message).cmp(&(&b.path, &b.check, &b.message)));
        fingerprint(&mut report.findings);
        if let Some((mut baseline, (file, updates))) = baseline.zip(self.baseline) {
            if updates && report.failures.is_empty() {
                baseline.update(&report, files.iter().map(|file| &**file), &self.skipped_rules);
                baseline.write(&file).map_err(|error| Error::path(file, error))?;
            }
            report.baselined = report.findings.extract_if(.., |finding| baseline.knows(finding)).count();
        }
        Ok(report)
    }
}

impl std::fmt::Debug for Validation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let inputs: Vec<_> = self.inputs.iter().map(Input::name).collect();
        f.debug_struct("Validation").field("checks", &self.checks).field("inputs", &inputs).finish_non_exhaustive()
    }
}

impl IntoFuture for Validation {
    type Output = Result<Report, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}
