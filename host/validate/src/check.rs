//! One check, loaded.

use std::path::PathBuf;

use serde_json::{Map, Value};
use stepwell::{Cause, CheckOptions, Component, Engine, Failure, Limit, Limits, Manifest, Name, Workflow};
use stepwell_documents::Format;

use crate::input::WRAPPING;
use crate::patterns::Patterns;
use crate::select::Entry;
use crate::workflow::MOUNT;

/// A check's patterns are compiled by the host.
const MOST_PATTERN_BYTES: usize = 10_000;
const NO_FUNCTION: &str = "it has neither `validate` nor `validate_all`";

pub enum Source {
    Component(Box<Component>),
    Manifest(PathBuf),
}

pub struct Check {
    pub name: Name,
    pub path: Option<PathBuf>,
    files: Patterns,
    pub kind: Kind,
}

pub enum Kind {
    /// It is given documents.
    Function(Workflow, CheckOptions),
    /// It is shown a folder.
    Workflow(Box<Manifest>),
}

impl Check {
    pub async fn load(
        engine: &Engine,
        (name, path, source): (Name, Option<PathBuf>, Source),
        params: &Map<String, Value>,
        limits: &Limits,
        refuses_workflows: bool,
    ) -> Result<Self, Box<Failure>> {
        let unusable = |error: &dyn std::fmt::Display| Failure::new(Cause::StepError, error.to_string());
        let limited =
            |manifest: Manifest| limits.iter().fold(manifest, |m, (limit, value)| m.force_limit(limit, value));
        let (files, kind) = match source {
            Source::Manifest(path) => {
                let manifest = limited(Manifest::open(path).map_err(|error| unusable(&error))?);
                (manifest.patterns(MOUNT).to_vec(), Kind::Workflow(manifest.into()))
            }
            Source::Component(component) => {
                let component = params.iter().fold(*component, |c, (key, value)| c.setting(key, value.clone()));
                let manifest = limited(component.into());
                // A file and its data are bounded as they are read, and a check has one call.
                let depth = engine.limits().overridden_by(limits).get(Limit::JsonDepth) + WRAPPING;
                let for_documents = [(Limit::EventSize, u64::MAX), (Limit::JsonDepth, depth), (Limit::RunCalls, 1)];
                let for_documents = for_documents.into_iter().fold(manifest.clone(), |m, (l, v)| m.force_limit(l, v));
                match engine.load(for_documents).await {
                    Ok(workflow) => match workflow.outline().components.pop().and_then(|component| component.check) {
                        Some(options) => (options.files.clone(), Kind::Function(workflow, options)),
                        None if refuses_workflows => return Err(unusable(&NO_FUNCTION)),
                        None => (Vec::new(), Kind::Workflow(manifest.into())),
                    },
                    // A workflow may lack only its mount. If it has other faults, they come again when it has that.
                    Err(stepwell::Error::Faults(_)) if !refuses_workflows => {
                        (Vec::new(), Kind::Workflow(manifest.into()))
                    }
                    Err(error) => return Err(unusable(&error)),
                }
            }
        };
        if files.iter().map(|pattern| pattern.len() + 10).sum::<usize>() > MOST_PATTERN_BYTES {
            return Err(unusable(&format_args!("its patterns for files are over {MOST_PATTERN_BYTES} bytes")));
        }
        if matches!(&kind, Kind::Function(_, options) if !options.each && !options.all) {
            return Err(unusable(&NO_FUNCTION));
        }
        let files = if let Kind::Workflow(_) = kind { Patterns::of_mount(&files) } else { Patterns::of_files(&files) };
        Ok(Self { name, path, files: files.map_err(|error| unusable(&error))?, kind })
    }

    pub fn is_for(&self, entry: &Entry) -> bool {
        let is_named = || self.files.matches(entry.tail()) || self.files.matches(&*entry.shown);
        match &self.kind {
            Kind::Workflow(_) if entry.input.bytes.is_some() || entry.is_in_dot_folder => false,
            Kind::Workflow(_) if self.files.is_empty() => {
                !entry.shown.rsplit('/').next().is_some_and(|name| name.starts_with('.'))
            }
            Kind::Workflow(_) => is_named(),
            Kind::Function(..) if entry.is_unnamed => true,
            Kind::Function(..) if self.files.is_empty() => entry.is_wanted || entry.format != Format::Text,
            Kind::Function(..) => is_named(),
        }
    }

    /// Whether only the default keeps it from `entry`, which its author may not have meant.
    pub fn passes_over(&self, entry: &Entry) -> bool {
        matches!(self.kind, Kind::Function(..)) && self.files.is_empty() && !self.is_for(entry)
    }
}
