//! The commands.

pub mod act;
mod build;
mod check;
mod graph;
mod index;
pub mod look;
mod mcp;
mod new;
mod parse;
mod past;
pub mod run;
mod serve;
mod setup;
mod upkeep;
mod validate;

pub use act::{cancel, resume, send};
pub use build::{build, prepare};
pub use check::check;
pub use graph::graph;
pub use index::{IndexArgs, index};
pub use look::{history, runs, show};
pub use mcp::{McpArgs, mcp};
pub use new::new;
pub use parse::{ParseArgs, parse};
pub use past::{fork, replay};
pub use run::run;
pub use serve::{ServeArgs, serve};
pub use setup::setup;
pub use upkeep::{export, import, prune};
pub use validate::{ValidateArgs, validate};
