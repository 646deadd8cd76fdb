use serde_json::{Value, json};
use stepwell_documents::{Format, Place};

use crate::read;

/// The places in the last document of each of `paths`.
fn places(format: Format, text: &str, paths: Value) -> String {
    let file = read(format, text).unwrap();
    let document = file.documents().last().unwrap();
    let all = paths.as_array().unwrap().iter().map(|path| document.locate(path.as_array().unwrap()));
    all.map(|Place { line, column }| format!("{line}:{column}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_entry_is_at_its_key_and_an_item_at_itself() {
    let paths = || json!([[], ["é"], ["é", 1], ["é", 1, "b"]]);
    assert_eq!(places(Format::Json, "\n{\"é\": [0, {\"b\": 1}]}", paths()), "2:1 2:2 2:11 2:12");
    assert_eq!(places(Format::Yaml, "x\n---\n# a\né:\n- 0\n- a: 1\n  b: 2", paths()), "4:1 4:1 6:3 7:3");
    assert_eq!(places(Format::Toml, "# a\n[['é']]\n[['é']]\n b = 1", paths()), "2:1 2:3 3:1 4:2");
    assert_eq!(places(Format::Hcl, "# a\né {}\né {\n  b = 1\n}", paths()), "2:1 2:1 3:1 4:3");
}

#[test]
fn a_path_that_leaves_the_data_gives_the_deepest_part_that_exists() {
    let paths = json!([["a", "x", "b"], ["a", 80, 0, 0], ["a", 80, 1], ["a", 80, -1], ["a", null]]);
    assert_eq!(places(Format::Yaml, "z: 0\na:\n  80: [x]\n  b: 1", paths), "2:1 3:8 3:3 3:3 2:1");
}

#[test]
fn what_an_alias_or_merge_brings_is_where_it_is_written() {
    let paths = json!([["b"], ["b", "x"], ["c", "x"], ["c", "y"]]);
    assert_eq!(places(Format::Yaml, "a: &a\n  x: 1\n  y: 1\nb: *a\nc:\n  <<: *a\n  y: 2", paths), "4:1 2:3 2:3 7:3");
}

#[test]
fn every_member_of_a_long_line_is_found() {
    let count = 100_000;
    let entries: String = (0..count).map(|key| format!("\"é{key:05}\":0,")).collect();
    let file = read(Format::Json, format!("{{{entries}\"z\":[{}0]}}", "0,".repeat(count))).unwrap();
    let column = |path: &[Value]| file.document(0).locate(path).column as usize;
    for index in 0..count {
        assert_eq!(column(&[format!("é{index:05}").into()]), 2 + 11 * index);
        assert_eq!(column(&["z".into(), index.into()]), 7 + 11 * count + 2 * index);
    }
}
