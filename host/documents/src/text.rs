//! A file's decoded text, and lines and columns in it.

use std::ops::Range;
use std::sync::OnceLock;

/// Characters are counted ahead in blocks of this many bytes, so that a column costs the same on a line of any length.
const BLOCK: usize = 256;

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// From 1, in the whole file.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

/// Decoded text, with no byte order mark and with `\n` for every line end.
#[derive(Debug)]
pub struct Text {
    text: String,
    malformed: bool,
    line_starts: OnceLock<Vec<usize>>,
    characters_before_block: OnceLock<Vec<usize>>,
}

impl Text {
    /// Decodes UTF-8, or UTF-16 that has a byte order mark. Malformed bytes become U+FFFD.
    pub fn decode(bytes: &[u8]) -> Text {
        let (decoded, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = match memchr::memchr(b'\r', decoded.as_bytes()) {
            Some(_) => decoded.replace("\r\n", "\n").replace('\r', "\n"),
            None => decoded.into_owned(),
        };
        Self::new(text, malformed)
    }

    fn new(text: String, malformed: bool) -> Self {
        Self { text, malformed, line_starts: OnceLock::new(), characters_before_block: OnceLock::new() }
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The line with this number, from 1, without its `\n`. The first call indexes the text.
    pub fn line(&self, number: u32) -> Option<&str> {
        let starts = self.line_starts().get(number.checked_sub(1)? as usize..)?;
        let line = &self.text[*starts.first()?..starts.get(1).copied().unwrap_or(self.text.len())];
        Some(line.strip_suffix('\n').unwrap_or(line))
    }

    /// How many lines there are. A final `\n` starts none, and empty text is one empty line.
    pub fn lines(&self) -> u32 {
        saturate(self.line_starts().len())
    }

    /// Drops the byte order marks that joining files leaves at the starts of lines.
    pub(crate) fn without_inner_marks(self) -> Self {
        if self.text.is_ascii() { self } else { Self::new(self.text.replace("\n\u{feff}", "\n"), self.malformed) }
    }

    /// The place of a byte. The end of the text is on its last line.
    pub(crate) fn place(&self, offset: usize) -> Place {
        let offset = offset.min(self.text.strip_suffix('\n').unwrap_or(&self.text).len());
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let start = self.line_starts()[line - 1];
        let before = match offset - start {
            ..BLOCK => characters(&self.text.as_bytes()[start..offset]),
            _ => self.characters_before(offset) - self.characters_before(start),
        };
        Place { line: saturate(line), column: saturate(before + 1) }
    }

    pub(crate) fn is_malformed(&self) -> bool {
        self.malformed
    }

    pub(crate) fn is_malformed_at(&self, offset: usize) -> bool {
        self.malformed && self.text.get(offset..).is_some_and(|rest| rest.starts_with(char::REPLACEMENT_CHARACTER))
    }

    /// The first malformed byte that is in none of `comments`, which are in order.
    pub(crate) fn malformed_outside(&self, comments: &[Range<usize>]) -> Option<usize> {
        let commented = |at: &usize| {
            comments.get(comments.partition_point(|comment| comment.end <= *at)).is_some_and(|it| it.contains(at))
        };
        let replaced = self.malformed.then(|| self.text.match_indices(char::REPLACEMENT_CHARACTER))?;
        replaced.map(|(at, _)| at).find(|at| !commented(at))
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let later = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|end| end + 1);
            std::iter::once(0).chain(later.filter(|&start| start < self.text.len())).collect()
        })
    }

    fn characters_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let blocks = self.characters_before_block.get_or_init(|| {
            let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += characters(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        blocks[offset / BLOCK] + characters(&bytes[offset - offset % BLOCK..offset])
    }
}

/// Counts the bytes that start a character, so `bytes` may begin or end inside one.
fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

fn saturate(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
