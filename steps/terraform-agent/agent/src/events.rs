//! What the steps pass to each other.

use std::fmt;

use stepwell_sdk::{data, event};

use crate::Provider;

#[event(start)]
pub struct Order {
    /// What to build, in plain words.
    pub topic: String,
    /// Defaults to the first cloud that the topic names, or else to `aws`.
    #[serde(default)]
    pub provider: Option<Provider>,
    /// The most replies to ask for. A person's feedback allows as many again.
    #[serde(default = "default_tries")]
    pub tries: u32,
    /// Whether a person must approve the file.
    #[serde(default)]
    pub ask: bool,
    /// Whether to leave security warnings as they are, for a topic that calls for them.
    #[serde(default)]
    pub accept_warnings: bool,
}

fn default_tries() -> u32 {
    4
}

#[data]
pub struct Job {
    pub order: Order,
    pub provider: Provider,
    /// Which of the index's seeds are this component's.
    pub edition: String,
    /// In all rounds.
    pub tried: u32,
    pub round: Round,
}

/// The tries since the start, or since a person's last feedback.
#[data]
#[derive(Default)]
pub struct Round {
    pub revision: Option<Revision>,
    /// The problems of each.
    pub past: Vec<Vec<Problem>>,
    /// One that is valid but has warnings, in case no better one comes.
    pub fallback: Option<Attempt>,
}

/// Valid text, and what a person wants changed in it.
#[data]
pub struct Revision {
    pub code: String,
    pub feedback: String,
}

#[data]
pub struct Attempt {
    pub code: String,
    pub problems: Vec<Problem>,
}

#[data]
pub struct Problem {
    pub line: Option<usize>,
    pub rule: String,
    pub message: String,
    /// The text is valid all the same.
    pub is_warning: bool,
    /// Where the provider's schema can help.
    pub place: Option<Place>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        write!(f, "{} [{}]", self.message, self.rule)
    }
}

#[data]
#[derive(PartialEq)]
pub struct Place {
    /// `resource` or `data`.
    pub kind: String,
    /// Such as `aws_instance`.
    pub name: String,
    /// The nested blocks that lead there.
    pub path: Vec<String>,
}

#[data]
pub struct Example {
    pub topic: String,
    pub code: String,
}

/// Another try is called for.
#[event]
pub struct Wanted {
    pub job: Job,
}

#[event]
pub struct Briefed {
    pub job: Job,
    /// The most apt first.
    pub examples: Vec<Example>,
    /// What the schema says of the types that went wrong.
    pub hints: Vec<String>,
}

#[event]
pub struct Drafted {
    pub job: Job,
    pub code: String,
    pub is_cut_off: bool,
}

/// Shown to the run's readers after each try.
#[event]
pub struct Tried {
    pub number: u32,
    pub problems: Vec<String>,
}

#[event]
pub struct Valid {
    pub job: Job,
    pub attempt: Attempt,
}

#[event]
pub struct Approved {
    pub job: Job,
    pub attempt: Attempt,
}

#[event(stop)]
pub struct Outcome {
    /// Under the output folder. Null if the person said no.
    pub path: Option<String>,
    /// Whether later runs can be shown it as an example.
    pub indexed: bool,
    pub provider: Provider,
    pub tries: u32,
    pub warnings: Vec<String>,
    pub code: String,
}

impl Outcome {
    pub(crate) fn unwritten(job: &Job, Attempt { code, problems }: Attempt) -> Self {
        let warnings = problems.iter().map(Problem::to_string).collect();
        Self { path: None, indexed: false, provider: job.provider, tries: job.tried, warnings, code }
    }
}

#[event]
pub enum Judged {
    Valid(Valid),
    Again(Wanted),
}

#[event]
pub enum Reviewed {
    Approved(Approved),
    Again(Wanted),
    Declined(Outcome),
}
