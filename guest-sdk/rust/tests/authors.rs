//! What an author meets before any wasm: `TestContext`, and the macros' errors.

use std::time::Duration;

use stepwell_sdk::prelude::*;

#[event]
#[derive(PartialEq)]
struct Item {
    n: u32,
}

#[event(response)]
struct Reply {
    key: u32,
}

#[test]
fn misusing_a_macro_points_at_the_token() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn an_edit_shows_in_the_state_and_a_misfit_has_its_kind() -> Result<()> {
    let mut ctx = TestContext::new().with_state(json!({ "map": { "a": 1 } }));
    ctx.edit(["map", "a"], |a: &mut u32| *a *= 7)?;
    assert_eq!(ctx.add("map", 1).unwrap_err().kind, "bad-state");
    assert_eq!(ctx.state(), &json!({ "map": { "a": 7 } }));
    Ok(())
}

#[test]
fn sent_and_published_events_are_kept_apart() -> Result<()> {
    let mut ctx = TestContext::new();
    ctx.send(Item { n: 1 })?;
    ctx.send_to("other", Item { n: 2 })?;
    ctx.publish(Item { n: 3 })?;
    assert_eq!(ctx.sent::<Item>(), [Item { n: 1 }, Item { n: 2 }]);
    assert_eq!((ctx.sent_to::<Item>("other"), ctx.published::<Item>()), (vec![Item { n: 2 }], vec![Item { n: 3 }]));
    Ok(())
}

#[test]
fn resources_settings_and_the_attempt_are_scripted() -> Result<()> {
    let half = |n: u32| if n.is_multiple_of(2) { Ok(n / 2) } else { Err(Failure::new("odd", "it is odd"))? };
    let mut ctx =
        TestContext::new().with_resource("sums", "half", half).with_settings(json!({ "a": 1 })).with_attempt(2);
    assert_eq!(ctx.call::<u32>("sums", "half", 8)?, 4);
    assert_eq!(ctx.call::<u32>("sums", "half", 7).unwrap_err().kind, "odd");
    assert_eq!(ctx.call::<u32>("sums", "double", 7).unwrap_err().kind, "denied");
    assert_eq!(ctx.calls()[1..], [("sums".into(), "half".into(), json!(7))]);
    ctx.sleep(Duration::from_secs(60))?;
    assert_eq!(ctx.sleeps(), [Duration::from_secs(60)]);
    assert_eq!((ctx.settings::<Value>()?, ctx.info().attempt), (json!({ "a": 1 }), 2));
    Ok(())
}

#[test]
fn waits_take_their_answers_in_turn() -> Result<()> {
    let (mut ctx, day) = (TestContext::new().with_timeout().with_answer(Reply { key: 4 }), Duration::from_hours(24));
    ctx.sleep(day)?;
    assert!(ctx.wait_at_most::<Reply>(day, Wait::new())?.is_none());
    assert_eq!(ctx.wait::<Reply>(Wait::new().prompt(Item { n: 1 }).matching("key", 4))?.key, 4);
    assert_eq!(ctx.prompts::<Item>(), [Item { n: 1 }]);
    Ok(())
}

#[test]
#[should_panic(expected = "the step waits for [\"Reply\"] with")]
fn an_answer_that_the_engine_would_not_give_fails_the_test() {
    TestContext::new().with_answer(Reply { key: 5 }).wait::<Reply>(Wait::new().matching("key", 4)).ok();
}

#[test]
fn collect_keeps_its_buffer_between_calls() -> Result<()> {
    let mut ctx = TestContext::new();
    let mut sets = Vec::new();
    for n in 0..3 {
        ctx.receive(Item { n });
        sets.push(ctx.collect_many::<Item>(2)?);
    }
    assert_eq!(sets, [None, Some(vec![Item { n: 0 }, Item { n: 1 }]), None]);
    Ok(())
}

#[test]
fn a_step_may_be_inside_a_function_and_have_any_name() {
    #[step]
    fn context(_: &mut Context, item: Item) -> Item {
        item
    }
    #[step]
    fn inputs(item: Item) -> Item {
        item
    }
    assert_eq!(context(&mut TestContext::new(), inputs(Item { n: 1 })), Item { n: 1 });
}
