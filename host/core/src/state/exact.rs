//! The state is a parsed tree, which keeps a whole number of more than 64 bits as a float.

use crate::Json;
use crate::text::excerpt;

/// Refuses a value with a whole number that would be read back as another.
pub fn check_exact(json: &Json) -> Result<(), String> {
    let (text, mut at, mut in_string) = (json.as_str(), 0, false);
    while let Some(byte) = text.as_bytes().get(at) {
        at += match byte {
            b'\\' => 2,
            b'-' | b'0'..=b'9' if !in_string => {
                let rest = &text[at..];
                let is_part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
                let number = &rest[..rest.bytes().take_while(is_part).count()];
                if is_rounded(number) {
                    let number = excerpt(number, 50);
                    return Err(format!("the state would round {number}, which has over 64 bits. Keep it as a string"));
                }
                number.len()
            }
            _ => {
                in_string ^= *byte == b'"';
                1
            }
        };
    }
    Ok(())
}

fn is_rounded(number: &str) -> bool {
    number.len() > 19
        && !number.contains(['.', 'e', 'E'])
        && number.parse::<u64>().is_err()
        && number.parse::<i64>().is_err()
        // JavaScript writes a float below 1e21 with no exponent.
        && !number.parse::<f64>().is_ok_and(|float| float.to_string() == number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_number_that_would_change_is_refused() {
        let is_exact = |text: &str| check_exact(&text.parse().unwrap()).is_ok();
        assert!(is_exact("[18446744073709551615, -9223372036854775808, 100000000000000000000, true]"));
        assert!(is_exact(r#"{"\"18446744073709551617": 0.18446744073709551617, "é": 1e300}"#));
        assert!(!is_exact(r#"["\\", 18446744073709551617]"#) && !is_exact("-9223372036854775809"));
    }
}
