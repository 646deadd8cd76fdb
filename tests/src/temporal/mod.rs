//! A real Temporal server, and real worker processes on it.

mod relay;
mod server;
mod workers;

pub use relay::Relayed;
pub use server::Temporal;
pub use workers::{Recipe, Workers};
