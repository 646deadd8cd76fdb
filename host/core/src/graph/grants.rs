//! What the operator lets each component do, and the check that it needs no more.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Component, Fault, Graph, Step};
use crate::Name;
use crate::text::list;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grants {
    pub trusted: bool,
    pub accepts: Option<Vec<Name>>,
    pub emits: Option<Vec<Name>>,
    pub state: Option<StateAccess>,
    /// A stored run's component could write the state when the run began. Its schema has decided which commits stood, so
    /// the journal folds the same only if that still applies.
    #[serde(skip)]
    pub could_write: bool,
    pub mounts: Vec<String>,
    pub resources: Vec<Name>,
}

/// What a component may do with the run's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StateAccess {
    /// Nothing.
    None,
    /// Read it.
    Read,
    /// Read and change it.
    Write,
}

impl Grants {
    /// A lone component has nobody to deceive, so it is held to lists only if the operator wrote some.
    pub fn is_listed(&self, alone: bool) -> bool {
        self.accepts.is_some() || self.emits.is_some() || !(alone || self.trusted)
    }

    pub fn state_access(&self, alone: bool) -> StateAccess {
        self.state.unwrap_or(if self.is_listed(alone) { StateAccess::None } else { StateAccess::Write })
    }
}

impl Component {
    /// How to grant what `line` grants.
    pub(crate) fn allow(&self, line: &str) -> String {
        format!("To allow it, put `{line}` under `[components.{}]`", self.name)
    }
}

pub fn check(graph: &Graph, faults: &mut Vec<Fault>) {
    for (place, component) in graph.components.iter().enumerate() {
        let steps: Vec<_> = graph.steps.iter().filter(|step| step.component == place).collect();
        if component.grants.is_listed(graph.components.len() == 1) {
            faults.extend(unlisted(component, &steps));
        }
        let grants = &component.grants;
        for step in steps {
            let mut needs = |what: String, line: String| {
                let message = format!("step `{}` needs {what}, which was not granted", step.name);
                faults.push(Fault::new("grants", message, component.allow(&line)));
            };
            for mount in step.options.mounts.iter().flatten().filter(|mount| !grants.mounts.contains(mount)) {
                needs(format!("the mount `{mount}`"), line("mounts", grants.mounts.iter().chain([mount])));
            }
            let granted = || grants.resources.iter().map(|name| &**name);
            for name in step.options.resources.iter().flatten().filter(|name| granted().all(|other| other != *name)) {
                needs(format!("the resource `{name}`"), line("resources", granted().chain([&**name])));
            }
            if step.options.is_exclusive() && component.state != StateAccess::Write {
                needs("to write the state, as it is `exclusive`".into(), r#"state = "write""#.into());
            }
        }
    }
}

fn unlisted(component: &Component, steps: &[&Step]) -> Option<Fault> {
    let takes: BTreeSet<_> = steps.iter().flat_map(|step| step.receives()).collect();
    let gives: BTreeSet<_> = steps.iter().flat_map(|step| step.gives()).collect();
    let (mut wants, mut lines) = (Vec::new(), String::new());
    for (verb, key, used, listed) in
        [("takes", "accepts", takes, &component.grants.accepts), ("gives", "emits", gives, &component.grants.emits)]
    {
        let missing: Vec<_> =
            used.iter().filter(|kind| !listed.iter().flatten().any(|other| other == **kind)).collect();
        if !missing.is_empty() {
            wants.push(format!("{verb} {}", list(missing)));
            lines += &format!("\n    {}", line(key, used));
        }
    }
    let name = &component.name;
    let message = format!("component `{name}` {}, which the manifest does not list", wants.join(" and "));
    let remedy = format!("To allow it, put `trusted = true` or these lines under `[components.{name}]`:{lines}");
    (!wants.is_empty()).then(|| Fault::new("grants", message, remedy))
}

/// A manifest line that sets `key` to `names`.
pub(crate) fn line<S: AsRef<str>>(key: &str, names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| serde_json::Value::from(name.as_ref()).to_string()).collect();
    format!("{key} = [{}]", names.join(", "))
}
