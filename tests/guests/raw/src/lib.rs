//! A component that says and does whatever its settings tell it. It has no SDK to keep it well formed.
//!
//! The settings are `steps`, `events`, `options` and `fault`. Each step has the fields of the WIT's `step-info`, with
//! its trigger under `any`, `all` or `batch`, and under `do` the host calls to make. Their results end in its logs.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "the generated exports are unsafe")]

use serde_json::{Value, json};

use self::exports::stepwell::step::handler::{Description, EventInfo, Guest, Output, Role, StepInfo, Trigger};
use self::stepwell::step::context::{self, Change, WaitRequest};
use self::stepwell::step::types::{Event, Failure};

wit_bindgen::generate!({ path: "../../../wit", world: "steps" });

struct Raw;

export!(Raw);

fn settings() -> Value {
    serde_json::from_str(&context::settings()).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A string as it is, so that a test can give what is not JSON; anything else as JSON, and nothing as `{}`.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "{}".into(),
        _ => value.to_string(),
    }
}

fn names(list: &Value) -> Vec<String> {
    items(list).map(text).collect()
}

fn event(pair: &Value) -> Event {
    Event { kind: text(&pair[0]), payload: text(&pair[1]) }
}

impl Guest for Raw {
    fn describe() -> Result<Description, Failure> {
        let settings = settings();
        match settings["fault"].as_str() {
            Some("spin") => loop {
                std::hint::black_box(());
            },
            Some("panic") => panic!("no description today"),
            Some("state") => drop(context::get(&[])?),
            _ => {}
        }
        let step = |step: &Value| StepInfo {
            name: text(&step["name"]),
            doc: text(&step["doc"]).repeat(step["doc_times"].as_u64().unwrap_or(1) as usize),
            trigger: match step {
                _ if step["all"].is_array() => Trigger::All(names(&step["all"])),
                _ if step["batch"].is_array() => Trigger::Batch(names(&step["batch"])),
                _ => Trigger::Any(names(&step["any"])),
            },
            emits: names(&step["emits"]),
            fans_out: names(&step["fans_out"]),
            awaits: names(&step["awaits"]),
            options: text(&step["options"]),
        };
        let kind = |kind: &Value| EventInfo {
            kind: text(&kind["kind"]),
            role: match kind["role"].as_str() {
                Some("start") => Role::Start,
                Some("stop") => Role::Stop,
                Some("request") => Role::Request,
                Some("response") => Role::Response,
                _ => Role::Plain,
            },
            options: text(&kind["options"]),
        };
        let (steps, events) = (items(&settings["steps"]).map(step), items(&settings["events"]).map(kind));
        Ok(Description { steps: steps.collect(), events: events.collect(), options: text(&settings["options"]) })
    }

    fn run(step: String, events: Vec<Event>) -> Result<Output, Failure> {
        let settings = settings();
        let step = items(&settings["steps"]).find(|other| other["name"] == step).unwrap();
        for action in items(&step["do"]) {
            let (verb, with) = action.as_object().unwrap().iter().next().unwrap();
            match verb.as_str() {
                "get" => println!("{:?}", context::get(&names(with))?),
                "set" => context::update(&names(&with[0]), &Change::Set(text(&with[1])))?,
                "send" => context::send(&event(with), with[2].as_str())?,
                "publish" => context::publish(&event(with))?,
                "call" => println!("{}", context::call(&text(&with[0]), &text(&with[1]), &text(&with[2]))?),
                "collect" => drop(context::collect(&names(with), "default")?),
                "wait" => drop(context::wait(&WaitRequest {
                    kinds: names(&with["kinds"]),
                    matching: with.get("matching").map(text),
                    prompt: with.get("prompt").map(event),
                    timeout_ms: with["timeout_ms"].as_u64(),
                    by_id: false,
                })?),
                "return" => return Ok(Output::One(event(with))),
                "batch" => return Ok(Output::Batch(items(with).map(event).collect())),
                "echo" => {
                    let payloads = events.iter().map(|event| serde_json::from_str(&event.payload).unwrap());
                    return Ok(Output::One(event(&json!([with, { "result": payloads.collect::<Vec<Value>>() }]))));
                }
                _ => panic!("unknown action `{verb}`"),
            }
        }
        Ok(Output::Nothing)
    }
}
