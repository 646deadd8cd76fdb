//! What a step learns from its surroundings: the time, randomness, files and which call it is.

use super::Execution;
use crate::{Failure, Name, Segment, Timestamp};

impl Execution {
    /// A reading of the clock, which never goes back. `now` is used only if the record has none for this place.
    ///
    /// Readings are whole milliseconds, so a loop over the clock records at most a thousand entries a second.
    pub fn clock(&mut self, now: impl FnOnce() -> Timestamp) -> Result<Timestamp, Box<Failure>> {
        let (entry, used) = self.cursor.clock;
        if let Some(&(time, count)) = self.recorded().and_then(|segment| segment.clock.get(entry)) {
            self.cursor.clock = if used + 1 < count { (entry, used + 1) } else { (entry + 1, 0) };
            self.last_reading = time;
            return Ok(Timestamp(time));
        }
        let time = now().0.max(self.last_reading);
        self.last_reading = time;
        let clock = &mut self.learn(|| "read the clock".into())?.clock;
        match clock.last_mut() {
            Some((last, count)) if *last == time => *count += 1,
            _ => {
                clock.push((time, 1));
                self.cursor.clock.0 += 1;
                self.spend(16)?;
            }
        }
        Ok(Timestamp(time))
    }

    /// The seed for random numbers until the next wait, and the number of waits that came before.
    pub fn seed(&mut self, fresh: impl FnOnce() -> [u64; 4]) -> Result<([u64; 4], usize), Box<Failure>> {
        let seed = match self.known(|segment| segment.seed) {
            Some(seed) => seed,
            None => *self.learn(|| "asked for random numbers".into())?.seed.insert(fresh()),
        };
        Ok((seed, self.segment))
    }

    /// The run's id and the attempt.
    pub fn info(&mut self, run: &Name) -> Result<(Name, u32), Box<Failure>> {
        let fresh = (run.clone(), self.work.attempt);
        match self.known(|segment| segment.info.clone()) {
            Some(info) => Ok(info),
            None => Ok(self.learn(|| "asked which call it is".into())?.info.insert(fresh).clone()),
        }
    }

    /// Notes what the step found at `path` in a mount.
    pub fn saw_file(&mut self, path: &str, digest: &str) -> Result<(), Box<Failure>> {
        match self.known(|segment| segment.files.get(path).map(|known| known == digest)) {
            Some(true) => Ok(()),
            Some(false) => {
                let file = path.split_once('\0').map_or(path, |(file, _)| file);
                let message = format!(
                    "`{file}` has changed since step `{}` read it, so the step cannot go on from where it was. Put the \
                     file back as it was, or start a new run",
                    self.step().name
                );
                Err(Failure::new(crate::Cause::Diverged, message))
            }
            None => {
                self.spend(path.len() as u64 + 100)?;
                let file = || format!("read `{}`", path.split('\0').next().unwrap_or(path));
                self.learn(file)?.files.insert(path.into(), digest.into());
                Ok(())
            }
        }
    }

    fn known<T>(&self, find: impl Fn(&Segment) -> Option<T>) -> Option<T> {
        self.recorded().and_then(&find).or_else(|| self.learned.as_deref().and_then(find))
    }
}
