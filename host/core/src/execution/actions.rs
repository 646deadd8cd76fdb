//! What a step asks for that the machine must answer: resource calls, collects and waits.
//!
//! Each gives the recorded answer, or halts with a need. After [`Execution::resume`], asking again finds the answer.

use std::collections::BTreeSet;

use super::emit::Form;
use super::{Cursor, Execution, Reply, Stop};
use crate::graph::{Trigger, manifest_line};
use crate::state::show;
use crate::text::{excerpt, list};
use crate::{Cause, Event, Failure, Json, Name, Need, ResourceCall, StepError, Wait};

fn refuse(kind: &str, message: String) -> Stop {
    Stop::Refused(StepError::permanent(kind, message))
}

impl Execution {
    /// Checks a resource call, for [`Self::call`].
    pub fn prepare_call(&mut self, resource: &str, method: &str, arguments: &str) -> Reply<ResourceCall> {
        let component = self.component();
        let Some(resource) = component.grants.resources.iter().find(|name| ***name == *resource).cloned() else {
            let resource = excerpt(resource, 100);
            let granted = component.grants.resources.iter().map(|name| &**name);
            let remedy = component.allow(&manifest_line("resources", granted.chain([&*resource])));
            let message = format!("component `{}` may not call the resource `{resource}`. {remedy}", component.name);
            return Err(refuse("denied", message));
        };
        if method.len() > 200 {
            return Err(refuse("unknown-method", format!("`{}` is no name for a method", excerpt(method, 100))));
        }
        let arguments = self.take_json(arguments, 0, || format!("called `{resource}` with arguments"))?;
        Ok(ResourceCall { resource, method: method.into(), arguments })
    }

    pub fn call(&mut self, call: &ResourceCall, max_calls: u64, is_child: bool) -> Reply<Json> {
        let name = |call: &ResourceCall| format!("`{}.{}`", call.resource, call.method);
        let action = match self.recorded().and_then(|segment| segment.actions.get(self.cursor.actions)) {
            Some(action) if action.call == *call => action.clone(),
            Some(action) if name(&action.call) == name(call) => {
                return Err(self.differs(&format!("it called {} with other arguments", name(call))).into());
            }
            Some(action) => {
                let difference = format!("it called {} where it had called {}", name(call), name(&action.call));
                return Err(self.differs(&difference).into());
            }
            None => {
                self.learn_live(|| format!("called {}", name(call)))?;
                return Err(Need::Resource { call: call.clone(), max_calls, is_child }.into());
            }
        };
        self.cursor.actions += 1;
        self.spend(action.weight() - call.arguments.size())?;
        let result = action.result.map_err(Stop::Refused)?;
        self.check_value(&result, 0, || format!("got a result from {}", name(call)))?;
        Ok(result)
    }

    pub fn collect(&mut self, kinds: &[String], buffer: &str) -> Reply<Option<Vec<Event>>> {
        if let Some(collected) = self.recording().and_then(|recording| recording.collected.get(buffer)) {
            return Ok(collected.clone());
        }
        let step = self.step();
        let Trigger::Any(taken) = &step.trigger else {
            return Err(refuse("bad-collect", format!("step `{}` is a join already, and cannot collect", step.name)));
        };
        let kinds =
            declared(kinds, taken).and_then(|kinds| if kinds.is_empty() { Err("nothing".into()) } else { Ok(kinds) });
        let kinds = kinds.map_err(|kind| {
            refuse("bad-collect", format!("step `{}` cannot collect {kind}: it takes {}", step.name, list(taken)))
        })?;
        // The call's event stays in the buffer, however often the step names a new one.
        self.spend(buffer.len() as u64 + kinds.len() as u64 * 16 + 500)?;
        Err(Need::Collect { buffer: buffer.into(), kinds }.into())
    }

