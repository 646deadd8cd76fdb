//! A size or a time in a resource's table.

use serde_json::Value;
use stepwell::{Limit, LimitError, OpenError};

/// The value of `key`, which is written as the limit `like` is, in that limit's unit.
pub fn quantity(key: &str, value: Option<Value>, like: Limit, default: u64) -> Result<u64, OpenError> {
    let Some(value) = value else { return Ok(default) };
    let misfit = |error: LimitError| error.to_string().replace(&format!("the limit `{like}`"), &format!("`{key}`"));
    Ok(like.parse(value.to_string().trim_matches('"')).map_err(misfit)?)
}
