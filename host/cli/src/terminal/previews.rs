//! Shows what a model is writing, as it writes it.

use std::io::Write;
use std::time::{Duration, Instant};

use stepwell::Trace;

use super::escape;

/// After this long with nothing new, a call's line is ended and another may have the terminal.
const QUIET: Duration = Duration::from_secs(2);

/// One call at a time: the texts of several at once would be unreadable. Each one's whole reply is in the run's history.
#[derive(Default)]
pub struct Previews(Option<(Trace, Instant)>);

impl Previews {
    pub fn add(&mut self, call: &Trace, text: &str) {
        let heading = match self.is_writing() {
            true if self.0.as_ref().is_some_and(|(writer, _)| writer != call && writer.step == call.step) => return,
            true if self.0.as_ref().is_some_and(|(writer, _)| writer == call) => String::new(),
            _ => {
                self.end();
                format!("{} writes: ", call.step)
            }
        };
        self.0 = Some((call.clone(), Instant::now()));
        write!(std::io::stderr(), "{heading}{}", escape(text).replace('\n', "\n  ")).ok();
    }

    pub fn is_writing(&mut self) -> bool {
        if self.0.as_ref().is_some_and(|(_, at)| at.elapsed() > QUIET) {
            self.end();
        }
        self.0.is_some()
    }

    pub fn end(&mut self) {
        if self.0.take().is_some() {
            writeln!(std::io::stderr()).ok();
        }
    }
}
