//! Puts a value into a form that fits a Temporal payload: as it is, compressed, or in shared storage.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stepwell::Error;
use stepwell::detached::Digest;
use temporalio_client::Url;

/// The most bytes that one value takes in a history. A payload holds at most four, and Temporal allows it 2 MB.
pub const LARGEST: usize = 400_000;
/// The same where there is shared storage, so that histories stay short.
const LARGEST_BESIDE_STORAGE: usize = 16_000;
/// A shorter value stays legible in Temporal's own tools.
const PLAIN: usize = 1000;

/// A value's JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Packed {
    Json(String),
    /// In base64.
    Zstd(String),
    /// Compressed, at `RUN/DIGEST`.
    Shared {
        run: String,
        digest: String,
    },
}

#[derive(Debug)]
pub enum Unpackable {
    /// No other try would do better. The message names what, and the remedy.
    TooLarge(String),
    Failed(Error),
}

#[derive(Clone, Default)]
pub struct Packer(Option<(Arc<dyn ObjectStore>, Path)>);

impl Packed {
    /// What it takes in a payload.
    pub fn size(&self) -> usize {
        match self {
            Self::Json(text) => 2 * text.len(),
            Self::Zstd(text) => text.len(),
            Self::Shared { run, digest } => run.len() + digest.len(),
        }
    }

    /// For a value that is known to be small.
    pub fn plain(value: &impl Serialize) -> Self {
        Self::Json(json(value))
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all that a run holds has a JSON form")
}

impl Packer {
    /// `place` is a folder, or a URL that `object_store` knows. Credentials come from that provider's usual variables.
    #[expect(deprecated, reason = "the provider with post-quantum key exchange is a large C build")]
    pub fn with_storage(place: &str) -> Result<Self, Error> {
        let failed =
            |error: &dyn std::fmt::Display| Error::Input(format!("the shared storage cannot be used: {error}"));
        let url = Url::parse(place).ok().filter(|_| place.contains("://"));
        let (store, prefix) = match url.as_ref().filter(|url| url.scheme() != "file") {
            Some(url) if url.password().is_some() || url.query().is_some() => {
                return Err(failed(&"its URL may hold no password and no query. Give credentials in variables"));
            }
            Some(url) if url.scheme() == "memory" => {
                return Err(failed(&"no other process can read this one's memory"));
            }
            Some(url) => {
                // This fails only if the program has chosen a provider already.
                rustls::crypto::ring::default_provider().install_default().ok();
                let variables = std::env::vars_os()
                    .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                    .filter(|(name, _)| ["AWS_", "AZURE_", "GOOGLE_"].iter().any(|prefix| name.starts_with(prefix)));
                object_store::parse_url_opts(url, variables).map_err(|error| failed(&error))?
            }
            None => {
                let folder = url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| place.into());
                let store = LocalFileSystem::new_with_prefix(folder).map_err(|error| failed(&error))?;
                (Box::new(store.with_fsync(true)) as _, Path::default())
            }
        };
        Ok(Self(Some((store.into(), prefix))))
    }

    pub fn has_storage(&self) -> bool {
        self.0.is_some()
    }

    /// Checks that the storage can be written and read.
    pub async fn probe(&self) -> Result<(), Error> {
        let Some((store, prefix)) = &self.0 else { return Ok(()) };
        // No run's id has a space.
        let path = prefix.clone().join("a probe");
        let probe = async { store.put(&path, Vec::new().into()).await.and(store.get(&path).await) };
        probe.await.map(drop).map_err(|error| Error::Unavailable(format!("the shared storage cannot be used: {error}")))
    }

    /// `what` names the value in an error.
    pub async fn pack(&self, run: &str, what: &str, json: String) -> Result<Packed, Unpackable> {
        if json.len() <= PLAIN {
            return Ok(Packed::Json(json));
        }
        let bytes = zstd::bulk::compress(json.as_bytes(), 1).map_err(|error| Error::Host(error.to_string()))?;
        let size = base64::encoded_len(bytes.len(), true).unwrap_or(usize::MAX);
        match &self.0 {
            Some((store, prefix)) if size > LARGEST_BESIDE_STORAGE => {
                let digest = Digest::of(&bytes).to_string();
                let put = store.put(&prefix.clone().join(run).join(&*digest), bytes.into()).await;
                put.map_err(|error| Error::Unavailable(format!("the shared storage cannot be written: {error}")))?;
                Ok(Packed::Shared { run: run.into(), digest })
            }
            None if size > LARGEST => Err(Unpackable::TooLarge(format!(
                "{what} would take {} kB of Temporal's history, and one value may take {} kB. {REMEDY}",
                size / 1000,
                LARGEST / 1000
            ))),
            _ => Ok(Packed::Zstd(BASE64_STANDARD.encode(bytes))),
        }
    }

    pub async fn unpack<T: DeserializeOwned>(&self, packed: &Packed) -> Result<T, Error> {
        let bytes = match (packed, &self.0) {
            (Packed::Json(text), _) => return serde_json::from_str(text).map_err(damaged),
            (Packed::Zstd(text), _) => BASE64_STANDARD.decode(text).map_err(damaged)?,
            (Packed::Shared { run, .. }, None) => {
                return Err(Error::Unavailable(format!("some of run `{run}` is in shared storage. {REMEDY}")));
            }
            (Packed::Shared { run, digest }, Some((store, prefix))) => {
                let get = async { store.get(&prefix.clone().join(&**run).join(&**digest)).await?.bytes().await };
                let unread = |error| Error::Unavailable(format!("the shared storage cannot be read: {error}"));
                let bytes = get.await.map_err(unread)?;
                if Digest::of(&bytes).to_string() != *digest {
                    return Err(damaged(format_args!("`{run}/{digest}` in the shared storage has been changed")));
                }
                bytes.into()
            }
        };
        serde_json::from_slice(&zstd::decode_all(&*bytes).map_err(damaged)?).map_err(damaged)
    }
}

const REMEDY: &str = "Give every worker and command the same `--shared-storage`: a folder that they all mount, or a \
                      URL such as `s3://bucket/stepwell`";

pub fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::Host(format!("a run's history cannot be read: {reason}"))
}

impl From<Error> for Unpackable {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Unpackable> for Error {
    fn from(error: Unpackable) -> Self {
        match error {
            Unpackable::TooLarge(message) => Self::Input(message),
            Unpackable::Failed(error) => error,
        }
    }
}
