//! What the suites and the benchmarks share.

pub mod conformance;
mod guests;
mod host;
mod probe;
pub mod store;

pub use guests::{build_workflow, engine, guest, root, scratch, script};
pub use host::Host;
pub use probe::Probe;
