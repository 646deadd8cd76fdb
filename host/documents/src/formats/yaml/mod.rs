//! YAML: a stream of documents, with anchors and merge keys.

mod events;
mod merge;
mod repair;
mod schema;

use std::ops::Range;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScanError};

use super::Outline;
use crate::error::{Fault, Parsed};
use crate::tree::Tree;
use crate::{Bounds, Text};
use events::Reader;
use repair::Repaired;

pub(super) fn read(text: &Text, bounds: Bounds, tree: &mut Tree) -> Parsed<Outline> {
    let error = match stream(text, text.as_str(), Vec::new(), bounds, tree)? {
        Ok(outline) => return Ok(outline),
        Err(error) if repair::may_help(&error) => error,
        Err(error) => return Err(fault(&error)),
    };
    *tree = Tree::for_text(text.as_str());
    let Repaired { text: repaired, comments } = repair::repair(text.as_str(), error);
    stream(text, &repaired, comments, bounds, tree)?.map_err(|error| fault(&error))
}

/// Reads `input`, which is `text` or a repair of it. The inner error is the parser's.
fn stream(
    text: &Text,
    input: &str,
    mut comments: Vec<Range<usize>>,
    bounds: Bounds,
    tree: &mut Tree,
) -> Parsed<Result<Outline, ScanError>> {
    let options = granit_parser::options! {
        emit_comments: text.is_malformed(),
        max_buffered_comment_events: usize::MAX,
        // As Kubernetes and PyYAML read it.
        block_scalar_eof_without_line_feed: true,
    };
    let mut reader = Reader::new(text.as_str(), bounds, tree);
    for event in Parser::new_from_str_with_options(input, options) {
        match event {
            Ok((Event::Comment { .. }, span)) => comments.extend(span.byte_range()),
            Ok((event, span)) => reader.event(event, span)?,
            Err(error) => return Ok(Err(error)),
        }
    }
    comments.sort_by_key(|comment| comment.start);
    Ok(Ok(Outline { roots: reader.into_roots(), comments }))
}

fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

fn fault(error: &ScanError) -> Fault {
    let message = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return Fault::TooDeep,
        ErrorKind::TabInBlockIndentation => "this line is indented with a tab; use spaces".into(),
        ErrorKind::MappingValueNotAllowed => {
            "a key cannot end here; check the indentation, or put a value that has `: ` in quotes".into()
        }
        _ => error.info(),
    };
    Fault::Syntax(offset(error.marker()), message)
}
