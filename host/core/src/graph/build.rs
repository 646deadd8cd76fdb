//! Puts the components' descriptions together into one graph.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::options::{ComponentOptions, KindOptions};
use super::{Blueprint, Component, Fault, Graph, Kind, Part, Step, StepDescription, StepId, StepOptions, Trigger};
use crate::schema::Schema;
use crate::text::{did_you_mean, excerpt};
use crate::{Limits, Name, Role};

const REBUILD: &str = "Mend it in the component's source, and build it again";

struct Builder<'a> {
    graph: Graph,
    faults: &'a mut Vec<Fault>,
    overrides: BTreeMap<String, StepOptions>,
    /// The component that first gave each kind its role.
    role_from: BTreeMap<Name, Name>,
    /// The patterns in the schemas of the component at hand.
    patterns: usize,
}

pub fn assemble(Blueprint { parts, steps, limits, .. }: Blueprint, faults: &mut Vec<Fault>) -> Graph {
    let graph = Graph {
        components: Vec::new(),
        steps: Vec::new(),
        kinds: BTreeMap::new(),
        start: crate::kinds::START.into(),
        stop: crate::kinds::STOP.into(),
        limits,
        by_name: BTreeMap::new(),
        state_schemas: Vec::new(),
    };
    let mut builder = Builder { graph, faults, overrides: steps, role_from: BTreeMap::new(), patterns: 0 };
    let alone = parts.len() == 1;
    for mut part in parts {
        if let Err(reason) = part.description.check_form() {
            builder.bad_description(&part.name, &format!("its description {reason}"));
            (part.description.steps, part.description.kinds, part.description.options) = (vec![], vec![], "{}".into());
        }
        builder.add_component(part, alone);
    }
    let Builder { mut graph, faults, overrides, .. } = builder;
    for name in overrides.keys() {
        let message = format!("`[steps.{name}]` names no step{}", did_you_mean(name, graph.by_name.keys()));
        faults.push(Fault::new("options", message, "Rename it or remove it"));
    }
    default_answers(&mut graph.kinds);
    graph
}

