//! What a graph is made from: the components' own words, and the operator's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Grants, StepOptions};
use crate::{Limits, Name, Role};

/// Its JSON form leaves out the limits, on which no fold depends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blueprint {
    pub parts: Vec<Part>,
    /// The operator's options for steps, by name.
    pub steps: BTreeMap<String, StepOptions>,
    #[serde(skip)]
    pub limits: Limits,
    pub required: Required,
}

/// JSON Schemas that the operator holds a workflow to, whatever its components say of themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Required {
    pub start: Option<serde_json::Value>,
    pub stop: Option<serde_json::Value>,
}

/// One component of a workflow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub name: Name,
    pub description: Description,
    pub grants: Grants,
    #[serde(skip)]
    pub limits: Limits,
}

/// What a component says of itself. None of it is trusted, and each `options` is JSON text not yet read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub steps: Vec<StepDescription>,
    pub kinds: Vec<KindDescription>,
    pub options: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepDescription {
    pub name: Name,
    pub doc: String,
    pub trigger: Trigger,
    pub emits: Vec<Name>,
    pub fans_out: Vec<Name>,
    pub awaits: Vec<Name>,
    pub options: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KindDescription {
    pub name: Name,
    pub role: Role,
    pub options: String,
}

/// What makes a step run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// One event of any of these kinds.
    Any(Vec<Name>),
    /// One event for each entry, all from the same scope.
    All(Vec<Name>),
    /// Every event of these kinds that came of one fan-out.
    Batch(Vec<Name>),
}

impl Trigger {
    /// The kinds that it names.
    pub fn kinds(&self) -> &[Name] {
        let (Self::Any(kinds) | Self::All(kinds) | Self::Batch(kinds)) = self;
        kinds
    }
}

impl Description {
    const MOST_BYTES: usize = 4 << 20;
    const MOST_STEPS: usize = 1_000;
    const MOST_KINDS: usize = 10_000;
    /// Any response may answer any request, and the checks follow each such pair.
    const MOST_PAIRS: usize = 10_000;

    /// Refuses what would be too costly to check, or could pass for something else in a message or a drawing.
    pub(super) fn check_form(&self) -> Result<(), String> {
        let of_step = |step: &'_ StepDescription| -> Vec<Name> {
            [step.trigger.kinds(), &step.emits, &step.fans_out, &step.awaits].concat()
        };
        let used = self.steps.iter().flat_map(of_step);
        let kinds: Vec<_> = used.chain(self.kinds.iter().map(|kind| kind.name.clone())).collect();
        let texts = self.steps.iter().map(|step| step.doc.len() + step.options.len());
        let bytes = texts.chain(self.kinds.iter().map(|kind| kind.options.len())).sum::<usize>() + self.options.len();
        if bytes > Self::MOST_BYTES || self.steps.len() > Self::MOST_STEPS || kinds.len() > Self::MOST_KINDS {
            return Err(format!(
                "is too large, with {} steps, {} mentions of kinds and {bytes} bytes of text and schemas; the most \
                 are {}, {} and {}",
                self.steps.len(),
                kinds.len(),
                Self::MOST_STEPS,
                Self::MOST_KINDS,
                Self::MOST_BYTES,
            ));
        }
        let [requests, responses] =
            [Role::Request, Role::Response].map(|role| self.kinds.iter().filter(|kind| kind.role == role).count());
        if requests * responses > Self::MOST_PAIRS {
            return Err(format!(
                "is too large, with {requests} kinds of request and {responses} of response; the most pairs of them \
                 are {}",
                Self::MOST_PAIRS,
            ));
        }
        match kinds.iter().chain(self.steps.iter().map(|step| &step.name)).find(|name| !is_name(name)) {
            None => Ok(()),
            Some(name) => Err(format!(
                "has the name {:?}; a name is 1 to 100 letters, digits, `_`, `-`, `.` or `:`",
                crate::text::excerpt(name, 120)
            )),
        }
    }
}

/// Whether `text` can name a step or a kind.
pub fn is_name(text: &str) -> bool {
    (1..=100).contains(&text.chars().take(101).count())
        && text.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
}
