//! `stepwell build`, on a project outside this repository.

use stepwell_tests::root;

use super::*;

const STEPS: &str = r#"
use stepwell_sdk::prelude::*;

#[step]
fn double(start: StartEvent) -> Result<StopEvent> {
    Ok(StopEvent::new(start.get::<String>("n")?.trim_start_matches('#').parse::<u32>()? * 2))
}

export_steps!(double);
"#;

#[test]
fn only_build_runs_a_projects_tools() {
    let desk = Desk::new();
    let cargo_toml = |kind: &str| {
        let sdk = root().join("guest-sdk/rust");
        format!(
            "[package]\nname = 'mine'\nedition = '2024'\n[lib]\ncrate-type = ['{kind}']\n[dependencies]\nstepwell-sdk.path = {sdk:?}"
        )
    };
    desk.write("stepwell.toml", "[components.mine]\npath = 'out/mine.wasm'\nbuild = 'mine'");
    desk.write("mine/Cargo.toml", cargo_toml("cdylib"));
    desk.write("mine/Cargo.lock", fs::read(root().join("Cargo.lock")).unwrap());
    desk.write("mine/src/lib.rs", STEPS);
    // The repository's own builds have left the SDK's dependencies there.
    let target = scratch("").parent().unwrap().to_owned();
    let run = |script: &str| desk.run(&format!("export CARGO_TARGET_DIR={target:?}; {script}"));

    assert!(run("stepwell run . --set n=#21").err.contains("has not been built"));
    assert_eq!(run("stepwell build --json").json(0)["components"][0]["path"], "./out/mine.wasm");
    assert_eq!(run("stepwell run . --set n=#21").json(0), 42);
    assert!(run("stepwell run . --set n=#x").err.contains("step `double` failed: invalid digit"));

    desk.write("mine/src/lib.rs", STEPS.replace("* 2", "* 3"));
    assert_eq!(run("stepwell run . --set n=#21").json(0), 42);
    assert_eq!(run("stepwell run . --set n=#21 --build").json(0), 63);

    desk.write("mine/Cargo.toml", cargo_toml("rlib"));
    let said = run("stepwell build");
    assert!(said.code == 2 && said.err.contains(r#"Put `crate-type = ["cdylib"]`"#), "{said:?}");
    desk.write("mine/src/lib.rs", "fn broken(");
    let said = run("stepwell build");
    assert!(said.code == 2 && said.err.contains("unclosed delimiter"), "{said:?}");
    assert_eq!(run("stepwell run . --set n=#21").json(0), 63, "the last good build stays");
}
