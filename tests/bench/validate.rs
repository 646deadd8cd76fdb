//! The whole `stepwell validate` command, beside a new process for each document and beside pydantic-monty.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use stepwell_tests::{root, scratch};

use crate::measure::median;
use crate::peers::{Python, output, stepwell};

const DOCUMENTS: usize = 10_000;
/// A process for each document takes the same time for each, so a sample of them is timed.
const SAMPLE: usize = 200;
const ROUNDS: usize = 3;

const NODE_MAIN: &str = r#"
const path = process.argv[2], text = require("fs").readFileSync(path, "utf8");
console.log(JSON.stringify([...validate({ path, text, data: JSON.parse(text) })]));"#;
const PYTHON_MAIN: &str = r#"
import json, sys
text = open(sys.argv[1]).read()
print(json.dumps(list(validate({"path": sys.argv[1], "text": text, "data": json.loads(text)}))))"#;
const PEAK: &str = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); \
                    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)";

pub async fn validate() -> Result<()> {
    let (python, binary, folder) = (Python::install(), stepwell()?, tempfile::tempdir()?);
    let [one, many, most] = [1, DOCUMENTS, 10 * DOCUMENTS].map(|count| documents(folder.path(), count));
    let (one, many, most) = (one?, many?, most?);
    let guest = |name: &str| root().join("tests/bench/guests").join(name);
    let ours = |check: &Path, documents: &Path, count| time_command(&binary, check, documents, count);

    for (check, peer, main) in
        [("check.js", "node".into(), NODE_MAIN), ("check.py", python.program("python"), PYTHON_MAIN)]
    {
        let program = folder.path().join(check);
        std::fs::write(&program, std::fs::read_to_string(guest(check))? + main)?;
        ours(&guest(check), &one, 1)?;
        let mut samples: [Vec<f64>; 3] = Default::default();
        for _ in 0..ROUNDS {
            samples[0].push(DOCUMENTS as f64 / ours(&guest(check), &many, DOCUMENTS)?);
            samples[1].push(SAMPLE as f64 / time_processes(&peer, &program, &many)?);
            let mut monty = Command::new(python.program("python"));
            let said = output(monty.arg(root().join("tests/bench/monty.py")).arg(&many))?;
            let (findings, seconds): (usize, f64) = serde_json::from_slice(&said)?;
            ensure!(findings == DOCUMENTS / 100, "monty found {findings}");
            samples[2].push(DOCUMENTS as f64 / seconds);
        }
        let [ours, process, monty] = samples.map(median);
        println!(
            "validate {check}: {ours:.0} documents/s; a process each {process:.0} ({:.0} times); monty {monty:.0} ({:.2} times)",
            ours / process,
            ours / monty
        );
    }

    for (documents, count) in [(&many, DOCUMENTS), (&most, 10 * DOCUMENTS)] {
        let seconds = ours(&guest("check.js"), documents, count)?;
        let mut peak = Command::new(python.program("python"));
        peak.args(["-c", PEAK]).arg(&binary).args(["validate", "--with"]).args([&guest("check.js"), documents]);
        let peak: f64 = serde_json::from_slice(&output(peak.env("STEPWELL_CACHE", scratch("cache")))?)?;
        println!("validate {count} documents: {seconds:.2} s, at a peak of {peak:.0} MiB");
    }

    let (mut samples, new): ([Vec<f64>; 2], _) = (Default::default(), folder.path().join("new.js"));
    for round in 0..21 {
        std::fs::write(&new, format!("{}// {round}", std::fs::read_to_string(guest("check.js"))?))?;
        samples[0].push(ours(&new, &one, 1)? * 1e3);
        let began = Instant::now();
        output(Command::new("node").args(["-e", "0"]))?;
        samples[1].push(began.elapsed().as_secs_f64() * 1e3);
    }
    let [ours, node] = samples.map(median);
    println!("validate one file with a new check: {ours:.1} ms; `node -e 0` {node:.1} ms");
    Ok(())
}

/// About 300 bytes each. One in a hundred has a finding.
fn documents(parent: &Path, count: usize) -> Result<PathBuf> {
    let folder = parent.join(count.to_string());
    std::fs::create_dir(&folder)?;
    for n in 0..count {
        let service = |name, port| json!({ "name": format!("{name}-{n}"), "port": port, "image": "example/app:1.2.3" });
        let services = [service("web", if n % 100 == 0 { 80 } else { 8080 }), service("queue", 5672)];
        std::fs::write(
            folder.join(format!("{n}.json")),
            format!("{:#}", json!({ "version": n, "services": services })),
        )?;
    }
    Ok(folder)
}

fn time_command(binary: &Path, check: &Path, documents: &Path, count: usize) -> Result<f64> {
    let (mut command, began) = (Command::new(binary), Instant::now());
    command.args(["validate", "--json", "--with"]).args([check, documents]).env("STEPWELL_CACHE", scratch("cache"));
    let (said, seconds) = (command.output()?, began.elapsed().as_secs_f64());
    let report: Value = serde_json::from_slice(&said.stdout)?;
    let findings = report["findings"].as_array().map(Vec::len);
    ensure!(said.status.code() == Some(1) && report["checked"] == count && findings == Some(count.div_ceil(100)));
    Ok(seconds)
}

/// With as many at once as there are cores.
fn time_processes(interpreter: &Path, program: &Path, documents: &Path) -> Result<f64> {
    let (cores, began) = (std::thread::available_parallelism()?.get(), Instant::now());
    let check = |n: usize| {
        let said = output(Command::new(interpreter).arg(program).arg(documents.join(format!("{n}.json"))))?;
        ensure!(serde_json::from_slice::<Vec<Value>>(&said)?.len() == usize::from(n.is_multiple_of(100)));
        Ok(())
    };
    std::thread::scope(|scope| {
        let spawn = |first| scope.spawn(move || (first..SAMPLE).step_by(cores).try_for_each(check));
        (0..cores).map(spawn).collect::<Vec<_>>().into_iter().try_for_each(|thread| thread.join().expect("no panic"))
    })?;
    Ok(began.elapsed().as_secs_f64())
}
