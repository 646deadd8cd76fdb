//! Gives one file's findings their source lines, and drops those that its comments turn off.

use stepwell_documents::Text;

use crate::comments::Ignored;
use crate::{Excerpt, Finding};

/// What an excerpt keeps on each side of the column, in bytes.
const BEFORE: usize = 80;
const AFTER: usize = 160;

/// Gives how many were dropped.
pub fn annotate<'a>(findings: &mut Vec<Finding>, text: &'a Text, data: impl Iterator<Item = &'a str>) -> usize {
    if findings.is_empty() {
        return 0;
    }
    let (ignored, all) = (Ignored::of(text.as_str(), data), findings.len());
    findings.retain(|finding| !ignored.covers(finding.line, &finding.rule));
    // In order, so that a minified file's one long line is passed over once and not for each finding.
    findings.sort_by_key(|finding| (finding.line, finding.column));
    let (mut on_line, mut column, mut byte) = (0, 1, 0);
    for finding in findings.iter_mut() {
        let Some((number, line)) = finding.line.and_then(|number| Some((number, text.line(number)?))) else { continue };
        if number != on_line {
            (on_line, column, byte) = (number, 1, 0);
        }
        let wanted = finding.column.unwrap_or(1);
        byte += line[byte..].chars().take((wanted - column) as usize).map(char::len_utf8).sum::<usize>();
        column = wanted;
        let start = line.floor_char_boundary(byte.saturating_sub(BEFORE));
        let text = line[start..line.floor_char_boundary(byte + AFTER)].into();
        finding.source = Some(Excerpt { text, at: byte - start });
    }
    all - findings.len()
}
