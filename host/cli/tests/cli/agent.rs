//! `steps/terraform-agent`, as a user runs it.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use insta::assert_snapshot;
use stepwell_tests::{Reply, ScriptedLlm, build_workflow};

use super::*;

/// `$AGENT` is the workflow, which keeps its files on the desk and has no endpoint.
fn agent(desk: &Desk, arguments: &str) -> Command {
    let mut command = desk.command(&format!("exec stepwell {arguments}"));
    command.env("AGENT", build_workflow("terraform-agent")).env("OPENAI_MODEL", "scripted");
    command.env("TERRAFORM_AGENT_OUT", desk.0.path().join("out"));
    command.env("TERRAFORM_AGENT_INDEX", desk.0.path().join("index"));
    command.env_remove("OPENAI_BASE_URL").env_remove("OPENAI_API_KEY").stdin(Stdio::null());
    command
}

fn said(command: &mut Command) -> Said {
    command.output().unwrap().into()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_is_killed_after_its_first_reply_does_not_ask_for_it_again() {
    let code = |argument| format!("resource \"aws_sns_topic\" \"a\" {{ {argument} = \"a\" }}\n");
    let llm = ScriptedLlm::replying([Reply::text(code("title")), Reply::Stall, Reply::text(code("name"))]).await;
    let desk = Desk::new();
    let mut command = agent(&desk, r#"run "$AGENT" --id it --set topic=alerts"#);
    let mut child = command.env("OPENAI_BASE_URL", llm.url()).stderr(Stdio::null()).spawn().unwrap();
    while llm.requests().len() < 2 {
        assert_eq!(child.try_wait().unwrap(), None);
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(9));

    let result = said(agent(&desk, "resume it").env("OPENAI_BASE_URL", llm.url())).json(0);
    assert_eq!((&result["tries"], &result["path"]), (&2.into(), &"alerts/main.tf".into()));
    assert_eq!(fs::read_to_string(desk.0.path().join("out/alerts/main.tf")).unwrap(), code("name"));
    let [first, unanswered, resumed] = &llm.requests()[..] else { panic!("{:?}", llm.requests()) };
    assert!(resumed != first && resumed == unanswered);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_processes_can_seed_one_index_at_once() {
    let llm = ScriptedLlm::replying([Reply::text("resource \"aws_sqs_queue\" \"a\" {}")]).await;
    let desk = Desk::new();
    let children = ["first", "second"].map(|topic| {
        let mut command = agent(&desk, &format!(r#"run "$AGENT" --set topic={topic}"#));
        command.env("OPENAI_BASE_URL", llm.url()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    });
    for child in children {
        assert_eq!(Said::from(child.wait_with_output().unwrap()).json(0)["indexed"], true);
    }
}

#[test]
fn with_no_endpoint_it_names_the_variable_and_does_not_start() {
    let desk = Desk::new();
    let refusal = said(&mut agent(&desk, r#"run "$AGENT" --set topic=alerts"#));
    assert_eq!((refusal.code, &*refusal.out), (2, ""));
    assert_snapshot!(refusal.err, @"error: the resource `llm` cannot be used: it needs the environment variable `OPENAI_BASE_URL`. Set `OPENAI_BASE_URL`");
    assert_eq!(desk.run("stepwell runs --json").json(0), serde_json::json!([]));
}

#[test]
fn its_readme_has_its_graph() {
    let graph = said(&mut agent(&Desk::new(), r#"graph "$AGENT""#)).out;
    let readme = fs::read_to_string(stepwell_tests::root().join("steps/terraform-agent/README.md")).unwrap();
    assert!(readme.contains(&format!("```mermaid\n{graph}```")), "put this in the README:\n{graph}");
}
