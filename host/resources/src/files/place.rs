//! A step's path, once its spelling is known to be harmless.

use std::fmt;

use stepwell::StepError;

use super::Fault;

pub const MOST_DEPTH: usize = 32;
const NAME_BYTES: usize = 255;

/// The names from the folder down. With none, it is the folder itself.
#[derive(Default)]
pub struct Place(Vec<String>);

impl Place {
    pub fn parse(path: &str) -> Result<Self, StepError> {
        let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).take(MOST_DEPTH + 1).collect();
        let objection = match names.len() {
            _ if path.starts_with('/') => Some("is absolute. Give a path from the resource's folder"),
            ..=MOST_DEPTH => names.iter().find_map(|name| objection(name)),
            _ => Some("is more than 32 names deep"),
        };
        match objection {
            Some(reason) => Err(Fault::Denied(reason).about(&path)),
            None => Ok(Self(names.into_iter().map(Into::into).collect())),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// Its folders and its own name.
    pub fn split(&self) -> Result<(&[String], &str), Fault> {
        let (name, folders) =
            self.0.split_last().ok_or(Fault::Denied("is the resource's folder. Name a file in it"))?;
        Ok((folders, name))
    }
}

/// Why no step may use a file or a folder of this name, wherever it is.
pub fn objection(name: &str) -> Option<&'static str> {
    // Some file systems ignore case, and Windows also the dots and spaces at the end.
    let is_manifest = || name.trim_end_matches(['.', ' ']).to_uppercase() == "STEPWELL.TOML";
    let is_odd = |c: char| c.is_control() || c == '\\' || (cfg!(windows) && matches!(c, ':' | '~'));
    match name {
        ".." => Some("has `..` in it. Give a path from the resource's folder down"),
        _ if name.len() > NAME_BYTES => Some("has a name of over 255 bytes"),
        _ if name.starts_with('.') => Some("has a name that begins with a dot, which no step may use"),
        _ if name.contains(is_odd) => Some("has a character that no name may have. Part folders with `/`"),
        _ if is_manifest() => Some("has the name of a manifest, which no step may use"),
        _ => None,
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str(".") } else { f.write_str(&self.0.join("/")) }
    }
}
