//! Scalars and keys, kept as the JSON that they are written out as.

use std::fmt::Write;

/// The most digits that are sure to fit a 64-bit float. `serde_json` refuses more, and Python does past 4,300.
const MAX_DIGITS: usize = 308;

/// The largest whole number that JavaScript holds exactly, 2⁵³ − 1.
const MAX_SAFE: &str = "9007199254740991";

/// What every [`Scalars`] starts with.
const KEYWORDS: &str = "nulltruefalse";

/// A piece of JSON in a [`Scalars`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Scalar {
    start: u32,
    length: u32,
}

impl Scalar {
    pub const NULL: Self = Self { start: 0, length: 4 };

    pub fn bool(value: bool) -> Self {
        if value { Self { start: 4, length: 4 } } else { Self { start: 8, length: 5 } }
    }

    pub fn length(self) -> usize {
        self.length as usize
    }
}

/// Equal strings get equal JSON, so keys are compared in this form.
pub(crate) struct Scalars {
    json: String,
}

impl Scalars {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { json: String::with_capacity(bytes + KEYWORDS.len()) + KEYWORDS }
    }

    pub fn json(&self, scalar: Scalar) -> &str {
        &self.json[scalar.start as usize..][..scalar.length()]
    }

    pub fn is_wide_integer(&self, scalar: Scalar) -> bool {
        if scalar.length() < MAX_SAFE.len() {
            return false;
        }
        let digits = self.json(scalar).trim_start_matches('-');
        digits.bytes().all(|byte| byte.is_ascii_digit()) && (digits.len(), digits) > (MAX_SAFE.len(), MAX_SAFE)
    }

    pub fn string(&mut self, text: &str) -> Scalar {
        self.add(|json| quote(text, json))
    }

    pub fn float(&mut self, value: f64) -> Scalar {
        match value {
            f64::INFINITY => self.string("inf"),
            f64::NEG_INFINITY => self.string("-inf"),
            _ if value.is_nan() => self.string("nan"),
            // `Debug` gives the shortest exact form, and always a point or an exponent.
            _ => self.add(|json| _ = write!(json, "{value:?}")),
        }
    }

    /// The whole number that `text` spells, if it is a sign and digits in `radix`.
    pub fn integer(&mut self, text: &str, radix: u32) -> Option<Scalar> {
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return None;
        }
        let sign = if text.starts_with('-') { "-" } else { "" };
        Some(match (digits.trim_start_matches('0'), radix) {
            ("", _) => self.add(|json| json.push('0')),
            (digits, 10) if digits.len() <= MAX_DIGITS => self.add(|json| json.extend([sign, digits])),
            (_, 10) => self.string(text),
            (significant, _) => match decimal(significant, radix) {
                Some(digits) => self.add(|json| json.extend([sign, &digits])),
                None => self.string(&[sign, prefix(radix), digits].concat()),
            },
        })
    }

    /// The whole number or float that `text` spells in decimal.
    pub fn number(&mut self, text: &str) -> Option<Scalar> {
        // Rust also reads `inf` and `nan` as floats.
        let numeric = text.ends_with(|last: char| last.is_ascii_digit() || last == '.');
        self.integer(text, 10).or_else(|| Some(self.float(numeric.then(|| text.parse().ok())??)))
    }

    fn add(&mut self, write: impl FnOnce(&mut String)) -> Scalar {
        let start = self.json.len();
        write(&mut self.json);
        Scalar { start: start as u32, length: (self.json.len() - start) as u32 }
    }
}

/// Appends `text` as a JSON string.
pub(crate) fn quote(mut text: &str, json: &mut String) {
    json.push('"');
    while let Some(at) = text.bytes().position(needs_escape) {
        json.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'\n' => json.push_str("\\n"),
            b'\r' => json.push_str("\\r"),
            b'\t' => json.push_str("\\t"),
            byte @ (b'"' | b'\\') => json.extend(['\\', byte.into()]),
            byte => _ = write!(json, "\\u{byte:04x}"),
        }
        text = &text[at + 1..];
    }
    json.push_str(text);
    json.push('"');
}

pub(crate) fn needs_escape(byte: u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'\\')
}

/// `digits` in decimal, unless that would take more than [`MAX_DIGITS`].
fn decimal(digits: &str, radix: u32) -> Option<String> {
    const WIDTH: usize = 14;
    const LIMB: u64 = 10u64.pow(WIDTH as u32);
    let mut limbs = Vec::new();
    for digit in digits.chars() {
        let mut carry = u64::from(digit.to_digit(radix)?);
        for limb in &mut limbs {
            let sum = *limb * u64::from(radix) + carry;
            (*limb, carry) = (sum % LIMB, sum / LIMB);
        }
        limbs.extend((carry > 0).then_some(carry));
        if limbs.len() > MAX_DIGITS / WIDTH {
            return None;
        }
    }
    let mut decimal = limbs.pop()?.to_string();
    limbs.iter().rev().for_each(|limb| _ = write!(decimal, "{limb:0WIDTH$}"));
    Some(decimal)
}

fn prefix(radix: u32) -> &'static str {
    match radix {
        2 => "0b",
        8 => "0o",
        _ => "0x",
    }
}
