//! All that reaches stdout and stderr. Steps are not trusted, so their words pass through here and stay text.

mod ask;
pub mod findings;
mod live;
mod previews;
mod report;
mod watch;
mod watched;

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

pub use live::files_bar;
pub use report::{cancelled, cut, outcome, show, time};
pub use watch::Watcher;
#[cfg(any(feature = "serve", feature = "temporal"))]
pub use watch::interrupted;
#[cfg(feature = "temporal")]
pub(crate) use watched::by_own_methods;
pub use watched::{Entries, Watched};

/// Indenting can make a deeply nested text a hundred times longer.
const LONGEST_INDENTED: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

/// Whether a terminal would act on `c`, or reorder the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str) -> String {
    replace_unsafe(&text.replace("\r\n", "\n"), |c| c.escape_default().to_string())
}

fn replace_unsafe(text: &str, with: impl Fn(char) -> String) -> String {
    let (mut safe, mut from) = (String::with_capacity(text.len()), 0);
    for (at, c) in text.char_indices().filter(|&(_, c)| is_unsafe(c)) {
        safe.extend([&text[from..at], &with(c)]);
        from = at + c.len_utf8();
    }
    safe + &text[from..]
}

/// A message, to stderr. Lines after the first are indented, so that none can pass for a message of its own.
pub fn say(message: impl Display) {
    let message = escape(&message.to_string());
    let lines = message.lines().map(|line| if line.starts_with("  ") { line.into() } else { format!("  {line}") });
    let rest: String = lines.skip(1).map(|line| format!("\n{}", line.trim_end())).collect();
    // Stderr has no buffer, and would make a system call of each part.
    let whole = format!("{}{rest}\n", message.lines().next().unwrap_or_default());
    std::io::stderr().write_all(whole.as_bytes()).ok();
}

pub fn print_text(text: &str) -> Result<()> {
    print(&escape(text))
}

/// JSON, to stdout.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    // Payloads are held as the text that their steps wrote. This lays them out, and keeps their keys' order and numbers.
    let text = serde_json::to_string(value)?;
    let lay_out = if text.len() <= LONGEST_INDENTED { jsonxf::pretty_print } else { jsonxf::minimize };
    let text = lay_out(&text).map_err(anyhow::Error::msg)?;
    print_compact(&text)
}

/// JSON text as it is, to stdout.
pub fn print_compact(json: &str) -> Result<()> {
    print(&escape_json(json))
}

fn escape_json(text: &str) -> String {
    // Such a character can only be inside a string, where its escape means the same.
    replace_unsafe(text, |c| if c == '\r' { " ".into() } else { format!("\\u{:04x}", c as u32) })
}

fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match writeln!(stdout, "{}", text.trim_end_matches('\n')).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
