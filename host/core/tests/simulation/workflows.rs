//! Random workflows, made of nested patterns so that how they should be wired is known without asking the graph.

use rand::prelude::*;
use serde_json::{Value, json};
use stepwell_core::graph::{Blueprint, Description, Grants, KindDescription, Part, StepDescription, Trigger};
use stepwell_core::{Name, Role, kinds};

use crate::seeds::{Dice, pick};

/// Each step may put this question while it waits, and is answered with `REPLY`.
pub const PROMPT: &str = "Prompt";
pub const REPLY: &str = "Reply";

#[derive(Clone, Debug, PartialEq)]
pub enum Habit {
    /// Gives one of its kinds.
    Choose,
    /// Gives each of its kinds.
    Split,
    /// Gives its first kind to go on, or its second to go round again.
    Loop,
    FanOut,
    /// Sends to one of these steps.
    Target(Vec<usize>),
    /// Collects two events.
    Collect,
    /// Waits for an event that another step emits.
    Await(Name),
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub trigger: Trigger,
    pub gives: Vec<Name>,
    pub habit: Habit,
    pub workers: usize,
    pub exclusive: bool,
    pub attempts: u32,
    pub delay: u64,
    pub take: Option<usize>,
    pub closes: Option<usize>,
    pub opens_scopes: bool,
    pub handler: Option<usize>,
    pub catches: Option<usize>,
    pub recoveries: u32,
}

#[derive(Default)]
pub struct Workflow {
    pub steps: Vec<Spec>,
    /// Each request kind that is emitted, and its response.
    pub questions: Vec<(Name, Name)>,
    kinds: usize,
}

fn any(kind: &Name) -> Trigger {
    Trigger::Any(vec![kind.clone()])
}

impl Workflow {
    pub fn random(dice: &mut Dice) -> Self {
        let mut flow = Self::default();
        let (mut first, last, mut around) = (kinds::START.into(), flow.kind(), None);
        if dice.random_bool(0.2) {
            // A fan-out that nothing joins has scopes only if it feeds an `all` step.
            let item = flow.kind();
            around = Some(flow.step(dice, any(&first), &[&item], Habit::FanOut));
            first = item;
        }
        flow.block(dice, &first, &last, around, 3);
        flow.step(dice, any(&last), &[&kinds::STOP.into()], Habit::Choose);
        if dice.random_bool(0.3) {
            let ordinary: Vec<_> = (0..flow.steps.len()).filter(|&id| flow.steps[id].catches.is_none()).collect();
            let fallback = flow.push(dice, any(&kinds::STEP_FAILED.into()), &[], Habit::Choose);
            for id in ordinary {
                flow.steps[id].handler.get_or_insert(fallback);
            }
        }
        flow
    }

    fn kind(&mut self) -> Name {
        self.kinds += 1;
        format!("K{}", self.kinds).into()
    }

    /// Steps that lead from one kind to another, inside the batch of the step `around`.
    fn block(&mut self, dice: &mut Dice, from: &Name, to: &Name, around: Option<usize>, depth: u32) {
        if depth == 0 {
            self.step(dice, any(from), &[to], Habit::Choose);
            return;
        }
        let ([a, b, c, d], depth) = ([(); 4].map(|()| self.kind()), depth - 1);
        match dice.random_range(0..13) {
            0 => {
                self.block(dice, from, &a, around, depth);
                self.block(dice, &a, to, around, depth);
            }
            1 => {
                self.step(dice, any(from), &[&a, &b], Habit::Choose);
                self.block(dice, &a, to, around, depth);
                self.block(dice, &b, to, around, depth);
            }
            2 => {
                self.step(dice, any(from), &[&a], Habit::Choose);
                self.block(dice, &a, &b, around, depth);
                self.step(dice, any(&b), &[to, &a], Habit::Loop);
            }
            3 => (0..2).for_each(|_| self.block(dice, from, to, around, depth)),
            4 => {
                let targets = [(); 2].map(|()| self.step(dice, any(&a), &[to], Habit::Choose));
                self.step(dice, any(from), &[&a], Habit::Target(targets.into()));
            }
            5 => {
                self.step(dice, any(from), &[&a, &b], Habit::Split);
                self.block(dice, &a, &c, around, depth);
                self.block(dice, &b, &d, around, depth);
                let set = if dice.random_bool(0.8) { vec![d, c] } else { vec![c.clone(), d, c] };
                self.step(dice, Trigger::All(set), &[to], Habit::Choose);
                around.into_iter().for_each(|fan_out| self.steps[fan_out].opens_scopes = true);
            }
            6 => {
                self.step(dice, any(from), &[&a, &a], Habit::Split);
                self.step(dice, any(&a), &[to], Habit::Collect);
            }
            7 => {
                self.step(dice, any(from), &[&a], Habit::Choose);
                self.step(dice, any(&b), &[to], Habit::Choose);
                self.questions.push((a, b));
            }
            8 => {
                self.step(dice, any(from), &[&a], Habit::Choose);
                self.step(dice, any(from), &[to], Habit::Await(a));
            }
            _ => {
                let fan_out = self.step(dice, any(from), &[&a], Habit::FanOut);
                self.steps[fan_out].opens_scopes = true;
                let depth = depth + u32::from(dice.random_bool(0.1));
                self.block(dice, &a, &b, Some(fan_out), depth);
                for _ in 0..pick(dice, &[1, 1, 1, 2]) {
                    let join = self.step(dice, Trigger::Batch(vec![b.clone()]), &[to], Habit::Choose);
                    self.steps[join].closes = Some(fan_out);
                    self.steps[join].take = pick(dice, &[None, None, None, Some(1), Some(2)]);
                }
            }
        }
    }

