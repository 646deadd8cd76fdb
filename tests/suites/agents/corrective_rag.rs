//! `steps/corrective-rag` with a scripted model, the real index, and a documentation server on the loopback.

use axum::extract::RawQuery;
use axum::routing::get;
use axum::{Json, Router};
use insta::assert_snapshot;
use serde_json::{Value, json};
use stepwell::{Item, Manifest, ResourceCall, Run};
use stepwell_tests::{Loopback, Reply, ScriptedLlm, engine};
use tempfile::TempDir;

use super::scripted::{failure, last_turn, manifest, result, start, turns};

/// Each with the grade that the model gives it.
const PASSAGES: [(&str, &str, u8); 5] = [
    ("refunds.md", "A refund is paid within 14 days of the parcel's return.", 3),
    ("cards.md", "A refund goes to the card that paid. Each refund has a refund number.", 2),
    ("jobs.md", "The refund desk is hiring. Money is good.", 1),
    ("tuikuan.md", "退款会在包裹退回后的两周内支付。", 3),
    ("manual", "Gift vouchers last 2 years.", 3),
];

struct Rag {
    llm: ScriptedLlm,
    manifest: Manifest,
    _index: TempDir,
}

fn job(request: &Value) -> String {
    turns(request)[0].split(' ').next().unwrap().into()
}

impl Rag {
    /// The model grades as `PASSAGES` says, rewrites to `query`, and gives `answers` in turn.
    async fn new(query: &'static str, answers: impl IntoIterator<Item = Reply>) -> Self {
        let mut answers = Vec::from_iter(answers).into_iter();
        Self::scripted(move |request| match &*job(request) {
            "Grade" => {
                let (.., grade) = PASSAGES.iter().find(|(_, text, _)| last_turn(request).contains(text)).unwrap();
                Reply::json(json!({ "grade": grade }))
            }
            "Answer" => answers.next().unwrap_or(Reply::status(400)),
            _ => Reply::json(json!({ "query": query })),
        })
        .await
    }

    async fn scripted(script: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let (llm, folder) = (ScriptedLlm::start(script).await, TempDir::new().unwrap());
        let manifest = manifest("corrective-rag", &llm)
            .resource("index", json!({ "path": folder.path().join("index") }))
            .resource("docs", json!({ "origins": [{ "env": "STEPWELL_TEST_UNSET" }] }));
        let document =
            |(path, text, _): &_| json!({ "id": path, "text": text, "payload": { "path": path, "line": 1 } });
        let upsert =
            ResourceCall::new("upsert", json!({ "documents": Vec::from_iter(PASSAGES[..4].iter().map(document)) }));
        engine().build().unwrap().resource(&manifest, "index").unwrap().call(upsert).await.unwrap();
        Self { llm, manifest, _index: folder }
    }

    fn with_docs(self, docs: &Loopback) -> Self {
        Self { manifest: self.manifest.resource("docs", json!({ "origins": [docs.origin()] })), ..self }
    }

    async fn ask(&self, question: &str) -> Run {
        start(self.manifest.clone(), json!({ "question": question })).await
    }

    fn asked_to(&self, wanted: &str) -> Vec<String> {
        self.llm.requests().iter().filter(|request| job(request) == wanted).map(last_turn).collect()
    }
}

