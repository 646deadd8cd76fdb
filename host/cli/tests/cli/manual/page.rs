//! A page of Markdown, as its blocks of code, its links and its anchors.

use std::fs;
use std::path::{Path, PathBuf};

use stepwell_tests::root;

pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// The lines outside of blocks.
    prose: Vec<String>,
}

pub struct Block {
    pub line: usize,
    pub language: String,
    pub role: Role,
    pub text: String,
}

#[derive(Debug, PartialEq)]
pub enum Role {
    Run {
        exit: u8,
    },
    File(String),
    Output,
    Doctest,
    Skipped,
    NotCode,
    /// Code that nothing would run.
    Unmarked,
}

impl Page {
    pub fn open(path: impl AsRef<Path>) -> Self {
        let path = root().join(path);
        Self::parse(&fs::read_to_string(&path).unwrap(), path)
    }

    pub fn parse(text: &str, path: PathBuf) -> Self {
        let (mut blocks, mut prose, mut lines) = (vec![], vec![], (1..).zip(text.lines()));
        while let Some((line, text)) = lines.next() {
            if let Some(fence) = text.trim_start().strip_prefix("```") {
                let body = lines.by_ref().map(|(_, text)| text).take_while(|text| text.trim() != "```");
                blocks.push(Block::new(line, fence, body.collect::<Vec<_>>().join("\n")));
            } else if let Some(command) = text.strip_prefix("<!-- run: ") {
                blocks.push(Block::new(line, "sh", command.trim_end_matches("-->").into()));
            } else {
                prose.push(text.into());
            }
        }
        Self { path, blocks, prose }
    }

    /// The targets of its links and images, but for those on the web.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let targets = self.prose.iter().flat_map(|line| line.split("](").skip(1));
        targets.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|target| !target.contains("://"))
    }

    /// Whether GitHub gives one of its headings that anchor.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        let mut headings = self.prose.iter().filter_map(|line| line.strip_prefix('#'));
        headings.any(|heading| {
            let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).eq(anchor.chars())
        })
    }
}

impl Block {
    fn new(line: usize, fence: &str, text: String) -> Self {
        let (language, mark) = fence.split_once(' ').unwrap_or((fence, ""));
        let role = match (language, mark.split_once('=').unwrap_or((mark, ""))) {
            ("sh", ("", _)) => Role::Run { exit: 0 },
            ("sh", ("exit", code)) if let Ok(exit) = code.parse() => Role::Run { exit },
            ("rust", ("" | "no_run", _)) => Role::Doctest,
            ("json" | "text", ("output", _)) => Role::Output,
            ("text" | "mermaid", ("", _)) => Role::NotCode,
            (_, ("file", name)) => Role::File(name.into()),
            (_, ("skip", reason)) if !reason.trim_matches('"').is_empty() => Role::Skipped,
            _ => Role::Unmarked,
        };
        Self { line, language: language.into(), role, text }
    }
}
