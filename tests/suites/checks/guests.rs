//! The forms that a check takes in each language, on the real interpreters and a real Rust guest.

use std::fs;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepwell::Language::{JavaScript as Js, Python};
use stepwell::{Component, Language, Manifest, Report, Workflow};
use stepwell_tests::{engine, guest};

async fn try_load(component: Component) -> Result<Workflow, stepwell::Error> {
    engine().build()?.load(Manifest::new("mine").component("mine", component)).await
}

fn script(language: Language, text: &str) -> Component {
    Component::from_script(language, if language == Python { "mine.py" } else { "mine.js" }, text)
}

async fn load(language: Language, text: &str) -> Workflow {
    try_load(script(language, text)).await.unwrap_or_else(|error| panic!("{text}\n{error}"))
}

fn doc(data: Value) -> Value {
    json!({ "path": "a/b.yaml", "index": 1, "format": "yaml", "text": "é", "data": data })
}

async fn run(check: &Workflow, payload: impl ToString) -> Report {
    check.start(RawValue::from_string(payload.to_string()).unwrap()).await.unwrap().finish().await.unwrap()
}

/// The findings, or the failure's message.
async fn ask(check: &Workflow, payload: impl ToString) -> Result<Value, String> {
    run(check, payload).await.output::<Value>().map(|mut output| output["findings"].take()).map_err(|e| e.to_string())
}

async fn each(check: &Workflow, data: Value) -> Result<Value, String> {
    ask(check, json!({ "doc": doc(data) })).await
}

/// Its doc and its options as a check.
fn described(check: &Workflow) -> (String, Value) {
    let component = check.outline().components.remove(0);
    (component.doc, json!(component.check))
}

/// A check whose function has `body`, after the keywords that it needs.
async fn with_body(language: Language, body: &str) -> Result<Value, String> {
    let prefix = if body.contains("await") { "async " } else { "" };
    let text = match language {
        Python => format!("import asyncio, dataclasses, sys\n{prefix}def validate(doc):\n    {body}"),
        _ => format!("{prefix}function{} validate(doc) {{\n{body}\n}}", if body.contains("yield") { "*" } else { "" }),
    };
    each(&load(language, &text).await, json!(1)).await
}

#[tokio::test]
async fn a_check_describes_itself_alike_in_each_language() {
    let python = "'''Ports.'''\nFILES = '*.yaml'\ndef validate_all(docs): return [doc['data'] for doc in docs]";
    let js = "// Ports.\nconst FILES = '*.yaml';\nconst validateAll = (docs) => docs.map((doc) => doc.data);";
    for check in [load(Python, python).await, load(Js, js).await] {
        assert_eq!(described(&check), ("Ports.".into(), json!({ "files": ["*.yaml"], "each": false, "all": true })));
        let outline = check.outline();
        assert_eq!(
            json!([outline.start, outline.steps[0].name, outline.stop]),
            json!(["Documents", "validate", "Findings"])
        );
        assert_eq!(ask(&check, json!({ "docs": [doc(json!("a")), doc(json!("b"))] })).await, Ok(json!(["a", "b"])));
        assert_eq!(ask(&check, json!({ "docs": [] })).await, Ok(json!([])));
        assert!(each(&check, json!(1)).await.unwrap_err().contains("has no `validate` to give `doc` to"));
    }
}

