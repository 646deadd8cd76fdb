//! Reads a component or a script, checks it against its pin, and has its code compiled.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use stepwell_sandbox::{Code, Digest, LoadError};

use crate::script::Script;
use crate::store::Blob;
use crate::{Component, Engine, Language, Limit};

pub struct Program {
    pub code: Arc<Code>,
    /// The component, which for a script is its interpreter.
    pub component: Blob,
    pub script: Option<Arc<Script>>,
    /// That of what the operator gave: the component, or the script.
    pub digest: Digest,
}

/// An error goes on from the component's name.
pub async fn load(engine: &Engine, component: &Component) -> Result<Program, String> {
    let limits = &engine.0.limits;
    let past = |what: String, limit: Limit| crate::Failure::past(limit, limits.get(limit), what).message;
    let place = component.path.as_ref().map(|path| format!("(`{}`) ", path.display())).unwrap_or_default();

    let given = match read(component, limits.get(Limit::ComponentSize)).await {
        Ok(Some(given)) => given,
        Ok(None) => return Err(past(format!("{place}is too large"), Limit::ComponentSize)),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(format!("{place}cannot be read: {error}")),
        Err(_) if component.build.is_some() => {
            return Err(format!("{place}has not been built. Run `stepwell build`, or add `--build`"));
        }
        Err(_) => return Err(format!("{place}does not exist. Build it, or mend its `path`")),
    };
    let digest = Digest::from(given.digest);
    if let Some(pin) = component.sha256.as_ref().filter(|pin| !pin.trim().eq_ignore_ascii_case(&digest.to_string())) {
        return Err(format!(
            "{place}has the SHA-256 {digest}, but is pinned to {pin}. If you trust it, change `sha256`"
        ));
    }

    let from_file = component.path.as_deref().and_then(|path| {
        let (language, name) = (Language::of(path)?, path.file_name()?.to_string_lossy().into());
        Some(String::from_utf8(given.bytes.to_vec()).map(|text| Arc::new(Script { language, name, text })))
    });
    let from_file = from_file.transpose().map_err(|_| format!("{place}is not UTF-8 text. Save it as UTF-8"))?;
    let script = component.script.clone().or(from_file);
    let compile =
        async |component: Blob| match engine.0.sandbox.load(component.digest.into(), component.bytes.clone()).await {
            Ok(code) => Ok((component, code)),
            Err(error @ LoadError::TimedOut) => Err(past(format!("{place}{error}"), Limit::CompileTimeout)),
            Err(error) => Err(format!("{place}{error}")),
        };
    let (component, code) = match &script {
        // A stored run brings the interpreter that it began with.
        Some(script) if component.bytes.is_none() => {
            let load = async {
                let lacks = |error: &dyn std::fmt::Display| format!("{place}has no interpreter: {error}");
                engine.setup(script.language).await.map_err(|error| lacks(&error))?;
                compile(interpreter(engine, script.language).await.map_err(|error| lacks(&error))?).await
            };
            engine.0.interpreter_code[script.language as usize].get_or_try_init(|| load).await?.clone()
        }
        _ => compile(given).await?,
    };
    let digest = script.as_ref().map_or(digest, |script| Digest::of(script.text.as_bytes()));
    Ok(Program { code, component, script, digest })
}

/// `language`'s interpreter, which this does not build.
pub async fn interpreter(engine: &Engine, language: Language) -> std::io::Result<Blob> {
    if let Some((blob, _)) = engine.0.interpreter_code[language as usize].get() {
        return Ok(blob.clone());
    }
    let path = engine.interpreter(language).map_err(std::io::Error::other)?;
    let is_in_cache = !engine.0.interpreters.contains_key(&language);
    let read = move || {
        let bytes = read_file(&path, u32::MAX.into())?.ok_or(ErrorKind::FileTooLarge)?;
        let digest = if is_in_cache { Digest::of_private(&path, &bytes) } else { Digest::of(&bytes) };
        Ok(Blob { digest: digest.into(), bytes })
    };
    tokio::task::spawn_blocking(read).await?
}

/// Its bytes, or else its script's, or else its file's. `None` if there are more than `most`.
async fn read(component: &Component, most: u64) -> std::io::Result<Option<Blob>> {
    let text = || component.script.as_ref().map(|script| script.text.as_bytes().into());
    let (bytes, path, digest) = (component.bytes.clone().or_else(text), component.path.clone(), component.digest);
    let read = move || {
        let bytes = match bytes {
            Some(bytes) => Some(bytes).filter(|bytes| bytes.len() as u64 <= most),
            None => read_file(&path.ok_or(ErrorKind::NotFound)?, most)?,
        };
        Ok(bytes.map(|bytes| Blob { digest: digest.unwrap_or_else(|| Digest::of(&bytes).into()), bytes }))
    };
    tokio::task::spawn_blocking(read).await?
}

/// `None` if it has more than `most` bytes.
fn read_file(path: &Path, most: u64) -> std::io::Result<Option<Arc<[u8]>>> {
    let mut file = File::open(path)?;
    let Some(room) = most.checked_sub(file.metadata()?.len()) else { return Ok(None) };
    // Read in place, since a `Vec` would be copied into the `Arc`.
    let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, (most - room) as usize).collect();
    file.read_exact(Arc::make_mut(&mut bytes))?;
    // A pipe has more than its length says.
    let mut rest = Vec::new();
    Ok(match file.take(room.saturating_add(1)).read_to_end(&mut rest)? as u64 {
        0 => Some(bytes),
        more => (more <= room).then(|| [&bytes[..], &rest].concat().into()),
    })
}
