use stepwell_documents::{File, Format, ReadError, Text};

use crate::{data, fault, read};

#[test]
fn files_can_be_shared_between_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<File>();
}

#[test]
fn every_line_end_becomes_a_line_feed() {
    let text = Text::decode(b"\xef\xbb\xbfa\r\nb\r\rc\n");
    assert_eq!((text.as_str(), text.lines()), ("a\nb\n\nc\n", 4));
    assert_eq!([0, 1, 3, 4, 5].map(|number| text.line(number)), [None, Some("a"), Some(""), Some("c"), None]);
}

#[test]
fn utf_16_needs_its_byte_order_mark() {
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(data(Format::Yaml, little("\u{feff}a: é\r\n")), r#"{"a":"é"}"#);
    assert_eq!(read(Format::Yaml, little("a: b")).unwrap_err(), ReadError::NotText);
}

#[test]
fn plain_text_has_no_data_and_keeps_going_past_malformed_bytes() {
    let file = read(Format::Text, b"caf\xe9\n").unwrap();
    assert_eq!(file.document(0).text(), "caf\u{fffd}\n");
    assert!(file.document(0).data().is_none());
}

#[test]
fn malformed_bytes_in_comments_change_nothing() {
    assert_eq!(data(Format::Jsonc, b"// \xe9\n{/* \xe9 */\"a\": 1}"), r#"{"a":1}"#);
    assert_eq!(data(Format::Yaml, b"# \xe9\na: # \xe9\n  - | # \xe9\n    x\n# \xe9"), r#"{"a":["x\n"]}"#);
    assert_eq!(data(Format::Toml, b"a = [ # \xe9\n1] # \xe9"), r#"{"a":[1]}"#);
    assert_eq!(data(Format::Hcl, b"# \xe9\na = /* \xe9 */ 1 // \xe9"), r#"{"a":1}"#);
}

#[test]
fn malformed_bytes_anywhere_else_are_a_fault_at_their_place() {
    let cases: [(Format, &[u8]); 6] = [
        (Format::Jsonc, b"// \xe9\n[\"// #\xe9\"]"),
        (Format::Json, b"\n[1234,\xe9]"),
        (Format::Yaml, b"a: | # \xe9\n  # ab\xe9"),
        (Format::Toml, b"# \xe9\na = \"#\xe9\""),
        (Format::Hcl, b"# \xe9\na=f(\"#\xe9\")"),
        (Format::Hcl, b"\nabcdef\xe9 = 1"),
    ];
    for (format, bytes) in cases {
        assert_eq!(fault(format, bytes), "2:7: the text here is not UTF-8; save the file as UTF-8", "{format:?}");
    }
}

#[test]
fn a_replacement_character_that_was_written_is_data() {
    assert_eq!(data(Format::Json, "\"\u{fffd}\""), "\"\u{fffd}\"");
}
