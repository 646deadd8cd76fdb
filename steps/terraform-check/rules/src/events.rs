//! What the steps of the workflow pass to each other.

use std::collections::BTreeMap;

use stepwell_sdk::{data, event};

/// Checks every module under the `input` mount.
#[event(start)]
pub struct Review {
    /// Text by relative path, to check in place of the mount.
    #[serde(default)]
    pub files: Option<BTreeMap<String, String>>,
}

#[event]
pub struct ModuleFound {
    /// Relative to the mount, and empty for its root.
    pub dir: String,
    /// The parts of the user's own schemas that this module needs, as a table for each provider.
    pub schemas: BTreeMap<String, String>,
    /// If the run was given its files as text, those of this module and of the modules that it calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<BTreeMap<String, String>>,
}

/// What one component found in one module.
#[event]
#[derive(Default)]
pub struct Checked {
    pub dir: String,
    pub findings: Vec<Finding>,
    /// The folders of the local modules that this one calls.
    pub calls: Vec<String>,
    pub conflicts: Vec<Conflict>,
}

/// A version constraint or a lock file that rules out the version of a provider's schema.
#[data]
pub struct Conflict {
    pub provider: String,
    pub reason: String,
}

#[event(stop)]
pub struct Verdict {
    /// Sorted by path and position.
    pub findings: Vec<Finding>,
    pub modules: usize,
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    /// How many findings are counted but not listed.
    pub omitted: usize,
}

#[data]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub path: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    /// The provider whose schema the finding rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
}

#[data]
#[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}
