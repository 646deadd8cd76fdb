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

pub use act::{SendArgs, cancel, resume, send};
pub use build::{BuildArgs, build, prepare};
pub use check::{CheckArgs, check};
pub use completions::{CompletionsArgs, completions};
pub use graph::{GraphArgs, graph};
#[cfg(feature = "resources")]
pub use index::{IndexArgs, index};
pub use look::{RunsArgs, ShowArgs, history, runs, show};
#[cfg(feature = "serve")]
pub use mcp::{McpArgs, mcp};
pub use new::{NewArgs, new};
pub use parse::{ParseArgs, parse};
pub use past::{ForkArgs, ReplayArgs, fork, replay};
pub use run::{RunArgs, run};
#[cfg(feature = "serve")]
pub use serve::{ServeArgs, serve};
pub use setup::{SetupArgs, setup};
pub use upkeep::{ImportArgs, PruneArgs, export, import, prune};
pub use validate::{ValidateArgs, validate};