#[tokio::test]
async fn it_answers_from_the_best_graded_passages_and_streams_only_the_answer() {
    let answer = "Within 14 days. [1] It goes to the card that paid [2].";
    let rag = Rag::new("", [Reply::text(answer)]).await;
    let run = rag.ask("How soon is a refund?").await;
    let (mut events, mut previews) = (run.events(), String::new());
    while let Some(entry) = events.next().await {
        if let Item::Preview(_, text) = entry.item {
            previews += &text;
        }
    }
    assert_eq!(previews, answer);
    let citation =
        |at: usize| json!({ "number": at + 1, "source": format!("{}:1", PASSAGES[at].0), "text": PASSAGES[at].1 });
    let searches = json!([{ "place": "index", "query": "How soon is a refund?" }]);
    assert_eq!(
        result(&run).await,
        json!({ "found": true, "answer": answer, "citations": [citation(0), citation(1)], "searches": searches, "notes": [] })
    );
    assert_snapshot!(rag.asked_to("Answer")[0], @r"
    [1] A refund is paid within 14 days of the parcel's return.

    [2] A refund goes to the card that paid. Each refund has a refund number.

    Question: How soon is a refund?
    ");
}

#[tokio::test]
async fn passages_are_graded_at_once() {
    let rag = Rag::scripted(|_| Reply::Stall).await;
    let run = rag.ask("refund").await;
    stepwell_tests::conformance::patiently(rag.llm.asked(3)).await;
    run.cancel().await.unwrap();
    assert_eq!(rag.asked_to("Grade").len(), 3);
}

#[tokio::test]
async fn poor_passages_lead_to_another_query_and_are_not_graded_twice() {
    let rag = Rag::new("refund", [Reply::text("Within 14 days [1].")]).await;
    let result = result(&rag.ask("Money back when?").await).await;
    assert_eq!((&result["found"], &result["searches"][1]["query"]), (&json!(true), &json!("refund")));
    assert_eq!(rag.asked_to("Grade").len(), 3);
}

#[tokio::test]
async fn then_it_turns_to_the_documentation_endpoint() {
    let search = async |RawQuery(query): RawQuery| {
        let result = json!({ "url": query, "title": "Vouchers", "summary": PASSAGES[4].1 });
        Json(json!({ "total": 1, "words": ["a"], "documents": [result, null] }))
    };
    let docs = Loopback::start(Router::new().route("/search", get(search)));
    let rag = Rag::new("vouchers", [Reply::text("They last 2 years [1].")]).await.with_docs(&docs);
    let result = result(&rag.ask("Coupon expiry?").await).await;
    let text = "Vouchers\nGift vouchers last 2 years.";
    assert_eq!(result["citations"], json!([{ "number": 1, "source": "q=vouchers", "text": text }]));
}

#[tokio::test]
async fn with_nothing_to_go_on_it_says_so_and_asks_for_no_answer() {
    let rag = Rag::new("vouchers", []).await;
    assert_snapshot!(result(&rag.ask("Coupon expiry?").await).await, @r#"{"found":false,"answer":"Nothing was found that answers the question.","citations":[],"searches":[{"place":"index","query":"Coupon expiry?"},{"place":"index","query":"vouchers"}],"notes":[]}"#);
    let broken = Loopback::start(Router::new());
    let rag = rag.with_docs(&broken);
    assert_snapshot!(result(&rag.ask("Coupon expiry?").await).await["notes"], @r#"["the documentation endpoint answered with the status 404"]"#);
    assert!(rag.asked_to("Answer").is_empty());
}

#[tokio::test]
async fn the_model_may_find_no_answer_in_good_passages() {
    let rag = Rag::new("vouchers", [Reply::text("Not found.")]).await;
    assert_eq!(result(&rag.ask("refund").await).await["found"], false);
}

#[tokio::test]
async fn unusable_grades_and_queries_are_notes() {
    let rag = Rag::scripted(|request| if job(request) == "Grade" { Reply::text("good") } else { Reply::cut_off("{") });
    assert_snapshot!(result(&rag.await.ask("hiring").await).await, @r#"{"found":false,"answer":"Nothing was found that answers the question.","citations":[],"searches":[{"place":"index","query":"hiring"}],"notes":["jobs.md:1 could not be graded: the reply was unusable (bad-reply)","the query was not rewritten: the reply was unusable (cut-off)"]}"#);
}

#[tokio::test]
async fn an_answer_in_a_script_without_spaces_is_checked_too() {
    let answers = ["包裹退回后两周内支付。[1]运费由商家承担。", "一般是包裹退回后两周内支付。[1]"];
    let rag = Rag::new("", answers.map(Reply::text)).await;
    assert_eq!(result(&rag.ask("退款").await).await["answer"], answers[1]);
}

#[tokio::test]
async fn an_answer_whose_citations_do_not_hold_is_tried_again_and_then_given_up() {
    let rag = Rag::new("", [Reply::cut_off("Within 14 days [1]"), Reply::text("1. In `days[14]` [1].")]).await;
    let result = result(&rag.ask("refund").await).await;
    assert_eq!((&result["found"], result["citations"].as_array().unwrap().len()), (&json!(true), 1));

    let mut messages = vec![];
    for answer in [
        "Within 14 days.",
        "Within 14 days [3].",
        "[1]",
        "Within 30 days [1].",
        "Within 14 days [2].",
        "Within 14 days [1]. Shipping costs nothing extra.",
    ] {
        let rag = Rag::new("", [Reply::text(answer), Reply::text(answer)]).await;
        messages.push(failure(&rag.ask("refund").await, "gave-up").await.message);
        assert!(rag.asked_to("Answer")[1].contains("Your last answer was refused"));
    }
    assert_snapshot!(messages.join("\n"), @r#"
    step `verify` failed: no answer's citations held by try 2: it cites no passage
    step `verify` failed: no answer's citations held by try 2: there is no passage [3]
    step `verify` failed: no answer's citations held by try 2: it has nothing but citations
    step `verify` failed: no answer's citations held by try 2: the figure 30 is not in [1]
    step `verify` failed: no answer's citations held by try 2: the figure 14 is not in [2]
    step `verify` failed: no answer's citations held by try 2: "Shipping costs nothing extra." is not in [1]
    "#);
}
