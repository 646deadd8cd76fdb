//! What the model is asked.
//!
//! A small model copies whatever code it is shown. So examples come as its own earlier answers, and it never sees an
//! attempt that had problems: only what those were, and what the schema allows.

use stepwell_sdk::prelude::*;

use crate::library::distinct;
use crate::{Briefed, Job};

const SYSTEM: &str = "You write Terraform. Reply with one complete main.tf in one hcl code block, and nothing else. \
                      Keep it short. Declare every variable that you use. Use no modules and no version constraints.";
const MISTAKES: usize = 8;

pub fn chat(Briefed { job, examples, hints }: &Briefed) -> Chat {
    let request = |topic: &str| format!("Write Terraform for the {} provider: {topic}", job.provider.name());
    let answer = |code: &str| format!("```hcl\n{}\n```", code.trim());
    let show = |chat: Chat, topic, code| chat.user(request(topic)).assistant(answer(code));
    let chat = Chat::new().system(SYSTEM);
    let chat = examples.iter().rev().fold(chat, |chat, example| show(chat, &*example.topic, &*example.code));
    let notes = list("Avoid these mistakes:", &mistakes(job)) + &list("From the provider's schema:", hints);
    match &job.round.revision {
        Some(revision) => show(chat, &job.order.topic, &revision.code)
            .user(format!("{notes}Write the whole file again, with this change: {}", revision.feedback)),
        None => chat.user(notes + &request(&job.order.topic)),
    }
}

/// Earlier tries' too, which the model could otherwise make again.
fn mistakes(job: &Job) -> Vec<String> {
    let messages = job.round.past.iter().rev().flatten().map(|problem| &problem.message);
    distinct(messages).into_iter().take(MISTAKES).cloned().collect()
}

fn list(title: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("{title}\n- {}\n\n", items.join("\n- ")) }
}
