//! Runs checks that nobody has to trust over files, and reports their findings. This is `stepwell validate`.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = stepwell::Engine::new()?;
//! let report = stepwell_validate::validate(&engine, "checks", ["deploy"]).await?;
//! for finding in &report.findings {
//!     println!("{}: {}", finding.path, finding.message);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! [`Checks`] loads them once for many validations, and takes checks and documents that are in memory. [`Trial`]
//! runs source on documents when both are a stranger's.

#![warn(missing_debug_implementations, missing_docs)]

mod across;
mod annotate;
mod baseline;
mod call;
mod check;
mod checks;
mod comments;
mod discover;
mod error;
mod examples;
mod given;
mod input;
mod output;
mod pass;
mod patterns;
mod report;
mod select;
mod task;
mod trial;
mod validation;
mod workflow;

use std::path::Path;

pub use checks::{Checks, ChecksBuilder};
pub use error::Error;
pub use examples::Example;
pub use input::Input;
pub use report::{Excerpt, Failure, Finding, Report, Severity};
pub use stepwell_documents::{Document, File, Format, Place, Text};
pub use trial::Trial;
pub use validation::Validation;

/// Runs a check, a folder of checks or a workflow over files and folders, with the defaults.
pub async fn validate(
    engine: &stepwell::Engine,
    checks: impl AsRef<Path>,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<Report, Error> {
    Checks::builder().with(checks).load(engine).await?.validate(paths.into_iter().map(Input::path)).await
}
