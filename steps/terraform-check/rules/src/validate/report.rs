//! The rules of validation, and what decides between an error and a note.

use stepwell_hcl::Pos;

use super::suggest::Suggester;
use crate::Severity;
use crate::findings::{Draft, Findings};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    Syntax,
    UnknownType,
    UnknownArgument,
    ReadOnlyArgument,
    UnknownBlock,
    MissingArgument,
    Duplicate,
    UndeclaredReference,
    NoSchema,
}

impl Rule {
    fn name(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::UnknownType => "unknown-type",
            Self::UnknownArgument => "unknown-argument",
            Self::ReadOnlyArgument => "read-only-argument",
            Self::UnknownBlock => "unknown-block",
            Self::MissingArgument => "missing-argument",
            Self::Duplicate => "duplicate",
            Self::UndeclaredReference => "undeclared-reference",
            Self::NoSchema => "no-schema",
        }
    }
}

/// What a finding rests on.
#[derive(Clone, Copy)]
pub(super) struct Basis<'a> {
    /// Why `tofu validate` may not give it, which makes it a note.
    pub doubt: Option<&'static str>,
    pub provider: Option<&'a str>,
}

impl Basis<'_> {
    pub const FIRM: Self = Self { doubt: None, provider: None };

    /// Adds `doubt` unless the finding is `certain` in this respect.
    pub fn unless(self, certain: bool, doubt: &'static str) -> Self {
        Self { doubt: self.doubt.or((!certain).then_some(doubt)), ..self }
    }
}

pub(super) const MAY_BE_EMPTY: &str = "it matters only if the `dynamic` block has items";
pub(super) const MAY_BE_UNUSED: &str = "it matters only if a called module uses this provider block";

#[derive(Default)]
pub(super) struct Report {
    pub findings: Findings,
    suggester: Suggester,
}

impl Report {
    pub fn add(&mut self, pos: Pos, rule: Rule, basis: Basis, message: &str) {
        let severity = if basis.doubt.is_some() || rule == Rule::NoSchema { Severity::Note } else { Severity::Error };
        let message = basis.doubt.map_or_else(|| message.into(), |doubt| format!("{message} ({doubt})"));
        self.findings.add(Draft {
            pos,
            rule: rule.name(),
            severity,
            message,
            provider: basis.provider.map(Into::into),
        });
    }

    /// The end of a message that offers the nearest of `candidates`, or nothing if none is near.
    pub fn hint<'a>(&mut self, name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
        self.suggester.nearest(name, candidates).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
    }
}
