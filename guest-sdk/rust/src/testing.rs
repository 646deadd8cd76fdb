//! A run that is only a value, for testing steps natively.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::bindings::stepwell::step::context::{CallInfo, Change, WaitRequest};
use crate::context::{from_json, to_json};
use crate::private::{RawEvent, RawFailure};
use crate::{Context, Error, Events, Failure};

type Reply<T> = Result<T, RawFailure>;
type Method = Box<dyn FnMut(&str) -> Result<String, Failure>>;

/// A [`Context`] for plain `cargo test`: no wasm, no engine and no globals.
///
/// Changes apply at once, and stay if the step then fails. Nothing checks that the step declared what it sends.
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[event] struct Ticket { id: u32 }
///
/// #[step(asks)]
/// fn close(ctx: &mut Context, ticket: Ticket) -> Result<StopEvent> {
///     let title: String = ctx.call("tickets", "title", ticket.id)?;
///     Ok(StopEvent::new(ctx.approve(format!("Close {title}?"))?))
/// }
///
/// # fn main() {
/// let mut ctx = TestContext::new()
///     .with_resource("tickets", "title", |id: u32| Ok(format!("ticket {id}")))
///     .with_answer(HumanResponseEvent { response: "yes".into() });
/// assert_eq!(close(&mut ctx, Ticket { id: 7 }).unwrap().result, true);
/// assert_eq!(ctx.prompts::<InputRequiredEvent>()[0].prefix, "Close ticket 7?");
/// # }
/// ```
#[derive(Debug)]
pub struct TestContext(Context);

/// What stands behind a [`Context`] where there is no host.
#[derive(Default)]
pub(crate) struct Fake {
    state: Value,
    settings: Value,
    attempt: u32,
    methods: BTreeMap<(String, String), Method>,
    /// `None` is a timeout.
    answers: VecDeque<Option<RawEvent>>,
    arriving: Vec<RawEvent>,
    buffers: BTreeMap<String, Vec<RawEvent>>,
    sent: Vec<(RawEvent, Option<String>)>,
    published: Vec<RawEvent>,
    prompts: Vec<RawEvent>,
}

fn raw(event: &impl Events) -> RawEvent {
    event.to_raw().expect("the event has a JSON form")
}

fn of_kind<'a, E: Events>(events: impl IntoIterator<Item = &'a RawEvent>) -> Vec<E> {
    events.into_iter().filter_map(E::from_raw).map(|event| event.expect("the event reads back")).collect()
}

impl Default for TestContext {
    fn default() -> Self {
        Self(Context::new())
    }
}

impl TestContext {
    /// The first attempt of a call, with empty state and settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the state.
    #[must_use]
    pub fn with_state(mut self, state: impl Serialize) -> Self {
        self.0.host.state = json!(state);
        self
    }

    /// Sets the operator's settings.
    #[must_use]
    pub fn with_settings(mut self, settings: impl Serialize) -> Self {
        self.0.host.settings = json!(settings);
        self
    }

    /// Sets the attempt that [`Context::info`] gives.
    #[must_use]
    pub fn with_attempt(mut self, attempt: u32) -> Self {
        self.0.host.attempt = attempt;
        self
    }

    /// Scripts one method of a resource. Any other is denied.
    #[must_use]
    pub fn with_resource<A: DeserializeOwned, T: Serialize>(
        mut self,
        resource: &str,
        method: &str,
        mut answer: impl FnMut(A) -> Result<T, Error> + 'static,
    ) -> Self {
        let answer = move |text: &str| {
            to_json("the result", &answer(from_json("the arguments", text)?).map_err(|error| *error.0)?)
        };
        self.0.host.methods.insert((resource.into(), method.into()), Box::new(answer));
        self
    }

    /// Scripts the answer to the next wait that has none. A wait that it does not fit panics, as does one with none.
    #[must_use]
    pub fn with_answer(mut self, answer: impl Events) -> Self {
        self.0.host.answers.push_back(Some(raw(&answer)));
        self
    }

    /// Has the next wait that has no answer time out. A plain sleep needs none of this, and ends at once.
    #[must_use]
    pub fn with_timeout(mut self) -> Self {
        self.0.host.answers.push_back(None);
        self
    }

    /// Says which event the next `collect` adds, since a step that is called directly does not tell its context.
    pub fn receive<E: Events>(&mut self, event: E) -> E {
        self.0.host.arriving.push(raw(&event));
        event
    }

    /// The state, with the step's changes.
    pub fn state(&self) -> &Value {
        &self.0.host.state
    }

    /// The events of this kind that were sent, to any step.
    pub fn sent<E: Events>(&self) -> Vec<E> {
        of_kind(self.0.host.sent.iter().map(|(event, _)| event))
    }

    /// The events of this kind that were sent to `step` by name.
    pub fn sent_to<E: Events>(&self, step: &str) -> Vec<E> {
        of_kind(self.0.host.sent.iter().filter(|(_, to)| to.as_deref() == Some(step)).map(|(event, _)| event))
    }

    /// The events of this kind that were published.
    pub fn published<E: Events>(&self) -> Vec<E> {
        of_kind(&self.0.host.published)
    }

    /// The prompts of this kind that waits have shown.
    pub fn prompts<E: Events>(&self) -> Vec<E> {
        of_kind(&self.0.host.prompts)
    }
}

impl Deref for TestContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.0
    }
}

impl DerefMut for TestContext {
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.0
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("the SDK writes JSON")
}

fn misfit(path: &[String]) -> RawFailure {
    Failure::new("bad-state", format!("the change does not fit the value at {path:?}")).permanent().into()
}

/// The same methods as the WIT's `context`.
impl Fake {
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
                let (old, amount) = (old.unwrap_or(json!(0)), parse(text));
                let whole = old.as_i64().zip(amount.as_i64()).and_then(|(a, b)| a.checked_add(b)).map(Value::from);
                Some(whole.or_else(|| Some((old.as_f64()? + amount.as_f64()?).into())).ok_or_else(|| misfit(path))?)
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
        Ok(self.methods.get_mut(&(resource.into(), method.into())).ok_or_else(denied)?(arguments)?)
    }

    pub fn info(&self) -> CallInfo {
        CallInfo { run: "test".into(), id: "test/1".into(), attempt: self.attempt }
    }

    pub fn settings(&self) -> String {
        self.settings.to_string()
    }
}
