//! The steps as plain functions, with terraform-check's rules in place of its workflow.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use stepwell_sdk::clients::Document;
use stepwell_sdk::prelude::*;
use stepwell_sdk::serde_json::from_value;
use terraform_agent::*;
use terraform_rules::schema::Catalog;
use terraform_rules::{Review, Sources, Verdict};

const SAFE: &str = "resource \"aws_kms_key\" \"a\" {}\n";
const UNSAFE: &str = "resource \"aws_kms_key\" \"a\" { enable_key_rotation = false }\n";
const BROKEN: &str = "resource \"aws_kms_key\" \"a\" { rotate = true }\n";

fn job(order: Value) -> Job {
    let order = from_value(order).unwrap();
    Job { order, provider: Provider::Aws, edition: String::new(), tried: 0, round: Round::default() }
}

fn judged(job: Job, code: &str) -> Result<Judged> {
    let mut ctx = TestContext::new().with_resource("check", "run", |review: Review| {
        let sources = Sources::new("", review.files.unwrap());
        let validated = terraform_rules::validate(&sources, &Catalog::shipped(), |_| None);
        Ok(Verdict::of(&[validated, terraform_rules::audit(&sources)]))
    });
    validate(&mut ctx, Drafted { job, code: code.into(), is_cut_off: false })
}

/// The text that is taken, which must be after exactly these tries.
fn taken(order: Value, tries: &[&str]) -> String {
    let (last, earlier) = tries.split_last().unwrap();
    let job = earlier.iter().fold(job(order), |job, code| match judged(job, code).unwrap() {
        Judged::Again(wanted) => wanted.job,
        Judged::Valid(_) => panic!("{code} was taken"),
    });
    let Judged::Valid(valid) = judged(job, last).unwrap() else { panic!("{last} was not taken") };
    valid.attempt.code
}

fn problems(code: &str) -> Vec<Problem> {
    let Judged::Again(mut wanted) = judged(job(json!({ "topic": "a" })), code).unwrap() else { panic!("{code}") };
    assert!(wanted.job.round.fallback.is_none(), "{code}");
    wanted.job.round.past.remove(0)
}

#[test]
fn warnings_get_one_repair_and_a_valid_attempt_is_never_lost() {
    let order = || json!({ "topic": "a" });
    assert_eq!(taken(order(), &[UNSAFE, SAFE]), SAFE);
    assert_eq!(taken(order(), &[UNSAFE, UNSAFE]), UNSAFE);
    assert_eq!(taken(order(), &[UNSAFE, BROKEN, SAFE]), SAFE);
    assert_eq!(taken(order(), &[UNSAFE, BROKEN, BROKEN]), UNSAFE);
    assert_eq!(taken(json!({ "topic": "a", "tries": 1 }), &[UNSAFE]), UNSAFE);
    assert_eq!(taken(json!({ "topic": "a", "accept_warnings": true }), &[UNSAFE]), UNSAFE);
}

#[test]
fn text_that_would_pass_only_for_being_unchecked_is_not_valid() {
    let pinned = "terraform {\n required_providers {\n aws = { version = \"~> 3.0\" }\n }\n}\n";
    for (code, rule) in [
        ("\n".into(), "no-resource"),
        ("Sorry, I cannot write that resource.\n".into(), "no-resource"),
        ("variable \"a\" {}\n".into(), "no-resource"),
        ("resource \"google_pubsub_topic\" \"a\" { name = \"a\" }\n".into(), "no-resource"),
        (format!("{SAFE}resource \"s3_bucket\" \"a\" {{}}\n"), "no-schema"),
        (format!("{SAFE}module \"a\" {{ source = \"some/vpc/aws\" }}\n"), "module"),
        (format!("{pinned}{BROKEN}"), "unknown-argument"),
        (format!("{SAFE}locals {{ a = {}{} }}\n", "[".repeat(201), "]".repeat(201)), "incomplete"),
    ] {
        assert_eq!(Vec::from_iter(problems(&code).iter().map(|problem| &problem.rule)), [rule], "{code}");
    }
}

#[test]
fn an_error_is_placed_in_the_blocks_that_enclose_it() {
    let code = "resource \"aws_instance\" \"a\" {\n root_block_device {\n size = 1\n }\n metadata_options = {}\n\
                dynamic \"ebs_block_device\" {\n for_each = [1]\n content {\n device_name = \"a\"\n x = 1\n }\n }\n}\n\
                data \"aws_vpc\" \"a\" { y = 1 }\nresource \"random_id\" \"a\" {}\n";
    let brief = |place: Place| format!("{} {} {}", place.kind, place.name, place.path.join("."));
    let places: Vec<_> =
        problems(code).into_iter().map(|problem| problem.place.map(brief).unwrap_or_default()).collect();
    let expected = [
        "resource aws_instance root_block_device.size",
        "resource aws_instance metadata_options",
        "resource aws_instance ebs_block_device.x",
        "data aws_vpc y",
        "",
    ];
    assert_eq!(places, expected);
}

