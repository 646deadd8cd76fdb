//! What a scalar means, by YAML 1.2's core schema and the standard tags.

use granit_parser::{ScalarStyle, Tag};

use crate::scalars::{Scalar, Scalars};

const STANDARD: &str = "tag:yaml.org,2002:";

pub(super) fn is_merge(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> bool {
    text == "<<" && tag.map_or(is_plain(style), |tag| tag.suffix_in_namespace(STANDARD).as_deref() == Some("merge"))
}

/// Fails with a message if the text is not what its tag says.
pub(super) fn resolve(
    scalars: &mut Scalars,
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
) -> Result<Scalar, String> {
    let standard = tag.and_then(|tag| tag.suffix_in_namespace(STANDARD));
    let name = standard.as_deref().unwrap_or_default();
    // A tag leaves no doubt about the type, so YAML 1.1's spellings are taken too.
    let tagged = match name {
        "null" => null(text),
        "bool" => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(Scalar::bool(true)),
            "false" | "no" | "off" => Some(Scalar::bool(false)),
            _ => None,
        },
        "int" => match text.replace('_', "") {
            digits if digits.starts_with("0b") => scalars.integer(&digits[2..], 2),
            digits => integer(scalars, &digits),
        },
        "float" => special_float(text).or_else(|| text.replace('_', "").parse().ok()).map(|it| scalars.float(it)),
        "str" | "binary" | "timestamp" => Some(scalars.string(text)),
        _ if !is_plain(style) || tag.is_some_and(is_non_specific) => Some(scalars.string(text)),
        _ => Some(plain(scalars, text).unwrap_or_else(|| scalars.string(text))),
    };
    tagged.ok_or_else(|| format!("this is not a valid `!!{name}`; correct it or remove the tag"))
}

fn is_plain(style: ScalarStyle) -> bool {
    matches!(style, ScalarStyle::Plain { .. })
}

/// A lone `!`.
fn is_non_specific(tag: &Tag) -> bool {
    matches!(tag.parts(), ("", "!") | ("!", ""))
}

fn plain(scalars: &mut Scalars, text: &str) -> Option<Scalar> {
    match text.as_bytes() {
        b"true" | b"True" | b"TRUE" => Some(Scalar::bool(true)),
        b"false" | b"False" | b"FALSE" => Some(Scalar::bool(false)),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => integer(scalars, text)
            .or_else(|| scalars.number(text))
            .or_else(|| special_float(text).map(|value| scalars.float(value))),
        _ => null(text),
    }
}

fn null(text: &str) -> Option<Scalar> {
    matches!(text, "" | "~" | "null" | "Null" | "NULL").then_some(Scalar::NULL)
}

fn integer(scalars: &mut Scalars, text: &str) -> Option<Scalar> {
    match text.as_bytes() {
        [_, _, b'+' | b'-', ..] => None,
        [b'0', b'x', ..] => scalars.integer(&text[2..], 16),
        [b'0', b'o', ..] => scalars.integer(&text[2..], 8),
        _ => scalars.integer(text, 10),
    }
}

fn special_float(text: &str) -> Option<f64> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Some(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN),
        _ => None,
    }
}
