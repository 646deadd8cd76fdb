//! Reads JSON, YAML, TOML and HCL files as JSON documents, and finds places in them.
//!
//! This is plumbing of Stepwell's. Only what `stepwell-validate` exports again is a promise.
//!
//! ```
//! use stepwell_documents::{Bounds, File, Format, Place};
//!
//! let bounds = Bounds { size: 1 << 20, depth: 100 };
//! let file = File::read(b"kind: Service\nports:\n  - 80\n", Format::of("web.yaml".as_ref()), bounds)?;
//! let document = file.document(0);
//! assert_eq!(document.data().unwrap().get(), r#"{"kind":"Service","ports":[80]}"#);
//! assert_eq!(document.locate(&["ports".into(), 0.into()]), Place { line: 3, column: 5 });
//! # Ok::<(), stepwell_documents::ReadError>(())
//! ```
//!
//! No file is trusted: time and memory are linear in its length and in [`Bounds::size`], and the stack is bounded.
//!
//! The data is JSON that Python, JavaScript and `serde_json` all accept. What they would not becomes a string:
//! `"inf"`, `"-inf"` and `"nan"`, and a whole number of more than 308 digits. A lone surrogate becomes U+FFFD.

#![warn(missing_docs)]

mod bounds;
mod error;
mod file;
mod format;
mod formats;
mod scalars;
mod text;
mod tree;
mod writer;

pub use bounds::Bounds;
pub use error::ReadError;
pub use file::{Document, File};
pub use format::Format;
pub use text::{Place, Text};
