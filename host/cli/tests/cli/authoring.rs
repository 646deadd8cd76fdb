//! From nothing to a tested workflow: `stepwell new`, `setup` and baking.

use serde_json::json;

use super::*;

const RUN: &str = "stepwell run . --build --set 'text=one two three'";

/// Makes a project, runs `test` in it, and runs it.
fn new_project(language: &str, test: &str) -> (Desk, String) {
    let desk = Desk::new();
    assert_eq!(desk.run(&format!("stepwell new my-flow --lang {language}")).code, 0);
    // So that a second test run does not build the SDK's dependencies again.
    let enter = format!("cd my-flow && export CARGO_TARGET_DIR={:?}", scratch("new-project"));
    let tested = desk.run(&format!("{enter} && {test}"));
    assert_eq!(tested.code, 0, "{tested:?}");
    assert_eq!(desk.run(&format!("{enter} && {RUN}")).json(0), json!({ "words": 3, "letters": 11 }));
    (desk, tested.out)
}

/// The project's script, baked, gives the same result with its source gone.
fn bakes(desk: &Desk, script: &str) {
    desk.write("my-flow/stepwell.toml", format!("[components.steps]\npath = 'out/steps.wasm'\nbuild = '{script}'"));
    let said = desk.run(&format!("cd my-flow && stepwell build && rm {script} && {}", RUN.replace(" --build", "")));
    assert_eq!(said.json(0), json!({ "words": 3, "letters": 11 }));
}

#[test]
fn a_new_rust_project_tests_builds_and_runs_untouched() {
    assert!(new_project("rust", "cargo test").1.contains("1 passed"));
}

#[test]
fn a_new_python_project_tests_runs_and_bakes_untouched() {
    let (desk, out) =
        new_project("python", "python3 -m venv ../venv && ../venv/bin/pip -q install pytest && ../venv/bin/pytest");
    assert!(out.contains(" passed"), "{out}");
    bakes(&desk, "steps.py");
}

#[test]
fn a_new_js_project_tests_runs_and_bakes_untouched() {
    let (desk, out) = new_project("js", "node --test --test-reporter=tap");
    assert!(out.contains("\nok 1") && out.contains("# fail 0"), "{out}");
    bakes(&desk, "steps.js");
}

#[test]
fn new_and_build_overwrite_nothing() {
    let desk = Desk::new();
    desk.write("taken/notes.txt", "mine");
    assert!(desk.refused("stepwell new taken").contains("exists already"));
    assert!(desk.refused("stepwell new 'a\"b'").contains("cannot name a project"));
    desk.write("stepwell.toml", "[components.a]\npath = 'a.py'\nbuild = 'a.py'");
    assert!(desk.refused("stepwell build").contains("would overwrite the script"));
}

#[test]
fn a_machine_with_no_toolchain_is_told_what_to_install_or_takes_a_copy() {
    let desk = Desk::new();
    assert_eq!(desk.run("stepwell new flow --lang js && stepwell setup js --to copies").code, 0);
    let bare = format!("export STEPWELL_CACHE=cache PATH=/nowhere; {}", env!("CARGO_BIN_EXE_stepwell"));
    assert!(desk.refused(&format!("{bare} setup python")).contains("needs `python3`. Install Python"));
    assert!(desk.refused(&format!("{bare} run flow --set text=a")).contains("needs `node`. Install Node.js"));
    assert!(desk.refused(&format!("{bare} setup python --from copies")).contains("cannot take `stepwell-python-"));
    assert_eq!(desk.run(&format!("{bare} setup js --from copies")).code, 0);
    assert_eq!(desk.run(&format!("{bare} run flow --set text=a")).json(0), json!({ "words": 1, "letters": 1 }));
}
