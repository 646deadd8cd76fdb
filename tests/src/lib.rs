//! What the suites and the benchmarks share.

pub mod conformance;
mod guests;
mod host;
mod install;
mod llama;
mod loopback;
#[cfg(doctest)]
mod manual;
mod probe;
mod python;
mod scripted_llm;
pub mod store;
pub mod temporal;

pub use guests::{build_workflow, engine, guest, root, scratch, script};
pub use host::Host;
pub use llama::Llama;
pub use loopback::Loopback;
pub use probe::Probe;
pub use python::{mcp_server, python_env};
pub use scripted_llm::{Reply, ScriptedLlm, Then};
