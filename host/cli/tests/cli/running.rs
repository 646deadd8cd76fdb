//! `stepwell run`, with no terminal.

use insta::assert_snapshot;
use serde_json::json;

use super::*;

#[test]
fn the_result_goes_to_stdout_and_nothing_else_does() {
    let desk = Desk::with_scenario("custom_ends", "");
    desk.write("input.json", "\u{feff}{\r\n  \"name\": \"7\",\r\n  \"times\": 2\r\n}\r\n");
    for script in [
        r#"stepwell run . --input '{"name": "7", "times": 2}'"#,
        "stepwell run stepwell.toml --input @input.json",
        "stepwell run . --input - < input.json",
        "stepwell run . --set name=7 --set times=2",
        r#"stepwell run . --input '{"name": "7", "times": 5}' --set times=2"#,
    ] {
        let said = desk.run(script);
        assert_eq!((said.code, &*said.out, &*said.err), (0, "{\n  \"text\": \"hello 77\"\n}\n", ""), "{script}");
    }
}

#[test]
fn the_report_has_the_documented_fields() {
    let desk = Desk::new();
    let mut report = desk.run("stepwell run unruly.wasm --set do=hoard --set n=5 --id mine --json").json(0);
    let usage = report["usage"].take();
    let expected =
        json!({ "run": "mine", "status": "completed", "result": 5, "failure": null, "requests": [], "usage": null });
    assert_eq!(report, expected);
    assert!(usage["calls"] == 1 && usage["fuel"].as_u64() > Some(0) && usage["peak_memory"].as_u64() > Some(1 << 20));
}

#[test]
fn a_step_that_spins_panics_or_eats_memory_fails_with_its_cause() {
    let desk = Desk::new();
    for (act, cause, limit) in [
        ("spin", "out-of-fuel", json!("fuel")),
        ("panic", "panic", Value::Null),
        ("creep", "out-of-memory", json!("memory")),
    ] {
        let report = desk.run(&format!("stepwell run unruly.wasm --set do={act} --limit fuel=1e9 --json")).json(1);
        let failure = &report["failure"];
        assert_eq!(
            [&report["status"], &failure["cause"], &failure["step"], &failure["limit"]],
            [&json!("failed"), &json!(cause), &json!("act"), &limit]
        );
        assert!(failure["logs"].is_string() && failure["backtrace"][0].is_string());
    }
}

