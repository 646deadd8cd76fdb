//! The commands and graphs in the READMEs of the workflows that are scripts.

use std::fs;

use serde_json::json;
use stepwell_tests::{Reply, ScriptedLlm, mcp_server, root};

use super::{Desk, Said};

const NAMES: [&str; 3] = ["corrective-rag", "react-agent", "write-a-check"];

/// Runs `script` with `$STEPS` as that folder, no variable of the user's, and output on the desk.
fn run(desk: &Desk, llm: Option<&ScriptedLlm>, script: &str) -> Said {
    let mut command = desk.command(script);
    for variable in ["OPENAI_BASE_URL", "OPENAI_API_KEY", "DOCS_ORIGIN", "MCP_COMMAND", "MCP_URL"] {
        command.env_remove(variable);
    }
    command.env("STEPS", root().join("steps")).env("OPENAI_MODEL", "scripted");
    command
        .env("WRITE_A_CHECK_OUT", desk.0.path().join("out"))
        .env("CORRECTIVE_RAG_INDEX", desk.0.path().join("index"));
    command.envs(llm.map(|llm| ("OPENAI_BASE_URL", llm.url()))).output().unwrap().into()
}

#[test]
fn each_readme_has_its_graph() {
    for name in NAMES {
        let graph = run(&Desk::new(), None, &format!(r#"stepwell graph "$STEPS/{name}""#));
        let readme = fs::read_to_string(root().join("steps").join(name).join("README.md")).unwrap();
        assert!(readme.contains(&format!("```mermaid\n{}```", graph.out)), "put this in the README:\n{}", graph.out);
        assert_eq!(graph.code, 0, "{graph:?}");
    }
}

#[test]
fn with_no_endpoint_each_names_the_variable() {
    for (name, input) in NAMES.into_iter().zip(["question=a", "task=a", "name=a --set rule=a"]) {
        let said = run(&Desk::new(), None, &format!(r#"stepwell run "$STEPS/{name}" --set {input}"#));
        assert!(said.code == 2 && said.err.contains("Set `OPENAI_BASE_URL`"), "{said:?}");
    }
}

#[tokio::test]
async fn write_a_check_reads_a_mounted_folder_and_validate_runs_what_it_wrote() {
    let llm =
        ScriptedLlm::replying([Reply::text("def validate(doc):\n    if doc['data'] < 0: yield 'negative'")]).await;
    let desk = Desk::new();
    for (path, text) in [("pass/a", "1"), ("pass/b", "2"), ("fail/a", "-1"), ("fail/b", "-2")] {
        desk.write(&format!("mine/{path}.json"), text);
    }
    let write =
        r#"stepwell run "$STEPS/write-a-check" --set name=sign --set rule='not negative' --mount examples=mine"#;
    assert_eq!(run(&desk, Some(&llm), write).json(0)["check"], "sign.py");
    assert_eq!(desk.run("stepwell validate --test --with out/sign.py").code, 0);
    assert_eq!(
        desk.run("stepwell validate --with out/sign.py mine --json").json(1)["findings"][1]["path"],
        "mine/fail/b.json"
    );
}

#[tokio::test]
async fn corrective_rag_cites_the_file_that_was_indexed() {
    let llm = ScriptedLlm::replying([Reply::json(json!({ "grade": 3 })), Reply::text("It opens at 9 [1].")]).await;
    let desk = Desk::new();
    desk.write("docs/shop.md", "The shop opens at 9.");
    let ask =
        r#"stepwell index "$STEPS/corrective-rag" docs && stepwell run "$STEPS/corrective-rag" --set question='shop?'"#;
    let source = run(&desk, Some(&llm), ask).json(0)["citations"][0]["source"].take();
    assert!(source.as_str().unwrap().ends_with("shop.md:1"), "{source}");
}

#[tokio::test]
async fn react_agent_takes_its_server_from_a_variable_and_its_memory_from_a_run() {
    let add = Reply::tool_calls([("add", json!({ "a": 1, "b": 2 }))]);
    let (llm, desk) = (ScriptedLlm::replying([add, Reply::text("It is 3.")]).await, Desk::new());
    let command = format!(r#"MCP_COMMAND='"{}"' stepwell"#, mcp_server().join(r#"" ""#));
    let agent = |arguments: &str| run(&desk, Some(&llm), &format!("{command} {arguments}"));
    assert_eq!(agent(r#"run "$STEPS/react-agent" --id first --set task=Add"#).code, 3);
    assert_eq!(agent(r#"send first HumanResponseEvent '{"response":"y"}' --request q1"#).json(0)["answer"], "It is 3.");
    agent(r#"run "$STEPS/react-agent" --state-from first --set task=Again"#).json(0);
    let requests = llm.requests();
    assert_eq!(
        json!([requests[1]["messages"][3]["content"], requests[2]["messages"][2]["content"]]),
        json!(["3", "It is 3."])
    );
}
