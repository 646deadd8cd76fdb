//! Values of a resource's table that may come from the environment, and keeping those that are secret.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;

use super::OpenError;
use crate::{Json, StepError};

/// A shorter value is a placeholder such as `none`, and hiding it would damage ordinary text.
const SHORTEST_SECRET: usize = 8;
const HIDDEN: &str = "[secret]";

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

/// What must not leave a resource, even if its server sends it back.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Option<Arc<Vec<String>>>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        // The token of `Bearer TOKEN` may come back alone.
        for part in [secret, secret.rsplit(' ').next().unwrap_or_default()] {
            if part.len() >= SHORTEST_SECRET {
                let escape = |text: &str| {
                    let quoted = serde_json::Value::from(text).to_string();
                    quoted[1..quoted.len() - 1].to_owned()
                };
                // In a result it is escaped once, and twice where a JSON body is held as a string.
                let forms = [part.into(), escape(part), part.replace('/', "\\/")];
                let all = Arc::make_mut(self.0.get_or_insert_default());
                all.extend(forms.iter().map(|form| escape(form)).chain(forms.clone()));
                all.dedup();
            }
        }
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let secrets = self.0.iter().flat_map(|all| all.iter());
        secrets.fold(
            text.into(),
            |text, secret| if text.contains(secret) { text.replace(secret, HIDDEN).into() } else { text },
        )
    }

    pub fn hide_in(&self, result: Result<Json, StepError>) -> Result<Json, StepError> {
        let hide = |json: Json| match self.hide(json.as_str()) {
            Cow::Borrowed(_) => Some(json),
            Cow::Owned(text) => text.parse().ok(),
        };
        match result {
            Ok(json) => hide(json).ok_or(StepError::permanent("bad-result", "the result holds a secret")),
            Err(mut error) => {
                (error.message, error.details) = (self.hide(&error.message).into(), error.details.and_then(hide));
                Err(error)
            }
        }
    }
}
