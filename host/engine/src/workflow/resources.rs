//! Whether a workflow has the resources that it is granted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use futures_util::future::join_all;

use super::{Loaded, Workflow};
use crate::resource::Opened;
use crate::{Error, Fault, Name, StepError};

impl Workflow {
    /// Checks that every resource that is granted is there and has its variables, so that a run need bring none of its own.
    pub fn check_resources(&self) -> Result<(), Error> {
        self.0.check_resources(&|_| false)
    }

    /// Reaches each resource that is granted, and gives what it says of itself. A child's are named `child/name`.
    pub async fn probe_resources(&self) -> BTreeMap<String, Result<String, StepError>> {
        let granted: BTreeSet<&Name> = self.0.graph.components.iter().flat_map(|c| &c.grants.resources).collect();
        let probe = async |name: &Name| {
            let found = match (self.0.engine.0.resources.get(name), self.0.declared.get(&**name)) {
                (Some(lent), _) | (_, Some(Ok(Opened::Lent(lent)))) => lent.probe().await,
                (_, Some(Ok(Opened::Child(child)))) => {
                    let Some(workflow) = child.loaded() else { return Vec::new() };
                    let inner = Box::pin(workflow.probe_resources()).await;
                    return inner.into_iter().map(|(inner, found)| (format!("{name}/{inner}"), found)).collect();
                }
                (_, Some(Ok(Opened::Absent(error)))) => Ok(format!("left out, because {error}")),
                (_, Some(Err(fault))) => Err(StepError::permanent("unavailable", fault.to_string())),
                (None, None) => Err(StepError::permanent("unavailable", "there is none")),
            };
            vec![(name.to_string(), found)]
        };
        join_all(granted.into_iter().map(probe)).await.into_iter().flatten().collect()
    }
}

impl Loaded {
    /// A fault is kept for when a run needs the resource, so that a workflow can be drawn, and its runs read, without it.
    pub(super) async fn open_resources(&mut self, ancestors: &[PathBuf]) {
        self.declared = self.engine.open_declared(&self.manifest);
        let own = self.manifest.source.as_ref().and_then(|source| source.canonicalize().ok());
        let ancestors: Vec<_> = ancestors.iter().cloned().chain(own).collect();
        for (name, opened) in &mut self.declared {
            if let Ok(Opened::Child(child)) = opened
                && let Err(error) = child.prepare(&self.engine, &ancestors).await
            {
                let message = format!("the resource `{name}` cannot be used: {error}");
                *opened = Err(Fault::new("resources", message, "Mend that workflow"));
            }
        }
    }

    pub fn check_resources(&self, run_has: &dyn Fn(&str) -> bool) -> Result<(), Error> {
        let mut faults = Vec::new();
        for component in &self.graph.components {
            for name in component.grants.resources.iter().filter(|name| !run_has(name)) {
                match self.declared.get(&**name) {
                    Some(Err(fault)) => faults.push(fault.clone()),
                    Some(Ok(Opened::Child(child))) => {
                        if let Some(Err(Error::Faults(inner))) =
                            child.loaded().map(|child| child.0.check_resources(&|_| false))
                        {
                            faults.extend(inner);
                        }
                    }
                    None if self.engine.0.resources.get(name).is_none() => {
                        let message = format!(
                            "component `{}` is granted the resource `{name}`, but there is none",
                            component.name
                        );
                        let remedy = format!(
                            "Declare `[resources.{name}]`, give it to the engine or to the run, or take the grant away"
                        );
                        faults.push(Fault::new("resources", message, remedy));
                    }
                    _ => {}
                }
            }
        }
        let mut seen = BTreeSet::new();
        faults.retain(|fault| seen.insert(fault.to_string()));
        if faults.is_empty() { Ok(()) } else { Err(Error::Faults(faults)) }
    }
}
