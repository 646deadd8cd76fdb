//! Reads `stepwell.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use stepwell_core::text::did_you_mean;

use super::{Component, Manifest, Mount};
use crate::Error;

const FILE_NAME: &str = "stepwell.toml";
const MOST_BYTES: u64 = 4 << 20;

impl Manifest {
    /// Reads a manifest, or a folder's `stepwell.toml`. Any other file is taken for one bare component, with no grants.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |path: &Path, reason: String| Error::Manifest { path: path.into(), reason };
        let file = if path.is_dir() { path.join(FILE_NAME) } else { path.into() };
        if !file.exists() {
            let what = if path.is_dir() { "this folder has no `stepwell.toml`" } else { "no such file or folder" };
            return Err(failed(
                path,
                format!("{what}. Give a folder with a manifest, a manifest, or a `.wasm`, `.py` or `.js` file"),
            ));
        }
        if !file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Ok(Component::from_path(file).into());
        }
        let mut text = String::new();
        match std::fs::File::open(&file).and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text)) {
            Ok(length) if length as u64 > MOST_BYTES => Err("a manifest is at most 4 MiB".into()),
            Ok(_) => Self::parse(&text, file.parent().unwrap_or(Path::new("")))
                .map(|read| Self { source: Some(file.clone()), ..read }),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Err("it is not UTF-8 text. Save it as UTF-8".into())
            }
            Err(error) => Err(error.to_string()),
        }
        .map_err(|reason| failed(&file, reason))
    }

    /// Reads the text of a manifest, whose paths are relative to `folder`.
    pub fn from_toml(text: &str, folder: impl AsRef<Path>) -> Result<Self, Error> {
        Self::parse(text, folder.as_ref()).map_err(|reason| Error::Manifest { path: FILE_NAME.into(), reason })
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let mut manifest: Self = toml::from_str(text).map_err(|error| explain(text, &error))?;
        if manifest.components.is_empty() {
            return Err("it has no component. Add `[components.NAME]`, with `path = \"NAME.wasm\"` under it".into());
        }
        if let Some((name, _)) = manifest.components.iter().find(|(_, component)| component.path.is_none()) {
            return Err(format!("`[components.{name}]` has no `path`. Add `path = \"{name}.wasm\"`"));
        }
        if let Some((name, _)) = manifest.components.iter().find(|(_, component)| component.script.is_some()) {
            return Err(format!("unknown key `script` under `[components.{name}]`. Give a script's file as `path`"));
        }
        // These say what a step needs. Here they would read as grants to that step alone, and be none.
        if let Some((name, _)) =
            manifest.steps.iter().find(|(_, step)| step.resources.is_some() || step.mounts.is_some())
        {
            return Err(format!(
                "`[steps.{name}]` has `resources` or `mounts`, but those are granted to all of a component's steps. Put \
                 them under `[components.NAME]`"
            ));
        }
        let components =
            manifest.components.values_mut().flat_map(|component| [&mut component.path, &mut component.build]);
        for path in components.chain(manifest.mounts.values_mut().map(|mount| &mut mount.path)).flatten() {
            *path = folder.join(&*path);
        }
        manifest.folder = std::path::absolute(Path::new(".").join(folder)).map_err(|error| error.to_string())?;
        if manifest.name.is_empty() {
            let folder = Path::new(".").join(folder).canonicalize().unwrap_or_default();
            manifest.name = folder.file_name().map_or("workflow".into(), |name| name.to_string_lossy().into());
        }
        Ok(manifest)
    }
}

fn explain(text: &str, error: &toml::de::Error) -> String {
    let place = error.span().and_then(|span| text.get(..span.start)).map(|before| before.split('\n').count());
    let place = place.map(|line| format!("line {line}: ")).unwrap_or_default();
    // Only a stored run's manifest has this key.
    format!("{place}{}", reword(&error.message().replace(", `script`", "")))
}

/// serde gives the keys that it expected only as words, each in backticks after the one that it found.
pub fn reword(message: &str) -> String {
    let Some(names) = message.strip_prefix("unknown field ") else { return message.trim_end().into() };
    let names: Vec<_> = names.split('`').skip(1).step_by(2).collect();
    let (found, known) = names.split_first().unwrap_or((&"", &[]));
    match did_you_mean(found, known) {
        hint if hint.is_empty() => format!("unknown key `{found}`; the keys here are `{}`", known.join("`, `")),
        hint => format!("unknown key `{found}`{hint}"),
    }
}

/// serde would quote a value that is not a table, and here that may be a secret.
pub fn resources<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Map<String, Value>>, D::Error> {
    serde_json::from_value(Value::deserialize(deserializer)?)
        .map_err(|_| serde::de::Error::custom("each resource is a table of its own, such as `[resources.llm]`"))
}

/// Each mount is a table, or just its path.
pub fn mounts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Mount>, D::Error> {
    struct Either(Mount);

    impl<'de> Visitor<'de> for Either {
        type Value = Self;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a folder's path, or a table with `path` and `only`")
        }

        fn visit_str<E>(self, path: &str) -> Result<Self, E> {
            Ok(Self(Mount::new(path)))
        }

        fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self, A::Error> {
            Mount::deserialize(MapAccessDeserializer::new(table)).map(Self)
        }
    }

    impl<'de> Deserialize<'de> for Either {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_any(Self(Mount::default()))
        }
    }

    let mounts = BTreeMap::<String, Either>::deserialize(deserializer)?;
    Ok(mounts.into_iter().map(|(name, Either(mount))| (name, mount)).collect())
}
