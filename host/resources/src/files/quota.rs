//! How much the folder may hold, and a running count of what it does.

use std::io;
use std::time::{Duration, Instant};

use stepwell::Limit;

use super::{Fault, Folder};

/// How long a count is trusted. Others may change the folder too.
const FRESH: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub bytes: u64,
    /// Files and folders.
    pub entries: u64,
}

impl Amount {
    pub fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(other.bytes), entries: self.entries + other.entries }
    }

    fn minus(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_sub(other.bytes), entries: self.entries.saturating_sub(other.entries) }
    }
}

pub struct Quota {
    most: Amount,
    /// With the time at which the folder was last looked through.
    used: Option<(Amount, Instant)>,
}

impl Quota {
    pub fn new(most: Amount) -> Self {
        Self { most, used: None }
    }

    /// Runs `change`, which puts `new` in the place of `old`, if there is room for that.
    pub fn spend(
        &mut self,
        folder: &Folder,
        old: Amount,
        new: Amount,
        change: impl FnOnce() -> io::Result<()>,
    ) -> Result<(), Fault> {
        let (used, counted) = match self.used {
            Some((used, counted)) if counted.elapsed() < FRESH && self.after(used, old, new).is_ok() => (used, counted),
            // Before a refusal too, because someone may have made room.
            _ => *self.used.insert((folder.count()?, Instant::now())),
        };
        let after = self.after(used, old, new)?;
        // A change that fails may have made some of its folders.
        self.used = None;
        change()?;
        self.used = Some((after, counted));
        Ok(())
    }

    pub fn release(&mut self, old: Amount) {
        self.used = self.used.map(|(used, counted)| (used.minus(old), counted));
    }

    /// A folder that is over its quota may still shrink.
    fn after(&self, used: Amount, old: Amount, new: Amount) -> Result<Amount, Fault> {
        let (after, most) = (used.minus(old).plus(new), self.most);
        let (total, most, key) = if after.bytes > most.bytes && new.bytes > old.bytes {
            (Limit::EventSize.show(after.bytes), Limit::EventSize.show(most.bytes), "quota")
        } else if after.entries > most.entries && new.entries > old.entries {
            (format!("{} entries", after.entries), most.entries.to_string(), "max_entries")
        } else {
            return Ok(after);
        };
        Err(Fault::Quota(format!(
            "would bring the folder to {total}; its `{key}` is {most}. Raise that, or delete files"
        )))
    }
}
