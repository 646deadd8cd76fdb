//! Changes to the state, and how to take them back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::{Path, Touched, below, field, lookup, show, weight};
use crate::Json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change<J = Json> {
    Set(J),
    Delete,
    /// Adds a number to a number, or to nothing.
    Add(J),
    /// Appends one item to a list, or to nothing.
    Append(J),
    /// Sets each field of an object, and keeps the others.
    Merge(J),
}

impl<J> Change<J> {
    /// Whether what was there before makes no difference to the outcome.
    pub(crate) fn overwrites(&self) -> bool {
        matches!(self, Self::Set(_) | Self::Delete)
    }

    pub(crate) fn try_map<K, E>(self, convert: impl FnOnce(J) -> Result<K, E>) -> Result<Change<K>, E> {
        Ok(match self {
            Self::Set(value) => Change::Set(convert(value)?),
            Self::Delete => Change::Delete,
            Self::Add(value) => Change::Add(convert(value)?),
            Self::Append(value) => Change::Append(convert(value)?),
            Self::Merge(value) => Change::Merge(convert(value)?),
        })
    }
}

/// Shifting an object's other keys this many times takes about as long as looking at each once.
const FEW_KEYS: usize = 16;

enum Undo {
    Restore(Path, Option<Value>),
    Pop(Path),
}

/// Changes a value in place, at a cost in proportion to the change and not to the value.
pub(crate) struct Editor<'a> {
    root: &'a mut Value,
    undo: Vec<Undo>,
    growth: i64,
    /// Deleted keys that are still in their objects, by the paths of those. An object keeps its keys in order, so taking
    /// out many costs as much as taking out one.
    deleted: BTreeMap<Path, BTreeSet<String>>,
}

impl<'a> Editor<'a> {
    pub fn new(root: &'a mut Value) -> Self {
        Self { root, undo: Vec::new(), growth: 0, deleted: BTreeMap::new() }
    }

    pub fn root(&self) -> &Value {
        self.root
    }

    pub fn growth(&self) -> i64 {
        self.growth
    }

    pub fn touched(&self) -> Touched<'_> {
        let mut touched = Touched::default();
        for undo in &self.undo {
            match undo {
                Undo::Restore(path, _) => touched.at(path).is_replaced = true,
                Undo::Pop(path) => touched.at(path).appended += 1,
            }
        }
        touched
    }

    /// Stops at the first change that does not fit.
    pub fn apply<'c>(&mut self, changes: impl IntoIterator<Item = &'c (Path, Change)>) -> Result<(), String> {
        let applied = changes.into_iter().try_for_each(|(path, change)| self.apply_one(path, change));
        self.sweep();
        applied
    }

    fn apply_one(&mut self, path: &[String], change: &Change) -> Result<(), String> {
        let is_deleted = |n| self.deleted.get(&path[..n]).is_some_and(|keys| keys.contains(&path[n]));
        if (0..path.len()).any(is_deleted) || below(&self.deleted, path).next().is_some() {
            self.sweep();
        }
        let change = change.clone().try_map(|json| json.parse::<Value>());
        let change = change.map_err(|error| format!("the value for {} cannot be read: {error}", show(path)))?;
        let misfit = |verb, value: &Value| format!("cannot {verb} {}, which is {}", show(path), type_of(value));
        match (change, lookup(self.root, path)) {
            (Change::Delete, None) => Ok(()),
            (Change::Delete, _) => {
                let Some((key, parent)) = path.split_last() else { return self.set(path, Map::new().into()) };
                let old = at(self.root, path).take();
                self.growth -= field(key, &old) as i64;
                self.undo.push(Undo::Restore(path.into(), Some(old)));
                self.deleted.entry(parent.into()).or_default().insert(key.clone());
                Ok(())
            }
            (Change::Set(value), _) | (Change::Add(value @ Value::Number(_)), None) => self.set(path, value),
            (Change::Add(Value::Number(amount)), Some(Value::Number(current))) => {
                let sum =
                    add(current, &amount).ok_or_else(|| format!("adding {amount} to {} overflows", show(path)))?;
                self.set(path, sum.into())
            }
            (Change::Add(Value::Number(_)), Some(current)) => Err(misfit("add to", current)),
            (Change::Add(amount), _) => Err(format!("cannot add {} to {}", type_of(&amount), show(path))),
            (Change::Append(item), None) => self.set(path, vec![item].into()),
            (Change::Append(item), Some(Value::Array(_))) => {
                self.growth += weight(&item) as i64;
                list_at(self.root, path).push(item);
                self.undo.push(Undo::Pop(path.into()));
                Ok(())
            }
            (Change::Append(_), Some(current)) => Err(misfit("append to", current)),
            (Change::Merge(fields @ Value::Object(_)), None) => self.set(path, fields),
            (Change::Merge(Value::Object(fields)), Some(Value::Object(_))) => {
                fields.into_iter().for_each(|(key, value)| self.replace(&[path, &[key]].concat(), value));
                Ok(())
            }
            (Change::Merge(Value::Object(_)), Some(current)) => Err(misfit("merge into", current)),
            (Change::Merge(fields), _) => Err(format!("cannot merge {} into {}", type_of(&fields), show(path))),
        }
    }

    fn sweep(&mut self) {
        for (parent, keys) in std::mem::take(&mut self.deleted) {
            let fields = at(self.root, &parent).as_object_mut().expect("the parent was an object a moment ago");
            if keys.len() <= FEW_KEYS {
                keys.iter().for_each(|key| drop(fields.shift_remove(key)));
            } else {
                fields.retain(|key, _| !keys.contains(key));
            }
        }
    }

    pub fn undo(self) {
        for undo in self.undo.into_iter().rev() {
            match undo {
                Undo::Restore(path, value) => drop(swap(self.root, &path, value)),
                Undo::Pop(path) => drop(list_at(self.root, &path).pop()),
            }
        }
    }

    /// Sets `path`, making the objects on the way to it.
    fn set(&mut self, path: &[String], mut value: Value) -> Result<(), String> {
        if path.is_empty() && !value.is_object() {
            return Err(format!("the state is an object, and cannot become {}", type_of(&value)));
        }
        let (mut parent, mut depth) = (&*self.root, 0);
        while depth < path.len() {
            let Value::Object(fields) = parent else {
                return Err(format!("cannot set {}: {} is {}", show(path), show(&path[..depth]), type_of(parent)));
            };
            depth += 1;
            let Some(child) = fields.get(&path[depth - 1]) else { break };
            parent = child;
        }
        for key in path[depth..].iter().rev() {
            value = Map::from_iter([(key.clone(), value)]).into();
        }
        self.replace(&path[..depth], value);
        Ok(())
    }

    fn replace(&mut self, path: &[String], value: Value) {
        let size = |value: &Value| field(path.last().map_or("", |key| key), value) as i64;
        self.growth += size(&value);
        let old = swap(self.root, path, Some(value));
        self.growth -= old.as_ref().map_or(0, size);
        self.undo.push(Undo::Restore(path.into(), old));
    }
}

