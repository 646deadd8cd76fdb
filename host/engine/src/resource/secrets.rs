//! Keeping a resource's secrets from the steps that call it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

use super::spelling::{Spellings, is_plain};
use crate::{Json, StepError};

const HIDDEN: &str = "[secret]";
/// A shorter value may be a part of other text by chance, so it is hidden only where it stands alone.
const UNMISTAKABLE: usize = 8;
const SHORTEST: usize = 4;
/// Of a part of a URL that is taken for a key.
const SHORTEST_IN_URL: usize = 20;
const LONG_WORD: usize = 12;

/// What must not leave a resource, even if its server sends it back. Cloning it is cheap.
///
/// The engine hides these in results, errors and previews. A resource needs them itself only where it cuts or encodes
/// what a server has said, and gets them from [`Site::secrets`](crate::Site::secrets).
#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<Vec<Secret>>>);

#[derive(Clone)]
struct Secret {
    text: String,
    /// The text, and its encodings.
    forms: Vec<Spellings>,
}

impl Secrets {
    pub(crate) fn add(&mut self, value: &str) {
        // The token of `Bearer TOKEN` may come back alone, and so may a password.
        let token = value.rsplit(' ').next().unwrap_or_default();
        let login = BASE64_STANDARD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let password = login.as_deref().and_then(|login| Some(login.split_once(':')?.1));
        let whole = [value, token].into_iter().filter(|text| text.len() >= UNMISTAKABLE || !is_ordinary(text));
        for text in whole.chain(password.into_iter().chain(keys_in_url(value)).filter(|part| !is_ordinary(part))) {
            let all = Arc::make_mut(self.0.get_or_insert_default());
            if all.iter().all(|secret| secret.text != text) {
                all.push(Secret::new(text));
            }
        }
    }

    /// `text`, with `[secret]` in place of each.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.hide_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(bytes) => String::from_utf8(bytes).expect("only whole characters are replaced").into(),
        }
    }

    /// As [`Self::hide`], for what may not be text.
    pub fn hide_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut places: Vec<_> = self.all().flat_map(|secret| secret.places(bytes)).collect();
        if places.is_empty() {
            return bytes.into();
        }
        places.sort_by_key(|place| place.start);
        let (mut hidden, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for place in places {
            if let Some(before) = bytes.get(done..place.start) {
                hidden.extend_from_slice(before);
                hidden.extend_from_slice(HIDDEN.as_bytes());
            }
            done = done.max(place.end);
        }
        hidden.extend_from_slice(&bytes[done..]);
        hidden.into()
    }

    /// For text that comes in pieces: takes from `pending` all but an end that the next piece could make a secret of.
    pub fn release(&self, pending: &mut String) -> String {
        let mut text = self.hide(pending).into_owned();
        let begun = |Secret { text: secret, .. }: &Secret| {
            (1..secret.len()).rev().find(|&n| secret.get(..n).is_some_and(|start| text.ends_with(start)))
        };
        let held = self.all().filter_map(begun).max().unwrap_or(0);
        *pending = text.split_off(text.len() - held);
        text
    }

    pub(crate) fn hide_in(&self, result: Result<Json, StepError>) -> Result<Json, StepError> {
        let hide = |json: Json| match self.hide(json.as_str()) {
            Cow::Borrowed(_) => Some(json),
            Cow::Owned(text) => text.parse().ok(),
        };
        match result {
            Ok(json) => hide(json).ok_or_else(|| StepError::permanent("bad-result", "the result holds a secret")),
            Err(mut error) => {
                (error.message, error.details) = (self.hide(&error.message).into(), error.details.and_then(hide));
                Err(error)
            }
        }
    }

    fn all(&self) -> impl Iterator<Item = &Secret> {
        self.0.iter().flat_map(|all| all.iter())
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}

impl Secret {
    fn new(text: &str) -> Self {
        let mut forms = vec![text.to_owned()];
        if text.len() >= UNMISTAKABLE {
            let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
            forms.extend([hex.to_uppercase(), hex].into_iter().chain(in_base64(text)));
            forms.dedup();
        }
        Self { text: text.into(), forms: forms.iter().map(|form| Spellings::of(form)).collect() }
    }

    fn places(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let all = self.forms.iter().flat_map(|form| {
            std::iter::successors(form.find(bytes, 0), move |last: &Range<usize>| form.find(bytes, last.end))
        });
        all.filter(|place| self.text.len() >= UNMISTAKABLE || stands_alone(bytes, place)).collect()
    }
}