#[tokio::test]
async fn javascript_finds_its_function_however_it_is_written() {
    for text in [
        "function validate(doc) { return doc.path } const FILES = ['*.a'] // no newline",
        "#!/usr/bin/env node\nexport function validate({ path }) { return path }\nexport const files = ['*.a']",
        "\u{feff}const validate = doc => doc.path, files = '*.a'",
        "const check = (doc) => doc.path, on = '*.a'; export { check as validate, on as FILES }",
        "export default function validate(doc) { return doc.path } export const FILES = '*.a'",
        "import { Failure } from 'stepwell'; export default function validate(doc) { return doc.path } let files = '*.a'",
        "export default (doc) => doc.path; const files = '*.a'",
        "export default { files: ['*.a'], validate: (doc) => doc.path }",
        "module.exports = { files: ['*.a'], validate(doc) { return doc.path } }",
        "module.exports = (doc) => doc.path; module.exports.files = '*.a'",
        "exports.validate = (doc) => doc.path; exports.FILES = '*.a'",
        "exports = module.exports = {}; exports.validate = (doc) => doc.path; exports.FILES = '*.a'",
        "const files = await '*.a'; function validate(doc) { return doc.path }",
    ] {
        let check = load(Js, text).await;
        assert_eq!(described(&check).1, json!({ "files": ["*.a"], "each": true, "all": false }), "{text}");
        assert_eq!(each(&check, json!(1)).await, Ok(json!(["a/b.yaml"])), "{text}");
    }
    for text in
        ["function validate_all() {}", "export default function validateAll() {}", "exports.validate_all = () => {}"]
    {
        assert_eq!(described(&load(Js, text).await).1, json!({ "files": [], "each": false, "all": true }), "{text}");
    }
}

#[tokio::test]
async fn a_workflow_with_something_called_validate_is_still_a_workflow() {
    let python =
        "from stepwell import *\n@step\ndef validate(start: StartEvent) -> StopEvent: return StopEvent('undefined')";
    let js = "import { StartEvent, StopEvent, step } from 'stepwell';
        const make = () => step({ takes: StartEvent, emits: StopEvent }, () => new StopEvent({ result: typeof module }));";
    for (language, text) in [
        (Python, python.into()),
        (Js, format!("{js} export const validate = make();")),
        (Js, format!("{js} function validate() {{}} export const other = make();")),
        (Js, format!("{js} function validate() {{}} export default () => ({{ steps: {{ validate: make() }} }});")),
    ] {
        let workflow = load(language, &text).await;
        assert_eq!(described(&workflow).1, Value::Null, "{text}");
        assert_eq!(run(&workflow, "{}").await.output::<String>().unwrap(), "undefined", "{text}");
    }
}

#[tokio::test]
async fn a_script_that_cannot_be_a_check_says_why_and_where() {
    for (language, text, reasons) in [
        (Python, "def check(doc): pass", ["`@step`", "`validate(doc)`"]),
        (Python, "\ndef validate(doc) pass", ["SyntaxError: expected ':'", "line 2"]),
        (Python, "FILES = 1\ndef validate(doc): pass", ["`FILES` must be a pattern", "not 1"]),
        (Python, "validate_all = 1\ndef validate(doc): pass", ["`validate_all` must be a function", ""]),
        (Js, "function check(doc) {}", ["step({", "function validate(doc)"]),
        (Js, "function validate(doc) {\n  if (doc) {\n}", ["SyntaxError", "mine.js:3:"]),
        (Js, "function validate(doc) {}\nif (1)", ["SyntaxError", "mine.js:2:"]),
        (Js, "const files = /a/; function validate(doc) {}", ["must be a pattern", "not /a/"]),
        (Js, "const validate_all = 1; function validate(doc) {}", ["`validate_all` must be a function", ""]),
    ] {
        let refusal = try_load(script(language, text)).await.expect_err(text).to_string();
        assert!(reasons.iter().all(|reason| refusal.contains(reason)), "{text}\n{refusal}");
    }
}

