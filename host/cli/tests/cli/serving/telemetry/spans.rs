//! What the spans say.

use super::*;

const CONTENT: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true";

fn run(deeds: &Value) -> String {
    format!("run . --id it --set 'lanes=[{deeds}]'")
}

#[test]
fn a_run_that_parks_in_a_grandchild_and_goes_on_in_another_process_is_one_trace() {
    let ((desk, _llm), collector) = (with_model([Reply::text("Yes")]), Collector::new());
    let said = desk.traced(&collector.url, "", &run(&json!([["child", [[["child", [[["ask", 1], chat("Well?")]]]]]]])));
    assert_eq!(said.code, 3, "{said:?}");
    desk.traced(&collector.url, "", r#"send it Reply '{"key": 1, "text": "go"}'"#).json(0);
    assert_snapshot!(collector.trees(), @r"
    trace 1
      run family: completed
        step split: committed
        step act: waiting
          child.run: waiting
            run family: completed
              step split: committed
              step act: waiting
                child.run: waiting
                  run family: completed
                    step split: committed
                    step act: waiting
                    step act: committed
                      chat scripted: returned
                    step join: committed
              step act: committed
                child.run: returned
              step join: committed
        step act: committed
          child.run: returned
        step join: committed
    ");

    let spans = collector.spans();
    let run = attributes(&spans.iter().find(|span| span.parent_span_id.is_empty()).unwrap().attributes);
    assert_eq!(json!([run["stepwell.run.id"], run["stepwell.tokens.input"]]), json!(["it", 10]));
    for arguments in ["replay it", "history it", "show it", "resume it", "cancel it"] {
        assert_eq!(desk.traced(&collector.url, "", arguments).code, 0, "{arguments}");
    }
    assert_eq!(collector.spans(), spans);
}

#[test]
fn a_failure_sets_the_status_and_a_resumed_run_adds_to_its_trace_while_a_fork_has_its_own() {
    let ((desk, _llm), collector) = (with_model([Reply::status(400), Reply::text("Yes")]), Collector::new());
    assert_eq!(desk.traced(&collector.url, "", &run(&json!([chat("Well?"), ["ask", 1]]))).code, 1);
    assert_eq!(desk.traced(&collector.url, "", "fork it --at 2 --id other").code, 3);
    assert_eq!(desk.traced(&collector.url, "", "cancel other").code, 0);
    assert_eq!(desk.traced(&collector.url, "", "resume it").code, 3);
    assert_snapshot!(collector.trees(), @r"
    trace 1
      run family: failed, error rejected
        step split: committed
        step act: failed, error rejected
          chat scripted: failed, error rejected
    trace 2
      run family: cancelled
        step act: waiting
          chat scripted: returned
    trace 1
      resume family: waiting
        step act: waiting
          chat scripted: returned
    ");
}

#[test]
fn a_resource_call_that_is_cut_off_has_a_span_and_runs_with_one_id_have_a_trace_each() {
    let ((desk, _llm), collector) = (with_model([Reply::Stall, Reply::text("Stop")]), Collector::new());
    // Whichever lane asks second is answered and stops the run, so the other's call is under way by then.
    let lanes = json!(vec![json!([chat("Well?"), ["stop", null]]); 2]);
    desk.traced(&collector.url, "", &format!("run . --ephemeral --id it --set 'lanes={lanes}'")).json(0);
    desk.traced(&collector.url, "", &format!("{RUN} --id it")).json(0);
    let trees = collector.trees();
    assert!(
        trees.contains("step act: cancelled\n      chat scripted: cancelled") && trees.contains("trace 2"),
        "{trees}"
    );
}

#[test]
fn a_model_call_has_the_genai_attributes_its_content_only_on_request_and_never_its_key() {
    let named = json!({ "id": "reply-1", "model": format!("scripted-{KEY}"), "choices": [] });
    let Reply::Stream(events, then) = Reply::text(format!("Teal {KEY}")) else { unreachable!() };
    let replies = [Reply::Stream([vec![named], events].concat(), then), Reply::vectors([vec![1.]]), Reply::status(400)];
    let observe = |variables| {
        let ((desk, _llm), collector) = (with_model(replies.clone()), Collector::new());
        let deeds = json!([chat("Which colour?"), ["embed", { "texts": ["colour"] }], chat("Why?")]);
        assert_eq!(desk.traced(&collector.url, variables, &run(&deeds)).code, 1);
        (format!("{:?}", collector.spans()), collector)
    };
    let (all, collector) = observe("");
    assert!(![KEY, "colour", "Teal", "scripted to fail"].iter().any(|text| all.contains(text)), "{all}");
    assert_snapshot!(collector.standard("chat scripted"), @r#"
    gen_ai.operation.name = chat
    gen_ai.provider.name = openai
    gen_ai.request.model = scripted
    server.address = 127.0.0.1
    server.port
    gen_ai.request.stream = true
    gen_ai.request.max_tokens = 50
    gen_ai.request.temperature = 1.0
    gen_ai.response.id = reply-1
    gen_ai.response.model = scripted-[secret]
    gen_ai.response.finish_reasons = ["stop"]
    gen_ai.usage.input_tokens = 10
    gen_ai.usage.output_tokens = 5
    gen_ai.operation.name = chat
    gen_ai.provider.name = openai
    gen_ai.request.model = scripted
    server.address = 127.0.0.1
    server.port
    gen_ai.request.stream = true
    gen_ai.request.max_tokens = 50
    gen_ai.request.temperature = 1.0
    error.type = rejected
    "#);
    assert_snapshot!(collector.standard("embeddings scripted"), @r"
    gen_ai.operation.name = embeddings
    gen_ai.provider.name = openai
    gen_ai.request.model = scripted
    server.address = 127.0.0.1
    server.port
    gen_ai.usage.input_tokens = 1
    gen_ai.usage.output_tokens = 0
    ");

    let (all, collector) = observe(CONTENT);
    assert!(!all.contains(KEY) && collector.trees().contains("scripted to fail"), "{all}");
    let standard = collector.standard("chat scripted");
    assert_snapshot!(standard.lines().filter(|line| line.contains("messages")).collect::<Vec<_>>().join("\n"), @r#"
    gen_ai.input.messages = [{"role":"user","parts":[{"type":"text","content":"Which colour?"}]}]
    gen_ai.output.messages = [{"role":"assistant","parts":[{"type":"text","content":"Teal [secret]"}],"finish_reason":"stop"}]
    gen_ai.input.messages = [{"role":"user","parts":[{"type":"text","content":"Why?"}]}]
    "#);
}

#[test]
fn a_tool_call_has_the_mcp_attributes() {
    let desk = family(&json!({ "kind": "mcp", "command": stepwell_tests::mcp_server(), "allow": ["*"] }));
    let (collector, deeds) =
        (Collector::new(), json!([["tools", {}], ["call:add", { "a": 1, "b": 2 }], ["call:fail", {}]]));
    desk.traced(&collector.url, CONTENT, &run(&deeds)).json(0);
    assert_snapshot!(collector.trees() + &collector.standard("tools/call add"), @r#"
    trace 1
      run family: completed
        step split: committed
        step act: committed
          tools/list: returned
          tools/call add: returned
          tools/call fail: returned, error tool_error
        step join: committed
    mcp.method.name = tools/call
    gen_ai.operation.name = execute_tool
    gen_ai.tool.name = add
    gen_ai.tool.call.arguments = {"a":1,"b":2}
    gen_ai.tool.call.result = 3
    "#);
}
