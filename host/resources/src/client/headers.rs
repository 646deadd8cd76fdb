//! The headers that the host adds to a request. No error here quotes a value.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use stepwell::{OpenError, Setting, Site};

/// Those that are secret are marked as sensitive.
pub fn read(settings: &BTreeMap<String, Setting>, site: &mut Site) -> Result<HeaderMap, OpenError> {
    let mut headers = HeaderMap::new();
    for (name, setting) in settings {
        let name = HeaderName::try_from(name).map_err(|_| "a key of `headers` is not a header's name")?;
        // Hiding `application/json` or a date would damage every result that has it.
        let is_plain = ["accept", "accept-language", "content-type", "user-agent"].contains(&name.as_str())
            || name.as_str().ends_with("-version");
        let header = if is_plain { plain(&name, &site.text(setting)?) } else { secret(&name, &site.secret(setting)?) };
        headers.extend(header?.map(|value| (name, value)));
    }
    Ok(headers)
}

pub fn secret(name: &HeaderName, value: &str) -> Result<Option<HeaderValue>, OpenError> {
    let mut value = plain(name, value)?;
    value.iter_mut().for_each(|value| value.set_sensitive(true));
    Ok(value)
}

/// An empty value gives no header.
fn plain(name: &HeaderName, value: &str) -> Result<Option<HeaderValue>, OpenError> {
    let value = HeaderValue::try_from(value)
        .map_err(|_| format!("the value for the header `{name}` has a control character"))?;
    Ok(Some(value).filter(|value| !value.is_empty()))
}
