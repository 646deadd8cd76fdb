//! What is said of a table under `[resources]` that cannot be used.

use insta::assert_snapshot;
use stepwell::Manifest;

#[test]
fn a_fault_in_a_table_is_named_and_never_quotes_a_value() {
    let engine = stepwell_tests::engine().build().unwrap();
    let fault = |table: &str| {
        let manifest = Manifest::from_toml(&format!("[components.a]\npath = 'a.py'\n{table}"), ".");
        manifest.and_then(|manifest| engine.resource(&manifest, "m")).unwrap_err().to_string()
    };
    let llm =
        |keys: &str| fault(&format!("[resources.m]\nkind = 'llm'\nurl = 'http://127.0.0.1:1'\nmodel = 'x'\n{keys}"));
    let faults = [
        fault("[resources]\nkey = 'sk-secret'"),
        fault("[resources.m]\nkind = 'lm'"),
        llm("kye = 'sk-secret'"),
        llm("concurrency = 'sk-secret'"),
        llm("key = { env = 'sk-secret' }"),
        llm("key = { env = 'STEPWELL_TEST_UNSET' }"),
    ];
    assert_snapshot!(faults.join("\n"), @r"
    stepwell.toml: line 3: each resource is a table of its own, such as `[resources.llm]`
    the resource `m` cannot be used: this host has no kind `lm`; it has `files`, `http`, `index`, `llm`, `mcp`, `sandbox`, `workflow`. Mend `[resources.m]`
    the resource `m` cannot be used: unknown key `kye`; the keys here are `url`, `key`, `headers`, `model`, `embedding_model`, `concurrency`, `retries`, `stall_timeout`, `max_tokens`, `strict`, `options`, `omit`, `embedding_options`, `embedding_batch`. Mend `[resources.m]`
    the resource `m` cannot be used: `concurrency` must be a nonzero u16. Mend `[resources.m]`
    the resource `m` cannot be used: `env` takes the name of a variable, not its value. Mend `[resources.m]`
    the resource `m` cannot be used: it needs the environment variable `STEPWELL_TEST_UNSET`. Set `STEPWELL_TEST_UNSET`
    ");
}