#[test]
fn a_failure_says_all_that_it_takes_to_repair_the_step() {
    let said = Desk::new().run("stepwell run unruly.wasm --set do=panic --ephemeral");
    assert_eq!((said.code, &*said.out), (1, ""));
    let (report, used) = said.err.trim_end().rsplit_once('\n').unwrap();
    assert_snapshot!(report, @r#"
    error (panic): step `act` panicked at tests/guests/unruly/src/compute.rs:49:5: it broke
      input      Order {"do":"panic"}
      backtrace  inner at unruly/src/compute.rs:49
                 outer at unruly/src/compute.rs:44
                 act at unruly/src/lib.rs:55
      logs       thread '<unnamed>' (1) panicked at tests/guests/unruly/src/compute.rs:49:5:
                 it broke
                 note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
    "#);
    assert!(
        used.contains(" of 10000000000 fuel, ") && used.contains(" of 256 MiB memory, ") && used.ends_with(" of 30s")
    );
}

#[test]
fn bad_input_gets_one_message_with_the_cause_and_the_remedy() {
    let desk = Desk::new();
    desk.write("module.wasm", wat::parse_str("(module)").unwrap());
    desk.write("typo.toml", "[components.a]\npath = \"unruly.wasm\"\nmount = [\"input\"]\n");
    desk.write("unbuilt.toml", "[components.a]\npath = \"a.wasm\"\nbuild = \"a\"\n");
    desk.write("wide.toml", [0xff, 0xfe, b'[', 0]);
    desk.write("mounted.toml", "[components.a]\npath = \"unruly.wasm\"\nmounts = [\"input\"]\n");
    let refusals = [
        "missing.wasm",
        ".",
        "module.wasm",
        "typo.toml",
        "unbuilt.toml",
        "wide.toml",
        "mounted.toml",
        "mounted.toml --mount inptu=.",
        "mounted.toml --mount input=missing",
        "unruly.wasm",
        "unruly.wasm --set do=nothing --set n=many",
        "unruly.wasm --set do=nothing --set pth=a",
        "unruly.wasm --input '[1]'",
        "unruly.wasm --input '{do: 1}'",
        "unruly.wasm --input @missing.json",
        "unruly.wasm --input @/dev/zero",
        "unruly.wasm --limit memry=1",
    ];
    let refusals = refusals.map(|arguments| desk.refused(&format!("stepwell run {arguments}")));
    assert_snapshot!(refusals.map(|message| message.lines().next().unwrap().to_owned()).join("\n"), @r#"
    error: missing.wasm: no such file or folder. Give a folder with a manifest, a manifest, or a `.wasm`, `.py` or `.js` file
    error: .: this folder has no `stepwell.toml`. Give a folder with a manifest, a manifest, or a `.wasm`, `.py` or `.js` file
    error: component `module` (`module.wasm`) is a core WebAssembly module, not a component. Build it for `wasm32-wasip2`
    error: typo.toml: line 3: unknown key `mount`; did you mean `mounts`?
    error: component `a` (`a.wasm`) has not been built. Run `stepwell build`, or add `--build`
    error: wide.toml: it is not UTF-8 text. Save it as UTF-8
    error: the mount `input` is granted, but has no folder. Give a folder with `--mount input=DIR`, or under `[mounts]`
    error: no component is granted a mount `inptu`; the mounts are: `input`; did you mean `input`?
    error: the mount `input` cannot show `missing`: No such file or directory (os error 2). Give a folder with `--mount input=DIR`, or under `[mounts]`
    error: the input does not fit the start event `Order`: "do" is a required property; its fields are `do`, `n`, `path`, `value`
    error: the input does not fit the start event `Order`: field `n`: "many" is not of type "integer"
    error: the input does not fit the start event `Order`: Additional properties are not allowed ('pth' was unexpected); its fields are `do`, `n`, `path`, `value`
    error: the input must be a JSON object, such as `{"name": "value"}`
    error: the input is not JSON: key must be a string at line 1 column 2. Give an object, or `@FILE` for a file of one
    error: cannot read the input file `missing.json`: No such file or directory (os error 2)
    error: the input is too large; the limit `event_size` is 16 MiB. Raise it with `--limit event_size=32MiB`
    error: invalid value 'memry=1' for '--limit <NAME=VALUE>': unknown limit `memry`; did you mean `memory`?
    "#);
    assert!(desk.run("stepwell run missing.wasm --json").json(2)["error"]["message"].is_string());
}

#[test]
fn a_bare_component_gets_only_the_mounts_on_the_command_line() {
    let desk = Desk::new();
    desk.write("data/file", "content");
    let read = "stepwell run unruly.wasm --set do=read --set path=/input/file";
    assert_eq!(desk.run(&format!("{read} --mount input=data")).json(0), "content");
    assert_eq!(desk.run(read).code, 1);
}

#[test]
fn a_run_that_asks_parks_and_shows_its_question() {
    let desk = Desk::with_scenario("two_approvals", "");
    let said = desk.run("stepwell run . --json");
    let request = &said.json(3)["requests"][0];
    assert_eq!(
        [&request["id"], &request["kind"], &request["payload"]],
        [&json!("q1"), &json!("InputRequiredEvent"), &json!({ "prefix": "Deploy?" })]
    );
    assert!(said.err.starts_with("[q1] approve_twice asks: Deploy?\n"), "{said:?}");
}

#[test]
fn verbose_traces_each_call_and_ends_with_the_usage_of_each_step() {
    let said = Desk::with_scenario("nested", "").run("stepwell run . --set n=2 -v");
    assert_eq!(said.json(0), json!([[], [10]]));
    let starting = |mark: &str| said.err.lines().filter(|line| line.starts_with(mark)).count();
    assert_eq!((starting("> "), starting("< "), starting("< join_parts #")), (7, 7, 2));
    let table: Vec<Vec<_>> = said.err.lines().skip(14).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(table[0], ["step", "calls", "fuel", "memory", "time"]);
    assert_eq!((table.len(), &table[2][..2]), (6, &["split_item", "2"][..]));
}

#[test]
fn a_steps_words_cannot_act_on_the_terminal() {
    let desk = Desk::new();
    let words = "\u{1b}]0;title\u{7}\u{9b}2J\r\u{202e}\nerror: forged";
    desk.write("input.json", json!({ "value": words }).to_string());
    desk.write("file", words);
    for more in ["do=panic", "do=fail", "do=fail --json", "do=read --set path=/input/file --mount input=."] {
        let said = desk.run(&format!("stepwell run unruly.wasm --input @input.json --set {more}"));
        let all = said.out.clone() + &said.err;
        assert!(all.contains("title") && !all.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']), "{said:?}");
        assert!(!all.contains("\nerror: forged"), "{said:?}");
        assert!(said.code != 0 || said.json(0) == words, "escaping keeps a result's value");
    }
}

#[test]
fn the_compiler_is_a_process_that_is_stopped_at_its_limit() {
    let desk = Desk::new();
    let run = "STEPWELL_CACHE=cache stepwell run unruly.wasm --set do=nothing";
    assert!(desk.refused(&format!("{run} --limit compile_timeout=1ms")).contains("took too long to compile"));
    assert_eq!(desk.run(run).json(0), Value::Null);
    assert_eq!(desk.run(&format!("{run} --limit compile_timeout=1ms")).json(0), Value::Null, "it is cached");
}

#[cfg(target_os = "linux")]
#[test]
fn the_limits_are_the_same_under_a_4_gib_address_space() {
    let desk = Desk::new();
    let run = |more: &str| desk.run(&format!("ulimit -v 4194304 && stepwell run unruly.wasm --json {more}"));
    assert_eq!(run("--set do=creep --set n=200").json(0)["result"], 200);
    for (more, cause) in
        [("creep", "out-of-memory"), ("recurse_wide", "stack-overflow"), ("spin --limit fuel=1e8", "out-of-fuel")]
    {
        assert_eq!(run(&format!("--set do={more}")).json(1)["failure"]["cause"], cause);
    }
}
