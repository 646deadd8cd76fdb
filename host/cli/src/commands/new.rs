//! `stepwell new`: a project from a template, with its own copy of the SDK, so that it needs no registry to have ours.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueEnum};
use include_dir::{Dir, include_dir};
use stepwell::Language;

use crate::Exit;
use crate::terminal::{Format, print_json, say};

#[derive(Args)]
pub struct NewArgs {
    /// The folder to make
    pub name: PathBuf,
    /// The language of its steps
    #[arg(long, value_enum, default_value_t = ProjectLanguage::Rust)]
    pub lang: ProjectLanguage,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ProjectLanguage {
    Rust,
    Python,
    Js,
}

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded/templates");
static RUST_SDK: [(&str, Dir); 3] = [
    ("guest-sdk/rust/src", include_dir!("$CARGO_MANIFEST_DIR/embedded/sdk")),
    ("guest-sdk/macros/src", include_dir!("$CARGO_MANIFEST_DIR/embedded/macros")),
    ("guest-sdk/rust/wit", include_dir!("$CARGO_MANIFEST_DIR/embedded/wit")),
];

type Files = Vec<(PathBuf, Vec<u8>)>;

pub fn new(NewArgs { name: folder, lang }: &NewArgs, format: Format) -> Result<Exit> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    ensure!(is_plain, "`{name}` cannot name a project. Use letters, digits, `-` and `_`, and begin with a letter");
    let is_free = !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "`{}` exists already. Give a new or an empty folder", folder.display());

    let (template, sdk, test) = match lang {
        ProjectLanguage::Rust => ("rust", rust_sdk()?, "cargo test"),
        ProjectLanguage::Python => ("python", script_sdk(Language::Python, "stepwell"), "pytest"),
        // The second copy is what `npm install` would make of the first.
        ProjectLanguage::Js => (
            "js",
            ["sdk", "node_modules/stepwell"].map(|place| script_sdk(Language::JavaScript, place)).concat(),
            "node --test",
        ),
    };
    let own = files(&TEMPLATES).into_iter().filter_map(|(path, text)| {
        // Under their real names, cargo and git would act on these where they lie.
        let path = path.strip_prefix(template).ok()?.to_str()?.trim_end_matches(".template").into();
        Some((path, String::from_utf8(text).ok()?.replace("PROJECT_NAME", name).into()))
    });
    for (path, contents) in own.chain(sdk) {
        let path = folder.join(path);
        let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, contents));
        written.with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    match format {
        Format::Json => print_json(&serde_json::json!({ "path": folder }))?,
        Format::Text => {
            say(format_args!("made {}. In it, try `{test}` and the command in its README.md", folder.display()))
        }
    }
    Ok(Exit::Success)
}

fn files(folder: &Dir) -> Files {
    let own = folder.files().map(|file| (file.path().into(), file.contents().into()));
    own.chain(folder.dirs().filter(|inner| !inner.path().ends_with("__pycache__")).flat_map(files)).collect()
}

fn script_sdk(language: Language, place: &str) -> Files {
    language.sdk().map(|(path, contents)| (Path::new(place).join(path), contents.into())).collect()
}

/// The SDK's two crates under `sdk/`, in a workspace that has only them.
fn rust_sdk() -> Result<Files> {
    let mut root: toml::Table = include_str!("../../embedded/workspace.toml").parse()?;
    let Some(toml::Value::Table(mut workspace)) = root.remove("workspace") else { unreachable!("it is a workspace") };
    workspace.remove("default-members");
    workspace.insert("members".into(), vec!["guest-sdk/*"].into());
    let manifests = [
        ("Cargo.toml", toml::Table::from_iter([("workspace".into(), workspace.into())]).to_string()),
        ("guest-sdk/rust/Cargo.toml", include_str!("../../embedded/sdk.toml").into()),
        ("guest-sdk/macros/Cargo.toml", include_str!("../../embedded/macros.toml").into()),
    ];
    let sources = RUST_SDK.iter().flat_map(|(place, folder)| {
        files(folder).into_iter().map(move |(path, text)| (Path::new(place).join(path), text))
    });
    let all = manifests.into_iter().map(|(path, text)| (path.into(), text.into())).chain(sources);
    Ok(all.map(|(path, contents): (PathBuf, _)| (Path::new("sdk").join(path), contents)).collect())
}
