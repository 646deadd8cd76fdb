//! The providers that the agent writes for.

use stepwell_sdk::data;

#[data]
#[derive(Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Aws,
    Azurerm,
    Google,
}

impl Provider {
    /// The first that a word of `topic` points to, or else aws.
    pub(crate) fn named_in(topic: &str) -> Self {
        let named = |word: &str| match word {
            "aws" | "amazon" | "ec2" | "eks" | "s3" => Some(Self::Aws),
            "azure" | "azurerm" | "aks" | "cosmos" | "cosmosdb" => Some(Self::Azurerm),
            "google" | "gcp" | "gce" | "gcs" | "gke" | "bigquery" => Some(Self::Google),
            _ => None,
        };
        topic.to_lowercase().split(|c: char| !c.is_alphanumeric()).find_map(named).unwrap_or(Self::Aws)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Azurerm => "azurerm",
            Self::Google => "google",
        }
    }

    pub(crate) fn source(self) -> String {
        format!("hashicorp/{}", self.name())
    }
}
