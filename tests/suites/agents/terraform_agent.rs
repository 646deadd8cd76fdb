//! `steps/terraform-agent` with a scripted model, and the real index, files and `terraform-check`.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use stepwell::{Engine, Failure, Manifest, Report, Run};
use stepwell_tests::conformance::say;
use stepwell_tests::{Reply, ScriptedLlm, Then, build_workflow, engine, root};
use tempfile::TempDir;

const GOOD: &str = "resource \"aws_sns_topic\" \"alerts\" {\n  name = \"alerts\"\n}\n";

fn fenced(code: &str) -> Reply {
    Reply::text(format!("Here it is:\n```hcl\n{code}```\nEnjoy."))
}

fn with_argument(name: &str) -> String {
    GOOD.replace("name", name)
}

struct Agent {
    engine: Engine,
    llm: ScriptedLlm,
    folder: TempDir,
}

impl Agent {
    async fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let llm = ScriptedLlm::replying(replies).await;
        Self { engine: engine().build().unwrap(), llm, folder: TempDir::new().unwrap() }
    }

    async fn start(&self, input: Value) -> Run {
        let manifest = Manifest::open(build_workflow("terraform-agent"))
            .unwrap()
            .resource("llm", self.llm.table())
            .resource("index", json!({ "path": self.folder.path().join("index") }))
            .resource("out", json!({ "path": self.folder.path().join("out") }));
        self.engine.load(manifest).await.unwrap().start(input).await.unwrap()
    }

    async fn report(&self, input: Value) -> Report {
        self.start(input).await.finish().await.unwrap()
    }

    async fn result(&self, input: Value) -> Value {
        self.report(input).await.output().unwrap()
    }

    /// All that the model was told in one request.
    fn prompt(&self, number: usize) -> String {
        let messages = self.llm.requests()[number]["messages"].as_array().unwrap().clone();
        let line = |message: &Value| format!("{}: {}\n", text(&message["role"]), text(&message["content"]));
        messages.iter().map(line).collect()
    }

    fn file(&self, path: &str) -> String {
        fs::read_to_string(self.folder.path().join("out").join(path)).unwrap()
    }

    fn has_written(&self) -> bool {
        fs::read_dir(self.folder.path().join("out")).is_ok_and(|mut entries| entries.next().is_some())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn details(failure: &Failure) -> Value {
    json!(failure.details)
}

/// Gives the question.
async fn answer(run: &Run, response: &str) -> String {
    let request = run.idle().await.unwrap().requests.remove(0);
    run.send(say(response).to(&request.id)).await.unwrap();
    text(&json!(request.payload)["prefix"]).into()
}

#[tokio::test]
async fn every_example_passes_terraform_check_with_no_finding() {
    let examples = root().join("steps/terraform-agent/examples");
    let manifest = Manifest::open(build_workflow("terraform-check")).unwrap().remount("input", examples).unwrap();
    let run = engine().build().unwrap().load(manifest).await.unwrap().start(json!({})).await.unwrap();
    let verdict: Value = run.finish().await.unwrap().output().unwrap();
    assert_eq!((&verdict["findings"], &verdict["modules"]), (&json!([]), &json!(14)));
}

#[tokio::test]
async fn a_valid_reply_is_written_at_once_and_a_later_run_is_shown_it() {
    let agent = Agent::new([fenced(GOOD)]).await;
    let expected = json!({
        "path": "sns-alerts/main.tf", "indexed": true, "provider": "aws", "tries": 1, "warnings": [], "code": GOOD,
    });
    assert_eq!(agent.result(json!({ "topic": "SNS alerts" })).await, expected);
    assert_eq!((agent.file("sns-alerts/main.tf"), agent.llm.requests().len()), (GOOD.into(), 1));
    // No example shares a word with the topic, and the model is shown some all the same.
    assert_eq!(agent.prompt(0).matches("assistant: ```hcl").count(), 2);
    assert!(!agent.prompt(0).contains(GOOD));

    agent.result(json!({ "topic": "alerts by mail" })).await;
    assert!(agent.prompt(1).contains(&format!("provider: SNS alerts\nassistant: ```hcl\n{GOOD}```")));
    agent.report(json!({ "topic": "SNS alerts", "provider": "google", "tries": 1 })).await;
    assert!(!agent.prompt(2).contains("aws"), "{}", agent.prompt(2));
}

#[tokio::test]
async fn a_repair_is_given_the_right_arguments_and_its_own_providers_examples_but_not_the_broken_text() {
    let broken = "resource \"google_storage_bucket\" \"mine\" {\n name = \"a\"\n versioning {\n on = true\n }\n}\n\
                  resource \"google_pubsub_topik\" \"mine\" {}\n";
    let mended = "resource \"google_storage_bucket\" \"a\" {\n name = \"a\"\n location = \"EU\"\n}\n";
    let agent = Agent::new([GOOD, broken, mended].map(fenced)).await;
    agent.result(json!({ "topic": "a private bucket with versioning" })).await;
    let result = agent.result(json!({ "topic": "a private bucket with versioning, on GCP" })).await;
    assert_eq!((agent.file(text(&result["path"])), &result["tries"]), (mended.into(), &json!(2)));
    let prompt = agent.prompt(2);
    assert!(!prompt.contains("aws_") && !prompt.contains("mine"), "{prompt}");
    assert_snapshot!(prompt, @r#"
    system: You write Terraform. Reply with one complete main.tf in one hcl code block, and nothing else. Keep it short. Declare every variable that you use. Use no modules and no version constraints.
    user: Write Terraform for the google provider: A Pub/Sub topic with a subscription, as a queue for jobs
    assistant: ```hcl
    resource "google_pubsub_topic" "jobs" {
      name = "jobs"
    }

    resource "google_pubsub_subscription" "workers" {
      name                 = "workers"
      topic                = google_pubsub_topic.jobs.id
      ack_deadline_seconds = 60
    }
    ```
    user: Write Terraform for the google provider: A private Cloud Storage bucket with versioning
    assistant: ```hcl
    resource "google_storage_bucket" "main" {
      name                        = "example-files"
      location                    = "EU"
      uniform_bucket_level_access = true
      public_access_prevention    = "enforced"

      versioning {
        enabled = true
      }
    }
    ```
    user: Avoid these mistakes:
    - `google_storage_bucket` requires the argument `location`
    - `versioning` in `google_storage_bucket` requires the argument `enabled`
    - `versioning` in `google_storage_bucket` has no argument `on` in version 7.33.0
    - hashicorp/google 7.33.0 has no resource type `google_pubsub_topik`; did you mean `google_pubsub_topic`?

    From the provider's schema:
    - resource `google_storage_bucket` requires location, name; may have autoclass {}, cors {}, custom_placement_config {}, default_event_based_hold, deletion_policy, enable_object_retention, encryption {}, force_destroy, hierarchical_namespace {}, ip_filter {}, labels, lifecycle_rule {}, logging {}, project, public_access_prevention, requester_pays, retention_policy {}, rpo, soft_delete_policy {}, storage_class, uniform_bucket_level_access, versioning {}, website {}
    - The block `versioning` of resource `google_storage_bucket` requires enabled
    - In place of `google_pubsub_topik`, use one of: google_pubsub_topic, google_pubsub_lite_topic, google_pubsub_schema
    - resource `google_pubsub_topic` requires name; may have deletion_policy, ingestion_data_source_settings {}, kms_key_name, labels, message_retention_duration, message_storage_policy {}, message_transforms {}, project, schema_settings {}, tags

    Write Terraform for the google provider: a private bucket with versioning, on GCP
    "#);
}

#[tokio::test]
async fn a_made_up_type_is_answered_with_the_real_one() {
    let guesses = [
        ("aws_s3_buckt", "aws_s3_bucket"),
        ("aws_ec2_instance", "aws_instance"),
        ("aws_rds_instance", "aws_db_instance"),
        ("aws_lambda", "aws_lambda_function"),
        ("sqs_queue", "aws_sqs_queue"),
    ];
    let block = |(guess, _): &(&str, &str)| format!("resource \"{guess}\" \"a\" {{}}\n");
    let agent = Agent::new([fenced(&guesses.iter().map(block).collect::<String>()), fenced(GOOD)]).await;
    agent.result(json!({ "topic": "things" })).await;
    let prompt = agent.prompt(1);
    for (guess, real) in guesses {
        let names =
            prompt.lines().find_map(|line| line.strip_prefix(&format!("- In place of `{guess}`, use one of: ")));
        assert!(names.unwrap().split(", ").any(|name| name == real), "{real} is not among {names:?}");
    }
}

#[tokio::test]
async fn it_gives_up_at_the_bound_and_keeps_the_last_attempt() {
    let agent = Agent::new(["a", "b", "c", "name"].map(|name| fenced(&with_argument(name)))).await;
    let failure = agent.report(json!({ "topic": "alerts", "tries": 3 })).await.failure.unwrap();
    assert_snapshot!(failure.message, @"step `validate` failed: gave up after try 3: no try was valid, and `tries` allows no more. Its first error: line 2: `aws_sns_topic` has no argument `c` in version 6.46.0 [unknown-argument]");
    assert_eq!(
        (failure.kind.as_deref(), text(&details(&failure)["code"])),
        (Some("out-of-tries"), &*with_argument("c"))
    );
    assert_eq!((agent.llm.requests().len(), agent.has_written()), (3, false));
}

#[tokio::test]
async fn it_gives_up_early_on_an_error_that_comes_back_on_another_line() {
    let moved = format!("# Moved\n{}", with_argument("a"));
    let agent = Agent::new([&with_argument("a"), &with_argument("b"), &moved, GOOD].map(fenced)).await;
    let failure = agent.report(json!({ "topic": "alerts", "tries": 10 })).await.failure.unwrap();
    assert_snapshot!(failure.message, @"step `validate` failed: gave up after try 3: the model made the same errors again. Its first error: line 3: `aws_sns_topic` has no argument `a` in version 6.46.0 [unknown-argument]");
    assert_eq!((failure.kind.as_deref(), text(&details(&failure)["code"])), (Some("repeated-error"), &*moved));
    assert_eq!((agent.llm.requests().len(), agent.has_written()), (3, false));
}

#[tokio::test]
async fn a_cut_off_reply_and_one_with_no_resource_are_failed_tries() {
    let agent = Agent::new([Reply::cut_off(GOOD), Reply::text("I cannot."), fenced(GOOD)]).await;
    assert_eq!(agent.result(json!({ "topic": "alerts" })).await["tries"], 3);
    assert!(agent.prompt(1).contains("cut off") && agent.prompt(2).contains("no `resource` block"));
}

#[tokio::test]
async fn an_outage_costs_no_try_and_a_rejected_request_is_not_made_again() {
    // The resource does not itself retry a reply that has begun.
    let replies = [Reply::status(503), Reply::unfinished(GOOD, Then::Break), fenced(GOOD), Reply::status(400)];
    let agent = Agent::new(replies).await;
    assert_eq!(agent.result(json!({ "topic": "alerts" })).await["tries"], 1);
    let failure = agent.report(json!({ "topic": "alerts" })).await.failure.unwrap();
    assert_eq!((failure.kind.as_deref(), agent.llm.requests().len()), (Some("rejected"), 4));
}

#[tokio::test]
async fn a_warning_that_outlasts_its_repair_is_shown_and_its_file_is_no_example() {
    let agent = Agent::new([fenced("resource \"aws_kms_key\" \"a\" { enable_key_rotation = false }\n")]).await;
    let run = agent.start(json!({ "topic": "a KMS key", "ask": true })).await;
    assert_snapshot!(answer(&run, "yes").await, @r#"
    Write this file?

    resource "aws_kms_key" "a" { enable_key_rotation = false }

    warning: line 1: `enable_key_rotation` is `false`, so the key is never rotated [key-rotation-off]
    Answer yes, no, or what to change.
    "#);
    let result: Value = run.finish().await.unwrap().output().unwrap();
    assert_eq!((&result["tries"], &result["indexed"]), (&json!(2), &json!(false)));
    assert!(text(&result["warnings"][0]).contains("key-rotation-off") && agent.prompt(1).contains("never rotated"));
    agent.result(json!({ "topic": "a KMS key" })).await;
    assert!(!agent.prompt(2).contains("aws_kms_key"));
}

#[tokio::test]
async fn a_persons_no_writes_and_indexes_nothing() {
    let agent = Agent::new([fenced(GOOD)]).await;
    let run = agent.start(json!({ "topic": "SNS alerts", "ask": true })).await;
    answer(&run, " ").await;
    answer(&run, "No.").await;
    let result: Value = run.finish().await.unwrap().output().unwrap();
    assert_eq!((&result["path"], text(&result["code"]), agent.has_written()), (&Value::Null, GOOD, false));
    agent.result(json!({ "topic": "SNS alerts" })).await;
    assert_eq!(agent.prompt(0), agent.prompt(1));
}

#[tokio::test]
async fn a_persons_feedback_goes_into_fresh_tries_and_their_yes_writes_the_file() {
    let changed = with_argument("name_prefix");
    let agent = Agent::new([&with_argument("a"), GOOD, &with_argument("a"), &changed].map(fenced)).await;
    let run = agent.start(json!({ "topic": "alerts", "ask": true, "tries": 2 })).await;
    assert!(answer(&run, "No, use a prefix").await.contains(GOOD));
    run.idle().await.unwrap();
    assert!(!agent.has_written());
    assert!(answer(&run, "y").await.contains(&changed));
    let result: Value = run.finish().await.unwrap().output().unwrap();
    assert_eq!((agent.file(text(&result["path"])), &result["tries"]), (changed, &json!(4)));
    for prompt in [agent.prompt(2), agent.prompt(3)] {
        assert!(prompt.contains(GOOD) && prompt.ends_with("with this change: No, use a prefix\n"), "{prompt}");
    }
}

#[tokio::test]
async fn runs_that_start_at_once_share_a_new_index_and_never_write_over_each_other() {
    let texts = [GOOD.into(), with_argument("name_prefix")];
    let agent = Agent::new(texts.iter().map(|code| fenced(code))).await;
    let run = || agent.result(json!({ "topic": "a queue" }));
    let (first, second) = tokio::join!(run(), run());
    assert_ne!(first["code"], second["code"]);
    for (number, result) in [first, second].iter().enumerate() {
        assert_eq!(agent.file(text(&result["path"])), text(&result["code"]));
        assert!(agent.prompt(number).contains("aws_sqs_queue"));
    }
    // The same text again needs no third folder.
    assert!(["a-queue/main.tf", "a-queue-2/main.tf"].contains(&text(&run().await["path"])));
}
