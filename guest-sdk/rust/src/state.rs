//! The run's state: one JSON object that all its calls share.

use std::fmt::{self, Display};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Context;
use crate::bindings::stepwell::step::context::Change;
use crate::context::{from_json, to_json};
use crate::private::Result;

/// A place in the state. A string is one key, dots and all; a list is a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key(Vec<String>);

impl Key {
    /// The whole state.
    pub const ROOT: Self = Self(Vec::new());
}

impl From<&str> for Key {
    fn from(key: &str) -> Self {
        key.to_owned().into()
    }
}

impl From<&String> for Key {
    fn from(key: &String) -> Self {
        key.clone().into()
    }
}

impl From<String> for Key {
    fn from(key: String) -> Self {
        Self(vec![key])
    }
}

impl<S: Into<String>, const N: usize> From<[S; N]> for Key {
    fn from(path: [S; N]) -> Self {
        Vec::from(path).into()
    }
}

impl<S: Into<String>> From<Vec<S>> for Key {
    fn from(path: Vec<S>) -> Self {
        Self(path.into_iter().map(Into::into).collect())
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the state at {:?}", self.0)
    }
}

impl Context {
    /// The value at `key`, with this call's own changes.
    pub fn get<T: DeserializeOwned>(&self, key: impl Into<Key>) -> Result<Option<T>> {
        let key = key.into();
        self.host.get(&key.0)?.map(|text| from_json(&key, &text)).transpose()
    }

    /// Replaces the value at `key`. If this call read it and another has changed it since, this call runs again.
    pub fn set(&mut self, key: impl Into<Key>, value: impl Serialize) -> Result<()> {
        self.update(&key.into(), Change::Set, &value)
    }

    /// A [`get`](Self::get) and a [`set`](Self::set), starting from the default if nothing is there.
    pub fn edit<T, R>(&mut self, key: impl Into<Key>, change: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let key = key.into();
        let mut value = self.get(key.clone())?.unwrap_or_default();
        let result = change(&mut value);
        self.set(key, value)?;
        Ok(result)
    }

    /// Removes `key`, if it is there.
    pub fn delete(&mut self, key: impl Into<Key>) -> Result<()> {
        Ok(self.host.update(&key.into().0, &Change::Delete)?)
    }

    /// Adds to the number at `key`, or to 0. It applies at commit, so parallel calls never conflict over it.
    pub fn add(&mut self, key: impl Into<Key>, amount: impl Serialize) -> Result<()> {
        self.update(&key.into(), Change::Add, &amount)
    }

    /// Appends one item to the list at `key`, or to an empty one. Like [`add`](Self::add), it never conflicts.
    pub fn append(&mut self, key: impl Into<Key>, item: impl Serialize) -> Result<()> {
        self.update(&key.into(), Change::Append, &item)
    }

    /// Sets each of `fields` in the object at `key`, and keeps its others. Like [`add`](Self::add), it never conflicts.
    pub fn merge(&mut self, key: impl Into<Key>, fields: impl Serialize) -> Result<()> {
        self.update(&key.into(), Change::Merge, &fields)
    }

    fn update(&mut self, key: &Key, change: fn(String) -> Change, value: &impl Serialize) -> Result<()> {
        Ok(self.host.update(&key.0, &change(to_json(key, value)?))?)
    }
}
