//! Builds each language's interpreter with its own toolchain, once, and keeps it in the cache.
//!
//! Each SDK has a build program, which installs its pinned toolchain and runs it. That is given our own sources, and a
//! script only by [`Engine::bake`].

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};
use stepwell_sandbox::Digest;

use super::Language;
use crate::{Engine, Error};

const WIT: &str = include_str!("../../embedded/wit/step.wit");

struct Toolchain {
    /// The SDK, and the interpreter's own sources.
    sources: [(&'static str, Dir<'static>); 2],
    /// The programs that it needs. The first runs `build`.
    programs: &'static [&'static str],
    build: &'static str,
    install: &'static str,
}

static PYTHON: Toolchain = Toolchain {
    sources: [
        ("stepwell", include_dir!("$CARGO_MANIFEST_DIR/embedded/python/stepwell")),
        ("interpreter", include_dir!("$CARGO_MANIFEST_DIR/embedded/python/interpreter")),
    ],
    programs: &["python3"],
    build: "interpreter/build.py",
    install: "Python 3.9 or later, with its `venv` module",
};

static JAVASCRIPT: Toolchain = Toolchain {
    sources: [
        ("stepwell", include_dir!("$CARGO_MANIFEST_DIR/embedded/js/stepwell")),
        ("interpreter", include_dir!("$CARGO_MANIFEST_DIR/embedded/js/interpreter")),
    ],
    programs: &["node", "npm"],
    build: "interpreter/build.mjs",
    install: "Node.js 20 or later, with npm",
};

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    let inner = folder.dirs().filter(|inner| !inner.path().ends_with("__pycache__"));
    let mut files: Vec<_> = folder.files().chain(inner.flat_map(files)).collect();
    files.sort_by_key(|file| file.path());
    files
}

impl Language {
    fn toolchain(self) -> &'static Toolchain {
        match self {
            Self::Python => &PYTHON,
            Self::JavaScript => &JAVASCRIPT,
        }
    }

    /// The files of its SDK's package `stepwell`, for a project to test its steps with.
    pub fn sdk(self) -> impl Iterator<Item = (&'static Path, &'static [u8])> {
        files(&self.toolchain().sources[0].1).into_iter().map(|file| (file.path(), file.contents()))
    }

    /// The name of its interpreter, which changes with all that goes into it.
    pub fn interpreter_name(self) -> &'static str {
        fn name(language: Language) -> String {
            let sources = language.toolchain().sources.iter().flat_map(|(_, folder)| files(folder));
            let all: Vec<_> = sources.map(File::contents).chain([WIT.as_bytes()]).collect();
            format!("stepwell-{language}-{:.16}.wasm", Digest::of(&all.concat()).to_string())
        }
        static NAMES: [LazyLock<String>; 2] =
            [LazyLock::new(|| name(Language::Python)), LazyLock::new(|| name(Language::JavaScript))];
        &NAMES[self as usize]
    }
}

impl Engine {
    /// Where `language`'s interpreter is, or will be once it has been set up.
    pub fn interpreter(&self, language: Language) -> Result<PathBuf, Error> {
        if let Some(given) = self.0.interpreters.get(&language) {
            return Ok(given.clone());
        }
        Ok(self.interpreters()?.join(language.interpreter_name()))
    }

    fn interpreters(&self) -> Result<PathBuf, Error> {
        let cache = self
            .0
            .cache
            .as_ref()
            .ok_or(Error::Host("scripts need a cache folder to keep their interpreter in".into()))?;
        // The toolchain in it is native code.
        let folder = cache.join("interpreters");
        if !(stepwell_sandbox::make_private(cache) && stepwell_sandbox::make_private(&folder)) {
            let cache = cache.display();
            return Err(Error::Host(format!(
                "scripts need a cache folder that only you can write to, and `{cache}` is not one"
            )));
        }
        Ok(folder)
    }

    /// Builds `language`'s interpreter unless it is in the cache, and gives its path. Loading a script does this too.
    ///
    /// That installs a pinned toolchain from PyPI or npm, so it needs the network, and `python3` or `npm`.
    pub async fn setup(&self, language: Language) -> Result<PathBuf, Error> {
        let path = self.interpreter(language)?;
        if !path.exists() && !self.0.interpreters.contains_key(&language) {
            self.build(language, None, path.clone()).await?;
        }
        Ok(path)
    }

