//! What keeps the manual whole as it grows.

use std::fs;

use stepwell_tests::root;

use super::PAGES;
use super::page::{Page, Role};
use crate::Desk;

#[test]
fn every_page_is_followed_every_block_is_run_and_every_link_leads_somewhere() {
    let mut faults = vec![];
    for path in pages_in("docs").into_iter().chain(pages_in("steps")).chain(pages_in("checks")) {
        if !PAGES.contains(&&*path) {
            faults.push(format!("{path}: add it to `pages!` in manual.rs"));
        }
    }
    for path in PAGES {
        faults.extend(faults_of(&Page::open(path)).into_iter().map(|fault| format!("{path}: {fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_careless_page_is_found_out() {
    let links = "[a](cli.md#the-report) [b](cli.md#nowhere) [c](gone.md) [d](#its-title) [e](https://example.com)";
    let blocks = ["python", "sh skip=\"\"", "rust", "toml file=a.toml"].map(|fence| format!("```{fence}\n```\n"));
    let page = Page::parse(&format!("# Its `title`\n{links}\n{}", blocks.concat()), root().join("docs/new.md"));
    insta::assert_snapshot!(faults_of(&page).join("\n"), @r#"
    line 3: nothing runs this block. Mark it `file=NAME`, or `skip="REASON"`
    line 5: nothing runs this block. Mark it `file=NAME`, or `skip="REASON"`
    line 7: add the page to tests/src/manual.rs, so that this block is compiled
    line 9: no command comes after this file
    the link to cli.md#nowhere is broken
    the link to gone.md is broken
    "#);
}

#[test]
fn every_command_and_flag_is_on_some_page() {
    let manual = PAGES.iter().map(|path| fs::read_to_string(root().join(path)).unwrap()).collect::<String>();
    let (desk, mut missing) = (Desk::new(), vec![]);
    let help = desk.run("stepwell -h").out;
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for command in commands.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        let help = desk.run(&format!("stepwell {command} -h")).out;
        let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split_whitespace().next());
        let names = flags.map(|flag| format!("--{flag}")).chain([format!("`{command}")]);
        missing.extend(names.filter(|name| !manual.contains(name)));
    }
    assert!(help.contains("Commands:") && missing.is_empty(), "{missing:?}");
}

fn pages_in(folder: &str) -> Vec<String> {
    let names = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let paths =
        names.filter(|name| name != "out" && name != "index").map(|name| format!("{folder}/{}", name.display()));
    paths
        .flat_map(|path| if root().join(&path).is_dir() { pages_in(&path) } else { vec![path] })
        .filter(|path| path.ends_with(".md"))
        .collect()
}

fn faults_of(page: &Page) -> Vec<String> {
    let doctests = fs::read_to_string(root().join("tests/src/manual.rs")).unwrap();
    let is_compiled = doctests.contains(&format!("\"../../{}\"", page.path.strip_prefix(root()).unwrap().display()));
    let last_run = page.blocks.iter().rfind(|block| matches!(block.role, Role::Run { .. })).map(|block| block.line);
    let blocks = page.blocks.iter().filter_map(|block| {
        let fault = match block.role {
            Role::Unmarked => "nothing runs this block. Mark it `file=NAME`, or `skip=\"REASON\"`",
            Role::Doctest if !is_compiled => "add the page to tests/src/manual.rs, so that this block is compiled",
            Role::File(_) if last_run < Some(block.line) => "no command comes after this file",
            _ => return None,
        };
        Some(format!("line {}: {fault}", block.line))
    });
    let broken = page.links().filter(|link| !leads_somewhere(page, link));
    blocks.chain(broken.map(|link| format!("the link to {link} is broken"))).collect()
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let beside = |path: &str| page.path.with_file_name(path);
    match link.split_once('#') {
        None => beside(link).exists(),
        Some(("", anchor)) => page.has_anchor(anchor),
        Some((path, anchor)) => beside(path).is_file() && Page::open(beside(path)).has_anchor(anchor),
    }
}
