//! Ways to reach for what was not granted.

use std::fs;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::path::Path;

use stepwell_sdk::{Result, Value, json};

pub fn act(act: &str, path: &str, n: u64) -> Result<Value> {
    Ok(match act {
        "read" => fs::read_to_string(path)?.into(),
        "walk" => walk(Path::new(path))?.into(),
        "open_files" => (0..n).map(|_| fs::File::open(path)).collect::<Result<Vec<_>, _>>()?.len().into(),
        // The folder has links `0` and `1` to itself, so each number spells another path to it.
        "list_round" => {
            for turn in 0..n {
                let links: String = format!("{turn:b}").chars().flat_map(|link| ['/', link]).collect();
                fs::read_dir(format!("{path}{links}"))?.next();
            }
            n.into()
        }
        "change" => {
            let outcomes = [
                fs::write(path, "changed"),
                fs::OpenOptions::new().append(true).open(path).map(drop),
                fs::write(format!("{path}.new"), "new"),
                fs::create_dir(format!("{path}.folder")),
                fs::hard_link(path, format!("{path}.link")),
                fs::rename(path, format!("{path}.moved")),
                fs::remove_file(path),
            ];
            json!(outcomes.map(|outcome| outcome.map_err(|error| error.kind().to_string()).err()))
        }
        "surroundings" => json!({
            "variables": std::env::vars().count(),
            "arguments": std::env::args().count(),
            "input": std::io::read_to_string(std::io::stdin())?,
        }),
        // `path` is an address on loopback that the test itself listens on.
        "socket" => {
            let outcomes = [
                TcpStream::connect(path).map(drop),
                TcpListener::bind("127.0.0.1:0").map(drop),
                UdpSocket::bind("127.0.0.1:0").map(drop),
            ];
            json!(outcomes.map(|outcome| outcome.map_err(|error| error.kind().to_string()).err()))
        }
        _ => Err(format!("unknown act `{act}`"))?,
    })
}

/// Every file under `folder`, in the order that the host lists them.
fn walk(folder: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { files.extend(walk(&path)?) } else { files.push(path.display().to_string()) }
    }
    Ok(files)
}
