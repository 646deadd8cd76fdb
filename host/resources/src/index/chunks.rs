//! From a file to the pieces that are searched.

use std::io::Read;
use std::path::Path;

use stepwell_documents::Text;
use text_splitter::{MarkdownSplitter, TextSplitter};

const LARGEST_FILE: u64 = 16 << 20;
/// In characters. A chunk ends at the first of the largest boundaries in this range, so it tends to be one section.
const SIZE: std::ops::Range<usize> = 400..1001;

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
    let pieces: Vec<_> = if ["md", "markdown", "mdx"].iter().any(|markdown| extension == *markdown) {
        MarkdownSplitter::new(SIZE).chunk_indices(text).collect()
    } else {
        TextSplitter::new(SIZE).chunk_indices(text).collect()
    };
    let (mut line, mut counted) = (1, 0);
    let chunk = |(start, piece): (usize, &str)| {
        line += text[counted..start].matches('\n').count();
        counted = start;
        Chunk { text: piece.into(), line }
    };
    Ok(Ok(pieces.into_iter().filter(|(_, piece)| !piece.trim().is_empty()).map(chunk).collect()))
}
