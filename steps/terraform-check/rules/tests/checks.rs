//! Runs the checks natively. In `cases/`, `=== name` starts a case, `--- path` starts a file other than `main.tf`, and
//! `<-- severity rule` at the end of a line is a finding expected there.

use std::collections::{BTreeMap, BTreeSet};

use terraform_rules::schema::{Catalog, reduce};
use terraform_rules::{Checked, Severity, Sources, Verdict, audit, excerpts, validate};

type Files = BTreeMap<String, String>;
type Check = fn(&Files, &str) -> Checked;

fn sources(files: &Files, dir: &str) -> Sources {
    let inside = files.iter().filter(|(path, _)| split(path).0 == dir);
    Sources::new(dir, inside.map(|(path, text)| (split(path).1.into(), text.clone())))
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

const VALIDATE: Check =
    |files, dir| validate(&sources(files, dir), &Catalog::shipped(), |dir| Some(sources(files, dir)));
const AUDIT: Check = |files, dir| audit(&sources(files, dir));

fn verdict(files: &Files, check: Check) -> Verdict {
    let dirs: BTreeSet<_> = files.keys().map(|path| split(path).0).collect();
    Verdict::of(&dirs.into_iter().map(|dir| check(files, dir)).collect::<Vec<_>>())
}

fn one_file(name: &str, text: &str) -> Verdict {
    verdict(&Files::from([(name.into(), text.into())]), VALIDATE)
}

/// Each case must give the findings that it marks, and the same ones when saved as on Windows.
fn run_cases(text: &str, check: Check) {
    assert!(text.starts_with("=== "));
    for case in text[4..].split("\n=== ") {
        let (name, lines) = case.split_once('\n').unwrap();
        let (mut files, mut expected, mut path) = (Files::new(), BTreeSet::new(), "main.tf");
        for line in lines.lines() {
            if let Some(next) = line.strip_prefix("--- ") {
                path = next;
                continue;
            }
            let (code, mark) = line.split_once(" <-- ").unzip();
            let file = files.entry(path.into()).or_default();
            file.extend([code.unwrap_or(line), "\n"]);
            expected.extend(mark.map(|mark| format!("{path}:{} {mark}", file.lines().count())));
        }
        let findings = verdict(&files, check).findings;
        let found =
            findings.iter().map(|f| format!("{}:{} {:?} {}", f.path, f.line, f.severity, f.rule).to_lowercase());
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "{name}: {findings:#?}");

        files.values_mut().for_each(|text| *text = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
        assert_eq!(verdict(&files, check).findings, findings, "{name}, with a BOM, CRLF and no final newline");
    }
}

#[test]
fn syntax_is_read_as_opentofu_reads_it() {
    run_cases(include_str!("cases/syntax.txt"), VALIDATE);
}

#[test]
fn the_language_is_checked() {
    run_cases(include_str!("cases/language.txt"), VALIDATE);
}

#[test]
fn resources_are_checked_against_schemas() {
    run_cases(include_str!("cases/providers.txt"), VALIDATE);
}

#[test]
fn a_schema_of_another_version_gives_only_notes() {
    run_cases(include_str!("cases/versions.txt"), VALIDATE);
}

#[test]
fn unsafe_settings_are_warnings() {
    run_cases(include_str!("cases/security.txt"), AUDIT);
}

#[test]
fn messages_suggest_the_nearest_name_and_columns_count_characters() {
    let text = r#"
        variable "region" {}
        data "aws_region" "here" {}
        resource "aws_s3_buckt" "a" {}
        resource "aws_s3_bucket" "b" { bukcet = "é${var.regoin}" }
        locals { a = aws_region.here.name }"#;
    let found = one_file("main.tf", text).findings;
    let found: Vec<_> = found.iter().map(|f| (f.line, f.column, f.message.rsplit("; ").next().unwrap())).collect();
    let expected = [
        (4, 9, "did you mean `aws_s3_bucket`?"),
        (5, 40, "did you mean `bucket`?"),
        (5, 53, "did you mean `var.region`?"),
        (6, 22, "did you mean `data.aws_region.here`?"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn nesting_is_checked_up_to_its_limit_and_warned_of_beyond() {
    let shapes = [("[", "]"), ("(", ")"), ("{a=", "}"), ("f(", ")"), ("\"${", "}\""), ("1?", ":1"), ("[][", "]")];
    for (open, close) in shapes {
        let nest = |depth| format!("locals {{\n a = {}var.z{}\n}}", open.repeat(depth), close.repeat(depth));
        assert_eq!(one_file("main.tf", &nest(90)).findings[0].rule, "undeclared-reference", "{open}");
        assert_eq!(one_file("main.tf", &nest(100_000)).findings[0].rule, "incomplete", "{open}");
    }
    let directives = format!("a = \"{}\"", "%{if true}".repeat(100_000));
    for (name, text) in [("a.tf", "a {\n".repeat(100_000)), ("a.tf", directives), ("a.tf.json", "[".repeat(100_000))] {
        let verdict = one_file(name, &text);
        assert_eq!((verdict.errors, &*verdict.findings[0].rule), (0, "incomplete"));
    }
}

#[test]
fn long_chains_are_not_nesting() {
    for link in ["1 + ", "true ? 1 : ", "!"] {
        let verdict = one_file("main.tf", &format!("locals {{ a = {}var.z }}", link.repeat(10_000)));
        assert_eq!(verdict.findings[0].rule, "undeclared-reference");
    }
}

#[test]
fn a_module_is_checked_up_to_four_mebibytes() {
    let sized = |size: usize| one_file("main.tf", &format!("a = 1 #{}", " ".repeat(size - 7)));
    assert_eq!(sized(4 << 20).findings[0].rule, "unknown-argument");
    assert_eq!(sized((4 << 20) + 1).findings[0].rule, "incomplete");
}

#[test]
fn a_flood_of_findings_is_cut_short_and_says_so() {
    let verdict = one_file("main.tf", &format!("locals {{ a = [{}] }}", "var.z,".repeat(2_000)));
    assert_eq!((verdict.errors, verdict.warnings), (500, 1));
}

#[test]
fn an_excerpt_of_the_users_own_schema_replaces_the_shipped_one() {
    let json = r#"{"provider_schemas": {"registry.terraform.io/hashicorp/random": {"resource_schemas": {
        "random_unused": {"block": {}},
        "random_coin": {"block": {}},
        "random_die": {"block": {"block_types": {"face": {"block": {"attributes": {"pips": {"required": true}}}}}}}
    }}}}"#;
    let text = "resource \"random_die\" \"a\" {\n face {}\n}\nresource \"random_con\" \"a\" {}";
    let sources = Sources::new("", [("main.tf".into(), text.into())]);
    let excerpts = excerpts(&sources, &reduce(json, "").unwrap());
    assert!(!excerpts["hashicorp/random"].contains("random_unused"));

    let found = validate(&sources, &Catalog::shipped().with(excerpts), |_| None).findings;
    let found: Vec<_> = found.iter().map(|finding| (finding.severity, finding.message.as_str())).collect();
    let expected = [
        "`face` in `random_die` requires the argument `pips`",
        "hashicorp/random has no resource type `random_con`; did you mean `random_coin`?",
    ];
    assert_eq!(found, expected.map(|message| (Severity::Error, message)));
}
