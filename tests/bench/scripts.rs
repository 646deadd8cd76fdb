//! The `loop` scenario in Python and JavaScript, beside a bare call of the same interpreter with no SDK and no engine.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;
use stepwell_tests::{engine, root, scratch};

use crate::bare::Bare;
use crate::measure::{median, time};
use crate::peers::{Python, output};
use crate::scenarios::SMALL;

const BARE_PYTHON: &str = r#"
def hop(event):
    if event["value"] > 1:
        return "Hop", {"value": event["value"] - 1, "body": event["body"]}
    return "StopEvent", {"result": [0, len(event["body"])]}
"#;

const BARE_JS: &str = r#"
function hop(event) {
  if (event.value > 1) return ["Hop", { value: event.value - 1, body: event.body }];
  return ["StopEvent", { result: [0, event.body.length] }];
}
"#;

pub async fn python() -> Result<()> {
    let (mut command, built) =
        (Command::new(Python::install().program("componentize-py")), scratch("bare-python.wasm"));
    command
        .arg("-d")
        .arg(root().join("wit"))
        .args(["-w", "steps", "componentize", "-p"])
        .arg(root().join("tests/bench/guests"));
    output(command.args(["bare", "-o"]).arg(&built))?;
    compare("python", "loop.py", built, BARE_PYTHON, 500).await
}

pub async fn js() -> Result<()> {
    let (mut command, built) = (Command::new("npx"), scratch("bare-js.wasm"));
    command.args(["--yes", "componentize-qjs@0.5.0", "--sync", "--wit"]).arg(root().join("wit"));
    output(command.arg("--js").arg(root().join("tests/bench/guests/bare.js")).arg("-o").arg(&built))?;
    compare("js", "loop.js", built, BARE_JS, 3_000).await
}

async fn compare(language: &str, script: &str, interpreter: PathBuf, source: &'static str, n: u64) -> Result<()> {
    let workflow = engine().build()?.load(root().join("tests/bench/guests").join(script)).await?;
    let bare = Bare::new(&interpreter, source).map_err(|error| anyhow::anyhow!("{error:?}"))?;
    let mut samples: [Vec<f64>; 2] = Default::default();
    for _ in 0..7 {
        let hops = async {
            let result: (u64, usize) =
                workflow.start(json!({ "n": n, "size": SMALL })).await?.finish().await?.output()?;
            ensure!(result == (0, SMALL), "wrong result: {result:?}");
            Ok(())
        };
        samples[0].push(time(hops).await?.as_secs_f64() * 1e6 / n as f64);
        samples[1].push(time(async { bare.hops(n, SMALL) }).await?.as_secs_f64() * 1e6 / n as f64);
    }
    let [step, floor] = samples.map(median);
    println!("{language:8} {step:.0} µs a call; the bare interpreter {floor:.0} µs: {:.2} times", step / floor);
    Ok(())
}
