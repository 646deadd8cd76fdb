//! Reading `stepwell.toml`.

use insta::assert_snapshot;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use stepwell::Manifest;

const FULL: &str = r#"name = "full"

[components.checks]
path = "checks.wasm"
build = "checks"
sha256 = "00"
settings = { strict = true, list = [1, 2] }
mounts = ["input"]
resources = ["llm"]
limits = { fuel = 1_000_000_000, memory = "64 MiB" }
accepts = ["Check"]
emits = ["Checked"]
state = "read"

[mounts]
input = { path = "samples", only = ["*.tf"] }
plain = "folder"

[steps.check]
workers = 16
retry = { attempts = 2, delay = "1s", on = ["timeout"] }

[limits]
run_calls = 10_000
timeout = "2m"

[require.stop]
required = ["findings"]
"#;

fn read(text: &str) -> Result<String, String> {
    Manifest::from_toml(text, "base")
        .map(|manifest| serde_json::to_string(&manifest).unwrap())
        .map_err(|error| error.to_string())
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let clean = read(FULL).unwrap();
    assert!(clean.contains(r#""path":"base/checks.wasm""#) && clean.contains(r#""path":"base/folder""#), "{clean}");
    for text in
        [format!("\u{feff}{FULL}"), FULL.replace('\n', "\r\n"), FULL.trim_end().into(), FULL.replace('\n', " \t\n")]
    {
        assert_eq!(read(&text).as_ref(), Ok(&clean));
    }
}

#[test]
fn each_mistake_gets_its_line_and_a_remedy() {
    let mistakes = [
        ("name =", "nmae ="),
        ("[components.checks]", "[component.checks]"),
        ("mounts = [", "mount = ["),
        ("only =", "include ="),
        ("workers", "worker"),
        ("attempts", "atempts"),
        ("fuel", "feul"),
        ("64 MiB", "lots"),
        ("\"1s\"", "\"soon\""),
        ("\"read\"", "\"all\""),
        ("[\"input\"]", "\"input\""),
        ("plain = \"folder\"", "plain = 3"),
        ("path = \"checks.wasm\"", ""),
        ("\"full\"", "full"),
        (FULL, ""),
        ("sha256 = \"00\"", "script = { language = 'js', name = 'a', text = '' }"),
        ("[steps.check]", "[steps.check]\nresources = ['llm']"),
    ];
    assert_snapshot!(mistakes.map(|(from, to)| read(&FULL.replace(from, to)).unwrap_err()).join("\n"), @r#"
    stepwell.toml: line 1: unknown key `nmae`; did you mean `name`?
    stepwell.toml: line 3: unknown key `component`; did you mean `components`?
    stepwell.toml: line 8: unknown key `mount`; did you mean `mounts`?
    stepwell.toml: line 16: unknown key `include`; the keys here are `path`, `only`
    stepwell.toml: line 20: unknown key `worker`; did you mean `workers`?
    stepwell.toml: line 21: unknown key `atempts`; did you mean `attempts`?
    stepwell.toml: line 10: unknown limit `feul`; did you mean `fuel`?
    stepwell.toml: line 10: the limit `memory` takes a size, such as `64MiB`, not `lots`
    stepwell.toml: line 21: expected a time, such as `500ms` or `2s`, not `soon`
    stepwell.toml: line 13: unknown variant `all`, expected one of `none`, `read`, `write`
    stepwell.toml: line 8: invalid type: string "input", expected a sequence
    stepwell.toml: line 17: invalid type: integer `3`, expected a folder's path, or a table with `path` and `only`
    stepwell.toml: `[components.checks]` has no `path`. Add `path = "checks.wasm"`
    stepwell.toml: line 1: invalid boolean, expected `false`
    stepwell.toml: it has no component. Add `[components.NAME]`, with `path = "NAME.wasm"` under it
    stepwell.toml: unknown key `script` under `[components.checks]`. Give a script's file as `path`
    stepwell.toml: `[steps.check]` has `resources` or `mounts`, but those are granted to all of a component's steps. Put them under `[components.NAME]`
    "#);
}

#[test]
fn any_mangled_manifest_is_read_or_refused_with_a_reason() {
    let pieces = [
        "[",
        "]",
        "{",
        "}",
        "\"",
        "=",
        "\n",
        ".",
        ",",
        "-1",
        "1e999",
        "nan",
        "ü",
        "\0",
        "`",
        "1979-05-27",
        "99999999999999999999",
    ];
    let (mut random, mut refused) = (ChaCha8Rng::seed_from_u64(1), 0);
    for _ in 0..5_000 {
        let mut text = FULL.to_owned();
        for _ in 0..random.random_range(1..4) {
            let from = text.floor_char_boundary(random.random_range(0..text.len()));
            let to = text.floor_char_boundary(from + random.random_range(0..12));
            text.replace_range(
                from..to,
                &pieces.choose(&mut random).unwrap().repeat(*[1, 1, 1, 5_000].choose(&mut random).unwrap()),
            );
        }
        if let Err(reason) = read(&text) {
            assert!(reason.len() > "stepwell.toml: line 1: ".len(), "{text}");
            refused += 1;
        }
    }
    assert!((1..5_000).contains(&refused));
}
