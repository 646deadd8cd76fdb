//! The manual's examples. Each page is followed from top to bottom, in one shell, in a folder of its own that has copies
//! of `steps/`, `checks/` and `docs/`.
//!
//! | A block that begins | Is |
//! |---|---|
//! | `sh`, or a line `<!-- run: COMMAND -->` | run. With `exit=N`, its last command must exit so |
//! | `LANGUAGE file=NAME` | written, for a later command to use |
//! | `json output`, `text output` | what the last command printed on stdout |
//! | `rust` | a doctest, by `tests/src/manual.rs` |
//! | `LANGUAGE skip="REASON"` | not run, but parsed if it is JSON, YAML or TOML |
//! | `text`, `mermaid` | not code |

mod page;
mod reader;
mod upkeep;

use std::fs;
use std::path::PathBuf;

use axum::Router;
use serde_json::{Value, json};
use stepwell_tests::{Reply, mcp_server, python_env, root, scratch};

use self::reader::Reader;

/// A test for each page, with what its examples need around them.
macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident: $path:literal $(=> $prepare:expr)?;)*) => {
        const PAGES: &[&str] = &[$($path),*];
        $(
            $(#[$condition])*
            #[test]
            fn $name() {
                let reader = Reader::new($path);
                $(let prepare: fn(Reader) -> Reader = $prepare; let reader = prepare(reader);)?
                reader.follow();
            }
        )*
    };
}

pages! {
    readme: "README.md" => Reader::with_free_port;
    architecture: "docs/architecture.md";
    checks: "docs/checks.md" => |reader| reader.with_python(tools());
    cli: "docs/cli.md";
    coming_from: "docs/coming-from.md";
    documents: "docs/documents.md";
    embedding: "docs/embedding.md";
    install: "docs/install.md";
    javascript: "docs/javascript.md";
    manifest: "docs/manifest.md";
    mcp: "docs/mcp.md";
    web_page: "docs/page.md";
    performance: "docs/performance.md";
    python: "docs/python.md" => |reader| reader.with_python(tools());
    resources: "docs/resources.md" => |reader| reader.with_model(greet);
    resources_clients: "docs/resources/clients.md" => |reader| reader.with_python(tools()).with_model(plan);
    resources_files: "docs/resources/files.md";
    resources_http: "docs/resources/http.md" => |reader| {
        reader.with_server("https://tracker.example.com", Router::new().fallback(async || "[]"))
    };
    resources_index: "docs/resources/index.md";
    resources_llm: "docs/resources/llm.md" => |reader| reader.with_model(greet);
    resources_mcp: "docs/resources/mcp.md" => with_notes_server;
    resources_sandbox: "docs/resources/sandbox.md";
    resources_workflow: "docs/resources/workflow.md";
    runs: "docs/runs.md";
    sandbox: "docs/sandbox.md";
    serve: "docs/serve.md" => |reader| {
        let requirements = root().join("tests/clients/llama_agents_client/requirements.txt");
        reader.with_free_port().with_python(python_env("llama-agents-client", requirements))
    };
    // The SDK's dependencies are built once for all new projects.
    steps: "docs/steps.md" => |reader| reader.with_variable("CARGO_TARGET_DIR", scratch("new-project"));
    store: "docs/store.md";
    telemetry: "docs/telemetry.md" => |reader| {
        reader.with_server("http://localhost:4318", Router::new().fallback(async || ()))
    };
    #[cfg(feature = "temporal")]
    temporal: "docs/temporal.md" => |reader| {
        reader.replacing("localhost:7233", stepwell_tests::temporal::Temporal::shared().address())
    };
    tutorial: "docs/tutorial.md";

    example_checks: "checks/README.md";
    approval: "steps/approval/README.md";
    corrective_rag: "steps/corrective-rag/README.md" => |reader| reader.with_model(grade_and_answer);
    react_agent: "steps/react-agent/README.md" => |reader| with_notes_server(reader).with_model(read_notes);
    square_root: "steps/square-root/README.md";
    terraform_agent: "steps/terraform-agent/README.md" => |reader| reader.with_model(write_terraform);
    terraform_check: "steps/terraform-check/README.md";
    word_count: "steps/word-count/README.md";
    write_a_check: "steps/write-a-check/README.md" => |reader| reader.with_model(write_check);
}

/// A Python that has pytest and pre-commit.
fn tools() -> PathBuf {
    python_env("manual", root().join("host/cli/tests/cli/manual/requirements.txt"))
}

/// `python3 server.py` is an MCP server.
fn with_notes_server(reader: Reader) -> Reader {
    let [python, server] = mcp_server().try_into().unwrap();
    reader.desk.write("server.py", fs::read(server).unwrap());
    reader.with_python(python.into())
}

fn greet(_: &Value) -> Reply {
    Reply::text("Hello.")
}

fn plan(_: &Value) -> Reply {
    Reply::json(json!({ "text": "# Port 443 is open." }))
}

fn grade_and_answer(request: &Value) -> Reply {
    match request["messages"][0]["content"].as_str().unwrap().starts_with("Grade") {
        true => Reply::json(json!({ "grade": 3 })),
        false => Reply::text("Calls of a step run at once [1]."),
    }
}

fn read_notes(request: &Value) -> Reply {
    match request["messages"].as_array().unwrap().len() {
        ..=2 => Reply::tool_calls([("read_notes", json!({}))]),
        _ => Reply::text("There are none."),
    }
}

fn write_terraform(request: &Value) -> Reply {
    let example = if request.to_string().contains("google_") { "google/bucket" } else { "aws/queue" };
    let folder = root().join("steps/terraform-agent/examples").join(example);
    Reply::text(fs::read_to_string(folder.join("main.tf")).unwrap())
}

fn write_check(_: &Value) -> Reply {
    Reply::text("def validate(doc):\n    if doc['data']['replicas'] < 2: yield 'too few'")
}
