use stepwell_documents::Format::Yaml;

use crate::{data, fault, read};

#[test]
fn scalars_follow_the_core_schema() {
    assert_eq!(
        data(Yaml, "on: [yes, True, ~, '1', 1_0, 2001-02-03]"),
        r#"{"on":["yes",true,null,"1","1_0","2001-02-03"]}"#
    );
    assert_eq!(
        data(Yaml, "[010, 0o10, 0xff, +1, 1., .5, 1e3, 1.2.3, 0x-1]"),
        r#"[10,8,255,1,1.0,0.5,1000.0,"1.2.3","0x-1"]"#
    );
    assert_eq!(data(Yaml, "[.inf, -.INF, .NaN, -infinity, .]"), r#"["inf","-inf","nan","-infinity","."]"#);
}

#[test]
fn hexadecimal_numbers_are_exact_past_128_bits() {
    assert_eq!(data(Yaml, format!("0x1{}", "0".repeat(32))), "340282366920938463463374607431768211456");
    let endless = format!("0x{}", "f".repeat(100_000));
    assert_eq!(data(Yaml, &endless), format!("\"{endless}\""));
}

#[test]
fn standard_tags_are_honoured_and_others_dropped() {
    assert_eq!(
        data(Yaml, "[!!str 1, !!int '2', !!float 3, ! 4, !Ref 5, !If [a], !!bool yes]"),
        r#"["1",2,3.0,"4",5,["a"],true]"#
    );
    assert_eq!(fault(Yaml, "a: !!int x"), "1:10: this is not a valid `!!int`; correct it or remove the tag");
}

#[test]
fn keys_become_strings_and_the_last_duplicate_wins() {
    assert_eq!(data(Yaml, "1: a\n0x10: b\n~: c\n[1, x]: d\n'1': e"), r#"{"1":"e","0x10":"b","~":"c","[1,\"x\"]":"d"}"#);
    assert_eq!(data(Yaml, "&k 1.10: &v 2\n*v : *k"), r#"{"1.10":2,"2":1.1}"#);
}

#[test]
fn a_mappings_own_keys_win_over_merged_ones_and_earlier_sources_over_later() {
    let last = |text| data(Yaml, format!("[&a {{x: 1, y: 1}}, &b {{y: 2, z: 2}}, {text}]")).split_off(29);
    assert_eq!(last("{<<: [*a, *b]}"), r#"{"x":1,"y":1,"z":2}]"#);
    assert_eq!(last("{x: 0, <<: *a, y: 0}"), r#"{"x":0,"y":0}]"#);
    assert_eq!(last("{z: 0, <<: *a, <<: *b}"), r#"{"z":0,"x":1,"y":2}]"#);
    assert_eq!(last("{'<<': 1}"), r#"{"<<":1}]"#);
    assert!(fault(Yaml, "<<: 1").starts_with("1:1: `<<` merges a mapping"));
}

#[test]
fn an_alias_cannot_be_inside_its_anchor() {
    assert_eq!(fault(Yaml, "&a [*a]"), "1:5: this alias is inside its own anchor, so the data would have no end");
}

#[track_caller]
fn assert_parts(parts: &[(u32, &str)]) {
    let file = read(Yaml, parts.iter().map(|(_, text)| *text).collect::<String>()).unwrap();
    assert_eq!(file.documents().map(|document| (document.first_line(), document.text())).collect::<Vec<_>>(), parts);
}

#[test]
fn the_text_of_an_empty_document_joins_a_neighbours() {
    assert_parts(&[(1, "---\n# a\n---\na: 1\n---\n# b\n"), (7, "--- # c\nb: 2\n---\n")]);
    assert_parts(&[(1, "a\n...\n"), (3, "%YAML 1.2\n--- b\n... # c\n"), (6, "c")]);
}

#[test]
fn a_file_with_no_document_is_null_but_a_written_null_is_a_document() {
    for text in ["", "# a", "---\n---\n"] {
        assert_eq!(data(Yaml, text), "null");
    }
    assert_eq!(data(Yaml, "--- ~\n--- ''\n--- 1"), "null\n\"\"\n1");
}

#[test]
fn joined_files_may_each_have_a_byte_order_mark() {
    assert_eq!(data(Yaml, "\u{feff}a: 1\n\u{feff}---\nb: 2\n---\n\u{feff}c: 3"), "{\"a\":1}\n{\"b\":2}\n{\"c\":3}");
}

#[test]
fn what_kubernetes_accepts_is_accepted() {
    assert_eq!(
        data(Yaml, "a:\n  b: [\n  1,\n]\n  c: \"x\ny\"\t\n  d:\te\t# f"),
        r#"{"a":{"b":[1],"c":"x y","d":"e"}}"#
    );
    assert_eq!(data(Yaml, "{a: [1], \"b\":{\n\t\"c\": 2}}"), r#"{"a":[1],"b":{"c":2}}"#);
}

#[test]
fn a_dash_may_end_an_item_in_brackets() {
    assert_eq!(data(Yaml, "a: [-, _, x -, -f, -]"), r#"{"a":["-","_","x -","-f","-"]}"#);
}

#[test]
fn a_comment_may_touch_a_quote_or_bracket() {
    assert_eq!(data(Yaml, b"a: 'x'# \xe9\nb: [1,#c\n 2]#d\nc: |#e\n  y\n"), r#"{"a":"x","b":[1,2],"c":"y\n"}"#);
}

#[test]
fn tabs_may_indent_only_inside_brackets() {
    assert_eq!(data(Yaml, "a:\n  - {\n\t\"b\": [\n\t\t1\n\t]\n}\n"), r#"{"a":[{"b":[1]}]}"#);
    assert_eq!(fault(Yaml, "a:\n\tb: 1"), "2:2: this line is indented with a tab; use spaces");
}

#[test]
fn a_fault_points_out_a_no_break_space() {
    assert!(fault(Yaml, "a: 1\nb:\u{a0}2\nc: 3").contains("no-break space"));
}
