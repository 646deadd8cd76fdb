//! One file for each command.

mod build;
mod check;
mod graph;
mod load;
mod run;

pub use build::build;
pub use check::check;
pub use graph::graph;
pub use run::run;
