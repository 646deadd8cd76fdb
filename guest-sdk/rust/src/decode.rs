//! Reads JSON as its schema does: that counts `3.0` and `1e2` as integers, and serde does not.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Past this, a float may not be the number that was written.
const EXACT: f64 = (1_u64 << 53) as f64;

/// A text that does not fit is read again, with its whole numbers written plainly.
pub(crate) fn from_str<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|error| plainly(text).map_or(Err(error), |text| serde_json::from_str(&text)))
}

/// `None` if there is nothing to change.
fn plainly(text: &str) -> Option<String> {
    let mut value = serde_json::from_str(text).ok()?;
    rewrite(&mut value).then(|| value.to_string())
}

fn rewrite(value: &mut Value) -> bool {
    match value {
        Value::Array(items) => items.iter_mut().fold(false, |changed, item| changed | rewrite(item)),
        Value::Object(fields) => fields.values_mut().fold(false, |changed, field| changed | rewrite(field)),
        _ => {
            let whole = value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < EXACT);
            whole.map(|whole| *value = (whole as i64).into()).is_some()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::from_str;

    #[test]
    fn a_whole_number_is_an_integer_however_it_is_written() {
        assert_eq!(from_str::<(u8, i64, f64)>("[3.0, -1e2, 0.5]").unwrap(), (3, -100, 0.5));
        assert!(from_str::<u8>("3.5").is_err());
        assert!(from_str::<u64>("9007199254740993.0").is_err());
    }
}
