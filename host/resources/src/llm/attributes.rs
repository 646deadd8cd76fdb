//! A model call in the words of OpenTelemetry's GenAI conventions.

use serde_json::{Value, json};
use stepwell::ResourceCall;

use super::endpoint::Endpoint;
use super::reply::Reply;
use super::request::Body;

/// By how their hosts' names end. Any other is `openai`, for the API that it speaks.
const PROVIDERS: [(&str, &str); 8] = [
    (".anthropic.com", "anthropic"),
    (".deepseek.com", "deepseek"),
    ("generativelanguage.googleapis.com", "gcp.gemini"),
    (".groq.com", "groq"),
    (".mistral.ai", "mistral_ai"),
    (".openai.azure.com", "azure.ai.openai"),
    (".perplexity.ai", "perplexity"),
    (".x.ai", "x_ai"),
];

pub fn operation(call: &ResourceCall, operation: &str, model: &str, endpoint: &Endpoint) {
    let host = endpoint.base.host_str().unwrap_or_default();
    let provider = PROVIDERS.iter().find(|(end, _)| host.ends_with(end)).map_or("openai", |(_, name)| name);
    call.attribute("gen_ai.operation.name", operation);
    call.attribute("gen_ai.provider.name", provider);
    call.attribute("gen_ai.request.model", model);
    call.attribute("server.address", host.trim_matches(['[', ']']));
    call.attribute("server.port", endpoint.base.port_or_known_default());
}

pub fn request(call: &ResourceCall, body: &Body) {
    let field = |name: &str| body.get(name).and_then(|value| value.parse().ok()).unwrap_or(Value::Null);
    call.attribute("gen_ai.request.stream", true);
    call.attribute("gen_ai.request.max_tokens", field("max_tokens").as_u64());
    call.attribute("gen_ai.request.temperature", field("temperature").as_f64());
    call.attribute("gen_ai.request.top_p", field("top_p").as_f64());
    call.attribute("gen_ai.request.seed", field("seed").as_i64());
    call.attribute("gen_ai.output.type", body.contains_key("response_format").then_some("json"));
    call.content("gen_ai.input.messages", || {
        let messages = call.arguments.parse::<Value>().unwrap_or_default();
        let message = |message: &Value| json!({ "role": message["role"], "parts": parts(message, "content") });
        items(&messages["messages"]).map(message).collect::<Value>()
    });
}

pub fn response(call: &ResourceCall, id: Option<Value>, model: Option<Value>) {
    let is_named = |name: &Value| name.as_str().is_some_and(|name| !name.is_empty());
    call.attribute("gen_ai.response.id", id.filter(is_named));
    call.attribute("gen_ai.response.model", model.filter(is_named));
}

pub fn reply(call: &ResourceCall, reply: &Reply, finish_reason: Option<&str>) {
    call.content("gen_ai.output.messages", || {
        let (parts, finish_reason) = (parts(&json!(reply), "text"), finish_reason.unwrap_or("error"));
        json!([{ "role": "assistant", "parts": parts, "finish_reason": finish_reason }])
    });
}

/// `text` names the field that has the message's text.
fn parts(message: &Value, text: &str) -> Value {
    if let Some(id) = message["tool_call_id"].as_str() {
        return json!([{ "type": "tool_call_response", "id": id, "response": message[text] }]);
    }
    let text = message[text].as_str().filter(|text| !text.is_empty());
    let calls = items(&message["tool_calls"]).map(
        |call| json!({ "type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["arguments"] }),
    );
    text.map(|text| json!({ "type": "text", "content": text })).into_iter().chain(calls).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
