//! Static checks of Terraform and OpenTofu modules.
//!
//! The checks take a module's [`Sources`] and do no I/O: [`validate()`] finds what `tofu validate` would, [`audit`]
//! finds unsafe settings, and [`Verdict::of`] joins the results of many modules. [`Tree`] reads sources from a folder.

mod events;
mod findings;
mod module;
mod overrides;
pub mod schema;
mod security;
mod sources;
mod tree;
mod validate;
mod verdict;

pub use events::{Checked, Conflict, Finding, ModuleFound, Review, Severity, Verdict};
pub use security::audit;
pub use sources::Sources;
pub use tree::{ReadError, Tree};
pub use validate::{excerpts, validate};
