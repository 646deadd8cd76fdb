//! Finds the Terraform in what a model said.

use crate::library::distinct;

const FENCE: &str = "```";

/// The fenced blocks that look like Terraform, joined, or else the whole reply. It ends in a line break.
pub fn code_in(reply: &str) -> String {
    let reply = reply.split_once("</think>").map_or(reply, |(_, answer)| answer).trim_start_matches('\u{feff}');
    let (mut lines, mut blocks) = (reply.lines(), Vec::new());
    while let Some(opening) = lines.find_map(|line| line.trim().strip_prefix(FENCE)) {
        let body = lines.by_ref().take_while(|line| line.trim() != FENCE).collect::<Vec<_>>().join("\n");
        let language = opening.split_whitespace().next().unwrap_or_default().to_lowercase();
        // Commands and variables' values have no blocks.
        if matches!(&*language, "" | "hcl" | "terraform" | "tf") && body.contains('{') {
            blocks.push(body.trim().to_owned());
        }
    }
    let code = if blocks.is_empty() { reply.trim().into() } else { distinct(blocks).join("\n\n") };
    code + "\n"
}
