use stepwell_documents::Format::Toml;

use crate::{data, fault};

#[test]
fn tables_keep_the_order_of_the_source() {
    let text = "z.y = 1\n[b.c]\n[[a]]\nx = {k.l = [1, {m = 2}], j = 3}\n[[a]]\n[a.d]\n[b]\ne = ''";
    assert_eq!(
        data(Toml, text),
        r#"{"z":{"y":1},"b":{"c":{},"e":""},"a":[{"x":{"k":{"l":[1,{"m":2}]},"j":3}},{"d":{}}]}"#
    );
    assert_eq!(data(Toml, "# a"), "{}");
}

#[test]
fn numbers_are_exact() {
    let text = "a = [+1_000, 0xFF, 0o7, 0b11, 99999999999999999999, 1.0, -inf, -nan]";
    assert_eq!(data(Toml, text), r#"{"a":[1000,255,7,3,99999999999999999999,1.0,"-inf","nan"]}"#);
}

#[test]
fn dates_and_times_are_rfc_3339_strings() {
    let text = "a = [2020-01-02 03:04:05z, 2020-01-02, 03:04]";
    assert_eq!(data(Toml, text), r#"{"a":["2020-01-02T03:04:05Z","2020-01-02","03:04:00"]}"#);
    fault(Toml, "a = 2021-02-29");
}

#[test]
fn nothing_is_defined_twice() {
    assert_eq!(fault(Toml, "a = 1\n'a' = 2"), "2:1: \"a\" is already defined, on line 1");
    for text in ["[a]\n[a]", "a = {}\n[a.b]", "a = []\n[[a]]", "a.b = 1\n[a]", "[a.b]\n[a]\nb.c = 1", "[[a]]\n[a]"] {
        assert!(fault(Toml, text).contains("already defined"), "{text}");
    }
}

#[test]
fn a_file_that_ends_inside_brackets_is_refused() {
    for text in ["a = [1,\n", "a = {", "[a", "a =", "a = '''"] {
        fault(Toml, text);
    }
}
