//! The manual's Rust examples, as doctests. Its other examples are run by `host/cli/tests/cli/manual.rs`.

// Rustdoc does not know that harness's marks, such as `file=NAME`.
#![allow(rustdoc::invalid_codeblock_attributes)]

#[doc = include_str!("../../README.md")]
struct Readme;

#[doc = include_str!("../../docs/checks.md")]
struct Checks;

#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;

#[doc = include_str!("../../docs/resources.md")]
struct Resources;

#[doc = include_str!("../../docs/resources/clients.md")]
struct Clients;

#[doc = include_str!("../../docs/resources/sandbox.md")]
struct Sandbox;