#[test]
fn the_code_is_found_among_a_models_other_words() {
    for (reply, code) in [
        ("a {}", "a {}\n"),
        ("Here:\r\n```Terraform\r\na {\r\n}\r\n```\r\nRun:\r\n```\r\ntofu apply\r\n```", "a {\n}\n"),
        ("```hcl\na {}\n```\n```json\n{}\n```\n```tf\nb {}\n```\n```hcl\na {}\n```", "a {}\n\nb {}\n"),
        ("<think>```hcl\nb {}\n```</think>\n```hcl\na {}", "a {}\n"),
    ] {
        let mut ctx = TestContext::new().with_resource("llm", "chat", move |_: Value| Ok(json!({ "text": reply })));
        let briefed = Briefed { job: job(json!({ "topic": "a" })), examples: vec![], hints: vec![] };
        assert_eq!(generate(&mut ctx, briefed).unwrap().code, code);
    }
}

#[derive(Default)]
struct Shelf {
    documents: BTreeMap<String, Document>,
    upserts: usize,
}

/// `prepare`, on an index that fails once it has taken `most` upserts in all.
fn prepared(shelf: &Rc<RefCell<Shelf>>, most: usize, order: Value) -> Result<Job> {
    let (counted, filled) = (shelf.clone(), shelf.clone());
    let count = move |arguments: Value| {
        let matches = |document: &&Document| document.payload["edition"] == arguments["filter"]["edition"];
        Ok(json!({ "count": counted.borrow().documents.values().filter(matches).count() }))
    };
    let upsert = move |mut arguments: BTreeMap<String, Vec<Document>>| {
        let (mut shelf, documents) = (filled.borrow_mut(), arguments.remove("documents").unwrap());
        if shelf.upserts == most {
            return Err("killed".into());
        }
        shelf.upserts += 1;
        shelf.documents.extend(documents.iter().map(|document| (document.id.clone(), document.clone())));
        Ok(json!({ "count": documents.len() }))
    };
    let mut ctx = TestContext::new().with_resource("index", "count", count).with_resource("index", "upsert", upsert);
    Ok(prepare(&mut ctx, from_value(order).unwrap())?.job)
}

#[test]
fn seeding_that_was_cut_short_is_finished_by_the_next_run_and_then_left_alone() {
    let (whole, torn, order) = (Rc::default(), Rc::default(), || json!({ "topic": "a" }));
    prepared(&whole, usize::MAX, order()).unwrap();
    prepared(&torn, 2, order()).unwrap_err();
    prepared(&torn, usize::MAX, order()).unwrap();
    assert!(whole.borrow().documents == torn.borrow().documents);
    let upserts = torn.borrow().upserts;
    prepared(&torn, upserts, order()).unwrap();
    assert!(whole.borrow().documents.values().all(|document| document.payload["provider"] == "aws"));
}

#[test]
fn the_provider_is_the_one_given_or_the_first_that_the_topic_names() {
    let shelf = Rc::default();
    for (order, provider) in [
        (json!({ "topic": "a queue" }), Provider::Aws),
        (json!({ "topic": "On Azure: a copy of an S3 bucket" }), Provider::Azurerm),
        (json!({ "topic": "a queue, as on AWS", "provider": "google" }), Provider::Google),
    ] {
        assert_eq!(prepared(&shelf, usize::MAX, order).unwrap().provider, provider);
    }
}

#[test]
fn bad_input_is_refused_by_name() {
    for (order, cause) in [
        (json!({ "topic": " \n" }), "`topic` has 0 characters"),
        (json!({ "topic": "é".repeat(2001) }), "`topic` has 2001 characters"),
        (json!({ "topic": "a", "tries": 0 }), "`tries` is 0"),
        (json!({ "topic": "a", "tries": 11 }), "`tries` is 11"),
    ] {
        let error = prepared(&Rc::default(), 0, order).unwrap_err();
        assert!(error.message.starts_with(cause) && !error.retryable, "{error:?}");
    }
}

#[test]
fn any_topic_gives_a_plain_folder_name() {
    let long = "ü".repeat(24);
    for (topic, folder) in [("../An S3 bucket/", "an-s3-bucket"), ("?!", "module"), (&format!("{long} more"), &long)] {
        let mut ctx = TestContext::new()
            .with_resource("out", "write", |file: Value| Ok(json!({ "path": file["path"], "size": 1 })))
            .with_resource("index", "upsert", |_: Value| Ok(json!({ "count": 1 })));
        let attempt = Attempt { code: SAFE.into(), problems: vec![] };
        let outcome = save(&mut ctx, Approved { job: job(json!({ "topic": topic })), attempt }).unwrap();
        assert_eq!(outcome.path.unwrap(), format!("{folder}/main.tf"));
    }
}
