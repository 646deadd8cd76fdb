//! Write a check for `stepwell validate`: one function from a document to findings.
//!
//! ```
//! use stepwell_sdk::check::*;
//!
//! fn validate(doc: &Document) -> Vec<Finding> {
//!     let mut findings = Vec::new();
//!     if doc.data()["port"].as_u64().is_some_and(|port| port < 1024) {
//!         findings.push(Finding::new("use a port above 1023").rule("privileged-port").at(["port"]));
//!     }
//!     findings
//! }
//!
//! fn validate_all(docs: &[Document]) -> Result<Vec<Finding>> {
//!     let most = docs.first().map(Document::params::<Value>).transpose()?.and_then(|params| params["most"].as_u64());
//!     let extra = docs.iter().skip(most.unwrap_or(2).try_into()?);
//!     Ok(extra.map(|doc| Finding::new("one service too many").severity(Severity::Warning).document(doc)).collect())
//! }
//!
//! export_check!(validate, files = ["services/*.yaml"], all = validate_all);
//!
//! # fn main() {
//! // A test is a plain call.
//! let doc = Document::new("services/web.yaml", json!({ "port": 80 }));
//! assert_eq!(validate(&doc)[0].rule.as_deref(), Some("privileged-port"));
//! assert_eq!(validate_all(&[doc.with_params(json!({ "most": 0 }))]).unwrap().len(), 1);
//! # }
//! ```
//!
//! | A check returns | for |
//! |---|---|
//! | a `Vec`, an `Option`, an iterator or any other `IntoIterator` | its items: each a [`Finding`], or a string |
//! | a `Result` of one of those | the same; `Err(…)` is a failure of the check, and never a pass |
//!
//! A `Result` of a single finding is refused, although it too is an `IntoIterator`:
//!
//! ```compile_fail,E0277
//! # use stepwell_sdk::check::*;
//! fn validate(_: &Document) -> Result<Finding> { Err("lost")? }
//! export_check!(validate);
//! ```

mod document;
#[doc(hidden)]
pub(crate) mod export;
mod finding;

pub use document::Document;
pub use finding::{Finding, Severity};

#[doc(no_inline)]
pub use crate::{Failure, Result, Value, data, export_check, json};
