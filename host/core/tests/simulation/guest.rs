//! Simulated steps. Each call has a plan, which its executions carry out through the real `Execution`.

use rand::prelude::*;
use serde_json::{Value, json};
use stepwell_core::{
    Change, End, Event, Execution, Happening, Name, Output, Path, Reply, State, Timestamp, Wait, kinds,
};

use crate::model::Call;
use crate::seeds::{Dice, pick};
use crate::workflows::{Habit, PROMPT, REPLY, Spec};

pub const COUNTERS: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug)]
pub enum Op {
    /// Reads a counter, or the object around it.
    Get(Path),
    /// Writes back what was read, with this counter one higher.
    Set(Path, &'static str),
    Add(&'static str),
    Call,
    /// Passes what was read to the resource.
    CallWithValue,
    Clock,
    Publish,
    Send(Event, Option<usize>),
    Collect(Name),
    Wait(Wait),
    Return(Output),
}

/// Gives each event a number of its own.
#[derive(Default)]
pub struct Mint(pub u64);

impl Mint {
    pub fn event(&mut self, kind: &str) -> Event {
        self.0 += 1;
        Event { kind: kind.into(), payload: json!({ "id": self.0 }).into() }
    }
}

pub fn plan(dice: &mut Dice, mint: &mut Mint, spec: &Spec, call: u64) -> Vec<Op> {
    // A run that has grown large stops looping and multiplying, so that it ends.
    let (mut ops, may_grow) = (Vec::new(), call < 60);
    for _ in 0..dice.random_range(0..4) {
        let key = pick(dice, &COUNTERS);
        let path: Path = ["n", key][..dice.random_range(1..3)].iter().map(|key| key.to_string()).collect();
        let timeout_ms = pick(dice, &[None, Some(0), Some(30)]);
        match dice.random_range(0..12) {
            0..3 => ops.extend([Op::Get(path.clone()), Op::Set(path, key)]),
            3 => ops.extend([Op::Get(path.clone()), pick(dice, &[Op::Call, Op::CallWithValue]), Op::Set(path, key)]),
            4 | 5 => ops.push(Op::Add(key)),
            6 | 7 => ops.push(Op::Call),
            8 => ops.push(Op::Publish),
            9 => ops.push(Op::Clock),
            10 => ops.push(Op::Wait(Wait {
                kinds: vec![REPLY.into()],
                matching: Some(json!({ "key": format!("{call}/{}", ops.len()) }).into()),
                prompt: Some(mint.event(PROMPT)),
                timeout_ms,
                by_id: dice.random_bool(0.3),
            })),
            _ => ops.push(Op::Wait(Wait {
                kinds: vec![],
                matching: None,
                prompt: None,
                timeout_ms: Some(9),
                by_id: false,
            })),
        }
    }
    // A run that never stops goes on until all its work has drained.
    let gives =
        spec.gives.choose(dice).filter(|kind| dice.random_bool(if &***kind == kinds::STOP { 0.2 } else { 0.95 }));
    let mut output = gives.map_or(Output::Nothing, |kind| Output::One(mint.event(kind)));
    let mut insert = |dice: &mut Dice, op| ops.insert(dice.random_range(0..2) * ops.len(), op);
    match &spec.habit {
        Habit::Choose => {}
        Habit::Split => {
            spec.gives.iter().for_each(|kind| insert(dice, Op::Send(mint.event(kind), None)));
            output = Output::Nothing;
        }
        Habit::Loop => output = Output::One(mint.event(&spec.gives[usize::from(may_grow && dice.random())])),
        Habit::FanOut => {
            let size = dice.random_range(0..if may_grow { 5 } else { 2 });
            output = Output::Batch((0..size).map(|_| mint.event(&spec.gives[0])).collect());
        }
        Habit::Target(steps) => {
            let target = pick(dice, steps);
            insert(dice, Op::Send(mint.event(&spec.gives[0]), Some(target)));
            output = Output::Nothing;
        }
        Habit::Collect => insert(dice, Op::Collect(spec.trigger.kinds()[0].clone())),
        Habit::Await(kind) => {
            // An empty `matching` asks for nothing, as none does.
            let (matching, timeout_ms) = (pick(dice, &[None, Some(json!({}).into())]), pick(dice, &[None, Some(200)]));
            ops.push(Op::Wait(Wait { kinds: vec![kind.clone()], matching, prompt: None, timeout_ms, by_id: false }));
        }
    }
    ops.push(Op::Return(output));
    ops
}

pub struct Guest {
    pub execution: Execution,
    pub plan: Vec<Op>,
    /// Its place in the plan.
    pub at: usize,
    pub read: Value,
}

pub enum Moved {
    On,
    Published(Happening),
    Ended(End),
}

fn raw(event: &Event) -> (String, String) {
    (event.kind.to_string(), event.payload.to_string())
}

impl Guest {
    /// Does one thing. If its call is still wanted, what it is told must be what the model expects.
    pub fn advance(&mut self, state: &State, now: u64, call: Option<&Call>) -> Reply<Moved> {
        let (execution, at) = (&mut self.execution, self.at);
        let mut moved = Moved::On;
        match &self.plan[at] {
            Op::Get(path) => {
                let value = execution.get(path.clone(), |path| state.get(path))?;
                self.read = value.map_or(Value::Null, |json| json.parse().unwrap());
            }
            Op::Set(path, key) => {
                let mut value = self.read.clone();
                let counter = if path.len() == 1 { &mut value[key] } else { &mut value };
                *counter = (counter.as_u64().unwrap_or(0) + 1).into();
                execution.update(path.clone(), Change::Set(value.to_string()))?;
            }
            Op::Add(key) => execution.update(vec!["n".into(), key.to_string()], Change::Add("1".into()))?,
            op @ (Op::Call | Op::CallWithValue) => {
                let arguments = if matches!(op, Op::Call) { Value::Null } else { self.read.clone() };
                let request = execution.prepare_call("tool", &at.to_string(), &arguments.to_string())?;
                let result = execution.call(&request, u64::MAX, false)?;
                assert!(call.is_none_or(|call| call.results[&at] == result), "it got another call's result");
            }
            Op::Clock => drop(execution.clock(|| Timestamp(now))?),
            Op::Publish => {
                let record = execution.publish(("Note".into(), json!({ "at": at }).to_string()))?;
                assert!(call.is_none_or(|call| call.published.contains(&at) == record.is_none()), "published once");
                moved = record.map_or(Moved::On, Moved::Published);
            }
            Op::Send(event, step) => execution.send(raw(event), step.map(|step| format!("s{step}")).as_deref())?,
            Op::Collect(kind) => {
                let set = execution.collect(&[kind.to_string(), kind.to_string()], "pair")?;
                assert!(call.is_none_or(|call| call.collected == Some(set)), "it collected another set");
            }
            Op::Wait(Wait { kinds, matching, prompt, timeout_ms, by_id }) => {
                let (matching, prompt) = (matching.as_ref().map(ToString::to_string), prompt.as_ref().map(raw));
                let wait = Wait { kinds: kinds.clone(), matching, prompt, timeout_ms: *timeout_ms, by_id: *by_id };
                let answer = execution.wait(wait)?;
                assert!(call.is_none_or(|call| call.answers[&at] == answer), "it got another answer");
            }
            Op::Return(output) => {
                let output = match output {
                    Output::Nothing => Output::Nothing,
                    Output::One(event) => Output::One(raw(event)),
                    Output::Batch(events) => Output::Batch(events.iter().map(raw).collect()),
                };
                moved = Moved::Ended(execution.returned(Ok(output)));
            }
        }
        self.at += 1;
        Ok(moved)
    }
}
