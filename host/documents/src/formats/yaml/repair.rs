//! What Kubernetes and PyYAML read, though YAML 1.2 and the parser do not.
//!
//! The parser is given a copy of the text with each such place rewritten to the same length, so offsets still hold.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::{ErrorKind, Parser, ScanError};

use super::offset;

/// Stands in for the last `-` of `[-f, -]`.
const DASH: &str = "_";

pub(super) struct Repaired {
    pub text: String,
    /// The comments that were blanked out.
    pub comments: Vec<Range<usize>>,
}

pub(super) fn may_help(error: &ScanError) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        CommentNotSeparated | PlainScalarStartsWithDashFlowIndicator | TabInBlockIndentation | TabInPlainScalar
    )
}

/// Repairs `error` and those after it. Each takes another pass, so a long file with many keeps the later ones.
pub(super) fn repair(text: &str, error: ScanError) -> Repaired {
    let mut passes = 4 + (4 << 20) / text.len().max(4096);
    let (mut text, mut comments, mut next) = (text.to_owned(), Vec::new(), Some(error));
    while let Some(error) = next.filter(|_| passes > 0) {
        let at = offset(error.marker());
        match error.kind() {
            // `"a"# comment`
            ErrorKind::CommentNotSeparated if text[at..].starts_with('#') => {
                let comment = at..text[at..].find('\n').map_or(text.len(), |length| at + length);
                text.replace_range(comment.clone(), &" ".repeat(comment.len()));
                comments.push(comment);
            }
            ErrorKind::PlainScalarStartsWithDashFlowIndicator if text[at..].starts_with('-') => {
                text.replace_range(at..=at, DASH);
            }
            // Tab-indented JSON, pasted in as a value.
            ErrorKind::TabInBlockIndentation | ErrorKind::TabInPlainScalar => match next_tab_indent(&text, at) {
                Some(indent) if ends_in_brackets(&text[..indent.start]) => {
                    text.replace_range(indent.clone(), &" ".repeat(indent.len()));
                }
                _ => break,
            },
            _ => break,
        }
        (passes, next) = (passes - 1, first_error(&text));
    }
    Repaired { text, comments }
}

/// Undoes the repair of a plain scalar, given the original text up to the scalar's end.
pub(super) fn restore<'a>(value: Cow<'a, str>, original: &str) -> Cow<'a, str> {
    match value.strip_suffix(DASH) {
        Some(start) if original.ends_with('-') => format!("{start}-").into(),
        _ => value,
    }
}

/// The first indentation that has a tab, from the line of `at` on.
fn next_tab_indent(text: &str, at: usize) -> Option<Range<usize>> {
    let mut start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    for line in text[start..].split_inclusive('\n') {
        let indent = start..start + line.len() - line.trim_start_matches([' ', '\t']).len();
        if text[indent.clone()].contains('\t') {
            return Some(indent);
        }
        start += line.len();
    }
    None
}

fn ends_in_brackets(text: &str) -> bool {
    first_error(text).is_some_and(|error| matches!(error.kind(), ErrorKind::UnclosedFlowCollection { .. }))
}

fn first_error(text: &str) -> Option<ScanError> {
    Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false }).find_map(Result::err)
}
