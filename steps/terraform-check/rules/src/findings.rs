//! Collects one module's findings, within bounds that keep them in one event.

use std::collections::BTreeMap;

use stepwell_hcl::Pos;

use crate::{Finding, Severity, Sources};

/// The rule of the warning that stands for whatever a limit has left out.
pub(crate) const INCOMPLETE: &str = "incomplete";

const MAX_PER_RULE: usize = 500;
const MAX_MESSAGE_BYTES: usize = 500;

pub(crate) struct Draft {
    pub pos: Pos,
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub provider: Option<String>,
}

#[derive(Default)]
pub(crate) struct Findings {
    drafts: Vec<Draft>,
    counts: BTreeMap<(&'static str, Severity), usize>,
}

impl Findings {
    pub fn warn(&mut self, pos: Pos, rule: &'static str, message: impl Into<String>) {
        self.add(Draft { pos, rule, severity: Severity::Warning, message: message.into(), provider: None });
    }

    pub fn add(&mut self, mut draft: Draft) {
        let count = self.counts.entry((draft.rule, draft.severity)).or_default();
        *count += 1;
        if *count <= MAX_PER_RULE {
            draft.message.truncate(draft.message.floor_char_boundary(MAX_MESSAGE_BYTES));
            self.drafts.push(draft);
        } else if *count == MAX_PER_RULE + 1 {
            let message = format!("only the first {MAX_PER_RULE} `{}` findings of this module are given", draft.rule);
            self.warn(draft.pos, INCOMPLETE, message);
        }
    }

    pub fn finish(mut self, sources: &Sources) -> Vec<Finding> {
        self.drafts.sort_by_key(|draft| draft.pos);
        let mut locate = sources.locator();
        let finish = |Draft { pos, rule, severity, message, provider }| {
            let (line, column) = locate(pos);
            Finding { path: sources.path_at(pos), line, column, rule: rule.into(), severity, message, provider }
        };
        self.drafts.into_iter().map(finish).collect()
    }
}
