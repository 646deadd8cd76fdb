//! Does what a page says, as a reader would.

use std::any::Any;
use std::ffi::OsString;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use axum::Router;
use futures_util::FutureExt;
use serde_json::Value;
use stepwell_tests::{Loopback, Reply, ScriptedLlm, root};

use super::page::{Block, Page, Role};
use crate::{Desk, Said};

/// Variables of whoever runs the tests that would point an example at their own servers or folders.
const PRIVATE: [&str; 8] =
    ["OPENAI_", "OTEL_", "MCP_", "DOCS_", "TERRAFORM_AGENT_", "CORRECTIVE_RAG_", "WRITE_A_CHECK_", "GIT_"];

pub struct Reader {
    pub desk: Desk,
    page: Page,
    replacements: Vec<(&'static str, String)>,
    variables: Vec<(&'static str, OsString)>,
    /// What must last until the page ends.
    held: Vec<Box<dyn Any>>,
}

impl Reader {
    pub fn new(path: &str) -> Self {
        let (desk, page) = (Desk(tempfile::tempdir().unwrap()), Page::open(path));
        Self { desk, page, replacements: vec![], variables: vec![], held: vec![] }
    }

    pub fn replacing(mut self, named: &'static str, real: String) -> Self {
        self.replacements.push((named, real));
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Puts the programs of that Python's environment on the path.
    pub fn with_python(self, python: PathBuf) -> Self {
        self.with_variable("TOOLS", python.with_file_name(""))
    }

    /// For a server that the page starts. An open connection keeps the port from being given to another test meanwhile.
    pub fn with_free_port(self) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let connection = (TcpStream::connect(address).unwrap(), listener.accept().unwrap());
        self.replacing("127.0.0.1:8080", address.to_string()).holding(connection)
    }

    pub fn with_server(self, origin: &'static str, router: Router) -> Self {
        let server = Loopback::start(router);
        self.replacing(origin, server.origin()).holding(server)
    }

    pub fn with_model(self, script: fn(&Value) -> Reply) -> Self {
        let model = ScriptedLlm::start(script).now_or_never().unwrap();
        self.replacing("http://127.0.0.1:8080/v1", model.url()).holding(model)
    }

    fn holding(mut self, thing: impl Any) -> Self {
        self.held.push(Box::new(thing));
        self
    }

    pub fn follow(self) {
        let (blocks, notes) = (&self.page.blocks, tempfile::tempdir().unwrap());
        if blocks.iter().any(|block| matches!(block.role, Role::Run { .. })) {
            for folder in ["steps", "checks", "docs"] {
                copy(&root().join(folder), &self.desk.0.path().join(folder));
            }
        }
        let script = blocks.iter().fold(include_str!("prelude.sh").into(), |script: String, block| {
            script + &self.replacements.iter().fold(commands(block), |text, (named, real)| text.replace(named, real))
        });
        fs::write(notes.path().join("page.sh"), script).unwrap();

        let mut shell = self.desk.command(r#"exec bash "$NOTES/page.sh""#);
        for (name, _) in std::env::vars().filter(|(name, _)| PRIVATE.iter().any(|start| name.starts_with(start))) {
            shell.env_remove(name);
        }
        shell.env("NOTES", notes.path()).env("STEPWELL_STORE", notes.path().join("runs.db"));
        let said = Said::from(shell.envs(self.variables).stdin(Stdio::null()).output().unwrap());
        assert!(said.code == 0, "{}\n{}", said.out, said.err);

        for Block { line, language, text, .. } in blocks.iter().filter(|block| block.role == Role::Output) {
            let printed = fs::read_to_string(notes.path().join(line.to_string())).unwrap();
            let json = |text| serde_json::from_str::<Value>(text).unwrap();
            let is_same = if language == "json" { json(&printed) == json(text) } else { printed.trim_end() == text };
            assert!(is_same, "in place of the block at line {line}, it printed:\n{printed}");
        }
    }
}

/// The shell's part in a block.
fn commands(Block { line, language, role, text }: &Block) -> String {
    let input = format!("<<'END_OF_BLOCK'\n{text}\nEND_OF_BLOCK");
    let commands = match role {
        Role::Run { exit } => {
            let last = text.rmatch_indices('\n').map(|(at, _)| at).find(|&at| !text[..at].ends_with('\\'));
            let (first, last) = text.split_at(last.unwrap_or(0));
            format!("{first}\nstatus=0; {{ {last}\n}} >\"$NOTES/last\" || status=$?; exited {exit}")
        }
        Role::File(name) => format!("mkdir -p \"$(dirname {name})\"; cat >{name} {input}"),
        Role::Output => format!("cp \"$NOTES/last\" \"$NOTES/{line}\""),
        Role::Skipped if ["json", "toml", "yaml"].contains(&&**language) => {
            format!("stepwell parse --parser {language} - >/dev/null {input}")
        }
        _ => return String::new(),
    };
    format!("echo '--- the block at line {line}' >&2\n{commands}\n")
}

/// As a fresh checkout has it. A crate's manifest is a link, so that cargo builds it in the workspace and only once.
fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let (from, to) = (from.join(&name), to.join(&name));
        match &*name {
            "out" | "index" => {}
            _ if name.starts_with(".tmp") || name.ends_with(".wasm") => {}
            "Cargo.toml" if from.with_file_name("src").is_dir() => std::os::unix::fs::symlink(from, to).unwrap(),
            _ if from.is_dir() => copy(&from, &to),
            _ => _ = fs::copy(from, to).unwrap(),
        }
    }
}