    pub fn wait(&mut self, wait: Wait<(String, String), String>) -> Reply<Option<Event>> {
        let wait = self.prepare_wait(wait)?;
        self.check_actions_used_up()?;
        let commit = self.take_commit();
        let Some(waited) = self.recording().and_then(|recording| recording.closed.get(self.segment)) else {
            return Err(Need::Wait { commit, wait }.into());
        };
        if waited.wait != wait {
            return Err(self.diverged("it waited for something else, or with another prompt").into());
        }
        let answer = waited.answer.clone();
        (self.segment, self.cursor, self.written) = (self.segment + 1, Cursor::default(), 0);
        self.spend(answer.as_ref().map_or(0, Event::weight) + 500)?;
        Ok(answer)
    }

    fn prepare_wait(&mut self, wait: Wait<(String, String), String>) -> Reply<Wait> {
        let step = self.step();
        let mut kinds = declared(&wait.kinds, &step.awaits).map_err(|kind| {
            refuse(
                "bad-wait",
                format!("step `{}` does not declare that it waits for {kind}. Add it to its `awaits` option; `asks` declares all that `ask` and `approve` need", step.name),
            )
        })?;
        let mut seen = BTreeSet::new();
        kinds.retain(|kind| seen.insert(kind.clone()));
        kinds.shrink_to_fit();
        if kinds.is_empty() && (wait.timeout_ms.is_none() || wait.prompt.is_some()) {
            return Err(refuse(
                "bad-wait",
                "a wait for no kind is a timer: it needs a timeout, and asks nothing".into(),
            ));
        }
        let matching = wait.matching.map(|text| self.take_json(&text, 0, || "waited with a `matching`".into()));
        let matching = matching.transpose()?;
        let matching = match matching.as_ref().map(crate::machine::fields) {
            Some(None) => return Err(refuse("bad-wait", "`matching` must be a JSON object".into())),
            // With no field it is no key, and must not take another item's event as a key may.
            Some(Some(fields)) if fields.is_empty() => None,
            _ => matching,
        };
        let prompt = wait.prompt.map(|prompt| self.emitted(prompt, Form::Single)).transpose()?;
        if prompt.as_ref().is_some_and(|prompt| prompt.kind == self.graph.stop) {
            return Err(refuse("bad-wait", "the stop kind cannot be a prompt".into()));
        }
        Ok(Wait { kinds, matching, prompt, timeout_ms: wait.timeout_ms, by_id: wait.by_id })
    }

    /// Checks that a step which has returned did all that its record says it did.
    pub(super) fn check_used_up(&self) -> Result<(), Box<Failure>> {
        self.check_actions_used_up()?;
        if self.is_committed() { Err(self.diverged("it returned where it had waited")) } else { Ok(()) }
    }

    fn check_actions_used_up(&self) -> Result<(), Box<Failure>> {
        match self.recorded().and_then(|segment| segment.actions.get(self.cursor.actions)) {
            Some(action) => {
                let ResourceCall { resource, method, .. } = &action.call;
                Err(self.differs(&format!("it left out its call of `{resource}.{method}`")))
            }
            None => Ok(()),
        }
    }

    /// A resource call differs from the record: because of a conflict's new value, or for no known reason.
    fn differs(&self, difference: &str) -> Box<Failure> {
        let conflict = self.recorded().and_then(|segment| segment.conflict.as_ref()).filter(|_| !self.is_committed());
        let Some(path) = conflict else { return self.diverged(difference) };
        let message = format!(
            "another call changed {} after step `{}` had read it and called a resource. On the new value {difference}, \
             and an action is never doubled. Make the step `exclusive`, or use `add`, `append` or `merge`",
            show(path),
            self.step().name,
        );
        Failure::new(Cause::Conflict, message)
    }
}

/// The graph's own name for each of `kinds`, or the first that is not among `allowed`.
fn declared(kinds: &[impl AsRef<str>], allowed: &[Name]) -> Result<Vec<Name>, String> {
    let find = |kind: &str| allowed.iter().find(|name| ***name == *kind).cloned();
    kinds.iter().map(|kind| find(kind.as_ref()).ok_or_else(|| format!("`{}`", excerpt(kind.as_ref(), 100)))).collect()
}
