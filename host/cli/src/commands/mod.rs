//! The commands.

mod act;
mod build;
mod check;
mod graph;
mod look;
mod past;
mod run;
mod upkeep;

pub use act::{cancel, resume, send};
pub use build::{build, build_projects};
pub use check::check;
pub use graph::graph;
pub use look::{history, runs, show};
pub use past::{fork, replay};
pub use run::run;
pub use upkeep::{export, import, prune};
