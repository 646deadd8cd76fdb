//! How a step fails.

use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::ops::Deref;

use serde_json::Value;

use crate::private::RawFailure;

/// The result of a step. `?` works on any error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure with a kind, which retry policies and error handlers match on.
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// fn find(id: u32) -> Result<String> {
///     Err(Failure::new("not-found", format!("there is no ticket {id}")).permanent())?
/// }
/// assert_eq!(find(7).unwrap_err().kind, "not-found");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// A short word, such as `rate-limited`.
    pub kind: String,
    /// What went wrong, for a person.
    pub message: String,
    /// Whether another attempt could succeed. Defaults to true; a step is retried only if it has a `retry` option.
    pub retryable: bool,
    /// Anything else that a handler may want.
    pub details: Option<Box<Value>>,
}

impl Failure {
    /// A retryable failure.
    pub fn new(kind: impl Into<String>, message: impl Display) -> Self {
        Self { kind: kind.into(), message: format!("{message:#}"), retryable: true, details: None }
    }

    /// Marks it as not worth another attempt.
    #[must_use]
    pub fn permanent(self) -> Self {
        Self { retryable: false, ..self }
    }

    /// Attaches data for an error handler and the report.
    #[must_use]
    pub fn with_details(self, details: Value) -> Self {
        Self { details: Some(details.into()), ..self }
    }

    /// Keeps the kind of an error that has one. Any other gets the kind `error`.
    pub(crate) fn of<E: Display + 'static>(error: &E) -> Self {
        let any: &dyn Any = error;
        let own = any.downcast_ref::<Self>().or_else(|| any.downcast_ref::<anyhow::Error>()?.downcast_ref());
        Self { message: format!("{error:#}"), ..own.cloned().unwrap_or_else(|| Self::new("error", "")) }
    }

    /// A value did not have the type that the step asked for.
    pub(crate) fn misfit(subject: impl Display, error: &serde_json::Error) -> Self {
        Self::new("bad-value", format!("{subject}: {error}")).permanent()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<RawFailure> for Failure {
    fn from(RawFailure { kind, message, retryable, details }: RawFailure) -> Self {
        Self { kind, message, retryable, details: details.and_then(|text| serde_json::from_str(&text).ok()) }
    }
}

impl From<Failure> for RawFailure {
    fn from(Failure { kind, message, retryable, details }: Failure) -> Self {
        Self { kind, message, retryable, details: details.map(|value| value.to_string()) }
    }
}

/// Any error at all, as a [`Failure`].
///
/// Everything that is `Display` converts into it, so it cannot be `Display` itself: print `*error`.
pub struct Error(pub(crate) Box<Failure>);

impl<E: Display + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        Self(Box::new(Failure::of(&error)))
    }
}

impl Deref for Error {
    type Target = Failure;

    fn deref(&self) -> &Failure {
        &self.0
    }
}

impl Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Debug::fmt(&self.0, f)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::Context;

    use super::*;

    #[test]
    fn the_question_mark_takes_any_error() {
        fn pass<E: Display + 'static>(error: E) -> Result<()> {
            Err(error)?
        }
        let errors = [
            pass("no"),
            pass(std::io::Error::other("no")),
            pass(anyhow::anyhow!("no")),
            pass(Box::<dyn std::error::Error>::from("no")),
            pass(Box::<dyn std::error::Error + Send + Sync>::from("no")),
        ];
        for error in errors {
            assert_eq!(*error.unwrap_err(), Failure::new("error", "no"));
        }
    }

    #[test]
    fn a_failure_keeps_its_kind_under_added_context() {
        let error = Err::<(), _>(Failure::new("busy", "try later").permanent()).context("fetching").unwrap_err();
        assert_eq!(*Error::from(error), Failure::new("busy", "fetching: try later").permanent());
    }
}