#[tokio::test]
async fn what_is_returned_becomes_a_list_unless_the_host_must_refuse_it() {
    let (none, one, two) = (json!([]), json!([{ "message": "a" }]), json!(["a", "b"]));
    for (python, js, expected) in [
        ("pass", "", &none),
        ("return ()", "return null", &none),
        ("return ''", "return ''", &json!([""])),
        ("return {}", "return {}", &json!([{}])),
        ("return {'message': 'a'}", "return { message: 'a', rule: undefined }", &one),
        ("return dataclasses.make_dataclass('F', ['message'])('a')", "return new (class { message = 'a' })()", &one),
        ("return ['a', 'b']", "return ['a', 'b']", &two),
        ("return {'a'}", "return new Set('a')", &json!(["a"])),
        ("return map(str, 'ab')", "return ['a', 'b'].values()", &two),
        ("yield 'a'; yield 'b'", "yield 'a'; yield 'b'", &two),
        ("yield 'a'; return 'b'", "yield 'a'; return 'b'", &two),
        ("await asyncio.sleep(0); return 'a', 'b'", "await 0; return new Set('ab')", &two),
        ("yield 'a'; await asyncio.sleep(0); yield 'b'", "yield 'a'; await 0; yield 'b'", &two),
        ("return [None, 1]", "return [null, 1]", &json!([null, 1])),
        ("return False", "return false", &json!(false)),
        ("return True", "return true", &json!(true)),
        ("return 0", "return 0", &json!(0)),
    ] {
        assert_eq!(with_body(Python, python).await.as_ref(), Ok(expected), "{python}");
        assert_eq!(with_body(Js, js).await.as_ref(), Ok(expected), "{js}");
    }
}

#[tokio::test]
async fn what_has_no_json_form_or_does_not_return_is_a_failure() {
    for (language, body, reason) in [
        (Python, "return ValueError('x')", "returned ValueError('x')"),
        (Python, "return validate", "returned <function validate"),
        (Python, "return b''", "returned b''"),
        (Python, "return [object()]", "has no JSON form"),
        (Python, "return float('nan')", "not JSON compliant"),
        (Python, "yield 'a'; doc['nope']", "\"mine.py\", line 3, in validate"),
        (Python, "sys.exit(0)", "SystemExit: 0"),
        (Python, "await asyncio.sleep(0); sys.exit(0)", "SystemExit: 0"),
        (Python, "import os; os._exit(0)", "exit"),
        (Js, "return new Error('x')", "gave Error(\"x\"), which has no JSON form"),
        (Js, "return validate", "gave [Function validate]"),
        (Js, "return Symbol()", "has no JSON form"),
        (Js, "return [undefined]", "gave undefined"),
        (Js, "return [Promise.resolve('a')]", "gave Promise {}"),
        (Js, "return new (class Hidden { #message = 'a' })()", "gave Hidden {}"),
        (Js, "return { message: 'a', line: NaN }", "gave NaN as `line`"),
        (Js, "const a = {}; a.a = a; return a", "circular"),
        (Js, "yield 'a'; doc.no.pe", "(mine.js:2:"),
        (Js, "await 0; throw new RangeError('x')", "RangeError: x"),
        (Js, "await new Promise(() => {})", "nothing will settle"),
    ] {
        let failure = with_body(language, body).await.expect_err(body);
        assert!(failure.contains(reason), "{body}\n{failure}");
    }
}

#[tokio::test]
async fn parameters_reach_a_function_that_has_room_for_them() {
    let wrapped = "import functools\ndef validate(doc): return '9007199254740993'\n\
        validate = (lambda inner: functools.wraps(inner)(lambda *given: inner(*given)))(validate)";
    for (language, text) in [
        (Python, "def validate(doc, params): return str(params['n'])"),
        (Python, "def validate(doc, params=None): return str(params['n'])"),
        (Python, "def validate(*given): return str(given[1]['n'])"),
        (Python, wrapped),
        (Js, "function validate(doc, params) { return `${params.n}` }"),
        (Js, "function validate(doc, { n } = {}) { return `${n}` }"),
        (Js, "const validate = (...given) => `${given[1].n}`"),
        (Js, "function validate(doc) { return arguments.length === 1 ? '9007199254740993' : 'fetched' }"),
    ] {
        let check = try_load(script(language, text).setting("n", (1_u64 << 53) + 1)).await.unwrap();
        assert_eq!(each(&check, json!(1)).await, Ok(json!(["9007199254740993"])), "{text}");
    }
    for (language, text) in [(Python, "validate_all = lambda docs, p: p"), (Js, "let validate_all = (docs, p) => p")] {
        assert_eq!(ask(&load(language, text).await, json!({ "docs": [] })).await, Ok(json!([{}])), "{text}");
    }
}

