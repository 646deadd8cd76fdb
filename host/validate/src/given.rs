//! Findings as a check gives them. This is the one place that judges them, whatever the check's language.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stepwell::text::excerpt;
use stepwell::{Cause, Failure, Json, Limit, Limits, Name};
use stepwell_documents::{Document, File};

use crate::{Finding, Severity};

const MESSAGE_BYTES: usize = 2000;
const RULE_BYTES: usize = 200;
/// About what a finding costs the host besides its message, with its excerpt.
const WEIGHT: u64 = 500;
/// A path is parsed into a tree, which is many times its text.
const ITEM_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(expecting = "a string, or an object with a `message`")]
pub struct Given {
    message: String,
    rule: Option<String>,
    severity: Option<Severity>,
    line: Option<std::num::NonZeroU32>,
    column: Option<std::num::NonZeroU32>,
    at: Option<Vec<Value>>,
    /// Which document it is about, where the check had several.
    pub path: Option<String>,
    pub index: Option<usize>,
}

#[derive(Deserialize)]
struct Returned<'a> {
    #[serde(borrow)]
    findings: &'a RawValue,
    #[serde(default)]
    omitted: u64,
}

/// One check's part of `run_memory`, for all of its findings.
pub struct Room {
    left: AtomicU64,
    limits: Limits,
}

impl Room {
    pub fn new(limits: &Limits, checks: usize) -> Self {
        Self { left: (limits.get(Limit::RunMemory) / checks as u64).into(), limits: limits.clone() }
    }

    /// The findings in a check's result, and why they are not all that it meant to give, if they are not.
    pub fn read(&self, result: &Json) -> crate::pass::Fallible<(Vec<Given>, Option<Box<Failure>>)> {
        let past = |limit| Failure::past(limit, self.limits.get(limit), "it gave too many findings");
        if result.as_str().len() as u64 > self.limits.get(Limit::EventSize) {
            return Err(past(Limit::EventSize));
        }
        let Returned { findings, omitted } = match result.as_str().starts_with('[') {
            true => result.parse().map(|findings| Returned { findings, omitted: 0 }),
            false => result.parse(),
        }
        .map_err(|_| fault(format!("it returned {}, which has no `findings`", excerpt(result.as_str(), 200))))?;
        let items: Vec<&RawValue> = serde_json::from_str(findings.get()).map_err(|_| {
            fault(format!(
                "it returned {}. Return findings, or nothing if there are none",
                excerpt(findings.get(), 200)
            ))
        })?;
        let weight = items.iter().map(|item| WEIGHT + item.get().len().min(MESSAGE_BYTES) as u64).sum();
        self.left
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(weight))
            .map_err(|_| past(Limit::RunMemory))?;
        let left_out =
            || Failure::new(Cause::Limit, format!("it left out {omitted} findings. Check fewer files at once"));
        let mut failure = (omitted > 0).then(left_out);
        let read = |item| Given::read(item).map_err(|fault| failure = failure.take().or(Some(fault))).ok();
        Ok((items.into_iter().filter_map(read).collect(), failure))
    }
}

pub fn fault(message: String) -> Box<Failure> {
    Failure::new(Cause::BadEvent, message)
}

impl Given {
    fn read(item: &RawValue) -> Result<Self, Box<Failure>> {
        let text = item.get();
        let read = match text.as_bytes() {
            _ if text.len() > ITEM_BYTES => Err("it is over 1 MiB".into()),
            [b'"', ..] => serde_json::from_str(text).map(|message| Self { message, ..Self::default() }).map_err(reason),
            [b'{', ..] => serde_json::from_str(text).map_err(reason),
            _ => Err("a finding is a string, or an object with a `message`".into()),
        };
        read.map_err(|reason| fault(format!("it gave {}, which is not a finding: {reason}", excerpt(text, 200))))
    }

    /// With its line and column as they were given.
    pub fn into_finding(self, path: &Name, check: &Name) -> Finding {
        Finding {
            path: path.clone(),
            line: self.line.map(u32::from),
            column: self.line.and(self.column).map(u32::from),
            check: check.clone(),
            rule: self.rule.filter(|rule| !rule.is_empty()).map_or(check.to_string(), |r| excerpt(&r, RULE_BYTES)),
            severity: self.severity.unwrap_or_default(),
            message: excerpt(&self.message, MESSAGE_BYTES),
            ..Finding::default()
        }
    }

    /// With its place in `file`. A check counts lines in the document's own text.
    pub fn into_placed(mut self, path: &Name, check: &Name, file: &File, document: Document) -> Finding {
        // Among several documents, a finding with no place would not say which one it is about.
        let at = self.at.take().or_else(|| (file.documents().len() > 1).then(Vec::new));
        let mut finding = self.into_finding(path, check);
        match (finding.line, at.filter(|_| document.data().is_some())) {
            (Some(line), _) => finding.line = Some(line.saturating_add(document.first_line() - 1)),
            (None, Some(at)) => {
                let place = document.locate(&at);
                (finding.line, finding.column) = (Some(place.line), Some(place.column));
            }
            (None, None) => {}
        }
        finding
    }
}

/// Without its place, which is in a text that the check's author never sees.
fn reason(error: serde_json::Error) -> String {
    let text = error.to_string();
    excerpt(text.rsplit_once(" at line ").map_or(&*text, |(reason, _)| reason), 300)
}
