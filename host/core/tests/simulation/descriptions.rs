//! Descriptions that no SDK would write.

use rand::prelude::*;
use serde_json::{Value, json};
use stepwell_core::graph::{Blueprint, StepDescription, Trigger};
use stepwell_core::{Graph, Name, Role};

use crate::seeds::{self, Dice, pick};
use crate::workflows::{Workflow, blueprint, kind};

const WORDS: &str = "StartEvent StopEvent StepFailedEvent InputRequiredEvent HumanResponseEvent Prompt Reply K1 K2 K3 \
    K4 K5 s0 s1 s2 é # #/$defs/a #/properties/a #/allOf/0 ( ^(a+)+$ 1ms 99999999999999y -1 1e400 object panic dead_end";
const SCHEMA: &str = "$ref $defs $id $schema a type properties patternProperties items allOf oneOf not if required enum \
    pattern minimum multipleOf maxLength format unevaluatedProperties additionalProperties uniqueItems const";
const OPTIONS: &str = "workers exclusive retry take catches max_recoveries skip_checks limits resources mounts";
const INNER: &str = "attempts delay factor max_delay jitter within on fuel memory timeout output_size json_depth";

fn word(dice: &mut Dice, words: &str) -> String {
    words.split_whitespace().choose(dice).unwrap().into()
}

/// Any JSON, whose keys are among `keys`.
pub fn value(dice: &mut Dice, keys: &str, depth: u32) -> Value {
    match dice.random_range(0..if depth == 0 { 3 } else { 7 }) {
        0 => pick(dice, &[json!(null), json!(true), json!(false), json!(""), json!("\0\n"), json!({})]),
        1 => pick(
            dice,
            &[json!(0), json!(1), json!(2), json!(-1), json!(0.5), json!(1e308), json!(u32::MAX), json!(u64::MAX)],
        ),
        2 => word(dice, WORDS).into(),
        3 => (0..dice.random_range(0..4)).map(|_| value(dice, keys, depth - 1)).collect(),
        _ => (0..dice.random_range(1..3)).map(|_| (word(dice, keys), value(dice, keys, depth - 1))).collect(),
    }
}

fn name(dice: &mut Dice) -> Name {
    if dice.random_bool(0.02) { pick(dice, &[String::new(), "é".repeat(200)]) } else { word(dice, WORDS) }.into()
}

fn with(options: &str, key: &str, value: Value) -> String {
    let mut options = serde_json::from_str(options).ok().filter(Value::is_object).unwrap_or(json!({}));
    options[key] = value;
    options.to_string()
}

/// A sound workflow with up to `most` things changed.
pub fn mangled(dice: &mut Dice, most: u32) -> Blueprint {
    let mut blueprint = Workflow::random(dice).blueprint();
    for _ in 0..dice.random_range(0..=most) {
        let description = &mut blueprint.parts.choose_mut(dice).unwrap().description;
        let step = description.steps.choose_mut(dice).unwrap();
        let names: Vec<_> = (0..dice.random_range(0..3)).map(|_| name(dice)).collect();
        let role = pick(dice, &[Role::Plain, Role::Plain, Role::Start, Role::Stop, Role::Request, Role::Response]);
        match dice.random_range(0..14) {
            0 => step.name = name(dice),
            1 => step.trigger = pick(dice, &[Trigger::Any, Trigger::All, Trigger::Batch])(names),
            2 => step.emits.extend(names),
            3 => step.fans_out.extend(names),
            4 => step.awaits.extend(names),
            5 | 6 => step.options = with(&step.options, &word(dice, OPTIONS), value(dice, INNER, 2)),
            7 => step.options.truncate(step.options.floor_char_boundary(dice.random_range(0..50))),
            8 => description.kinds.push(kind(&name(dice), role, json!({ "answers": names, "extends": names }))),
            9 | 10 => description.kinds.push(kind(&name(dice), role, json!({ "schema": value(dice, SCHEMA, 4) }))),
            11 => description.options = with("{}", "state_schema", value(dice, SCHEMA, 3)),
            12 => blueprint.required.stop = Some(value(dice, SCHEMA, 3)),
            _ => blueprint.parts.push(Workflow::random(dice).blueprint().parts.remove(0)),
        }
    }
    blueprint
}

pub fn step(name: &str, takes: &[&str], emits: &[&str], awaits: &[&str]) -> StepDescription {
    let names = |kinds: &[&str]| kinds.iter().map(|&kind| kind.into()).collect();
    let (trigger, emits, awaits) = (Trigger::Any(names(takes)), names(emits), names(awaits));
    let options = "{}".into();
    StepDescription { name: name.into(), doc: String::new(), trigger, emits, fans_out: vec![], awaits, options }
}

#[test]
fn a_mangled_description_gives_the_same_faults_every_time_and_each_has_a_remedy() {
    seeds::each(500, |mut dice| {
        let blueprint = mangled(&mut dice, 12);
        let faults = Graph::with_faults(blueprint.clone()).1;
        assert!(faults.iter().all(|fault| !fault.message.is_empty() && !fault.remedy.is_empty()));
        assert_eq!(Graph::new(blueprint).err().unwrap_or_default(), faults);
    });
}

#[test]
fn the_longest_chain_is_checked_in_any_order() {
    let link = |n| match n {
        0 => "StartEvent".into(),
        1000 => "StopEvent".into(),
        n => format!("K{n}"),
    };
    let mut steps: Vec<_> = (0..1000).map(|n| step(&format!("s{n}"), &[&link(n)], &[&link(n + 1)], &[])).collect();
    steps.shuffle(&mut Dice::seed_from_u64(0));
    assert_eq!(Graph::with_faults(blueprint(steps, vec![])).1, []);
}

#[test]
fn requests_and_responses_cannot_multiply_past_what_is_cheap_to_check() {
    let faults = |count| {
        let names = |prefix| (0..count).map(move |n| format!("{prefix}{n}")).collect::<Vec<_>>();
        let (mut asks, mut takes) = (step("asks", &["StartEvent"], &[], &[]), step("takes", &[], &["StopEvent"], &[]));
        asks.emits = names("Q").into_iter().map(Name::from).collect();
        takes.trigger = Trigger::Any(names("A").into_iter().map(Name::from).collect());
        let requests = names("Q").into_iter().map(|name| kind(&name, Role::Request, json!({})));
        let kinds = requests.chain(names("A").into_iter().map(|name| kind(&name, Role::Response, json!({}))));
        Graph::with_faults(blueprint(vec![asks, takes], kinds.collect())).1
    };
    assert_eq!(faults(100), []);
    assert_eq!(faults(101)[0].check, "description");
}

#[test]
fn only_a_request_leads_on_to_its_answers() {
    let steps = vec![
        step("first", &["StartEvent"], &["Plain"], &[]),
        step("second", &["Plain"], &["StopEvent"], &[]),
        step("orphan", &["HumanResponseEvent"], &["StopEvent"], &[]),
    ];
    let kinds = vec![kind("Plain", Role::Plain, json!({ "answers": ["HumanResponseEvent"] }))];
    let faults = Graph::with_faults(blueprint(steps, kinds)).1;
    assert_eq!(faults.iter().map(|fault| fault.check).collect::<Vec<_>>(), ["reachability"]);
}
