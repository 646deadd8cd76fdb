//! Findings that are known, by fingerprints that hold no line number.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stepwell_documents::Text;

use crate::pass::PARSE;
use crate::select::slashed;
use crate::{Error, Finding, Report};

const VERSION: u32 = 1;

/// Findings to leave out of a report, so that a repository can adopt a check before it has mended all that it finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Baseline {
    version: u32,
    findings: BTreeSet<Known>,
    /// The file's own folder, which its paths are relative to, and the current one.
    #[serde(skip)]
    folders: (PathBuf, PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Known {
    path: String,
    check: String,
    rule: String,
    fingerprint: String,
}

impl Baseline {
    pub fn open(path: &Path, may_be_new: bool) -> Result<Self, Error> {
        let real = |folder: &Path| Path::new(".").join(folder).canonicalize().map_err(|error| Error::path(path, error));
        let folders = (real(&path.with_file_name(""))?, real(Path::new("."))?);
        if may_be_new && !path.exists() {
            return Ok(Self { version: VERSION, findings: BTreeSet::new(), folders });
        }
        let missing = |error| Error::path(path, format_args!("{error}. Make the baseline with `--update-baseline`"));
        let read: Self = serde_json::from_str(Text::decode(&std::fs::read(path).map_err(missing)?).as_str())
            .map_err(|error| Error::path(path, format_args!("it is not a baseline: {error}")))?;
        if read.version > VERSION {
            return Err(Error::path(path, "this baseline was made by a later release"));
        }
        Ok(Self { folders, ..read })
    }

    pub fn knows(&self, finding: &Finding) -> bool {
        self.findings.contains(&self.known(finding))
    }

    /// Replaces what it knows of the `files` and rules that `report` is about, and forgets files that are gone.
    pub fn update<'a>(&mut self, report: &Report, files: impl Iterator<Item = &'a str>, skipped_rules: &[String]) {
        let files: BTreeSet<_> = files.chain(["."]).map(|file| self.relative(file)).collect();
        self.findings.retain(|known| {
            let has_run =
                report.checks.iter().any(|check| **check == known.check) && !skipped_rules.contains(&known.rule);
            self.folders.0.join(&known.path).exists() && !(has_run && files.contains(&known.path))
        });
        // No check sees a file that does not parse, so knowing that error would hide all that is ever put in the file.
        let new: Vec<_> =
            report.findings.iter().filter(|found| &*found.check != PARSE).map(|found| self.known(found)).collect();
        self.findings.extend(new);
    }

    /// By a rename, so that an interruption loses nothing.
    pub fn write(&self, path: &Path) -> std::io::Result<()> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(&self.folders.0)?;
        file.write_all(format!("{}\n", serde_json::to_string_pretty(self)?).as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    }

    fn known(&self, Finding { path, check, rule, fingerprint, .. }: &Finding) -> Known {
        Known {
            path: self.relative(path),
            check: check.to_string(),
            rule: rule.clone(),
            fingerprint: fingerprint.clone(),
        }
    }

    fn relative(&self, shown: &str) -> String {
        let path = self.folders.1.join(shown);
        let mut from_each = self.folders.0.ancestors().enumerate();
        let up = |(levels, folder)| Some(Path::new(&"../".repeat(levels)).join(path.strip_prefix(folder).ok()?));
        slashed(&from_each.find_map(up).unwrap_or_else(|| path.clone())).to_string()
    }
}

/// `findings` must be sorted. Those of a file that are alike are numbered, so that one more of a known kind is still new.
pub(crate) fn fingerprint(findings: &mut [Finding]) {
    for findings in findings.chunk_by_mut(|a, b| a.path == b.path) {
        let mut seen = HashMap::<u128, u32>::new();
        for finding in findings {
            let source = finding.source.as_ref().map_or("", |source| &source.text[source.at..]);
            // Indenting changes how much of a long line an excerpt has, and a new item gives the one before it a comma.
            let source: String = source.chars().filter(|c| !c.is_whitespace()).take(60).collect();
            let (severity, message) = (finding.severity.to_string(), without_places(&finding.message));
            let parts = [&finding.check, &*finding.rule, &severity, source.trim_end_matches(','), &message];
            let digest = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0xff]));
            let digest = digest.finalize()[..16].iter().fold(0, |all, &byte| all << 8 | u128::from(byte));
            let count = seen.entry(digest).and_modify(|count| *count += 1).or_insert(1);
            finding.fingerprint = format!("{digest:032x}:{count}");
        }
    }
}

/// Without the numbers of `line 12` and `main.tf:12:3`, which change when lines move.
fn without_places(message: &str) -> String {
    const BEFORE: [&str; 10] =
        ["line ", "Line ", "column ", ".tf:", ".tofu:", ".hcl:", ".json:", ".yaml:", ".yml:", ".toml:"];
    let mut kept = String::with_capacity(message.len());
    for c in message.chars() {
        if !((c.is_ascii_digit() || c == ':') && BEFORE.iter().any(|before| kept.ends_with(before))) {
            kept.push(c);
        }
    }
    kept
}