    /// A step, and sometimes a handler that stands in for it or puts its input back.
    fn step(&mut self, dice: &mut Dice, trigger: Trigger, gives: &[&Name], habit: Habit) -> usize {
        let mut instead = if habit == Habit::FanOut { vec![] } else { vec![gives[0].clone()] };
        if let Trigger::Any(taken) = &trigger {
            instead.extend(taken.clone());
        }
        let id = self.push(dice, trigger, gives, habit);
        if dice.random_bool(0.25) {
            let instead: Vec<_> = instead.iter().collect();
            let handler = self.push(dice, any(&kinds::STEP_FAILED.into()), &instead, Habit::Choose);
            (self.steps[id].handler, self.steps[handler].catches) = (Some(handler), Some(id));
        }
        id
    }

    fn push(&mut self, dice: &mut Dice, trigger: Trigger, gives: &[&Name], habit: Habit) -> usize {
        self.steps.push(Spec {
            trigger,
            gives: gives.iter().copied().cloned().collect(),
            habit,
            workers: dice.random_range(1..5),
            exclusive: dice.random_bool(0.12),
            attempts: dice.random_range(1..4),
            delay: pick(dice, &[0, 10]),
            take: None,
            closes: None,
            opens_scopes: false,
            handler: None,
            catches: None,
            recoveries: dice.random_range(1..3),
        });
        self.steps.len() - 1
    }

    pub fn blueprint(&self) -> Blueprint {
        let mut described =
            vec![kind(PROMPT, Role::Request, json!({ "answers": [REPLY] })), kind(REPLY, Role::Response, json!({}))];
        for (request, response) in &self.questions {
            described.push(kind(request, Role::Request, json!({ "answers": [response] })));
            described.push(kind(response, Role::Response, json!({})));
        }
        blueprint(self.steps.iter().enumerate().map(|(id, spec)| spec.describe(id)).collect(), described)
    }
}

impl Spec {
    fn describe(&self, id: usize) -> StepDescription {
        let mut options = json!({
            "workers": self.workers, "exclusive": self.exclusive, "take": self.take, "skip_checks": ["dead_end"],
            "retry": { "attempts": self.attempts, "delay": format!("{}ms", self.delay) },
        });
        if &*self.trigger.kinds()[0] == kinds::STEP_FAILED {
            options["max_recoveries"] = self.recoveries.into();
            options["catches"] = json!(self.catches.map(|step| [format!("s{step}")]));
            options["skip_checks"] = json!(["dead_end", "reachability"]);
        }
        let (mut emits, mut fans_out, mut awaits) = (vec![PROMPT.into()], vec![], vec![REPLY.into()]);
        if self.habit == Habit::FanOut { &mut fans_out } else { &mut emits }.extend(self.gives.clone());
        if let Habit::Await(kind) = &self.habit {
            awaits.push(kind.clone());
        }
        let (name, trigger) = (format!("s{id}").into(), self.trigger.clone());
        StepDescription { name, doc: String::new(), trigger, emits, fans_out, awaits, options: options.to_string() }
    }
}

pub fn kind(name: &str, role: Role, options: Value) -> KindDescription {
    KindDescription { name: name.into(), role, options: options.to_string() }
}

/// One component, which is granted the resource `tool`.
pub fn blueprint(steps: Vec<StepDescription>, kinds: Vec<KindDescription>) -> Blueprint {
    let description = Description { steps, kinds, options: "{}".into() };
    let grants = Grants { resources: vec!["tool".into()], ..Grants::default() };
    let part = Part { name: "simulated".into(), description, grants, limits: Default::default() };
    Blueprint { parts: vec![part], ..Blueprint::default() }
}
