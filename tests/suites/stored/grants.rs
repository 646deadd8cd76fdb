//! A stored run has the grants that it began with and that today's manifest still gives.

use std::path::Path;

use stepwell::{Cause, Component, Mount, StateAccess};

use super::*;

const FILES: [&str; 3] = ["a.txt", "b.md", ".env"];

fn folder_of(text: &str) -> tempfile::TempDir {
    let folder = tempdir().unwrap();
    FILES.iter().for_each(|name| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn reader(folder: &Path, only: &[&str]) -> Manifest {
    scenario_with("read_after_wait", |steps| steps.mount("input"))
        .mount("input", Mount::new(folder).only(only.to_vec()))
}

async fn read(run: &Run) -> Value {
    run.send(say("yes").to(&requests(run).await[0].id)).await.unwrap();
    result(run).await
}

#[test]
fn a_resumed_run_or_its_fork_sees_its_own_folder_and_only_what_both_manifests_show() {
    let (then, now) = (folder_of("then"), folder_of("now"));
    let cases: [(&[&str], &[&str], _); 7] = [
        (&[], &[], json!(["then", "then", null])),
        (&[], &["*.txt", ".env"], json!(["then", null, null])),
        (&["*.txt", ".env"], &[], json!(["then", null, null])),
        (&[".env"], &[], json!([null, null, null])),
        (&["./*.md"], &[], json!([null, "then", null])),
        (&["*.txt", ".env"], &["*.md", ".env"], json!([null, null, "then"])),
        (&["*.txt"], &["*.md"], json!([null, null, null])),
    ];
    for (before, today, expected) in cases {
        let folder = tempdir().unwrap();
        park::<Sqlite>(folder.path(), reader(then.path(), before), json!({ "files": FILES }));
        host(&folder).live(async |engine| {
            let run = open(engine, reader(now.path(), today)).await;
            assert_eq!(read(&run.fork(1).await.unwrap()).await, expected, "a fork: {before:?}, and then {today:?}");
            assert_eq!(read(&run).await, expected, "{before:?}, and then {today:?}");
        });
    }
}

#[test]
fn a_mount_that_is_taken_away_or_added_later_is_not_there() {
    let input = folder_of("text");
    let (with, without) = (reader(input.path(), &[]), scenario("read_after_wait"));
    for (before, today) in [(with.clone(), without.clone()), (without, with)] {
        let folder = tempdir().unwrap();
        park::<Sqlite>(folder.path(), before, json!({ "files": ["a.txt"] }));
        assert_eq!(host(&folder).live(async |engine| read(&open(engine, today).await).await), json!([null]));
    }
}

#[test]
fn a_resource_or_the_state_that_is_taken_away_is_denied() {
    let unlent = Component::from_path(stepwell_tests::guest("scenarios")).setting("workflow", "eventful");
    for today in [
        Manifest::new("eventful").component("steps", unlent),
        scenario_with("eventful", |steps| steps.state(StateAccess::Read)),
    ] {
        let folder = tempdir().unwrap();
        park::<Sqlite>(folder.path(), scenario("eventful"), json!({ "n": 1 }));
        host(&folder).live(async |engine| {
            let run = open(engine, today).await;
            run.send(reply(0, "1")).await.unwrap();
            assert_eq!(json!(failure(&run, Cause::StepError).await)["kind"], "denied");
        });
    }
}

#[test]
fn a_commit_that_the_states_schema_refused_stays_refused_once_the_state_is_taken_away() {
    let actions = json!([{ "set": [["n"], true] }, { "return": ["StopEvent", {}] }]);
    let component = raw(json!({
        "steps": [{ "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"], "do": actions }],
        "options": { "state_schema": { "properties": { "n": { "type": "integer" } } } },
    }));
    let folder = tempdir().unwrap();
    park::<Sqlite>(folder.path(), component.clone().into(), json!({}));
    host(&folder).live(async |engine| {
        let run = open(engine, component.state(StateAccess::Read).into()).await;
        assert_eq!(failure(&run, Cause::StepError).await.kind.as_deref(), Some("bad-state"));
    });
}

#[test]
fn an_imported_run_gets_the_importers_folder_and_is_held_to_its_manifest() {
    let (there, here, first, second) = (folder_of("there"), folder_of("here"), tempdir().unwrap(), tempdir().unwrap());
    let theirs = reader(there.path(), &["*.txt", ".env"]);
    park::<Sqlite>(first.path(), theirs.clone(), json!({ "files": FILES }));
    let document = host(&first).live(async |engine| open(engine, theirs).await.export().await.unwrap());
    host(&second).live(async |engine| {
        let import = async |manifest: Manifest| engine.load(manifest).await.unwrap().import(&document).await;
        let step = json!({ "name": "other", "any": ["StartEvent"], "emits": ["StopEvent"] });
        let other = Manifest::new("read_after_wait").component("steps", raw(json!({ "steps": [step] })));
        let outline = json!(engine.load(other).await.unwrap().outline());
        let pin = outline["components"][0]["sha256"].as_str().unwrap();
        let pinned = Manifest::new("read_after_wait").component("renamed", raw(json!({ "steps": [step] })).sha256(pin));
        assert!(import(pinned).await.unwrap_err().to_string().contains(&format!("but is pinned to {pin} here")));

        assert_eq!(read(&import(reader(here.path(), &[])).await.unwrap()).await, json!(["here", null, null]));
    });
}

#[test]
fn a_mount_never_shows_the_store() {
    let folder = folder_of("text");
    std::os::unix::fs::symlink("runs.db", folder.path().join("link")).unwrap();
    let files = json!({ "files": ["a.txt", "runs.db", "runs.db-wal", "runs.db-shm", "link"] });
    let seen = host(&folder).live(async |engine| read(&begin(engine, reader(folder.path(), &[]), files).await).await);
    assert_eq!(seen, json!(["text", null, null, null, null]));
}
