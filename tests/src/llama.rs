//! llama.cpp's server, with the smallest real models. The first use installs it with micromamba, and converts them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::install::{conda, once};
use crate::{python_env, root, scratch};

const BUILD: &str = "9222";

/// It listens on a free port of 127.0.0.1, wants [`Self::KEY`], and stops when it is dropped.
pub struct Llama {
    process: Child,
    origin: String,
    key_of_model: &'static str,
    model: &'static str,
}

impl Llama {
    pub const KEY: &str = "the-key-of-llama";

    /// SmolLM2-135M-Instruct, with a context of 2,048 tokens.
    pub fn chat() -> Self {
        let template = root().join("tests/llama/tools.jinja");
        let options = ["-c", "2048", "--chat-template-file", template.to_str().unwrap()];
        Self::start("model", "HuggingFaceTB/SmolLM2-135M-Instruct", &options)
    }

    /// all-MiniLM-L6-v2: 384 dimensions, and at most 512 tokens a text.
    pub fn embedding() -> Self {
        Self::start("embedding_model", "sentence-transformers/all-MiniLM-L6-v2", &["-c", "512", "--embeddings"])
    }

    /// For the `url` of an `llm` table.
    pub fn url(&self) -> String {
        format!("{}/v1", self.origin)
    }

    /// A whole `llm` table.
    pub fn table(&self) -> Value {
        json!({ "kind": "llm", "url": self.url(), "key": Self::KEY, self.key_of_model: self.model })
    }

    fn start(key_of_model: &'static str, model: &'static str, options: &[&str]) -> Self {
        let (server, file) = install(model);
        let mut command = Command::new(server);
        command.arg("-m").arg(file).args(["--alias", model, "--api-key", Self::KEY]).args(options);
        command.args(["--host", "127.0.0.1", "--port", "0", "--offline", "--no-ui", "--threads", "1"]);
        let process = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut llama = Self { process, origin: String::new(), key_of_model, model };
        let (mut log, mut said) = (BufReader::new(llama.process.stderr.take().unwrap()), String::new());
        while !said.contains("server is listening on ") {
            assert!(log.read_line(&mut said).unwrap() > 0, "llama-server ended:\n{said}");
        }
        llama.origin = said.split_whitespace().last().unwrap().into();
        std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
        llama
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// The server, and the model's file.
fn install(model: &str) -> (PathBuf, PathBuf) {
    let (programs, source) = (conda(&format!("llama.cpp={BUILD}=cpu*")), root().join("tests/llama"));
    let file = scratch("llama").join(format!("{}.gguf", model.replace('/', "-")));
    once(&file, |partial| {
        let mut command = Command::new(python_env("gguf", source.join("requirements.txt")));
        command.arg(source.join("to_gguf.py")).arg(model).arg(partial).env("HF_HUB_DISABLE_TELEMETRY", "1");
        command
    });
    (programs.join("llama-server"), file)
}
