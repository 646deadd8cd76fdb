//! What the host does for scripts of any language.

use serde_json::json;
use stepwell::store::Sqlite;
use stepwell::{Cause, Component, Error, Language, Manifest};
use stepwell_tests::conformance::{say, scenario_with};

use super::*;

const ASKS: &str = r#"
from stepwell import Context, StartEvent, StopEvent, step

@step(asks=True)
def ask(ctx: Context, start: StartEvent) -> StopEvent:
    return StopEvent("old " + ctx.ask("Who?"))
"#;

#[tokio::test]
async fn three_languages_make_one_workflow() {
    let python = r#"
from stepwell import Context, Event, StartEvent, step

class Item(Event):
    n: int

@step
def split(ctx: Context, start: StartEvent) -> list[Item]:
    ctx.set("factor", start.factor)
    return [Item(n=n) for n in range(3)]
"#;
    let js = r#"
import { event, step, t } from "stepwell";
const [Item, Done] = [event("Item", { n: t.integer }), event("Done", { n: t.any })];
export const scale = step({ takes: Item, emits: Done }, ({ n }, ctx) => new Done({ n: n * ctx.get("factor") }));
"#;
    let manifest = scenario_with("only_join", Component::trusted)
        .component("python", Component::from_script(Language::Python, "split.py", python).trusted())
        .component("js", Component::from_script(Language::JavaScript, "scale.js", js).trusted());
    let workflow =
        engine().resource("probe", stepwell_tests::Probe::default()).build().unwrap().load(manifest).await.unwrap();
    assert_eq!(run(&workflow, json!({ "factor": 7 }), &[]).await.output::<Value>().unwrap(), json!([0, 7, 14]));
    let misfit = run(&workflow, json!({ "factor": 0.5 }), &[]).await.failure.unwrap();
    assert_eq!((misfit.cause, misfit.step.as_deref()), (Cause::BadEvent, Some("scale")));
}

#[tokio::test]
async fn a_script_reads_the_same_however_it_was_saved() {
    let (folder, engine) = (tempfile::tempdir().unwrap(), engine().build().unwrap());
    let js = "import { StartEvent, StopEvent, step } from 'stepwell';\nexport const one = step({ takes: StartEvent, emits: StopEvent }, () => new StopEvent({ result: `ü\n` }));\n";
    let python = "from stepwell import StartEvent, StopEvent, step\n@step\ndef one(start: StartEvent) -> StopEvent:\n    return StopEvent('''ü\n''')\n";
    for (name, text) in [("Schön.JS", js), ("Schön.PY", python)] {
        let path = folder.path().join(name);
        std::fs::write(&path, format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))).unwrap();
        assert_eq!(run(&engine.load(&path).await.unwrap(), json!({}), &[]).await.output::<String>().unwrap(), "ü\n");
        std::fs::write(&path, b"# \xfc").unwrap();
        assert!(engine.load(&path).await.unwrap_err().to_string().ends_with("Save it as UTF-8"));
    }
}

#[tokio::test]
async fn a_stored_run_keeps_the_script_that_it_began_with() {
    let engine = engine().store(Sqlite::in_memory().unwrap()).build().unwrap();
    let script = |text: &str| Component::from_script(Language::Python, "ask.py", text);
    let first = engine.load(script(ASKS)).await.unwrap().start(json!({})).id("first").await.unwrap();
    let request = first.idle().await.unwrap().requests.remove(0).id;
    let (document, pin) = (first.export().await.unwrap(), first.workflow().outline().components.remove(0).sha256);
    first.cancel().await.unwrap();
    engine.prune(["first"]).await.unwrap();

    let edited = ASKS.replace("old", "new");
    assert!(matches!(engine.load(script(&edited).sha256(&pin)).await, Err(Error::Component { .. })));
    let pinned = engine.load(Manifest::from(script(ASKS).sha256(&pin))).await.unwrap();
    assert!(pinned.import(&document.replace("\\\"old \\\"", "\\\"odd \\\"")).await.is_err(), "the pin is the script's");

    let today = engine.load(script(&edited)).await.unwrap();
    let run = today.import(&document).await.unwrap();
    run.send(say("friend").to(request)).await.unwrap();
    assert_eq!(run.finish().await.unwrap().output::<String>().unwrap(), "old friend");
    assert!(run.replay_on(&today).await.unwrap().difference.unwrap().replayed.contains("new friend"));
}
