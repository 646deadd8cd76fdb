//! The page, in headless Chromium. The tests themselves are in `tests/clients/page`.

use stepwell_tests::{Reply, ScriptedLlm, Then, python_env, root};

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_person_can_start_watch_answer_cancel_and_fork_runs_in_a_browser() {
    let folder = root().join("tests/clients/page");
    let llm = ScriptedLlm::replying([Reply::unfinished("Once upon <b>a time</b>", Then::Stall)]).await;
    let desk = Desk::new();
    let steps = folder.join("steps.py");
    for (name, resources, more) in [
        ("order", "[]", String::new()),
        ("review", "[]", String::new()),
        ("hostile", "[]", String::new()),
        (
            "talk",
            "['llm']",
            format!("[resources.llm]\nkind = 'llm'\nurl = {:?}\nkey = ''\nmodel = 'scripted'", llm.url()),
        ),
        ("parent", "['child']", "[resources.child]\nkind = 'workflow'\npath = '../review'".into()),
    ] {
        let component =
            format!("[components.steps]\npath = {steps:?}\nsettings.workflow = {name:?}\nresources = {resources}");
        desk.write(&format!("{name}/stepwell.toml"), format!("name = {name:?}\n{component}\n{more}"));
    }
    desk.write("bench/stepwell.toml", format!("name = 'bench'\n[components.steps]\npath = {:?}", guest("bench")));
    let served = Served::new(&desk, "order review hostile talk parent bench");

    let mut pytest = Command::new(python_env("page", folder.join("requirements.txt")));
    pytest.args(["-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]).current_dir(folder);
    let said = Said::from(pytest.env("PAGE_URL", &served.url).env("PAGE_TOKEN", &served.token).output().unwrap());
    assert_eq!(said.code, 0, "{}{}", said.out, said.err);
}
