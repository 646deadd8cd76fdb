//! What stands behind a `Context` where there is no host.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::{Map, Number, Value, json};

use crate::Failure;
use crate::bindings::stepwell::step::context::{CallInfo, Change, WaitRequest};
use crate::private::{RawEvent, RawFailure};

type Reply<T> = Result<T, RawFailure>;
type Method = Box<dyn FnMut(&str) -> Result<String, Failure>>;

#[derive(Default)]
pub(crate) struct TestHost {
    pub state: Value,
    pub settings: Value,
    pub attempt: u32,
    pub methods: BTreeMap<(String, String), Method>,
    /// `None` is a timeout.
    pub answers: VecDeque<Option<RawEvent>>,
    pub arriving: Vec<RawEvent>,
    pub buffers: BTreeMap<String, Vec<RawEvent>>,
    pub sent: Vec<(RawEvent, Option<String>)>,
    pub published: Vec<RawEvent>,
    pub prompts: Vec<RawEvent>,
    pub calls: Vec<(String, String, Value)>,
    pub sleeps: Vec<Duration>,
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("the SDK writes JSON")
}

/// Whole numbers stay exact.
fn add(a: &Value, b: &Value) -> Option<Number> {
    let (a, b) = (a.as_number()?, b.as_number()?);
    match a.as_i128().zip(b.as_i128()) {
        Some((a, b)) => Number::from_i128(a + b),
        None => Number::from_f64(a.as_f64()? + b.as_f64()?),
    }
}

fn misfit(path: &[String]) -> RawFailure {
    Failure::new("bad-state", format!("the change does not fit the value at {path:?}")).permanent().into()
}

/// The same methods as the WIT's `context`.
impl TestHost {
    pub fn new() -> Self {
        Self { state: json!({}), settings: json!({}), attempt: 1, ..Self::default() }
    }

    pub fn get(&self, path: &[String]) -> Reply<Option<String>> {
        Ok(path.iter().try_fold(&self.state, |value, key| value.get(key)).map(Value::to_string))
    }

    pub fn update(&mut self, path: &[String], change: &Change) -> Reply<()> {
        let value = match (change, self.get(path)?.as_deref().map(parse)) {
            (Change::Delete, None) => return Ok(()),
            (Change::Delete, _) => None,
            (Change::Set(text), _) => Some(parse(text)),
            (Change::Add(text), old) => {
                Some(add(&old.unwrap_or(json!(0)), &parse(text)).ok_or_else(|| misfit(path))?.into())
            }
            (Change::Append(text), old) => {
                let mut list = old.unwrap_or(json!([]));
                list.as_array_mut().ok_or_else(|| misfit(path))?.push(parse(text));
                Some(list)
            }
            (Change::Merge(text), old) => match (old.unwrap_or(json!({})), parse(text)) {
                (Value::Object(old), Value::Object(new)) => Some(old.into_iter().chain(new).collect()),
                _ => return Err(misfit(path)),
            },
        };
        let Some((key, parents)) = path.split_last() else {
            self.state = Some(value.unwrap_or(json!({}))).filter(Value::is_object).ok_or_else(|| misfit(path))?;
            return Ok(());
        };
        let parent = parents
            .iter()
            .try_fold(&mut self.state, |value, key| Some(value.as_object_mut()?.entry(key).or_insert(json!({}))));
        let fields = parent.and_then(Value::as_object_mut).ok_or_else(|| misfit(path))?;
        match value {
            Some(value) => fields.insert(key.clone(), value),
            None => fields.remove(key),
        };
        Ok(())
    }

    pub fn send(&mut self, event: &RawEvent, step: Option<&str>) -> Reply<()> {
        self.sent.push((event.clone(), step.map(String::from)));
        Ok(())
    }

    pub fn publish(&mut self, event: &RawEvent) -> Reply<()> {
        self.published.push(event.clone());
        Ok(())
    }

    pub fn collect(&mut self, kinds: &[String], buffer: &str) -> Reply<Option<Vec<RawEvent>>> {
        assert!(!self.arriving.is_empty(), "the step collects, so pass its event through `ctx.receive(event)` first");
        let buffer = self.buffers.entry(buffer.into()).or_default();
        buffer.append(&mut self.arriving);
        let mut left = buffer.clone();
        let take = |kind: &String| Some(left.remove(left.iter().position(|event| event.kind == *kind)?));
        let set: Option<Vec<_>> = kinds.iter().map(take).collect();
        Ok(set.inspect(|_| *buffer = left))
    }

    pub fn wait(
        &mut self,
        WaitRequest { kinds, matching, prompt, timeout_ms, .. }: &WaitRequest,
    ) -> Reply<Option<RawEvent>> {
        self.prompts.extend(prompt.clone());
        if kinds.is_empty() {
            self.sleeps.extend(timeout_ms.map(Duration::from_millis));
            return Ok(None);
        }
        let answer = self
            .answers
            .pop_front()
            .unwrap_or_else(|| panic!("the step waits for {kinds:?}: script that with `with_answer`"));
        let wanted: Map<_, _> =
            matching.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let fits = |event: &RawEvent| {
            kinds.contains(&event.kind) && wanted.iter().all(|(key, value)| parse(&event.payload)[key] == *value)
        };
        assert!(
            answer.as_ref().map_or(timeout_ms.is_some(), fits),
            "the step waits for {kinds:?} with {wanted:?}, but gets {answer:?}"
        );
        Ok(answer)
    }

    pub fn call(&mut self, resource: &str, method: &str, arguments: &str) -> Reply<String> {
        let denied = || {
            Failure::new("denied", format!("`{resource}.{method}` is not scripted: use `with_resource`")).permanent()
        };
        let answer = self.methods.get_mut(&(resource.into(), method.into())).ok_or_else(denied)?;
        self.calls.push((resource.into(), method.into(), parse(arguments)));
        Ok(answer(arguments)?)
    }

    pub fn info(&self) -> CallInfo {
        CallInfo { run: "test".into(), id: "test/1".into(), attempt: self.attempt }
    }

    pub fn settings(&self) -> String {
        self.settings.to_string()
    }
}
