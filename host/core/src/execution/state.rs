//! A step's reads and changes of the state.

use super::{Execution, Reply, Stop};
use crate::graph::StateAccess;
use crate::recording::path_weight;
use crate::state::{Observed, check_exact, show};
use crate::{Change, Json, Limit, Path, StepError};

impl Execution {
    /// The value at `path`. `committed` reads the run's state as it is now.
    pub fn get(&mut self, path: Path, committed: impl FnOnce(&[String]) -> Option<Json>) -> Reply<Option<Json>> {
        self.need_access(StateAccess::Read, "read")?;
        self.check_path(&path)?;
        let base = if self.draft.covers(&path) { None } else { self.read(&path, committed)? };
        let value = self.draft.overlay(&path, base);
        let value = value.map_err(|reason| Stop::Refused(StepError::permanent("bad-state", reason)))?;
        if let Some(value) = &value {
            self.check_value(value, 0, || format!("read a value at {}", show(&path)))?;
        }
        Ok(value)
    }

    pub fn update(&mut self, path: Path, change: Change<String>) -> Reply<()> {
        self.need_access(StateAccess::Write, "write")?;
        self.check_path(&path)?;
        self.spend(path_weight(&path))?;
        let depth = path.len() + usize::from(matches!(change, Change::Append(_)));
        let change = change.try_map(|text| {
            let json = self.take_json(&text, depth, || format!("wrote a value at {}", show(&path)))?;
            check_exact(&json).map_err(|reason| Stop::Refused(StepError::permanent("bad-value", reason)))?;
            self.written += json.shape().weight;
            Reply::Ok(json)
        })?;
        // Parsed, a text can take fifty times its length, so this cannot wait for the commit.
        if self.written > self.limit(Limit::RunMemory) {
            return Err(self.past(Limit::RunMemory, "wrote too much state").into());
        }
        self.draft.push(path, change);
        Ok(())
    }

    fn read(&mut self, path: &Path, committed: impl FnOnce(&[String]) -> Option<Json>) -> Reply<Option<Json>> {
        let read = match self.recorded().and_then(|segment| segment.reads.get(self.cursor.reads)) {
            Some(read) if read.path == *path => read.clone(),
            Some(read) => {
                return Err(self
                    .diverged(&format!("it read {} where it had read {}", show(path), show(&read.path)))
                    .into());
            }
            None => {
                let read = Observed { path: path.clone(), value: committed(path) };
                self.learn_live(|| format!("read {}", show(path)))?.reads.push(read.clone());
                read
            }
        };
        self.cursor.reads += 1;
        self.spend(read.weight())?;
        self.draft.note_read(path, read.value.clone());
        Ok(read.value)
    }

    fn check_path(&self, path: &[String]) -> Reply<()> {
        if path.len() as u64 > self.limit(Limit::JsonDepth) {
            return Err(self.past(Limit::JsonDepth, format_args!("used a state path of {} keys", path.len())).into());
        }
        Ok(())
    }

    fn need_access(&self, access: StateAccess, verb: &str) -> Reply<()> {
        let component = self.component();
        if component.state >= access {
            return Ok(());
        }
        let remedy = component.allow(&format!("state = \"{verb}\""));
        let message = format!("component `{}` may not {verb} the state. {remedy}", component.name);
        Err(Stop::Refused(StepError::permanent("denied", message)))
    }
}