#[tokio::test]
async fn data_arrives_and_returns_intact() {
    let narrow = r#"{"z":1.5,"__proto__":{"a":9007199254740991},"b":"9007199254740993"}"#;
    let wide = r#"{"z":[-9007199254740993,123456789012345678901234567890,1e+300],"__proto__":{"a":1}}"#;
    for (language, text) in [(Python, "def validate(doc): return doc"), (Js, "const validate = (doc) => doc")] {
        let check = load(language, text).await;
        for (flag, data) in [("", narrow), (r#""wide":true,"#, wide)] {
            let report = run(&check, format!(r#"{{{flag}"doc":{{"data":{data}}}}}"#)).await;
            assert_eq!(
                report.output::<Box<RawValue>>().unwrap().get(),
                format!(r#"{{"findings":[{{"data":{data}}}]}}"#)
            );
        }
    }
}

#[tokio::test]
async fn a_baked_script_is_a_check_too() {
    let (folder, engine) = (tempfile::tempdir().unwrap(), engine().build().unwrap());
    for (name, text) in [
        ("a.py", "FILES = '*.a'\ndef validate(doc, params={}): yield params['say']"),
        ("a.js", "export const files = '*.a'; export default function* (doc, params = {}) { yield params.say }"),
    ] {
        let (source, baked) = (folder.path().join(name), folder.path().join(format!("{name}.wasm")));
        fs::write(&source, text).unwrap();
        engine.bake(&source, &baked).await.unwrap();
        let check = try_load(Component::from_path(baked).setting("say", "hi")).await.unwrap();
        assert_eq!(described(&check).1, json!({ "files": ["*.a"], "each": true, "all": false }));
        assert_eq!(each(&check, json!(1)).await, Ok(json!(["hi"])));
    }
}

#[tokio::test]
async fn a_check_in_rust_keeps_the_same_contract() {
    let check = try_load(Component::from_path(guest("check")).setting("lowest", 100)).await.unwrap();
    let options = json!({ "files": ["*.json", "*.yaml"], "each": true, "all": true });
    assert_eq!(described(&check), ("Keeps services off privileged ports".into(), options));

    let low =
        json!({ "message": "use a port from 100", "rule": "privileged-port", "severity": "error", "at": ["port"] });
    assert_eq!(each(&check, json!({ "port": 80 })).await, Ok(json!([low])));
    for data in [json!({ "port": 100 }), Value::Null] {
        assert_eq!(each(&check, data).await, Ok(json!([])));
    }
    let echo = json!({ "message": "a/b.yaml 1 yaml é", "severity": "note", "line": 2, "column": 3 });
    assert_eq!(each(&check, json!({ "act": "echo" })).await, Ok(json!([echo])));
    let serial = format!(r#"{{"wide":true,"doc":{{"data":{{"act":"serial","serial":{}}}}}}}"#, u128::MAX);
    assert_eq!(ask(&check, serial).await.unwrap()[0]["message"], u128::MAX.to_string());
    for act in ["fail", "panic"] {
        assert!(each(&check, json!({ "act": act })).await.unwrap_err().contains("no good"), "{act}");
    }

    let twice = ask(&check, json!({ "docs": [{ "data": { "port": 1 } }, doc(json!({ "port": 1 }))] })).await.unwrap();
    assert_eq!(json!([twice[0]["path"], twice[0]["index"], twice[1]]), json!(["a/b.yaml", 1, null]));
}

#[tokio::test]
async fn a_rejection_that_nothing_handles_is_no_pass() {
    for prefix in ["", "await 0;", "yield* [];"] {
        let body = format!("{prefix} [doc.data].forEach(async (data) => data.a.b); return [];");
        assert!(with_body(Js, &body).await.unwrap_err().contains("TypeError: cannot read property 'b'"), "{body}");
    }
    let handled = "const late = Promise.reject('x'); await 0; return late.catch((reason) => reason);";
    assert_eq!(with_body(Js, handled).await, Ok(json!(["x"])));
}
