//! A URL of a table. No error here quotes it.

use reqwest::Url;
use stepwell::OpenError;

/// `subject` names the key in an error.
pub fn parse(subject: &str, text: &str) -> Result<Url, OpenError> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or_else(|| format!("{subject} must be a URL that begins with `https://` or `http://`"))?;
    if has_credentials(&url) {
        return Err(format!("{subject} has a user or a password; give an `Authorization` under `headers`").into());
    }
    Ok(url)
}

pub fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}
