//! From a topic to a Terraform file that `terraform-check` accepts.

mod events;
mod inspect;
mod judge;
mod library;
mod output;
mod prompt;
mod provider;
mod reply;
mod seed;

pub use events::*;
pub use provider::Provider;
use stepwell_sdk::prelude::*;

const MAX_TOPIC_CHARS: usize = 2_000;
const MAX_TRIES: u32 = 10;

/// Settles the provider, and seeds the index for it.
#[step(resources("index"), retry(attempts = 3, delay = "1s"))]
pub fn prepare(ctx: &mut Context, mut order: Order) -> Result<Wanted> {
    let refuse = |message: String| Err(Failure::new("bad-input", message).permanent().into());
    order.topic = order.topic.split_whitespace().collect::<Vec<_>>().join(" ");
    let length = order.topic.chars().count();
    if !(1..=MAX_TOPIC_CHARS).contains(&length) {
        return refuse(format!("`topic` has {length} characters; say what to build in 1 to {MAX_TOPIC_CHARS}"));
    }
    if !(1..=MAX_TRIES).contains(&order.tries) {
        return refuse(format!("`tries` is {}; it must be from 1 to {MAX_TRIES}", order.tries));
    }
    let provider = order.provider.unwrap_or_else(|| Provider::named_in(&order.topic));
    let edition = seed::seed(ctx, provider)?;
    Ok(Wanted { job: Job { order, provider, edition, tried: 0, round: Round::default() } })
}

/// Finds examples, and the right arguments for what went wrong so far.
#[step(resources("index"), retry(attempts = 3, delay = "1s"))]
pub fn retrieve(ctx: &mut Context, Wanted { job }: Wanted) -> Result<Briefed> {
    let (hints, types) = library::hints(ctx, &job)?;
    Ok(Briefed { examples: library::examples(ctx, &job, &types)?, hints, job })
}

/// Asks the model. A reply that runs out of tokens is a failed try. A stream that breaks is retried, as an outage is.
#[step(resources("llm"), retry(attempts = 3, delay = "2s"))]
pub fn generate(ctx: &mut Context, briefed: Briefed) -> Result<Drafted> {
    let (text, is_cut_off) = match ctx.llm("llm").ask(prompt::chat(&briefed)) {
        Ok(text) => (text, false),
        Err(error) if error.kind == "cut-off" && !error.retryable => {
            (error.details.unwrap_or_default()["text"].as_str().unwrap_or_default().into(), true)
        }
        Err(error) => return Err(error.into()),
    };
    let job = Job { tried: briefed.job.tried + 1, ..briefed.job };
    Ok(Drafted { job, code: reply::code_in(&text), is_cut_off })
}

/// Runs `terraform-check` on the text, and decides whether to go on, try again or give up.
#[step(resources("check"))]
pub fn validate(ctx: &mut Context, Drafted { job, code, is_cut_off }: Drafted) -> Result<Judged> {
    let problems = if is_cut_off { vec![inspect::cut_off()] } else { inspect::problems(ctx, job.provider, &code)? };
    ctx.publish(Tried { number: job.tried, problems: problems.iter().map(Problem::to_string).collect() })?;
    Ok(judge::judge(job, Attempt { code, problems })?)
}

/// Puts valid text to a person, if that was asked for.
#[step(asks)]
pub fn review(ctx: &mut Context, Valid { job, attempt }: Valid) -> Result<Reviewed> {
    if !job.order.ask {
        return Ok(Approved { job, attempt }.into());
    }
    let warnings: String = attempt.problems.iter().map(|warning| format!("warning: {warning}\n")).collect();
    let question = format!("Write this file?\n\n{}\n{warnings}Answer yes, no, or what to change.", attempt.code);
    loop {
        let answer = ctx.ask(&question)?;
        return Ok(match answer.trim().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "" => continue,
            "y" | "yes" => Approved { job, attempt }.into(),
            "n" | "no" => Outcome::unwritten(&job, attempt).into(),
            _ => {
                let revision = Some(Revision { code: attempt.code, feedback: answer.trim().into() });
                Wanted { job: Job { round: Round { revision, ..Round::default() }, ..job } }.into()
            }
        });
    }
}

/// Writes the file, and indexes it as an example unless it would teach an unsafe setting.
#[step(resources("out", "index"), retry(attempts = 3, delay = "1s"))]
pub fn save(ctx: &mut Context, Approved { job, attempt }: Approved) -> Result<Outcome> {
    let path = output::write(ctx, &job.order.topic, &attempt.code)?;
    let indexed = attempt.problems.is_empty();
    if indexed {
        library::learn(ctx, &job, &attempt.code, &path)?;
    }
    Ok(Outcome { path: Some(path), indexed, ..Outcome::unwritten(&job, attempt) })
}

export_steps!(prepare, retrieve, generate, validate, review, save);