/// A word or a number, such as the placeholder `none`. To hide one would damage other text, and so give it away.
fn is_ordinary(text: &str) -> bool {
    let is_word = text.chars().all(char::is_alphabetic)
        && (text.chars().all(char::is_uppercase) || !text.chars().skip(1).any(char::is_uppercase));
    text.len() < SHORTEST || is_word || !text.chars().any(char::is_alphabetic)
}

/// Its password, and the parts of its path and query that look like keys.
fn keys_in_url(url: &str) -> impl Iterator<Item = &str> {
    let rest = url.split_once("://").unwrap_or_default().1;
    let (authority, rest) = rest.split_once(['/', '?']).unwrap_or((rest, ""));
    let password = authority.rsplit_once('@').and_then(|(login, _)| Some(login.split_once(':')?.1));
    // A name such as `text-embedding-3-small` is long too, but it is made of short words.
    let is_key = |part: &&str| {
        part.len() >= SHORTEST_IN_URL
            && part.contains(|c: char| c.is_ascii_digit())
            && part.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word.len() >= LONG_WORD)
    };
    password.into_iter().chain(rest.split(['/', '?', '&', '=', '#']).filter(is_key))
}

/// The characters that depend on `text` alone, for each of the three places that it can have in a group of bytes.
fn in_base64(text: &str) -> impl Iterator<Item = String> {
    (0..3_usize).flat_map(move |shift| {
        let bytes = [&[0; 2][..shift], text.as_bytes()].concat();
        let own = (shift * 8).div_ceil(6)..bytes.len() * 8 / 6;
        // A plain start is quicker to find.
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|alphabet| alphabet.encode(&bytes)[own.clone()].trim_start_matches(|c| !is_plain(c)).to_owned())
    })
}

fn stands_alone(bytes: &[u8], place: &Range<usize>) -> bool {
    let is_after_break = match bytes[..place.start] {
        [] | [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    };
    is_after_break && !bytes.get(place.end).is_some_and(u8::is_ascii_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hide(secret: &str, text: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        secrets.hide(text).into()
    }

    #[test]
    fn a_secret_is_found_however_it_is_escaped() {
        for spelling in [
            r#"/k+y "é"&1"#,
            r#"\/k\u002By \"\u00e9\"\u00261"#,
            r#"\\/k+y \\\"é\\\"&1"#,
            "%2Fk%2by+%22%C3%A9%22%261",
            "%252Fk%252By%2520%2522%25C3%25A9%2522%25261",
            "&#x2F;k&#43;y &quot;é&#034;&amp;1",
            "2f6b2b792022c3a9222631",
        ] {
            assert_eq!(hide(r#"/k+y "é"&1"#, &format!("({spelling}) /k+y")), "([secret]) /k+y");
        }
    }

    #[test]
    fn a_secret_is_found_at_any_place_in_base64() {
        for before in ["", "a", "ab"] {
            for alphabet in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
                let hidden = hide("k???>>>~~~key", &alphabet.encode(format!("{before}k???>>>~~~key!")));
                assert!(hidden.contains(HIDDEN) && hidden.len() <= HIDDEN.len() + 8, "{hidden}");
            }
        }
    }

    #[test]
    fn a_short_secret_is_hidden_where_it_stands_alone() {
        let hidden = hide("hunter2", r"hunter2, a\nhunter2 b%3Dhunter2 hunter23 ahunter2");
        assert_eq!(hidden, r"[secret], a\n[secret] b%3D[secret] hunter23 ahunter2");
        for ordinary in ["", "x1", "none", "EMPTY", "Ollama", "8080", "3.11"] {
            assert_eq!(hide(ordinary, ordinary), ordinary);
        }
    }

    #[test]
    fn the_key_inside_a_login_or_a_url_is_hidden_alone_too() {
        assert_eq!(hide(&format!("Basic {}", BASE64_STANDARD.encode("me:pa55")), "me pa55"), "me [secret]");
        let url = "https://me:pa55@example.com/tools?key=0123456789abcdefghij";
        assert_eq!(hide(url, &format!("tools pa55 0123456789abcdefghij {url}")), "tools [secret] [secret] [secret]");
        assert_eq!(hide("postgres://postgres:postgres@localhost", "postgres"), "postgres");
        assert_eq!(hide("https://example.com/text-embedding-3-small?a", "text-embedding-3-small").len(), 22);
    }
}
