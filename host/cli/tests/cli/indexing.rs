//! `stepwell index`

use insta::assert_snapshot;
use serde_json::json;
use stepwell::{Manifest, ResourceCall};
use stepwell_tests::{Reply, ScriptedLlm, engine};

use super::Desk;

const INDEX: &str = "[resources.docs]\nkind = \"index\"\npath = \"index\"\n";

fn desk(resources: &str) -> Desk {
    Desk::with_scenario("none", resources)
}

#[test]
fn a_folder_is_loaded_searched_and_removed() {
    let desk = desk(INDEX);
    let wide = "\u{feff}A wide zebra.\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    desk.write("docs/wide.txt", Vec::from_iter(wide));
    desk.write("docs/guide.md", "\r\n# Limits\r\n\r\nRaise the \x1b[2J memory limit.\r\n");
    desk.write("docs/logo.png", b"\x89PNG\0zebra");
    desk.write("docs/old.txt", b"caf\xe9 zebra");
    desk.write("docs/.gitignore", "out/\r\n");
    ["docs/out/a.md", "docs/.env", "secret.txt"].into_iter().for_each(|path| desk.write(path, "zebra"));
    let said = desk.run("ln -s ../secret.txt docs/link.txt; stepwell index . docs --search 'memory limits'");
    assert_snapshot!(said.err, @r"
    skipped docs/logo.png: it is not text
    skipped docs/old.txt: it is not UTF-8, or UTF-16 with a byte order mark
    docs: 2 chunks in 2 files; 2 written, 0 removed
    `docs` has 2 documents
    ");
    assert_snapshot!(said.out, @r"
    docs/guide.md:2 (2.44)
        # Limits

        Raise the \u{1b}[2J memory limit.
    ");
    let report = desk.run("stepwell index . \"$PWD/docs\" --search zebra --json").json(0);
    assert_eq!((&report["documents"], &report["folders"][0]["written"]), (&json!(2), &json!(0)));
    assert_eq!(Vec::from_iter(report["hits"].as_array().unwrap().iter().map(|hit| &hit["text"])), ["A wide zebra."]);

    let moved = "mkdir moved; mv docs index stepwell.toml moved; stepwell index moved moved/docs --json";
    assert_eq!(desk.run(moved).json(0)["documents"], 2);
    assert_eq!(desk.run("rm -r moved/docs; stepwell index moved moved/docs --remove --json").json(0)["documents"], 0);
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    assert_snapshot!(desk("").refused("stepwell index . ."), @r#"error: the workflow has no index. Declare one under `[resources]`, with `kind = "index"`"#);
    let desk = desk(&format!("{INDEX}{}", INDEX.replace("docs", "more")));
    desk.write("docs/a.md", "apple");
    desk.write("empty/.keep", "");
    assert_snapshot!(desk.refused("stepwell index . docs"), @"error: the workflow has the indexes `docs`, `more`. Choose one with `--resource`");
    assert_snapshot!(desk.refused("stepwell index . docs --resource doc"), @"error: the workflow has no index `doc`; it has `docs`, `more`");
    assert_snapshot!(desk.refused("stepwell index . docs dosc --resource docs"), @"error: cannot read dosc: No such file or directory (os error 2)");
    assert_snapshot!(desk.refused("stepwell index . docs/a.md --resource docs"), @"error: cannot read docs/a.md: Not a directory (os error 20)");
    assert_snapshot!(desk.refused("stepwell index . docs empty --resource docs"), @"error: `empty` has no file that is not hidden or ignored. To remove what was loaded from it, give `--remove`");
    assert!(!desk.0.path().join("index").exists());
}

#[test]
fn processes_take_turns_even_with_one_that_stays() {
    let (desk, runtime) = (desk(INDEX), tokio::runtime::Runtime::new().unwrap());
    let index = engine().build().unwrap().resource(&Manifest::open(desk.0.path()).unwrap(), "docs").unwrap();
    let documents = json!({ "documents": [{ "id": "own", "text": "apple" }] });
    runtime.block_on(index.call(ResourceCall::new("upsert", documents))).unwrap();
    ["a", "b", "c"].into_iter().for_each(|folder| desk.write(&format!("{folder}/note.txt"), "banana"));
    let said = desk.run("for folder in a b c; do stepwell index . $folder & done; wait");
    assert_eq!(runtime.block_on(index.probe()).unwrap(), "4 documents, searched by words", "{said:?}");
}

#[tokio::test]
async fn a_load_that_was_killed_goes_on_from_what_it_wrote() {
    let (stalled, mut has_stalled) = tokio::sync::mpsc::unbounded_channel();
    let mut stalled = Some(stalled);
    let llm = ScriptedLlm::start(move |request| {
        let texts = request["input"].as_array().unwrap();
        match stalled.take_if(|_| texts.contains(&json!("note 129"))) {
            Some(stalled) => stalled.send(()).map(|()| Reply::Stall).unwrap(),
            None => Reply::vectors(texts.iter().map(|_| vec![1.0, 0.0])),
        }
    })
    .await;
    let llm_table = toml::to_string(&llm.table()).unwrap();
    let desk = desk(&format!("{INDEX}embedder = \"llm\"\n[resources.llm]\n{llm_table}"));
    (0..130).for_each(|n| desk.write(&format!("docs/{n:03}.txt"), format!("note {n}")));
    let mut loading = tokio::process::Command::from(desk.command("exec stepwell index . docs")).spawn().unwrap();
    tokio::select! {
        _ = has_stalled.recv() => loading.kill().await.unwrap(),
        ended = loading.wait() => panic!("{ended:?}"),
    }
    let report = desk.run("stepwell index . docs --json").json(0);
    assert_eq!((&report["documents"], &report["folders"][0]["written"]), (&json!(130), &json!(2)));
}
