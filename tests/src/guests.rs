//! Builds real components from source, as `stepwell build` does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use stepwell::{Engine, EngineBuilder, Language, Manifest};

/// The repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A folder under cargo's target folder, which lasts from one test run to the next.
pub fn scratch(name: &str) -> PathBuf {
    let executable = std::env::current_exe().unwrap();
    executable.ancestors().nth(3).unwrap().join("tmp").join(name)
}

/// An engine whose compiled code is shared by all tests, and kept out of the user's cache.
///
/// To try an interpreter without rebuilding the engine, name it in `STEPWELL_INTERPRETER_PYTHON` or `_JS`.
pub fn engine() -> EngineBuilder {
    let given = |language: Language| {
        let variable = format!("STEPWELL_INTERPRETER_{}", language.to_string().to_uppercase());
        Some((language, std::env::var_os(variable)?))
    };
    let interpreters = [Language::Python, Language::JavaScript].into_iter().filter_map(given);
    interpreters
        .fold(stepwell_resources::add_kinds(Engine::builder()).cache(scratch("cache")), |engine, (language, path)| {
            engine.interpreter(language, path)
        })
}

/// The component that is built from `tests/guests/NAME`.
pub fn guest(name: &str) -> PathBuf {
    build(&root().join("tests/guests").join(name))
}

/// The file `tests/guests/scripts/NAME`.
pub fn script(name: &str) -> PathBuf {
    root().join("tests/guests/scripts").join(name)
}

/// Builds the components of `steps/NAME` and of its children, and gives that folder.
pub fn build_workflow(name: &str) -> PathBuf {
    let folder = root().join("steps").join(name);
    let manifest = Manifest::open(&folder).unwrap();
    for (_, project, path) in manifest.descendants().iter().chain([&manifest]).flat_map(Manifest::projects) {
        let built = tempfile::NamedTempFile::new_in(path.parent().unwrap()).unwrap();
        std::fs::copy(build(project), &built).unwrap();
        built.persist(path).unwrap();
    }
    folder
}

fn build(project: &Path) -> PathBuf {
    static BUILT: Mutex<BTreeMap<PathBuf, PathBuf>> = Mutex::new(BTreeMap::new());
    let build = || {
        let output = Command::new(env!("CARGO"))
            .args(["build", "--lib", "--target", "wasm32-wasip2", "--profile", "stepwell"])
            .arg("--message-format=json-render-diagnostics")
            .current_dir(project)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
        let files = messages.flat_map(|message| message.unwrap()["filenames"].as_array().cloned().unwrap_or_default());
        files.filter_map(|file| Some(file.as_str().filter(|name| name.ends_with(".wasm"))?.into())).last().unwrap()
    };
    BUILT.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).entry(project.into()).or_insert_with(build).clone()
}
