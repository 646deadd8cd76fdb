//! `steps/react-agent` with a scripted model and a real MCP server.

use insta::assert_snapshot;
use serde_json::{Value, json};
use stepwell::{Component, Manifest};
use stepwell_tests::conformance::say;
use stepwell_tests::{Reply, ScriptedLlm, engine, mcp_server, root};

use super::scripted::{failure, last_turn, manifest, result, start, turns};

fn unset() -> Value {
    json!({ "env": "STEPWELL_TEST_UNSET" })
}

fn agent(llm: &ScriptedLlm) -> Manifest {
    let allow = ["add", "crash", "fail", "meet", "read_notes", "repeat", "write_note"];
    manifest("react-agent", llm)
        .resource("local", json!({ "command": mcp_server(), "allow": allow }))
        .resource("remote", json!({ "url": unset() }))
}

/// With small bounds, and approval only for writing.
fn brief_agent(llm: &ScriptedLlm) -> Manifest {
    let script = Component::from_path(root().join("steps/react-agent/agent.py")).setting("approve", ["write_*"]);
    let script = ["llm", "local", "remote"].into_iter().fold(script, Component::resource);
    let bounds = [("turns", 3), ("calls_per_turn", 5), ("result_characters", 100), ("memories", 2)];
    agent(llm).component("agent", bounds.into_iter().fold(script, |script, (key, value)| script.setting(key, value)))
}

fn task(text: &str) -> Value {
    json!({ "task": text })
}

#[tokio::test]
async fn a_turns_calls_run_at_once_and_their_results_go_back_in_order() {
    // `meet` answers only when both calls of it have begun.
    let meet = ("meet", json!({ "count": 2 }));
    let calls = Reply::tool_calls([meet.clone(), ("add", json!({ "a": 1, "b": 2 })), meet]);
    let llm = ScriptedLlm::replying([calls, Reply::text("It is 3.")]).await;
    let run = start(brief_agent(&llm), task("1 + 2?")).await;
    assert_eq!(result(&run).await, json!({ "answer": "It is 3.", "turns": 2 }));
    assert_eq!(turns(&llm.requests()[1])[1..], ["1 + 2?", "", "met", "3", "met"]);
}

