//! What the suites and the benchmarks share.

pub mod conformance;
mod guests;
mod probe;

pub use guests::{build_workflow, engine, guest, root, scratch};
pub use probe::Probe;