impl Builder<'_> {
    fn add_component(&mut self, Part { name, description, grants, limits }: Part, alone: bool) {
        let place = self.graph.components.len();
        self.patterns = 0;
        let options: ComponentOptions = self.options(&name, "its options", &description.options);
        let schema = options.state_schema.and_then(|source| self.schema(&name, "the state", source));
        let state = grants.state_access(alone);
        // A schema is a veto over every commit, so only a component that may write the state can have one.
        self.graph.state_schemas.extend(schema.filter(|_| state == super::StateAccess::Write || grants.could_write));
        self.graph.components.push(Component {
            name: name.clone(),
            doc: options.doc,
            check: options.check,
            grants,
            state,
        });

        let mut described = BTreeMap::new();
        for kind in description.kinds {
            let options = self.options(&name, &format!("the options of `{}`", kind.name), &kind.options);
            if described.insert(kind.name.clone(), (kind.role, options)).is_some() {
                self.bad_description(&name, &format!("it describes `{}` twice", kind.name));
            }
        }
        let first = self.graph.steps.len();
        description.steps.into_iter().for_each(|step| self.add_step(place, step, &limits));

        // A kind that none of its steps uses is none of a component's business.
        let mut used = BTreeMap::new();
        for step in &self.graph.steps[first..] {
            for kind in step.gives() {
                used.entry(kind.clone()).or_insert(false);
            }
            used.extend(step.receives().map(|kind| (kind.clone(), true)));
        }
        for (kind, received) in used {
            let (role, options) = described.remove(&kind).unwrap_or((Role::Plain, KindOptions::default()));
            self.add_kind(place, &kind, role, options).receivers.extend(received.then_some(place));
        }
        for id in self.graph.ids().skip(first) {
            self.subscribe(id);
        }
    }

    fn add_step(&mut self, component: usize, step: StepDescription, component_limits: &Limits) {
        let StepDescription { name, doc, trigger, emits, fans_out, awaits, options } = step;
        let owner = self.graph.components[component].name.clone();
        let own: StepOptions = self.options(&owner, &format!("the options of step `{name}`"), &options);
        let operator = self.overrides.remove(&*name).unwrap_or_default();
        let narrow = component_limits.overridden_by(&operator.limits);
        if let Some((limit, _)) = narrow.iter().chain(own.limits.iter()).find(|(limit, _)| !limit.is_for_call()) {
            let message = format!("`{limit}` is set for step `{name}`, but does not bound one call");
            self.faults.push(Fault::new("options", message, "Set it in the manifest's `[limits]`"));
        }
        let id = StepId(self.graph.steps.len() as u32);
        if let Some(other) = self.graph.by_name.insert(name.clone(), id) {
            let other = &self.graph.components[self.graph[other].component].name;
            let message = format!("the step name `{name}` is used twice, in components `{other}` and `{owner}`");
            self.faults.push(Fault::new("step_names", message, "Rename one"));
        }
        let (options, limits) = (own.overridden_by(operator), self.graph.limits.overridden_by(&narrow));
        let step = Step {
            name,
            doc,
            component,
            trigger,
            emits: distinct(emits),
            fans_out: distinct(fans_out),
            awaits: distinct(awaits),
            options,
            limits,
            closes: None,
            joins: Vec::new(),
            opens_scopes: false,
            handler: None,
        };
        if let Some(reason) = misuse(&step) {
            self.faults.push(Fault::new("options", format!("step `{}` {reason}", step.name), "Change the option"));
        }
        self.graph.steps.push(step);
    }

    fn add_kind(&mut self, component: usize, name: &Name, role: Role, options: KindOptions) -> &mut Kind {
        let owner = self.graph.components[component].name.clone();
        let builtin = Role::of_builtin(name);
        if let Some(builtin) = builtin.filter(|&builtin| role != builtin && role != Role::Plain) {
            self.bad_description(
                &owner,
                &format!("it gives `{name}` the role {role}, but that kind is always {builtin}"),
            );
        }
        let role = builtin.unwrap_or(role);
        let schema = options.schema.and_then(|source| {
            let known = self.graph.kinds.get(name).into_iter().flat_map(|kind| &kind.schemas);
            let same = known.map(|(_, schema)| schema).find(|schema| schema.source == source).cloned();
            same.or_else(|| self.schema(&owner, &format!("`{name}`"), source).map(Arc::new))
        });
        let first = self.role_from.entry(name.clone()).or_insert_with(|| owner.clone());
        let kind = self.graph.kinds.entry(name.clone()).or_insert_with(|| Kind {
            role,
            extends: Vec::new(),
            answers: Vec::new(),
            by_id: false,
            consumers: Vec::new(),
            awaited: false,
            schemas: Vec::new(),
            receivers: Vec::new(),
            required: None,
        });
        if kind.role != role {
            let message = format!("`{name}` has the role {} in `{first}` and {role} in `{owner}`", kind.role);
            self.faults.push(Fault::new("roles", message, "Give it one role in both, or rename one"));
        }
        kind.schemas.extend(schema.map(|schema| (component, schema)));
        kind.extends = distinct([&kind.extends[..], &options.extends].concat());
        kind.answers = distinct([&kind.answers[..], &options.answers].concat());
        kind.by_id |= options.by_id;
        kind
    }

    fn subscribe(&mut self, id: StepId) {
        let Graph { steps, kinds, .. } = &mut self.graph;
        let step = &steps[id.0 as usize];
        for name in distinct(step.trigger.kinds().to_vec()) {
            kinds.entry(name).and_modify(|kind| kind.consumers.push(id));
        }
        for name in &step.awaits {
            kinds.entry(name.clone()).and_modify(|kind| kind.awaited = true);
        }
    }

    fn options<T: DeserializeOwned + Default>(&mut self, component: &str, subject: &str, text: &str) -> T {
        serde_json::from_str(text).unwrap_or_else(|error| {
            self.bad_description(component, &format!("{subject} cannot be read: {}", excerpt(&error.to_string(), 400)));
            T::default()
        })
    }

    fn schema(&mut self, component: &str, subject: &str, source: Value) -> Option<Schema> {
        let schema = Schema::new(source, &mut self.patterns);
        let refuse = |reason| self.bad_description(component, &format!("the schema of {subject} is refused: {reason}"));
        schema.map_err(refuse).ok()
    }

    fn bad_description(&mut self, component: &str, reason: &str) {
        self.faults.push(Fault::new("description", format!("component `{component}`: {reason}"), REBUILD));
    }
}

/// An option that cannot mean anything on this step.
fn misuse(step: &Step) -> Option<&'static str> {
    let StepOptions { workers, take, retry, catches, max_recoveries, .. } = &step.options;
    let attempts = retry.as_ref().map(|retry| retry.attempts);
    let reasons = [
        (step.trigger.kinds().is_empty(), "takes no kind of event"),
        ([*workers, *take, attempts].contains(&Some(0)), "has 0 for `workers`, `take` or `attempts`"),
        (take.is_some() && !matches!(step.trigger, Trigger::Batch(_)), "has `take`, but does not join a batch"),
        (
            (catches.is_some() || max_recoveries.is_some()) && !step.is_handler(),
            "has `catches` or `max_recoveries`, but does not take `StepFailedEvent`",
        ),
        (
            step.is_handler() && !matches!(step.trigger, Trigger::Any(_)),
            "joins `StepFailedEvent`, but a handler takes one failure at a time",
        ),
        (
            retry.as_ref().is_some_and(|retry| !(retry.factor >= 1.0 && (0.0..=1.0).contains(&retry.jitter))),
            "has a `retry` whose `factor` is below 1, or whose `jitter` is not from 0 to 1",
        ),
    ];
    reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
}

/// A request that does not say what answers it is answered by any response that triggers a step.
fn default_answers(kinds: &mut BTreeMap<Name, Kind>) {
    let taken = kinds.iter().filter(|(_, kind)| kind.role == Role::Response && !kind.consumers.is_empty());
    let responses: Vec<_> = taken.map(|(name, _)| name.clone()).collect();
    for kind in kinds.values_mut() {
        let named = BTreeSet::from_iter(std::mem::take(&mut kind.answers));
        if kind.role == Role::Request {
            kind.answers = responses.iter().filter(|name| named.is_empty() || named.contains(*name)).cloned().collect();
        }
    }
}

fn distinct(mut names: Vec<Name>) -> Vec<Name> {
    let mut seen = BTreeSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}
