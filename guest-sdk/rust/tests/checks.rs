//! Checks, as their authors test them: natively.

use stepwell_sdk::check::*;

fn strings(doc: &Document) -> impl Iterator<Item = &str> {
    doc.text.lines().filter(|line| line.contains("TODO"))
}

fn optional(doc: &Document) -> Option<String> {
    doc.data().is_null().then(|| format!("{} is empty", doc.path))
}

fn fallible(doc: &Document) -> Result<[Finding; 1], std::num::ParseIntError> {
    Ok([Finding::new("here").line(doc.text.parse()?)])
}

fn together(docs: &[Document]) -> anyhow::Result<Vec<Finding>> {
    docs.iter().map(|doc| Ok(Finding::new(doc.params::<Value>()?).document(doc))).collect()
}

export_check!(strings);
export_check!(optional, files = ["*.json"],);
export_check!(self::fallible, all = together, files = []);
export_check!(all = together);

#[test]
fn a_check_is_a_plain_function() {
    let doc = Document::new("a.json", Value::Null);
    assert_eq!(optional(&doc).unwrap(), "a.json is empty");
    assert_eq!(strings(&doc.with_text("a\nTODO b")).collect::<Vec<_>>(), ["TODO b"]);
}

#[test]
fn parameters_are_empty_unless_a_test_gives_them() {
    let docs = [Document::new("a", json!(1)), Document::new("b", json!(2)).with_params(json!({ "n": 1 }))];
    let findings = together(&docs).unwrap();
    assert_eq!([&findings[0].message, &findings[1].message], ["{}", r#"{"n":1}"#]);
    assert_eq!(findings[1].path.as_deref(), Some("b"));
}

#[test]
fn data_of_another_shape_is_an_error_that_names_the_file() {
    let failure = Document::new("a.json", json!("x")).parse::<u8>().unwrap_err();
    assert!(failure.message.starts_with("the data of `a.json`: invalid type"), "{failure}");
}
