//! Values of a resource's table that may come from the environment.

use serde::Deserialize;

use super::OpenError;

/// A string, or `{ env = "NAME" }` with an optional `default` and `prefix`. [`Site`](crate::Site) reads it.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Setting(Source);

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a string, or a table with `env` and perhaps `default` and `prefix`"
)]
enum Source {
    Text(String),
    Variable {
        env: String,
        default: Option<String>,
        #[serde(default)]
        prefix: String,
    },
}

impl Setting {
    /// Its prefix and its value. A variable that is empty counts as unset.
    pub(super) fn read(&self) -> Result<(&str, String), OpenError> {
        match &self.0 {
            Source::Text(text) => Ok(("", text.clone())),
            // Most likely it is the secret itself, so it is not quoted.
            Source::Variable { env, .. } if !env.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                Err("`env` takes the name of a variable, not its value".into())
            }
            Source::Variable { env, default, prefix } => {
                // A value that was pasted, or read from a file, often ends in a line break.
                let set =
                    std::env::var(env).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
                let value = set.or(default.clone()).ok_or_else(|| OpenError::Unset(env.clone()))?;
                Ok((if value.is_empty() { "" } else { prefix }, value))
            }
        }
    }
}

impl std::fmt::Debug for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Setting")
    }
}
