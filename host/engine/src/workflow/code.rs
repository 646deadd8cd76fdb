//! Reads a component, checks it against its pin, and has it compiled.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::sync::Arc;

use stepwell_sandbox::{Code, Digest, LoadError};

use crate::{Component, Engine, Limit};

/// An error goes on from the component's name.
pub async fn load(engine: &Engine, component: &Component) -> Result<(Arc<Code>, Digest, Arc<[u8]>), String> {
    let limits = &engine.0.limits;
    let past = |what: String, limit: Limit| crate::Failure::past(limit, limits.get(limit), what).message;
    let place = component.path.as_ref().map(|path| format!("(`{}`) ", path.display())).unwrap_or_default();

    let (source, most) = (component.clone(), limits.get(Limit::ComponentSize));
    let read = tokio::task::spawn_blocking(move || read(&source, most)).await.map_err(|error| error.to_string())?;
    let (bytes, digest) = match read {
        Ok(Some(read)) => read,
        Ok(None) => return Err(past(format!("{place}is too large"), Limit::ComponentSize)),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(format!("{place}cannot be read: {error}")),
        Err(_) if component.build.is_some() => {
            return Err(format!("{place}has not been built. Run `stepwell build`, or add `--build`"));
        }
        Err(_) => return Err(format!("{place}does not exist. Build it, or mend its `path`")),
    };
    if let Some(pin) = component.sha256.as_ref().filter(|pin| !pin.trim().eq_ignore_ascii_case(&digest.to_string())) {
        return Err(format!(
            "{place}has the SHA-256 {digest}, but is pinned to {pin}. If you trust it, change `sha256`"
        ));
    }
    match engine.0.sandbox.load(digest, bytes.clone()).await {
        Ok(code) => Ok((code, digest, bytes)),
        Err(error @ LoadError::TimedOut) => Err(past(format!("{place}{error}"), Limit::CompileTimeout)),
        Err(error) => Err(format!("{place}{error}")),
    }
}

/// `None` if it has more than `most` bytes.
fn read(component: &Component, most: u64) -> std::io::Result<Option<(Arc<[u8]>, Digest)>> {
    let bytes = match (&component.bytes, &component.path) {
        (Some(bytes), _) => bytes.clone(),
        (None, path) => {
            let file = File::open(path.as_ref().ok_or(ErrorKind::NotFound)?)?;
            let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most + 1) as usize);
            file.take(most + 1).read_to_end(&mut bytes)?;
            bytes.into()
        }
    };
    Ok((bytes.len() as u64 <= most).then(|| (bytes.clone(), Digest::of(&bytes))))
}
