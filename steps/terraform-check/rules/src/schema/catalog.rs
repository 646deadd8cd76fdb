//! The schemas that a check can use.

use std::collections::BTreeMap;

use super::{BUILT_IN, Table};

const SHIPPED: [(&str, &str); 6] = [
    ("hashicorp/aws", include_str!("../../../schemas/aws.txt")),
    ("hashicorp/azurerm", include_str!("../../../schemas/azurerm.txt")),
    ("hashicorp/google", include_str!("../../../schemas/google.txt")),
    ("hashicorp/null", include_str!("../../../schemas/null.txt")),
    ("hashicorp/random", include_str!("../../../schemas/random.txt")),
    (BUILT_IN, include_str!("../../../schemas/terraform.txt")),
];

/// A table for each provider, by its source address.
pub struct Catalog {
    tables: BTreeMap<String, Table>,
}

impl Catalog {
    pub fn shipped() -> Self {
        Self { tables: SHIPPED.into_iter().map(|(source, text)| (source.into(), Table::new(text))).collect() }
    }

    /// Adds tables, given as text, in place of any for the same providers.
    #[must_use]
    pub fn with(mut self, tables: BTreeMap<String, String>) -> Self {
        self.tables.extend(tables.into_iter().map(|(source, text)| (source, Table::new(text))));
        self
    }

    /// By an address such as `hashicorp/aws`.
    pub fn get(&self, source: &str) -> Option<&Table> {
        self.tables.get(source)
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = (&str, &Table)> {
        self.tables.iter().map(|(source, table)| (source.as_str(), table))
    }
}
