//! The kinds of resources, each against its real counterpart.

mod clients;
#[cfg(unix)]
mod declared;
mod files;
mod http;
mod index;
mod llm;
#[cfg(unix)]
mod mcp;
mod sandbox;
mod workflow;
