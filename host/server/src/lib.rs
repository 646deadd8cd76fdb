//! Serves workflows: an HTTP API that `llama-agents-client` speaks, a page to watch runs on, and MCP.
//!
//! ```no_run
//! use stepwell::{Engine, Manifest, store::Sqlite};
//! use stepwell_server::{Access, Catalog, Server};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::builder().store(Sqlite::open("runs.db")?).build()?;
//! let catalog = Catalog::load(&engine, [|| Manifest::open("steps/approval")]).await?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
//! Server::new(catalog, Access::Token("a long secret".into())).serve(listener, std::future::pending()).await?;
//! # Ok(())
//! # }
//! ```

#![warn(missing_debug_implementations, missing_docs)]

mod body;
mod catalog;
mod connections;
mod envelope;
mod guard;
mod handlers;
mod mcp;
mod metrics;
mod openapi;
mod page;
mod problem;
mod reload;
mod request;
mod routes;
mod runs;
mod server;
mod workflows;

pub use catalog::Catalog;
pub use guard::Access;
pub use mcp::Mcp;
pub use server::{Bounds, Server};
