//! On a terminal, shows which steps are working and how far each batch is.

use std::collections::BTreeMap;
use std::fmt::Display;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use stepwell::{Name, Progress, Trace};

use super::previews::Previews;

pub struct Live {
    display: MultiProgress,
    steps: Option<ProgressBar>,
    batches: BTreeMap<Name, ProgressBar>,
    previews: Previews,
}

fn bar(display: &MultiProgress, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is well formed").progress_chars("━╸ ");
    display.add(ProgressBar::no_length().with_style(style))
}

/// A bar that counts files, and clears itself when it is dropped.
pub fn files_bar() -> ProgressBar {
    bar(&MultiProgress::new(), "{bar:30.cyan/dim} {pos}/{len} files").with_finish(ProgressFinish::AndClear)
}

impl Live {
    pub fn new() -> Self {
        Self { display: MultiProgress::new(), steps: None, batches: BTreeMap::new(), previews: Previews::default() }
    }

    pub fn is_shown(&self) -> bool {
        !self.display.is_hidden()
    }

    /// A message, above the display.
    pub fn say(&mut self, message: impl Display) {
        self.previews.end();
        self.display.suspend(|| super::say(message));
    }

    /// A piece of a model's text. The display stays away until its line has ended.
    pub fn preview(&mut self, call: &Trace, text: &str) {
        self.hide();
        self.previews.add(call, text);
    }

    // Steps' names are letters, digits and a few marks, so they need no escaping.
    pub fn draw(&mut self, Progress { steps, batches, .. }: &Progress) {
        if self.previews.is_writing() {
            return;
        }
        let working = steps.iter().filter(|step| step.working > 0).map(|step| match (step.working, step.queued) {
            (1, 0) => step.step.to_string(),
            (working, 0) => format!("{} ×{working}", step.step),
            (working, queued) => format!("{} ×{working} (+{queued} queued)", step.step),
        });
        let working = Some(working.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty());
        let line = self.steps.get_or_insert_with(|| bar(&self.display, "{spinner:.cyan} {prefix:.dim} {wide_msg}"));
        line.set_prefix(format!("call {}", steps.iter().map(|step| step.usage.calls).sum::<u64>()));
        line.set_message(working.unwrap_or("waiting".into()));
        line.tick();

        let closed = self.batches.extract_if(.., |step, _| batches.iter().all(|batch| batch.step != *step));
        closed.for_each(|(_, bar)| self.display.remove(&bar));
        for batch in batches {
            let new = || {
                bar(&self.display, "  {bar:30.cyan/dim} {pos}/{len} from {prefix}").with_prefix(batch.step.to_string())
            };
            let bar = self.batches.entry(batch.step.clone()).or_insert_with(new);
            bar.set_length(batch.size);
            bar.set_position(batch.done);
        }
    }

    pub fn clear(&mut self) {
        self.previews.end();
        self.hide();
    }

    fn hide(&mut self) {
        for bar in self.steps.take().into_iter().chain(std::mem::take(&mut self.batches).into_values()) {
            bar.finish_and_clear();
            self.display.remove(&bar);
        }
    }
}
