//! Provider schemas, reduced to the names that a block takes.

mod catalog;
mod outline;
mod reduce;
mod table;

pub use catalog::Catalog;
pub use reduce::{SchemaError, reduce};
pub use table::Table;
pub(crate) use table::{Entry, Form, Need, Shape};

pub(crate) const BUILT_IN: &str = "terraform.io/builtin/terraform";

/// A provider's source address in lower case, without the host of either public registry.
pub(crate) fn normal_source(source: &str) -> String {
    let source = source.to_lowercase();
    let hosts = ["registry.opentofu.org/", "registry.terraform.io/"];
    let source = hosts.iter().find_map(|host| source.strip_prefix(host)).unwrap_or(&source);
    if source.contains('/') { source.into() } else { format!("hashicorp/{source}") }
}
