//! From a file to the pieces that are searched.

use std::io::Read;
use std::path::Path;

use stepwell_documents::Text;
use text_splitter::{MarkdownSplitter, TextSplitter};

const LARGEST_FILE: u64 = 16 << 20;
/// In characters. A chunk ends at the first of the largest boundaries in this range, so it tends to be one section.
const SIZE: std::ops::Range<usize> = 400..1001;
/// In bytes. A splitter's time grows with the square of a line's or a list's length, so it sees only this much at once.
const WINDOW: usize = 64 << 10;

pub struct Chunk {
    pub text: String,
    /// Where it starts, from 1.
    pub line: usize,
}

/// The chunks, or why the file is left out.
pub fn read(path: &Path) -> std::io::Result<Result<Vec<Chunk>, &'static str>> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    if file.metadata()?.len() > LARGEST_FILE {
        return Ok(Err("it is over 16 MiB"));
    }
    file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    let text = Text::decode(&bytes);
    let text = text.as_str();
    // A PDF file can be all ASCII.
    if text.contains('\0') || text.starts_with("%PDF-") {
        return Ok(Err("it is not text"));
    }
    if text.contains(char::REPLACEMENT_CHARACTER) && std::str::from_utf8(&bytes).is_err() {
        return Ok(Err("it is not UTF-8, or UTF-16 with a byte order mark"));
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let pieces = if ["md", "markdown", "mdx"].iter().any(|markdown| extension == *markdown) {
        in_windows(text, |window| MarkdownSplitter::new(SIZE).chunk_indices(window).collect())
    } else {
        in_windows(text, |window| TextSplitter::new(SIZE).chunk_indices(window).collect())
    };
    let (mut line, mut counted) = (1, 0);
    let chunk = |(start, piece): (usize, &str)| {
        line += text[counted..start].matches('\n').count();
        counted = start;
        Chunk { text: piece.into(), line }
    };
    Ok(Ok(pieces.into_iter().filter(|(_, piece)| !piece.trim().is_empty()).map(chunk).collect()))
}

/// Each piece, with its offset in `text`.
fn in_windows<'a>(text: &'a str, split: impl Fn(&'a str) -> Vec<(usize, &'a str)>) -> Vec<(usize, &'a str)> {
    let (mut all, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let end = text.floor_char_boundary(start + WINDOW);
        let mut pieces = split(&text[start..end]);
        // The window may have cut its last piece short, so the next begins with that.
        let unfinished = pieces.pop_if(|(offset, _)| *offset > 0 && end < text.len());
        all.extend(pieces.into_iter().map(|(offset, piece)| (start + offset, piece)));
        start = unfinished.map_or(end, |(offset, _)| start + offset);
    }
    all
}
