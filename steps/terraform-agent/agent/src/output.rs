//! Where a file goes.

use stepwell_sdk::prelude::*;

const NAME_BYTES: usize = 48;
const MAX_FOLDERS: u32 = 1_000;

/// Writes `TOPIC/main.tf`, or `TOPIC-2/main.tf` if that has other text, and so on. One folder is one module.
pub fn write(ctx: &mut Context, topic: &str, code: &str) -> Result<String> {
    let (name, mut out) = (folder_name(topic), ctx.files("out"));
    for number in 1..=MAX_FOLDERS {
        let path = if number == 1 { format!("{name}/main.tf") } else { format!("{name}-{number}/main.tf") };
        match out.create(&path, code) {
            Ok(_) => return Ok(path),
            Err(error) if error.kind == "exists" => {}
            Err(error) => return Err(error.into()),
        }
    }
    let message = format!("the output folder has {MAX_FOLDERS} folders named `{name}…`; move some away");
    Err(Failure::new("exists", message).permanent().into())
}

fn folder_name(topic: &str) -> String {
    let words: Vec<_> = topic.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("-").to_lowercase();
    match name[..name.floor_char_boundary(NAME_BYTES)].trim_end_matches('-') {
        "" => "module".into(),
        name => name.into(),
    }
}
