use serde_json::{Value, json};
use stepwell_documents::Format::Hcl;

use crate::{data, fault};

fn value(expression: &str) -> Value {
    serde_json::from_str::<Value>(&data(Hcl, format!("a = {expression}\n"))).unwrap()["a"].take()
}

#[test]
fn blocks_are_lists_under_their_labels_in_the_order_of_the_source() {
    let text = "r \"b\" c {\n  i {}\n  x = 1\n  i { y = 2 }\n}\nk = true\nr b \"a\" {}\n";
    assert_eq!(data(Hcl, text), r#"{"r":{"b":{"c":[{"i":[{},{"y":2}],"x":1}],"a":[{}]}},"k":true}"#);
    assert_eq!(data(Hcl, ""), "{}");
}

#[test]
fn literals_are_their_values() {
    assert_eq!(
        data(Hcl, "a = [-1, - 2.0, 1e3, 007, 12345678901234567890123]"),
        r#"{"a":[-1,-2.0,1000.0,7,12345678901234567890123]}"#
    );
    assert_eq!(value(r#"[null, "\u00e9\n$${x}", [], inf]"#), json!([null, "é\n${x}", [], "inf"]));
    assert_eq!(
        value("{\n a = 0, a = 1\n \"b c\" : 2\n 3 = x\n (k) = 4\n}"),
        json!({"a": 1, "b c": 2, "3": "x", "(k)": 4})
    );
}

#[test]
fn other_expressions_are_their_source_without_what_follows() {
    let sources = [
        "var.x",
        "(1)",
        "-x",
        "!true",
        "1 + 2",
        "[1, 2][0]",
        "{ a = 1 }.a",
        "\"a\" == b ? [] : null",
        "[for x in y : x]",
        "{for k, v in y : k => v}",
        "f(\n  1, # one\n)",
        "a[*].b",
    ];
    for source in sources {
        assert_eq!(value(&format!("{source} /* a */ # b")), source);
        assert_eq!(value(&format!("[\n{source} # a\n\n]")), json!([source]));
    }
}

#[test]
fn a_template_is_its_source_without_the_quotes() {
    for source in ["a-${var.x}", "${1}", "${f(\"}\")} ", "%{ if a }b%{ endif }"] {
        assert_eq!(value(&format!("\"{source}\"")), source);
    }
}

#[test]
fn an_indented_heredoc_loses_its_least_indentation() {
    assert_eq!(value("<<E\n  a\\n\n  E"), "  a\\n\n");
    assert_eq!(value("<<-E\n    a\n\n \n  b\nE"), "  a\n\n \nb\n");
    assert_eq!(value("<<-E\n  ${a}\n   b\n  E"), "${a}\n b\n");
    assert_eq!(value("<<-E\nE"), "");
}

#[test]
fn a_name_cannot_have_two_shapes_in_one_body() {
    assert_eq!(fault(Hcl, "a = 1\na = 2"), "2:1: the argument `a` is already set; remove one of the two");
    assert_eq!(
        fault(Hcl, "a = []\na {}"),
        "2:1: `a` is a block with no labels here but an argument above; write both the same way"
    );
    assert_eq!(
        fault(Hcl, "a b {}\na b c {}"),
        "2:1: `a` is a block with 2 labels here but a block with 1 label above; write both the same way"
    );
}

#[test]
fn faults_are_found_in_what_is_not_data_too() {
    assert_eq!(fault(Hcl, "a = f(1 2)"), "1:9: expected `,` or `)`, found `2`");
    assert_eq!(fault(Hcl, "a \"${b}\" {}"), "1:3: a block's label cannot be a template");
    assert_eq!(fault(Hcl, "a {\n"), "1:3: this block has no closing `}`");
}
