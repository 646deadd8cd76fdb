//! Finding a text in whatever way a server has escaped it: for JSON, once or twice, for a URL or for HTML.

use std::ops::Range;

use memchr::memmem::Finder;

/// A text to look for.
#[derive(Clone)]
pub struct Spellings {
    /// Its plain start, which is all of most keys.
    start: Finder<'static>,
    /// Each later character that may be escaped, as its spellings, with the plain text that follows it.
    rest: Vec<(Vec<String>, String)>,
}

/// No encoder changes these.
pub fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

impl Spellings {
    pub fn of(text: &str) -> Self {
        let mut plain = text.split(|c| !is_plain(c));
        let start = Finder::new(plain.next().unwrap_or_default()).into_owned();
        let escapable = text.chars().filter(|&c| !is_plain(c));
        Self { start, rest: escapable.map(spell).zip(plain.map(String::from)).collect() }
    }

    /// The first place at or after `from`.
    pub fn find(&self, text: &[u8], mut from: usize) -> Option<Range<usize>> {
        loop {
            let start = from + self.start.find(text.get(from..)?)?;
            match end(text, start + self.start.needle().len(), &self.rest) {
                Some(end) => return Some(start..end),
                None => from = start + 1,
            }
        }
    }
}

/// Where `rest` ends, if `text` has it at `at`.
fn end(text: &[u8], at: usize, rest: &[(Vec<String>, String)]) -> Option<usize> {
    let Some(((spellings, plain), rest)) = rest.split_first() else { return Some(at) };
    spellings.iter().find_map(|spelling| {
        let (head, tail) = text[at..].split_at_checked(spelling.len())?;
        let is_here = head.eq_ignore_ascii_case(spelling.as_bytes()) && tail.starts_with(plain.as_bytes());
        is_here.then(|| end(text, at + head.len() + plain.len(), rest))?
    })
}

/// The longest first, so that no part of an escape is left behind.
fn spell(c: char) -> Vec<String> {
    let (own, code) = (c.to_string(), u32::from(c));
    let percent: String = own.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let unicode = own.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    let mut all = vec![percent.replace('%', "%25"), percent, unicode, in_json(&own), own];
    all.extend([format!("&#{code};"), format!("&#{code:03};"), format!("&#x{code:x};")]);
    let named =
        [(' ', "+"), ('/', "\\/"), ('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")];
    all.extend(named.iter().filter(|(of, _)| *of == c).map(|&(_, name)| name.into()));
    // A result is JSON, and may hold a server's JSON as a string.
    all.extend(all.clone().iter().map(|spelling| in_json(spelling)));
    all.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
    all.dedup();
    all
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
