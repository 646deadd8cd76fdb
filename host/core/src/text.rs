//! Pieces of messages, so that a resource's errors read as the engine's do and stay short whatever a step passes.
//!
//! ```
//! # use stepwell_core::text::{did_you_mean, excerpt, list};
//! let (asked, known) = ("serach", ["search", "count"]);
//! let message = format!("`{}` is not one of {}{}", excerpt(asked, 100), list(known), did_you_mean(asked, known));
//! assert_eq!(message, "`serach` is not one of `search`, `count`; did you mean `search`?");
//! ```

use std::fmt::Display;

/// "; did you mean `x`?" for the candidate nearest to `name`, or nothing if none is near.
pub fn did_you_mean<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let name = excerpt(name, 100).to_lowercase();
    let scored = candidates.into_iter().map(|other| (strsim::jaro(&name, &other.as_ref().to_lowercase()), other));
    let nearest = scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, other)| format!("; did you mean `{}`?", other.as_ref())).unwrap_or_default()
}

/// "`a`, `b`", cut short after twenty.
pub fn list(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(20).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// At most `bytes` of `text`, and an ellipsis if there was more.
pub fn excerpt(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}