    /// As [`Self::setup`] with no network: takes the interpreter from a folder that it was copied to.
    pub async fn setup_from(&self, language: Language, folder: &Path) -> Result<PathBuf, Error> {
        let (path, name) = (self.interpreter(language)?, language.interpreter_name());
        let failed = |error: std::io::Error| {
            let folder = folder.display();
            Error::Input(format!(
                "cannot take `{name}` from `{folder}`: {error}. Make it with `stepwell setup {language} --to DIR`"
            ))
        };
        let bytes: std::sync::Arc<[u8]> = fs::read(folder.join(name)).map_err(failed)?.into();
        let loaded = self.0.sandbox.load(Digest::of(&bytes), bytes.clone()).await;
        loaded.map_err(|error| Error::Component { name: name.into(), reason: error.to_string() })?;
        let copy = tempfile::NamedTempFile::new_in(path.with_file_name("")).map_err(failed)?;
        fs::write(&copy, bytes).and_then(|()| Ok(copy.persist(&path)?)).map_err(failed)?;
        Ok(path)
    }

    /// Makes a component at `to` of a script of your own and what it imports, so that their set-up is paid only once.
    ///
    /// The script's top level is run now, by the toolchain and with no limits. Never bake a stranger's.
    pub async fn bake(&self, script: &Path, to: &Path) -> Result<(), Error> {
        let language = Language::of(script)
            .ok_or_else(|| Error::Input(format!("`{}` is not a `.py` or `.js` file", script.display())))?;
        let script = script
            .canonicalize()
            .map_err(|error| Error::Input(format!("cannot read `{}`: {error}", script.display())))?;
        self.build(language, Some(script), to.into()).await
    }

    async fn build(&self, language: Language, script: Option<PathBuf>, to: PathBuf) -> Result<(), Error> {
        let tools = self.interpreters()?.join(format!("{language}-tools"));
        let built = tokio::task::spawn_blocking(move || build(language, &tools, script.as_deref(), &to)).await;
        built.map_err(|error| Error::Host(error.to_string()))?.map_err(|error| Error::Host(error.to_string()))
    }
}

fn build(language: Language, tools: &Path, script: Option<&Path>, to: &Path) -> std::io::Result<()> {
    let Toolchain { sources, programs, build, install } = language.toolchain();
    // Several processes may want it at once, and one is enough.
    let lock = fs::File::create(tools.with_extension("lock"))?;
    lock.lock()?;
    if script.is_none() && to.exists() {
        return Ok(());
    }
    for program in *programs {
        if Command::new(program).arg("--version").output().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Err(std::io::Error::other(format!(
                "the {language} toolchain needs `{program}`. Install {install}; or take the interpreter from another \
                 machine, with `stepwell setup {language} --to DIR` there and `--from DIR` here"
            )));
        }
    }
    let work = tempfile::tempdir_in(tools.with_file_name(""))?;
    let named = sources.iter().flat_map(|(name, folder)| {
        files(folder).into_iter().map(move |file| (Path::new(name).join(file.path()), file.contents()))
    });
    for (path, contents) in named.chain([("wit/step.wit".into(), WIT.as_bytes())]) {
        let path = work.path().join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, contents)?;
    }
    let (built, mut command) = (work.path().join("built.wasm"), Command::new(programs[0]));
    command
        .current_dir(&work)
        .args([build, "--wit", "wit", "--out", "built.wasm", "--tools"])
        .arg(std::path::absolute(tools)?);
    let output =
        command.args(script.iter().flat_map(|script| [Path::new("--script"), script])).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let end = &said[said.ceil_char_boundary(said.len().saturating_sub(4000))..];
        return Err(std::io::Error::other(format!("the {language} toolchain failed:\n{}", end.trim())));
    }
    // By a rename, so that nobody loads half of it.
    let whole = tempfile::NamedTempFile::new_in(Path::new(".").join(to.with_file_name("")))?;
    fs::copy(built, &whole)?;
    whole.persist(to)?;
    Ok(())
}
