//! What a validation found.

use std::fmt;

use serde::{Deserialize, Serialize};
use stepwell::text::excerpt;
use stepwell::{Cause, Name};

/// A failure keeps this much of its message and of its logs, because every document may have one.
const FAILURE_BYTES: usize = 4000;
/// Room for the failure which says that a report was shortened.
const NOTICE_BYTES: u64 = 500;

/// The outcome of a validation. Its JSON form is what `--format json` prints.
///
/// Its texts are the words of checks and documents, so escape them before they reach a terminal or a page.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The files that some check is for.
    pub checked: usize,
    /// The other files that were found. What `.gitignore` or a glob leaves out is not counted.
    pub skipped: usize,
    /// Findings that a comment or a skipped rule left out.
    pub ignored: usize,
    /// Findings that the baseline left out.
    pub baselined: usize,
    /// The names of the checks.
    pub checks: Vec<Name>,
    /// Those of them that no file was for.
    pub unused: Vec<Name>,
    /// Those of them that name no files, and so did not get the plain text that was found in a folder.
    pub data_only: Vec<Name>,
    /// Sorted by path and place.
    pub findings: Vec<Finding>,
    /// Sorted by path. With any of these, the findings are not all that there are.
    pub failures: Vec<Failure>,
    /// The fuel of the checks' calls that have ended, failed ones included. It is not in the JSON form.
    #[serde(skip)]
    pub fuel: u64,
}

impl Report {
    /// Whether every check finished, and none found anything as grave as `fail_on`.
    pub fn passes(&self, fail_on: Severity) -> bool {
        self.failures.is_empty() && self.findings.iter().all(|finding| finding.severity < fail_on)
    }

    /// Leaves out the last findings and failures until its JSON fits in `bytes`, and adds a failure that says so.
    pub fn shorten_to(&mut self, bytes: u64) {
        fn size(part: &impl Serialize) -> u64 {
            serde_json::to_vec(part).map_or(0, |json| json.len() as u64 + 1)
        }
        fn keep(parts: &mut Vec<impl Serialize>, room: u64) -> usize {
            let totals = parts.iter().scan(0, |total, part| Some(*total + size(part)).inspect(|sum| *total = *sum));
            let kept = totals.take_while(|total| *total <= room).count();
            parts.drain(kept..).len()
        }
        let (mut findings, mut failures) = (std::mem::take(&mut self.findings), std::mem::take(&mut self.failures));
        let room = bytes.saturating_sub(size(self) + NOTICE_BYTES);
        let lost_failures = keep(&mut failures, if findings.is_empty() { room } else { room / 2 });
        let lost_findings = keep(&mut findings, room.saturating_sub(size(&failures)));
        if lost_findings + lost_failures > 0 {
            let message =
                format!("the report is too large: {lost_findings} findings and {lost_failures} failures are left out");
            let check = self.checks.first().cloned().unwrap_or_default();
            failures.insert(0, Failure::new(&".".into(), &check, &stepwell::Failure::new(Cause::Limit, message)));
        }
        (self.findings, self.failures) = (findings, failures);
    }
}

/// How grave a finding is, from the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Likely to be wrong.
    Warning,
    /// Wrong.
    #[default]
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something that a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Relative to the current folder if it is inside that. `.` for a finding about no one file.
    pub path: Name,
    /// From 1.
    pub line: Option<u32>,
    /// In characters, from 1.
    pub column: Option<u32>,
    /// The check's name, or `parse` for a file that does not parse.
    pub check: Name,
    /// Defaults to the check's name.
    pub rule: String,
    /// Defaults to an error.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Its line in the file.
    pub source: Option<Excerpt>,
    /// Unique in its file, and the same after its line has moved.
    pub fingerprint: String,
}

impl Finding {
    /// `path:line:column`, as far as they are known.
    pub fn place(&self) -> String {
        self.line.into_iter().chain(self.column).fold(self.path.to_string(), |place, part| format!("{place}:{part}"))
    }
}

/// A line, or of a long line the part around a finding. Its JSON form is its text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Excerpt {
    /// With no line end.
    pub text: String,
    /// The byte of `text` at the finding's column.
    #[serde(skip)]
    pub at: usize,
}

/// A check that did not finish on a file, or a file that could not be given to its checks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The file; for a check that cannot be loaded, the check's own; `.` for a call on all documents.
    pub path: Name,
    /// The check's name, or `parse`.
    pub check: Name,
    /// Its class.
    pub cause: Cause,
    /// What went wrong. For an exception, this has the traceback.
    pub message: String,
    /// The end of what the check printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub logs: String,
}

impl Failure {
    pub(crate) fn new(path: &Name, check: &Name, fault: &stepwell::Failure) -> Self {
        let frames = fault.backtrace.iter().map(|frame| format!("\n  at {frame}"));
        let message = excerpt(&frames.fold(fault.message.clone(), |message, frame| message + &frame), FAILURE_BYTES);
        let logs = fault.logs[fault.logs.ceil_char_boundary(fault.logs.len().saturating_sub(FAILURE_BYTES))..].into();
        Self { path: path.clone(), check: check.clone(), cause: fault.cause, message, logs }
    }
}
