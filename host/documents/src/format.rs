//! Which format a file's name stands for.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// How a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// Strict RFC 8259.
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    /// YAML 1.2 with the core schema and merge keys.
    Yaml,
    /// TOML 1.1.
    Toml,
    /// HCL's native syntax.
    Hcl,
    /// Text with no data.
    Text,
}

impl Format {
    /// The format of a file with this name, in any case. Defaults to [`Format::Text`]. Does not look at the file.
    pub fn of(path: &Path) -> Format {
        let name = lowercase_name(path);
        match name.as_str() {
            "pipfile.lock" | "composer.lock" | "flake.lock" | "deno.lock" => return Self::Json,
            ".babelrc" | ".jshintrc" | ".swcrc" | "bun.lock" => return Self::Jsonc,
            ".clang-format" | ".clang-tidy" | ".yamllint" | "chart.lock" | "citation.cff" => return Self::Yaml,
            "cargo.lock" | "pipfile" | "poetry.lock" | "pdm.lock" | "uv.lock" => return Self::Toml,
            _ => {}
        }
        match name.rsplit_once('.').unwrap_or_default() {
            (stem, "json") if allows_comments(stem, path) => Self::Jsonc,
            (_, "json" | "geojson" | "ipynb" | "jsonld" | "sarif" | "tfstate" | "webmanifest") => Self::Json,
            (_, "jsonc" | "code-snippets" | "code-workspace") => Self::Jsonc,
            (_, "yaml" | "yml") => Self::Yaml,
            (_, "toml") => Self::Toml,
            (_, "hcl" | "nomad" | "tf" | "tfbackend" | "tfvars" | "tofu") => Self::Hcl,
            _ => Self::Text,
        }
    }
}

/// Whether the tool that owns this `.json` file reads comments in it.
fn allows_comments(stem: &str, path: &Path) -> bool {
    const STEMS: [&str; 10] = [
        ".babelrc",
        ".devcontainer",
        ".eslintrc",
        ".oxlintrc",
        "api-extractor",
        "deno",
        "devcontainer",
        "language-configuration",
        "tslint",
        "typedoc",
    ];
    STEMS.contains(&stem)
        || ["tsconfig", "jsconfig", "appsettings"].iter().any(|prefix| stem.starts_with(prefix))
        || path.parent().is_some_and(|folder| lowercase_name(folder) == ".vscode")
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
