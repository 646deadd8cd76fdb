use stepwell_documents::Format::{Json, Jsonc};

use crate::{data, fault, read};

#[test]
fn keys_keep_their_order_and_the_last_duplicate_wins() {
    assert_eq!(data(Json, r#"{ "b": 1, "a": [true, null], "\u0062": {} }"#), r#"{"b":{},"a":[true,null]}"#);
    let entries = |value| (0..50).map(|key| format!(r#""{key}":{value}"#)).collect::<Vec<_>>().join(",");
    assert_eq!(data(Json, format!("{{{},{}}}", entries(1), entries(2))), format!("{{{}}}", entries(2)));
}

#[test]
fn whole_numbers_stay_whole_and_floats_stay_floats() {
    assert_eq!(data(Json, "[1, 1.0, 1E2, -0.50, 1e999, -1e999]"), r#"[1,1.0,100.0,-0.5,"inf","-inf"]"#);
    assert_eq!(data(Json, "9".repeat(308)), "9".repeat(308));
}

#[test]
fn a_number_too_long_for_other_parsers_keeps_its_digits_as_a_string() {
    assert_eq!(data(Json, "9".repeat(309)), format!("\"{}\"", "9".repeat(309)));
}

#[test]
fn only_whole_numbers_that_javascript_would_round_are_wide() {
    let wide = |text| read(Json, text).unwrap().document(0).has_wide_integers();
    assert!(wide("[9007199254740992]") && wide("-9007199254740992") && wide("10000000000000000"));
    assert!(!wide(r#"[9007199254740991, -9007199254740991, 1e30, "9007199254740992"]"#));
    assert!(!wide(r#"{"a": 9007199254740992, "a": 1}"#));
}

#[test]
fn surrogates_are_paired_or_replaced() {
    assert_eq!(data(Json, r#""\ud83d\ude00 \ud83d\u0041 \ude00 \u0000\/""#), "\"😀 \u{fffd}A \u{fffd} \\u0000/\"");
}

#[test]
fn only_jsonc_has_comments_and_trailing_commas() {
    assert_eq!(data(Jsonc, "/**/{\"a\": [1,], // b\n}"), r#"{"a":[1]}"#);
    assert_eq!(fault(Json, "[1, // b\n2]"), "1:5: JSON has no comments; remove this one, or name the file `.jsonc`");
    assert_eq!(fault(Json, "[1 ,\n]"), "1:4: JSON has no trailing commas; remove this one");
}

#[test]
fn what_only_looks_like_json_is_refused() {
    for text in
        ["01", "+1", ".5", "1.", "1.e1", "1e", "-", "NaN", "[,]", "{a:1}", "1 2", "\"\t\"", r#""\u+123""#, "/*/"]
    {
        fault(Jsonc, text);
    }
    assert_eq!(fault(Json, " \n"), "1:1: expected a JSON value, but the file is empty");
    assert_eq!(fault(Json, "['a']"), "1:2: expected a value, found `'`; strings take straight double quotes");
    assert_eq!(fault(Json, "[\n1\n"), "2:2: expected `,` or `]`, found the end of the file");
}
