//! `stepwell validate` and `stepwell parse`: checks, documents, and what comes of a check's faults.

use insta::assert_snapshot;
use serde_json::json;

use super::*;

pub const PORTS: &str = r#"
def validate(doc):
    if doc["data"]["port"] < 1024:
        yield {"rule": "privileged-port", "message": "use a port above 1023", "at": ["port"]}
"#;

/// With the check `ports.py`, and these files.
pub fn desk(files: &[(&str, &str)]) -> Desk {
    let desk = Desk(tempfile::tempdir().unwrap());
    [("ports.py", PORTS)].iter().chain(files).for_each(|(path, text)| desk.write(path, text));
    desk.run("stepwell setup python; stepwell setup js");
    desk
}

/// These fields of each finding or failure, as one line each.
pub fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |item: &Value| fields.iter().map(|field| item[field].to_string().replace('"', "")).collect::<Vec<_>>();
    list.as_array().unwrap().iter().map(|item| row(item).join(" ")).collect()
}

#[test]
fn a_finding_has_its_place_in_each_format() {
    let desk = desk(&[
        ("a.json", "{\n  \"é\": 1, \"port\": 80\n}"),
        ("b.yaml", "port: 8080\n---\n# nothing\n---\nname: web\nport: 22\n"),
        ("c.toml", "name = 'x'\n\nport = 1"),
        ("d.tf", "name = var.x\n\tport = 2\n"),
        ("README.md", "port: 3"),
    ]);
    let said = desk.run("stepwell validate --with ports.py .");
    assert_snapshot!(format!("{}{}exit {}", said.out, said.err, said.code), @r#"
    a.json:2:11: error[privileged-port]: use a port above 1023
        2 |   "é": 1, "port": 80
          |           ^
    b.yaml:6:1: error[privileged-port]: use a port above 1023
        6 | port: 22
          | ^
    c.toml:3:1: error[privileged-port]: use a port above 1023
        3 | port = 1
          | ^
    d.tf:2:2: error[privileged-port]: use a port above 1023
        2 |     port = 2
          |     ^
    checked 4 files, skipped 2: 4 errors
    exit 1
    "#);
    assert_eq!(desk.run("stepwell validate --with ports.py . --skip-rule other,privileged-port").code, 0);
}

#[test]
fn however_a_file_was_saved_it_gives_the_same_finding() {
    let (desk, text) = (desk(&[]), "# Zoë\nname: web\nport: 80\n");
    desk.write("saved/bom.yaml", format!("\u{feff}{text}"));
    desk.write("saved/CRLF.YAML", text.replace('\n', "\r\n"));
    desk.write("saved/données 設定.yml", text.trim_end());
    desk.write("saved/latin.yaml", text.chars().map(|c| c as u8).collect::<Vec<_>>());
    desk.write(
        "saved/utf16.yaml",
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let report = desk.run("stepwell validate --with ports.py saved --format json").json(1);
    assert_eq!(rows(&report["findings"], &["rule", "line", "column", "source"]), ["privileged-port 3 1 port: 80"; 5]);
}

#[test]
fn a_crash_on_one_file_exits_2_and_hides_no_other_result() {
    let unruly = "import sys\ndef validate(doc):\n    how = doc['data'].get('how')\n    print('saw', how)\n    \
        while how == 'spin': pass\n    if how == 'exit': sys.exit(0)\n    if how == 'eat': return ['x' * 10**9]\n    \
        return {'true': True, 'false': False, 'line': {'message': 'm', 'line': 0}, 'bare': {'msg': 'm'}}.get(how)";
    let desk = desk(&[("unruly.py", unruly), ("broken.js", "function validate(doc) {"), ("in/a.yaml", "port: 1")]);
    for how in ["spin", "exit", "eat", "true", "false", "line", "bare"] {
        desk.write(&format!("in/{how}.yaml"), format!("port: 8080\nhow: '{how}'"));
    }
    desk.write("in/no-port.yaml", "a: 1");
    desk.write("in/torn.yaml", "a: [1,\nb: }");
    let report = desk.run("stepwell validate --with . in --limit fuel=1e9 --json").json(2);
    assert_eq!(rows(&report["findings"], &["path", "rule"]), ["in/a.yaml privileged-port", "in/torn.yaml parse-error"]);
    // How much it needed depends on the interpreter's own size.
    let needed = |row: String| row.split_once("needed").map_or(row.clone(), |(start, _)| format!("{start}needed …"));
    let failures: Vec<_> =
        rows(&report["failures"], &["path", "check", "cause", "message"]).into_iter().map(needed).collect();
    assert_snapshot!(failures.join("\n"), @r"
    ./broken.js broken step-error component `broken` cannot be loaded: SyntaxError: unexpected token in expression: ''\n    at broken.js:1:25
    in/bare.yaml unruly bad-event it gave {\msg\:\m\}, which is not a finding: missing field `message`
    in/eat.yaml unruly out-of-memory step `validate` needed …
    in/exit.yaml unruly step-error step `validate` failed: SystemExit: 0\nTraceback (most recent call last):\n  File \unruly.py\, line 6, in validate\n    if how == 'exit': sys.exit(0)\n                      ~~~~~~~~^^^
    in/false.yaml unruly bad-event it returned false. Return findings, or nothing if there are none
    in/line.yaml unruly bad-event it gave {\message\:\m\,\line\:0}, which is not a finding: invalid value: integer `0`, expected a nonzero u32
    in/no-port.yaml ports step-error step `validate` failed: KeyError: 'port'\nTraceback (most recent call last):\n  File \ports.py\, line 3, in validate\n    if doc[\data\][\port\] < 1024:\n       ~~~~~~~~~~~^^^^^^^^
    in/spin.yaml unruly out-of-fuel step `validate` ran out of fuel; the limit `fuel` is 1000000000. Raise it with `--limit fuel=2000000000`
    in/true.yaml unruly bad-event it returned true. Return findings, or nothing if there are none
    ");
    assert_eq!(report["checked"], 10);
}

#[test]
fn no_document_gets_past_the_limits_on_size_nesting_and_aliases() {
    let bomb: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let desk = desk(&[("in/bomb.yaml", &format!("a0: &a0 [x]\n{bomb}")), ("in/ok.json", r#"{"port": 1}"#)]);
    let nested = |depth: usize| format!(r#"{{"port": 2, "a": {}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    desk.write("in/deep.json", nested(100_000));
    desk.write("in/just-too-deep.json", nested(101));
    desk.write("in/just-fits.json", nested(100));
    desk.write("in/large.toml", format!("port = 3\n#{}", " ".repeat(16 << 20)));
    let report = desk.run("stepwell validate --with ports.py in --json").json(2);
    assert_eq!(rows(&report["findings"], &["path"]), ["in/just-fits.json", "in/ok.json"]);
    assert_snapshot!(rows(&report["failures"], &["path", "cause", "message"]).join("\n"), @r"
    in/bomb.yaml limit its data is too large as JSON; the limit `event_size` is 16 MiB. Raise it with `--limit event_size=32MiB`
    in/deep.json limit the file nests too deeply; the limit `json_depth` is 100. Raise it with `--limit json_depth=120`
    in/just-too-deep.json limit the file nests too deeply; the limit `json_depth` is 100. Raise it with `--limit json_depth=120`
    in/large.toml limit the file is too large; the limit `event_size` is 16 MiB. Raise it with `--limit event_size=32MiB`
    ");
    assert_eq!(desk.run("stepwell validate --with ports.py in/large.toml --limit event_size=32MiB").code, 1);
}

#[test]
fn a_check_counts_lines_in_its_own_document_of_a_stream() {
    let check = "function validate(doc) { const line = doc.text.split('\\n').findIndex((l) => l.includes('TODO')) + 1;\n\
                 if (line) return { message: `in ${doc.index}`, line, severity: 'warning' }; }";
    let desk = desk(&[("todo.js", check), ("a.yaml", "a: 1\n---\nb: 2\nc: TODO\n---\nd: 4 # TODO\n")]);
    let report = desk.run("stepwell validate --with todo.js a.yaml --json").json(0);
    assert_eq!(rows(&report["findings"], &["line", "rule", "message"]), ["4 todo in 1", "6 todo in 2"]);
    assert_eq!(desk.run("stepwell validate --with todo.js a.yaml --fail-on warning").code, 1);
}

#[test]
fn a_rule_across_files_gets_every_document_and_the_parameters() {
    let check = "FILES = ['*.yaml']\ndef validate_all(docs, params):\n    seen = set(params['taken'])\n    for doc in docs:\n        \
        if doc['data']['port'] in seen:\n            yield {'path': doc['path'], 'index': doc['index'], 'at': ['port'], 'message': 'taken'}\n        \
        seen.add(doc['data']['port'])\n    yield f'{len(docs)} documents'";
    let desk = desk(&[
        ("clash.py", check),
        ("data.yaml", "taken: [7]"),
        ("a.yaml", "port: 1\n---\nport: 7"),
        ("b.yaml", "port: 1"),
        ("c.json", "{}"),
    ]);
    let report = desk.run("stepwell validate --with clash.py --data data.yaml . --json").json(1);
    assert_eq!(
        rows(&report["findings"], &["path", "line", "message"]),
        [". null 3 documents", "a.yaml 3 taken", "b.yaml 1 taken"]
    );
    desk.write("forge.py", "def validate_all(docs):\n    return {'path': 'c.json', 'line': 1, 'message': 'show me'}");
    let report = desk.run("stepwell validate --with forge.py a.yaml --json").json(2);
    assert_eq!((rows(&report["failures"], &["cause"]), &report["findings"]), (vec!["bad-event".into()], &json!([])));
}

#[test]
fn a_workflow_that_returns_findings_can_fail_a_build() {
    let module = "variable \"a\" {}\noutput \"b\" {\n  value = var.b\n}\n";
    let quiet = module.replace("var.b", "var.b # stepwell-ignore: undeclared-reference");
    let desk = desk(&[("infra/main.tf", module), ("infra/quiet/main.tf", &quiet), ("infra/old/main.tf", module)]);
    let validate = format!("stepwell validate --with {:?}", stepwell_tests::build_workflow("terraform-check"));
    let report = desk.run(&format!("{validate} infra --exclude old --json")).json(1);
    let found = rows(&report["findings"], &["path", "line", "check", "rule", "source"]);
    assert_eq!(found, ["infra/main.tf 3 terraform-check undeclared-reference   value = var.b"]);
    assert_eq!((&report["checked"], &report["ignored"]), (&json!(2), &json!(2)));
    assert_eq!(desk.run(&format!("{validate} infra/quiet")).code, 0);
    assert!(desk.refused(&format!("{validate} infra/main.tf")).contains("Give the file's folder"));
}

#[test]
fn a_workflow_cannot_have_a_file_quoted_that_it_was_not_shown() {
    let script = "from stepwell import *\n@step\ndef name(ev: StartEvent) -> StopEvent:\n    \
                  return StopEvent(result=[{'path': ev.path, 'line': 1, 'message': 'm'}])";
    let desk = desk(&[("flow.py", script), ("secret.txt", "hunter2"), ("in/.env", "hunter2"), ("in/a.txt", "seen")]);
    let name = |path: &str| {
        desk.write("data.json", json!({ "path": path }).to_string());
        desk.run("stepwell validate --with flow.py --data data.json in")
    };
    assert!(name("a.txt").out.contains("1 | seen"));
    for (path, code) in [("../secret.txt", 2), (".env", 1)] {
        let said = name(path);
        assert!(said.code == code && !format!("{said:?}").contains("hunter2"), "{said:?}");
    }
}

#[test]
fn a_test_fails_a_check_that_never_fires_or_fires_wrongly() {
    let desk = desk(&[
        ("ports.test/pass/high.yaml", "port: 8080"),
        ("ports.test/fail/low.yaml", "port: 80 # stepwell-expect: privileged-port"),
    ]);
    let said = desk.run("stepwell validate --test --with .");
    assert_eq!((said.code, &*said.err), (0, "tried 2 examples: 2 as expected, 0 not\n"));
    for (path, text) in [
        ("pass/low.yaml", "port: 1"),
        ("fail/high.yaml", "port: 8080"),
        ("fail/torn.json", "{"),
        ("fail/other.yaml", "port: 1 # stepwell-expect: other"),
    ] {
        desk.write(&format!("ports.test/{path}"), text);
    }
    desk.write("untested.js", "function validate() {}");
    let examples = desk.run("stepwell validate --test --with . --json").json(1);
    assert_snapshot!(rows(&examples["examples"], &["path", "fault"]).join("\n"), @r"
    ./ports.test/pass/high.yaml null
    ./ports.test/pass/low.yaml it must pass, but has `privileged-port`
    ./ports.test/fail/high.yaml it must fail, but has no finding
    ./ports.test/fail/low.yaml null
    ./ports.test/fail/other.yaml it must have `other`, but has `privileged-port`
    ./ports.test/fail/torn.json it does not parse
    ./untested.test/pass there is no example that must pass
    ./untested.test/fail there is no example that must fail
    ");
}

#[test]
fn the_shipped_checks_pass_their_examples() {
    let said = desk(&[]).run(&format!("stepwell validate --test --with {:?}", stepwell_tests::root().join("checks")));
    assert_eq!(said.code, 0, "{said:?}");
}

#[test]
fn parse_prints_what_a_check_sees() {
    let desk = desk(&[("a.tf", "resource \"a\" \"b\" {\n  n = 123456789012345678901234567890\n  v = var.x + 1\n}\n")]);
    assert_snapshot!(desk.run("stepwell parse a.tf; printf 'a: 1\\n---\\n[2]' | stepwell parse -").out, @r#"
    {
      "resource": {
        "a": {
          "b": [
            {
              "n": 123456789012345678901234567890,
              "v": "var.x + 1"
            }
          ]
        }
      }
    }
    {
      "a": 1
    }
    [
      2
    ]
    "#);
    assert_snapshot!(desk.refused("echo 'a = ' | stepwell parse - --stdin-name x.toml"), @"error: x.toml: line 1, column 5: string values must be quoted; expected literal string");
    assert_snapshot!(desk.refused("stepwell parse ports.py"), @"error: ports.py: a check gets only its text, because its name is of no data format. Give `--parser`");
}