#[tokio::test]
async fn a_named_tool_is_called_only_if_its_own_question_is_approved() {
    let write = |text: &str| ("write_note", json!({ "text": text }));
    let read = Reply::tool_calls([("read_notes", json!({}))]);
    let llm = ScriptedLlm::replying([Reply::tool_calls([write("no"), write("yes")]), read, Reply::text("Done.")]).await;
    let run = start(brief_agent(&llm), task("Take notes")).await;
    let requests = run.idle().await.unwrap().requests;
    assert_eq!(requests.len(), 2);
    run.send(say("yes")).await.expect_err("an answer must name its question");
    for answer in ["no", "yes"] {
        let question = format!(r#"Call `write_note` with {{"text": "{answer}"}}?"#);
        let request = requests.iter().find(|request| json!(request)["payload"]["prefix"] == question).unwrap();
        run.send(say(answer).to(&request.id)).await.unwrap();
    }
    assert_eq!(result(&run).await["answer"], "Done.");
    assert_snapshot!(turns(&llm.requests()[2])[3..].join("\n"), @r"
    Error: the user did not approve this call. Do not ask for it again.
    saved note 1

    yes
    ");
}

#[tokio::test]
async fn by_default_every_tool_needs_approval() {
    let llm = ScriptedLlm::replying([Reply::tool_calls([("read_notes", json!({}))])]).await;
    assert_eq!(start(agent(&llm), task("Read")).await.idle().await.unwrap().requests.len(), 1);
}

#[tokio::test]
async fn whatever_is_wrong_with_a_call_goes_back_to_the_model() {
    let calls = Reply::tool_calls([
        ("fail", json!({})),
        ("hang", json!({})),
        ("add", json!("{\"a\": ")),
        ("add", json!([1, 2])),
        ("repeat", json!({ "text": "x", "times": 9000 })),
        ("add", json!({ "a": 1, "b": 2 })),
    ]);
    let llm = ScriptedLlm::replying([calls, Reply::tool_calls([("crash", json!({}))]), Reply::text("Sorry.")]).await;
    assert_eq!(result(&start(brief_agent(&llm), task("Try")).await).await["answer"], "Sorry.");
    assert_snapshot!(turns(&llm.requests()[1])[3..].join("\n"), @r"
    Error: Error executing tool fail: it is out of order
    Error: there is no such tool. The tools are add, write_note, read_notes, fail, crash, meet, repeat.
    Error: the arguments must be a JSON object.
    Error: the arguments must be a JSON object.
    xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx… (8900 more characters)
    Error: not called, because a turn may have only 5 calls.
    ");
    assert!(last_turn(&llm.requests()[2]).starts_with("Error (outcome-unknown)"));
}

#[tokio::test]
async fn it_gives_up_after_its_last_turn_in_which_an_unusable_reply_counts() {
    let add = Reply::tool_calls([("add", json!({ "a": 1, "b": 2 }))]);
    let llm = ScriptedLlm::replying([Reply::cut_off("It is"), add]).await;
    assert_snapshot!(failure(&start(brief_agent(&llm), task("Add")).await, "gave-up").await.message, @"step `think` failed: there was no answer by turn 3: the model still asked for tools");
    let choices: Vec<_> = llm.requests().iter().map(|request| request["tool_choice"].clone()).collect();
    assert_eq!(choices, ["auto", "auto", "none"]);
}

#[tokio::test]
async fn a_call_that_is_written_as_text_is_no_answer() {
    let written = [
        "Let me see. <tool_call>add</tool_call>",
        "```json\n{\"name\": \"add\", \"arguments\": {\"a\": 1}}\n```",
        r#"{"parameters": {"a": 1}, "name": "add"}"#,
        "Thought: a sum\nAction: add\nAction Input: 1, 2",
        "[add(a=1, b=2)]",
    ];
    let answer = r#"add(1, 2) gave {"name": "add", "sum": 3}, with no `<tool_call>`."#;
    let llm = ScriptedLlm::replying(written.into_iter().chain([answer]).map(Reply::text)).await;
    assert_eq!(result(&start(agent(&llm), task("Add")).await).await, json!({ "answer": answer, "turns": 6 }));
    assert!(last_turn(&llm.requests()[1]).contains("nothing was called"));

    let llm = ScriptedLlm::replying([Reply::text(written[0])]).await;
    let message = failure(&start(brief_agent(&llm), task("Add")).await, "gave-up").await.message;
    assert!(message.contains("wrote a tool call as text"), "{message}");
}

#[tokio::test]
async fn the_model_is_told_of_a_block_that_is_not_text() {
    let llm = ScriptedLlm::replying([Reply::tool_calls([("picture", json!({}))]), Reply::text("A dot.")]).await;
    result(&start(brief_agent(&llm).resource("local", json!({ "allow": ["picture"] })), task("Look")).await).await;
    assert_eq!(last_turn(&llm.requests()[1]), "a dot\n(image: not shown)");
}

#[tokio::test]
async fn it_remembers_its_latest_tasks_and_nothing_else() {
    let llm = ScriptedLlm::start(|request| Reply::text(last_turn(request).to_uppercase())).await;
    let (workflow, mut state) = (engine().build().unwrap().load(brief_agent(&llm)).await.unwrap(), json!({}));
    for text in ["a", "b", "c", "d"] {
        let run = workflow.start(task(text)).state(state).await.unwrap();
        result(&run).await;
        state = run.state().await.unwrap();
    }
    assert_eq!(turns(&llm.requests()[3])[1..], ["b", "B", "c", "C", "d"]);
    assert_eq!(state, json!({ "memory": [{ "task": "c", "answer": "C" }, { "task": "d", "answer": "D" }] }));
}

#[tokio::test]
async fn with_no_server_it_names_the_variables_and_asks_no_model() {
    let llm = ScriptedLlm::replying([Reply::text("Hi")]).await;
    let run = start(agent(&llm).resource("local", json!({ "command": [unset()] })), task("Hi")).await;
    assert_snapshot!(failure(&run, "no-tools").await.message, @"step `begin` failed: there are no tools. Set `MCP_COMMAND` to the command of an MCP server, or `MCP_URL` to its address");
    assert!(llm.requests().is_empty());
}
