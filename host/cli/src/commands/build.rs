//! `stepwell build`: the only place that runs a project's build tools.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde::Deserialize;
use serde_json::json;
use stepwell::{Engine, Language, Manifest};

use crate::Exit;
use crate::context::Keep;
use crate::terminal::{Format, print_json, say};

#[derive(Args)]
pub struct BuildArgs {
    /// A folder with a stepwell.toml, or a manifest
    #[arg(default_value = ".")]
    pub workflow: PathBuf,
}

const TARGET: &str = "wasm32-wasip2";

/// A profile of our own leaves the project's alone. Line tables give backtraces their files and lines.
const PROFILE: [&str; 5] =
    ["inherits='release'", "lto=true", "codegen-units=1", "debug='line-tables-only'", "strip=false"];

/// The part of a line of cargo's JSON output that names what was built.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub async fn build(args: &BuildArgs, context: &crate::context::Context) -> Result<Exit> {
    let manifests = family(&Manifest::open(&args.workflow)?);
    let projects = || manifests.iter().flat_map(Manifest::projects);
    ensure!(
        projects().next().is_some(),
        "nothing in `{}` has a project to build. Put `build = \"FOLDER\"` under a component of its manifest",
        args.workflow.display()
    );
    build_projects(&context.engine([], Keep::Nothing)?, &manifests).await?;
    if context.format == Format::Json {
        let built: Vec<_> = projects().map(|(name, _, path)| json!({ "name": name, "path": path })).collect();
        print_json(&json!({ "components": built }))?;
    }
    Ok(Exit::Success)
}

/// What comes before loading: building if that was asked for, and saying so if an interpreter must be built.
pub async fn prepare(engine: &Engine, manifests: &[Manifest], build: bool) -> Result<()> {
    let all: Vec<_> = manifests.iter().flat_map(family).collect();
    if build {
        build_projects(engine, &all).await?;
    }
    let languages: std::collections::BTreeSet<_> = all.iter().flat_map(Manifest::languages).collect();
    languages.into_iter().try_for_each(|language| super::setup::announce(engine, language))
}

fn family(manifest: &Manifest) -> Vec<Manifest> {
    [manifest.clone()].into_iter().chain(manifest.descendants()).collect()
}

async fn build_projects(engine: &Engine, manifests: &[Manifest]) -> Result<()> {
    for (name, project, path) in manifests.iter().flat_map(Manifest::projects) {
        ensure!(
            Language::of(path).is_none(),
            "building component `{name}` would overwrite the script `{}`. Give it a `path` that ends in `.wasm`",
            path.display()
        );
        std::fs::create_dir_all(Path::new(".").join(path.with_file_name("")))?;
        let built = match Language::of(project) {
            Some(_) => engine.bake(project, path).await.map_err(Into::into),
            None => cargo(project).and_then(|built| install(&built, path)),
        };
        built.with_context(|| format!("cannot build component `{name}`"))?;
        say(format_args!("built {}", path.display()));
    }
    Ok(())
}

/// Builds the crate in `project`, and gives the component that came of it.
fn cargo(project: &Path) -> Result<PathBuf> {
    let Ok(cargo_toml) = project.join("Cargo.toml").canonicalize() else {
        bail!(
            "`{}` has no `Cargo.toml`. Point `build` at the folder of a Rust crate, or at a script",
            project.display()
        );
    };
    let missing = "cannot run the Rust toolchain. Install it from https://rustup.rs";
    let libraries =
        Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).current_dir(project).output();
    let libraries = libraries.context(missing)?.stdout;
    let has_target = Path::new(String::from_utf8_lossy(&libraries).trim()).is_dir();
    ensure!(has_target, "the `{TARGET}` target is not installed. Run `rustup target add {TARGET}`");

    let output = Command::new("cargo")
        .args([
            "build",
            "--lib",
            "--target",
            TARGET,
            "--profile",
            "stepwell",
            "--message-format=json-render-diagnostics",
        ])
        .args(PROFILE.map(|setting| format!("--config=profile.stepwell.{setting}")))
        .arg("--manifest-path")
        .arg(&cargo_toml)
        .current_dir(project)
        .stderr(Stdio::inherit())
        .output()
        .context(missing)?;
    ensure!(output.status.success(), "cargo failed, for the reasons above");
    let artifacts = output.stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let mut files =
        artifacts.filter(|built: &Artifact| built.manifest_path == cargo_toml).flat_map(|built| built.filenames);
    files
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo made no `.wasm` file. Put `crate-type = [\"cdylib\"]` under `[lib]` in its `Cargo.toml`")
}

/// By a rename, so that a host which loads it meanwhile gets the old one or the new.
fn install(built: &Path, path: &Path) -> Result<()> {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&std::fs::read(built)?)?;
    file.as_file().set_permissions(built.metadata()?.permissions())?;
    file.persist(path).with_context(|| format!("cannot write `{}`", path.display()))?;
    Ok(())
}
