//! `stepwell validate` in a repository: which files it takes, what it leaves out, and its formats for CI.

use insta::assert_snapshot;
use serde_json::json;

use super::validating::{desk, rows};

#[test]
fn folders_honour_gitignore_and_globs_and_never_follow_a_link() {
    let files = ["a.yaml", ".github/b.yml", ".git/c.json", "out/d.yaml", "sub/e.yaml", "sub/vendor/f.yaml", "g.txt"];
    let desk = desk(&files.map(|path| (path, r#"{"port": 1}"#)));
    desk.write(".gitignore", "out/\r\n");
    desk.write("all.js", "const validate = (doc) => doc.format;");
    let paths = |arguments: &str| {
        let report = desk.run(&format!("ln -sf out/d.yaml link.yaml; {arguments} --json")).json(1);
        format!("{}; {} skipped", rows(&report["findings"], &["path"]).join(" "), report["skipped"])
    };
    let validate = |arguments| paths(&format!("stepwell validate --with all.js {arguments}"));
    assert_eq!(validate(". sub a.yaml"), ".github/b.yml a.yaml sub/e.yaml sub/vendor/f.yaml; 5 skipped");
    assert_eq!(validate("\"$PWD\" --exclude vendor --exclude '*.yml'"), "a.yaml sub/e.yaml; 5 skipped");
    assert_eq!(validate(". --include '*.TXT' --include 'sub/*.yaml'"), "g.txt sub/e.yaml; 0 skipped");
    assert_eq!(validate("out/d.yaml g.txt"), "g.txt out/d.yaml; 0 skipped");
    assert_eq!(paths("stepwell validate --with ports.py - < a.yaml"), "-; 0 skipped");
    assert_eq!(paths("cat a.yaml | stepwell validate --with ports.py /dev/stdin"), "/dev/stdin; 0 skipped");
    assert_eq!(paths("stepwell validate --with ports.py - --stdin-name x/y.json < a.yaml"), "x/y.json; 0 skipped");
}

#[test]
fn a_check_that_names_no_files_is_reported_if_it_missed_some_text() {
    let desk = desk(&[("in/a.yaml", "port: 8080"), ("in/notes.txt", "TODO")]);
    desk.write("named.js", "const FILES = ['*.yaml']; function validate() {}");
    let missed = |paths| {
        desk.run(&format!("stepwell validate --with ports.py --with named.js {paths} --json")).json(0)["data_only"]
            .take()
    };
    assert_eq!([missed("in"), missed("in --exclude '*.txt'")], [json!(["ports"]), json!([])]);
}

#[test]
fn no_file_to_check_is_an_error() {
    let desk = desk(&[("docs/a.md", ""), ("empty/.keep/x", "")]);
    assert_snapshot!(desk.refused("stepwell validate --with ports.py docs"), @"error: no file to check in `docs`: 1 skipped. A check is for the files that it names, or else for JSON, YAML, TOML, HCL and what `--include` names");
    assert_snapshot!(desk.refused("stepwell validate --with empty docs"), @"error: empty: this folder has no check: no `.py`, `.js` or `.wasm` file, and no manifest");
    assert_snapshot!(desk.refused("true | stepwell validate --with ports.py -"), @"error: standard input is empty");
    assert_eq!(desk.run("stepwell validate --with ports.py docs --allow-no-files").code, 0);
}

#[test]
fn the_file_that_a_report_is_written_to_is_not_checked() {
    let desk = desk(&[("a.yaml", "port: 8080")]);
    assert_eq!(
        desk.run("stepwell validate --with ports.py . --json > report.json && cat report.json").json(0)["checked"],
        1
    );
}

#[test]
fn a_baseline_survives_moved_lines_and_still_shows_what_is_new() {
    let desk = desk(&[("a.yaml", "port: 80\n"), ("sub/b.json", "{\n\"port\": 22\n}")]);
    let validate = "stepwell validate --with ports.py --baseline known.json --json";
    assert!(desk.run(&format!("{validate} .")).err.contains("--update-baseline"));
    assert_eq!(desk.run(&format!("{validate} . --update-baseline")).json(0)["baselined"], 2);
    desk.write("a.yaml", "# moved\r\n\r\nname: x\r\nport: 80\r\n");
    desk.write("sub/b.json", "{\n    \"first\": 0,\n    \"port\": 22,\n    \"last\": 0\n}");
    assert_eq!(desk.run(&format!("{validate} .")).json(0)["baselined"], 2);

    desk.write("a.yaml", "port: 80\n---\nport: 81\n---\nport: 80\n---\nport: 82 # stepwell-ignore\n");
    let report = desk.run(&format!("{validate} .")).json(1);
    assert_eq!((rows(&report["findings"], &["line"]), &report["ignored"]), (vec!["3".into(), "5".into()], &json!(1)));
    // Updating it for one file keeps what it knows of the others.
    assert_eq!(desk.run(&format!("{validate} a.yaml --update-baseline")).code, 0);
    assert_eq!(desk.run(&format!("{validate} .")).json(0)["baselined"], 4);
    let from_inside = "cd sub && stepwell validate --with ../ports.py --baseline ../known.json --json .";
    assert_eq!(desk.run(&format!("{from_inside} --update-baseline")).json(0)["baselined"], 1);
    assert_eq!(desk.run(&format!("{validate} .")).json(0)["baselined"], 4);
    desk.write("torn.yaml", "a: [");
    assert_eq!(
        rows(&desk.run(&format!("{validate} . --update-baseline")).json(1)["findings"], &["rule"]),
        ["parse-error"]
    );
}

#[test]
fn a_checks_words_stay_text_in_every_format() {
    let check = r#"function validate(doc) {
        if (doc.data.crash) throw "no";
        return [{ rule: "a<b", message: "\x1b[2J<x a=\"1\"> & {0} [a](b)\n::stop-commands::x", at: ["k"] },
                { severity: "note", message: "by the way" }];
    }"#;
    let desk = desk(&[("loud.js", check), ("a b#.yaml", "k: \"\u{202e}\""), ("c.yaml", "crash: true")]);
    let run = |format| desk.run(&format!("stepwell validate --with loud.js . --format {format}"));
    assert_snapshot!(run("text").out, @r#"
    a b#.yaml: note[loud]: by the way
    a b#.yaml:1:1: error[a<b]: \u{1b}[2J<x a="1"> & {0} [a](b)
          = ::stop-commands::x
        1 | k: "\u{202e}"
          | ^
    "#);
    assert_snapshot!(run("junit").out, @r#"
    <?xml version="1.0" encoding="UTF-8"?>
    <testsuites name="stepwell">
      <testsuite name="loud" tests="3" failures="1" errors="1">
        <testcase classname="loud" name="a b#.yaml loud" file="a b#.yaml">
          <system-out>by the way</system-out>
        </testcase>
        <testcase classname="loud" name="a b#.yaml:1:1 a&lt;b" file="a b#.yaml">
          <failure type="error" message="�[2J&lt;x a=&quot;1&quot;&gt; &amp; {0} [a](b)">�[2J&lt;x a=&quot;1&quot;&gt; &amp; {0} [a](b)
    ::stop-commands::x</failure>
        </testcase>
        <testcase classname="loud" name="c.yaml" file="c.yaml">
          <error type="step-error" message="step `validate` failed: Uncaught no">step `validate` failed: Uncaught no</error>
        </testcase>
      </testsuite>
    </testsuites>
    "#);
    assert_snapshot!(run("sarif").json(2)["runs"][0].to_string().replace(env!("CARGO_PKG_VERSION"), "…"), @r#"{"tool":{"driver":{"name":"stepwell","version":"…","rules":[{"id":"a<b","shortDescription":{"text":"a<b"},"fullDescription":{"text":"The rule `a<b` of the check `loud`."},"help":{"text":"The rule `a<b` of the check `loud`."},"properties":{"check":"loud"}},{"id":"loud","shortDescription":{"text":"loud"},"fullDescription":{"text":"The rule `loud` of the check `loud`."},"help":{"text":"The rule `loud` of the check `loud`."},"properties":{"check":"loud"}}]}},"columnKind":"unicodeCodePoints","invocations":[{"executionSuccessful":false,"toolExecutionNotifications":[{"level":"error","message":{"text":"loud (step-error): step `validate` failed: Uncaught no"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"c.yaml"}}}]}]}],"results":[{"ruleId":"loud","level":"note","message":{"text":"by the way"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%20b%23.yaml"},"region":{"startLine":1}}}],"partialFingerprints":{"stepwell/v1":"08cdef2774815d78fcf7a0563cd7dd21:1"}},{"ruleId":"a<b","level":"error","message":{"text":"\u001b[2J<x a=\"1\"> & {{0}} [a] (b)\n::stop-commands::x"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%20b%23.yaml"},"region":{"startLine":1,"startColumn":1}}}],"partialFingerprints":{"stepwell/v1":"cb885345acb11bd3f9fe08998de51c87:1"}}]}"#);
}
