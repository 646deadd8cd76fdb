//! A validation's report, for a person.

use std::io::IsTerminal;

use anyhow::Result;
use stepwell_validate::{Example, Failure, Finding, Report, Severity};

use super::{escape, print as write, say};

/// A check that crashes on one file often crashes on all.
const FAILURES_IN_FULL: usize = 10;

pub fn print(report: &Report) -> Result<()> {
    let has_colour = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
    for findings in report.findings.chunks(1000) {
        write(&findings.iter().map(|finding| show(finding, has_colour)).collect::<String>())?;
    }
    for (number, Failure { path, check, cause, message, logs, .. }) in report.failures.iter().enumerate() {
        let mut text = format!("{message}{}{logs}", if logs.is_empty() { "" } else { "\nit printed:\n" });
        if number >= FAILURES_IN_FULL {
            text.truncate(text.find('\n').unwrap_or(text.len()));
        }
        say(format_args!("failure ({cause}): `{check}` on {path}: {text}"));
    }
    Ok(())
}

/// Each line begins with our own words, so that no check or file can give a CI runner one of its `::` commands.
fn show(finding: &Finding, has_colour: bool) -> String {
    let paint = |code: &str, text: &str| if has_colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() };
    let colour = match finding.severity {
        Severity::Error => "1;31",
        Severity::Warning => "1;33",
        Severity::Note => "1;36",
    };
    let one_line = |text: &str| escape(text).replace('\n', "\\n");
    let place = one_line(&finding.place());
    let place = if place.trim_start().starts_with(':') { format!("./{place}") } else { place };
    let label = paint(colour, &format!("{}[{}]", finding.severity, one_line(&finding.rule)));
    let message = escape(finding.message.trim_end()).replace('\n', "\n      = ");
    let mut text = format!("{}: {label}: {message}\n", paint("1", &place));
    if let Some((source, line)) = finding.source.as_ref().zip(finding.line) {
        let shown = |text: &str| escape(text).replace('\t', "    ");
        text += &format!("{} {}\n", paint("2", &format!("{line:>5} |")), shown(&source.text));
        if finding.column.is_some() {
            let indent = " ".repeat(unicode_width::UnicodeWidthStr::width(&*shown(&source.text[..source.at])));
            let gutter = " ".repeat(line.to_string().len().max(5));
            text += &format!("{} {indent}{}\n", paint("2", &format!("{gutter} |")), paint(colour, "^"));
        }
    }
    text
}

pub fn summary(report: &Report) -> String {
    let of = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    let grave = [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter(|&severity| of(severity) > 0);
    let mut parts: Vec<_> = grave.map(|severity| count(of(severity), &severity.to_string())).collect();
    parts.extend((!report.failures.is_empty()).then(|| count(report.failures.len(), "failure")));
    parts.extend(parts.is_empty().then(|| "no findings".into()));
    let left_out = [(report.ignored, "ignored"), (report.baselined, "in the baseline")];
    parts.extend(left_out.iter().filter(|(number, _)| *number > 0).map(|(number, how)| format!("{number} {how}")));
    let unused = if report.unused.is_empty() {
        String::new()
    } else {
        format!("\nno file was for {}", stepwell::text::list(&report.unused))
    };
    // A check that was meant for plain text, and never saw any, must not look like a pass.
    let missed = if report.data_only.is_empty() || !report.findings.is_empty() {
        String::new()
    } else {
        let checks = stepwell::text::list(&report.data_only);
        format!("\n{checks} got only JSON, YAML, TOML and HCL. `FILES` or `--include` names other files")
    };
    format!(
        "checked {}, skipped {}: {}{unused}{missed}",
        count(report.checked, "file"),
        report.skipped,
        parts.join(", ")
    )
}

pub fn print_examples(examples: &[Example]) -> Result<()> {
    let mut wrong = 0;
    for example in examples {
        let Some(fault) = &example.fault else { continue };
        wrong += 1;
        say(format_args!("`{}` on {}: {fault}", example.check, example.path.display()));
        print(&example.report)?;
    }
    say(format_args!(
        "tried {}: {} as expected, {wrong} not",
        count(examples.len(), "example"),
        examples.len() - wrong
    ));
    Ok(())
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