/// Puts `value` at `path`, whose parent is an object, and returns what was there.
fn swap(root: &mut Value, path: &[String], value: Option<Value>) -> Option<Value> {
    let Some((key, parent)) = path.split_last() else { return value.map(|value| std::mem::replace(root, value)) };
    let fields = at(root, parent).as_object_mut().expect("the parent was an object a moment ago");
    match value {
        Some(value) => fields.insert(key.clone(), value),
        None => fields.shift_remove(key),
    }
}

fn at<'a>(root: &'a mut Value, path: &[String]) -> &'a mut Value {
    path.iter().try_fold(root, |value, key| value.get_mut(key)).expect("the path was there a moment ago")
}

fn list_at<'a>(root: &'a mut Value, path: &[String]) -> &'a mut Vec<Value> {
    at(root, path).as_array_mut().expect("the value was a list a moment ago")
}

/// Whole numbers stay exact.
fn add(a: &Number, b: &Number) -> Option<Number> {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Number::from_i128(a.checked_add(b)?),
        _ => Number::from_f64(a.as_f64()? + b.as_f64()?),
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::State;

    fn changes(list: Value) -> Vec<(Path, Change)> {
        serde_json::from_str(&list.to_string()).unwrap()
    }

    fn every_kind() -> Vec<(Path, Change)> {
        changes(json!([
            [["n"], {"add": 2}], [["big"], {"add": 1}], [["list"], {"append": [1]}], [["new", "list"], {"append": 1}],
            [["map"], {"merge": {"a": null, "c": 3}}], [["gone"], "delete"], [["never", "there"], "delete"],
        ]))
    }

    fn before() -> State {
        let state = json!({"n": 0.5, "big": u64::MAX - 1, "list": [0], "map": {"a": 1, "b": 2}, "gone": true});
        State::new(&state.into()).unwrap()
    }

    #[test]
    fn each_change_applies_and_the_weight_follows() {
        let mut state = before();
        state.apply(&every_kind(), &[]).unwrap();
        let after = json!({
            "n": 2.5, "big": u64::MAX, "list": [0, [1]], "new": {"list": [1]}, "map": {"a": null, "b": 2, "c": 3},
        });
        assert_eq!(state, State::new(&after.into()).unwrap());
    }

    #[test]
    fn many_deletions_in_one_commit_are_as_each_in_its_own() {
        let key = |n: u32| (n * 7 % 100).to_string();
        let map: Map<_, _> = (0..100).map(|n| (key(n), json!({ "n": n }))).collect();
        let mut together = State::new(&json!({ "map": map }).into()).unwrap();
        let delete = |n| json!([["map", key(n)], "delete"]);
        let others = [
            json!([["map", "new"], {"set": 1}]),
            json!([["map", key(3), "n"], {"add": 1}]),
            json!([["map", key(90), "n"], "delete"]),
            delete(90),
            delete(90),
            delete(91),
            json!([["map"], {"merge": {key(91): 1}}]),
        ];
        let all = changes((0..40).map(delete).chain(others).chain((50..80).map(delete)).collect());
        let mut apart = together.clone();
        all.chunks(1).for_each(|change| apart.apply(change, &[]).unwrap());
        together.apply(&all, &[]).unwrap();
        assert_eq!((together.get(&[]), &together), (apart.get(&[]), &State::new(&apart.value().into()).unwrap()));
    }

    #[test]
    fn one_misfit_takes_back_every_change() {
        for (misfit, reason) in [
            (json!([["big"], {"add": 1}]), "adding 1 to `big` overflows"),
            (json!([["list"], {"add": 1}]), "cannot add to `list`, which is a list"),
            (json!([["n"], {"merge": {}}]), "cannot merge into `n`, which is a number"),
            (json!([["n", "x"], {"set": 1}]), "cannot set `n.x`: `n` is a number"),
            (json!([[], {"set": 1}]), "the state is an object, and cannot become a number"),
        ] {
            let mut state = before();
            let all = [every_kind(), changes(json!([misfit]))].concat();
            assert_eq!(state.apply(&all, &[]), Err(reason.into()));
            assert_eq!(state, before());
        }
    }
}
