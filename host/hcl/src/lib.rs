//! Reads HCL, in its native and JSON syntaxes, into one small tree with positions.
//!
//! This is plumbing of Stepwell's, for its documents and its Terraform rules, and may change in any release.
//!
//! ```
//! let body = stepwell_hcl::parse(r#"variable "region" { default = "eu" }"#, Default::default()).unwrap();
//! assert_eq!(body.blocks[0].label(0), "region");
//! ```
//!
//! The tree is for static checks, not for evaluation: it keeps literals, references and scopes, and forgets operators.
//! Time and memory are linear in the text, and nesting is bounded by [`MAX_DEPTH`].
//!
//! [`parse_data`] reads the native syntax as plain data instead, into a tree of the caller's.

mod body;
mod cursor;
mod data;
mod expression;
mod json;
mod template;
mod tree;

pub use body::parse;
pub use data::{Builder, Data, Scalar, parse_data};
pub use json::{json_bodies, parse_json};
pub use tree::{Attribute, Block, Body, Expr, For, Kind, MAX_DEPTH, ParseError, Pos};
