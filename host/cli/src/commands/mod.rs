//! The commands.

pub mod act;
mod build;
mod check;
mod completions;
mod graph;
#[cfg(feature = "resources")]
mod index;
pub mod look;
#[cfg(feature = "serve")]
mod mcp;
mod new;
mod parse;
mod past;
pub mod run;
#[cfg(feature = "serve")]
mod serve;
mod setup;
mod upkeep;
mod validate;

pub use act::{cancel, resume, send};
pub use build::{build, prepare};
pub use check::check;
pub use completions::{CompletionsArgs, completions};
pub use graph::graph;
#[cfg(feature = "resources")]
pub use index::{IndexArgs, index};
pub use look::{history, runs, show};
#[cfg(feature = "serve")]
pub use mcp::{McpArgs, mcp};
pub use new::new;
pub use parse::{ParseArgs, parse};
pub use past::{fork, replay};
pub use run::run;
#[cfg(feature = "serve")]
pub use serve::{ServeArgs, serve};
pub use setup::setup;
pub use upkeep::{export, import, prune};
pub use validate::{ValidateArgs, validate};
