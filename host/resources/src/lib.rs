//! The resources that a `stepwell.toml` can declare. Each kind is a feature of its name, and none is on by default.
//!
//! | Feature | Gives steps |
//! |---|---|
//! | `llm` | chat and embeddings, from an endpoint with OpenAI's API |
//! | `index` | search over documents, on a Qdrant server. With `index-embedded` it needs no server |
//! | `mcp` | the tools of an MCP server |
//! | `http` | requests to listed origins |
//! | `files` | the text files under one folder |
//! | `sandbox` | a way to run source as a check, with no grants |
//! | `all` | all of these |
//!
//! ```no_run
//! # async fn example() -> Result<(), stepwell::Error> {
//! let engine = stepwell_resources::add_kinds(stepwell::Engine::builder()).build()?;
//! let workflow = engine.load("my-agent").await?; // Its manifest may now have `kind = "llm"`.
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "index")]
pub mod index;
#[cfg(feature = "llm")]
mod llm;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(any(feature = "files", feature = "http", feature = "index-embedded", feature = "llm", feature = "mcp"))]
mod quantity;
#[cfg(feature = "sandbox")]
mod sandbox;

use stepwell::EngineBuilder;

/// Lets the engine's manifests declare every kind whose feature is on.
pub fn add_kinds(engine: EngineBuilder) -> EngineBuilder {
    #[cfg(feature = "files")]
    let engine = engine.resource_kind("files", files::open);
    #[cfg(feature = "index")]
    let engine = engine.resource_kind("index", index::open);
    #[cfg(feature = "mcp")]
    let engine = engine.resource_kind("mcp", mcp::open);
    #[cfg(feature = "sandbox")]
    let engine = engine.resource_kind("sandbox", sandbox::open);
    #[cfg(feature = "http")]
    let engine = engine.resource_kind("http", http::open);
    #[cfg(feature = "llm")]
    let engine = engine.resource_kind("llm", llm::open);
    engine
}
