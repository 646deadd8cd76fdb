//! A workflow and all that its runs can start, named by what they are pinned to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use stepwell_core::graph::Blueprint;
use stepwell_sandbox::{Census, Digest, Mount};

use super::{Child, Plugin, Workflow, plan};
use crate::resource::Opened;
use crate::{Error, Limits};

/// Two hosts with the same `digest` have the same members, in the same order.
#[derive(Debug)]
pub struct Family {
    /// The workflow itself, and then each manifest that is a descendant's.
    pub members: Vec<Workflow>,
    /// Of each member's code, settings, grants and step options. Limits, resources and paths are each host's own.
    pub digest: String,
    places: BTreeMap<PathBuf, usize>,
}

impl Family {
    /// Loads all of `root`'s descendants.
    pub async fn of(root: &Workflow) -> Result<Self, Error> {
        let (mut members, mut places, mut pinned) = (vec![root.clone()], BTreeMap::new(), Vec::new());
        while let Some(Workflow(member)) = members.get(pinned.len()).cloned() {
            for (name, opened) in &member.declared {
                match opened {
                    Ok(Opened::Child(child)) if !places.contains_key(&place(child)) => {
                        places.insert(place(child), members.len());
                        members.push(child.load(&member.engine, &[]).await?.clone());
                    }
                    Err(fault) if member.manifest.resources_of("workflow").any(|child| child == name) => {
                        return Err(Error::Faults(vec![fault.clone()]));
                    }
                    _ => {}
                }
            }
            // No two builds of an interpreter are alike, so it goes by what it was built from.
            let code = |plugin: &Plugin| match &plugin.script {
                Some(script) => script.language.interpreter_name().into(),
                None => plugin.digest.to_string(),
            };
            let mut manifest = plan::pin(&member.manifest, member.plugins.iter().map(code));
            manifest.mounts.values_mut().for_each(|mount| mount.path = None);
            let child = |(name, opened): (&String, &Result<Opened, _>)| match opened {
                Ok(Opened::Child(child)) => Some((name.clone(), places[&place(child)])),
                _ => None,
            };
            pinned.push((manifest, member.declared.iter().filter_map(child).collect::<Vec<_>>()));
        }
        let text = serde_json::to_vec(&pinned).map_err(|error| Error::Host(error.to_string()))?;
        Ok(Self { members, digest: Digest::of(&text).to_string(), places })
    }

    /// The member that `member` has as the resource `name`.
    pub fn child(&self, member: usize, name: &str) -> Option<usize> {
        let Ok(Opened::Child(child)) = self.members[member].0.declared.get(name)? else { return None };
        self.places.get(&place(child)).copied()
    }

    /// What a member's graph can be made from with none of its code.
    pub fn blueprint(&self, member: usize) -> Blueprint {
        let mut blueprint = self.members[member].0.blueprint.clone();
        blueprint.steps.values_mut().for_each(|step| step.limits = Limits::default());
        blueprint
    }

    /// The mounts that a member's components are granted.
    pub fn mounts(&self, member: usize) -> Vec<Mount> {
        let granted = self.members[member].0.plugins.iter().flat_map(|plugin| plugin.mounts.iter());
        granted.map(|mount| (mount.name(), mount.clone())).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Reads all that each member's mounts show. This blocks.
    pub fn census(&self) -> Vec<Census> {
        (0..self.members.len()).map(|member| Census::take(&self.mounts(member))).collect()
    }
}

fn place(child: &Child) -> PathBuf {
    child.path.canonicalize().unwrap_or_else(|_| child.path.clone())
}
