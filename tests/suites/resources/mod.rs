//! The kinds of resources, each against its real counterpart.

mod workflow;
#[cfg(unix)]
mod declared;
mod files;
#[cfg(unix)]
mod mcp;
mod index;
mod sandbox;
mod clients;
mod http;
mod llm;
