//! Findings that are known, by fingerprints that hold no line number.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stepwell_documents::Text;

use crate::{Error, Finding};

const VERSION: u32 = 1;

/// Findings to leave out of a report, so that a repository can adopt a check before it has mended all that it finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    findings: BTreeSet<Known>,
}

/// The path and the rule are for whoever reviews the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Known {
    path: String,
    rule: String,
    fingerprint: String,
}

impl Known {
    fn of(finding: &Finding) -> Self {
        Self { path: finding.path.to_string(), rule: finding.rule.clone(), fingerprint: finding.fingerprint.clone() }
    }
}

impl Baseline {
    /// One that knows exactly these.
    pub fn of(findings: &[Finding]) -> Self {
        Self { version: VERSION, findings: findings.iter().map(Known::of).collect() }
    }

    /// Reads its JSON form.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let missing = |error| Error::path(path, format_args!("{error}. Make the baseline with `--update-baseline`"));
        let read: Self = serde_json::from_str(Text::decode(&std::fs::read(path).map_err(missing)?).as_str())
            .map_err(|error| Error::path(path, format_args!("it is not a baseline: {error}")))?;
        if read.version > VERSION {
            return Err(Error::path(path, "this baseline was made by a later release"));
        }
        Ok(read)
    }

    /// Adds what `older` knows of the files for which `keep` is true.
    pub fn keep_from(&mut self, older: Self, keep: impl Fn(&str) -> bool) {
        self.findings.extend(older.findings.into_iter().filter(|known| keep(&known.path)));
    }

    pub(crate) fn knows(&self, finding: &Finding) -> bool {
        self.findings.contains(&Known::of(finding))
    }
}

/// `findings` must be sorted. Those that are alike are numbered, so that one more of a known kind is still new.
pub(crate) fn fingerprint(findings: &mut [Finding]) {
    let mut seen = HashMap::<[u8; 16], u32>::new();
    for finding in findings {
        let source = finding.source.as_ref().map_or("", |source| &source.text[source.at..]);
        // Indenting changes how much of a long line an excerpt has, and a new item gives the one before it a comma.
        let source: String = source.chars().filter(|c| !c.is_whitespace()).take(60).collect();
        // A message may quote line numbers. The numbers that matter are in the source.
        let message = finding.message.replace(|c: char| c.is_ascii_digit() && !source.is_empty(), "");
        let parts = [&finding.path, &finding.check, &*finding.rule, source.trim_end_matches(','), &message];
        let digest = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0xff]));
        let digest: [u8; 16] = std::array::from_fn({
            let whole = digest.finalize();
            move |at| whole[at]
        });
        let count = seen.entry(digest).and_modify(|count| *count += 1).or_insert(1);
        finding.fingerprint = format!("{:032x}:{count}", u128::from_be_bytes(digest));
    }
}
