//! Approval by a person: `review` waits for an answer, and holds nothing while it does.

use stepwell_sdk::prelude::*;

#[event(start)]
struct Expense {
    item: String,
    amount: f64,
}

#[event]
struct Large {
    expense: Expense,
}

#[event(stop)]
struct Decision {
    approved: bool,
    by: String,
}

#[event]
enum Sorted {
    Large(Large),
    Small(Decision),
}

#[data]
struct Settings {
    limit: f64,
}

/// Approves an expense that is within the operator's limit.
#[step]
fn sort(ctx: &mut Context, expense: Expense) -> Result<Sorted> {
    let within = expense.amount <= ctx.settings::<Settings>()?.limit;
    Ok(if within { Decision { approved: true, by: "the limit".into() }.into() } else { Large { expense }.into() })
}

/// Asks a person about the others.
#[step(asks)]
fn review(ctx: &mut Context, Large { expense }: Large) -> Result<Decision> {
    let approved = ctx.approve(format!("Approve {} for {}? (y/n)", expense.amount, expense.item))?;
    Ok(Decision { approved, by: "a person".into() })
}

export_steps!(sort, review);
