//! JUnit XML.

use std::collections::BTreeMap;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::{Report, Severity};

struct Case {
    name: String,
    file: String,
    /// The element that says what came of it, with its `type` and its text.
    outcome: Option<(&'static str, String, String)>,
}

impl Report {
    /// The report as JUnit XML: a suite for each check, and a case for each finding and failure, or one that passes.
    ///
    /// A finding fails its case if it is as grave as `fail_on`.
    pub fn junit(&self, fail_on: Severity) -> String {
        let mut suites: BTreeMap<_, Vec<Case>> = self.checks.iter().map(|check| (check, Vec::new())).collect();
        for finding in &self.findings {
            let element = if finding.severity >= fail_on { "failure" } else { "system-out" };
            let (name, file) = (format!("{} {}", finding.place(), finding.rule), finding.path.to_string());
            let outcome = Some((element, finding.severity.to_string(), finding.message.clone()));
            suites.entry(&finding.check).or_default().push(Case { name, file, outcome });
        }
        for failure in &self.failures {
            let outcome = Some(("error", failure.cause.to_string(), failure.message.clone()));
            let (name, file) = (failure.path.to_string(), failure.path.to_string());
            suites.entry(&failure.check).or_default().push(Case { name, file, outcome });
        }
        let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None))).expect("memory takes any write");
        let root = writer.create_element("testsuites").with_attribute(("name", "stepwell"));
        root.write_inner_content(|writer| {
            suites.into_iter().try_for_each(|(check, cases)| suite(writer, check, cases))
        })
        .expect("memory takes any write");
        String::from_utf8(writer.into_inner()).expect("only text was written")
    }
}

fn suite(writer: &mut Writer<Vec<u8>>, check: &str, mut cases: Vec<Case>) -> std::io::Result<()> {
    if cases.is_empty() {
        cases.push(Case { name: "no findings".into(), file: ".".into(), outcome: None });
    }
    let count = |wanted| cases.iter().filter(|case| matches!(&case.outcome, Some((is, ..)) if *is == wanted)).count();
    let counts = [("tests", cases.len()), ("failures", count("failure")), ("errors", count("error"))];
    let (check, counts) = (legal(check), counts.map(|(name, count)| (name, count.to_string())));
    let suite = writer.create_element("testsuite").with_attribute(("name", &*check));
    suite.with_attributes(counts.iter().map(|(name, count)| (*name, &**count))).write_inner_content(|writer| {
        for Case { name, file, outcome } in cases {
            let case = writer.create_element("testcase");
            let case = case.with_attributes([("classname", &*check), ("name", &legal(&name)), ("file", &legal(&file))]);
            let Some((element, kind, text)) = outcome else {
                case.write_empty()?;
                continue;
            };
            let text = legal(&text);
            let attributes = [("type", &*kind), ("message", text.lines().next().unwrap_or_default())];
            case.write_inner_content(|writer| {
                let attributes = attributes.into_iter().filter(|_| element != "system-out");
                writer
                    .create_element(element)
                    .with_attributes(attributes)
                    .write_text_content(BytesText::new(&text))
                    .map(drop)
            })?;
        }
        Ok(())
    })?;
    Ok(())
}

/// XML 1.0 has no form at all for most control characters.
fn legal(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}
