//! The places that a commit has changed.

use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Touched<'a> {
    /// The value here is new, or gone.
    pub is_replaced: bool,
    /// How many items at the end of the list here are new.
    pub appended: usize,
    pub fields: BTreeMap<&'a str, Self>,
}

impl<'a> Touched<'a> {
    pub fn at(&mut self, path: &'a [String]) -> &mut Self {
        path.iter().fold(self, |touched, key| touched.fields.entry(key).or_default())
    }
}
