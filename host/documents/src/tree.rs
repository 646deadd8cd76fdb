//! The arena that every format builds.
//!
//! A collection is a chain of nodes. A [`Value`] only points at the chain, so copying one is all that an alias costs.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use crate::scalars::{Scalar, Scalars};

/// The most nodes that a lookup walks. Longer collections are indexed.
const WALK: u32 = 16;

pub(crate) type Id = u32;

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Scalar(Scalar),
    List(Chain),
    Map(Chain),
}

impl Value {
    pub const NULL: Self = Self::Scalar(Scalar::NULL);
    pub const LIST: Self = Self::List(Chain::EMPTY);
    pub const MAP: Self = Self::Map(Chain::EMPTY);

    /// The members, of which a scalar has none.
    pub fn chain(self) -> Chain {
        match self {
            Self::List(chain) | Self::Map(chain) => chain,
            Self::Scalar(_) => Chain::EMPTY,
        }
    }
}

/// The members of a collection. Unless there are none, `first` identifies it.
#[derive(Clone, Copy)]
pub(crate) struct Chain {
    pub first: Id,
    pub last: Id,
    pub length: u32,
}

impl Chain {
    const EMPTY: Self = Self { first: 0, last: 0, length: 0 };
}

/// An item of a list or an entry of a map.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// The offset in the text of the key or the item.
    pub at: u32,
    /// Empty in a list.
    pub key: Scalar,
    pub value: Value,
    pub origin: Origin,
    pub next: Id,
}

impl Node {
    pub fn item(at: usize, value: Value) -> Self {
        Self::entry(at, Scalar::default(), value)
    }

    pub fn entry(at: usize, key: Scalar, value: Value) -> Self {
        Self { at: at as u32, key, value, origin: Origin::Value, next: 0 }
    }
}

/// What made a node, which decides what a later line may do to it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// It was written out in one piece.
    Value,
    /// A YAML merge key.
    Merge,
    /// The last key of a TOML `[header]`.
    Header,
    /// The last key of a TOML `[[header]]`.
    ListHeader,
    /// An earlier key of a TOML header.
    Implied,
    /// A TOML dotted key.
    Dotted,
    /// The kind of HCL blocks.
    Block { labels: u8 },
}

pub(crate) struct Tree {
    pub scalars: Scalars,
    nodes: Vec<Node>,
    /// The entries of long maps, by a hash of map and key. One whose hash is taken has the next that is free.
    entries: HashMap<u64, Id>,
    /// Every [`WALK`]th item of long lists, by list and index.
    items: HashMap<(Id, u32), Id>,
}

impl Tree {
    pub fn for_text(text: &str) -> Self {
        let (scalars, nodes) = (Scalars::with_capacity(text.len()), Vec::with_capacity(text.len() / 16));
        Self { scalars, nodes, entries: HashMap::new(), items: HashMap::new() }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Adds a node that is in no collection.
    pub fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        (self.nodes.len() - 1) as Id
    }

    /// Appends to a list, or to a map that does not have the key.
    pub fn push(&mut self, collection: &mut Value, node: Node) -> Id {
        let id = self.add(node);
        if let Value::List(chain) | Value::Map(chain) = collection {
            match chain.length {
                0 => chain.first = id,
                _ => self[chain.last].next = id,
            }
            (chain.last, chain.length) = (id, chain.length + 1);
        }
        match *collection {
            Value::List(chain) if chain.length > WALK && chain.length % WALK == 1 => {
                self.items.insert((chain.first, chain.length - 1), id);
            }
            Value::Map(chain) if chain.length > WALK => {
                let mut hash = self.hash(chain, self.scalars.json(node.key));
                while *self.entries.entry(hash).or_insert(id) != id {
                    hash = hash.wrapping_add(1);
                }
            }
            _ => {}
        }
        id
    }

    /// Appends to the collection that a node holds.
    pub fn push_into(&mut self, parent: Id, node: Node) -> Id {
        let mut collection = self[parent].value;
        let id = self.push(&mut collection, node);
        self[parent].value = collection;
        id
    }

    /// Appends to a map or, if it has the key, replaces that entry where it stands.
    pub fn set(&mut self, map: &mut Value, node: Node) {
        match self.find(*map, node.key) {
            Some(id) => self[id] = Node { next: self[id].next, ..node },
            None => _ = self.push(map, node),
        }
    }

    pub fn find(&self, map: Value, key: Scalar) -> Option<Id> {
        self.entry(map.chain(), self.scalars.json(key))
    }

    /// The entry whose key has this JSON.
    pub fn entry(&self, map: Chain, key: &str) -> Option<Id> {
        let matches = |&id: &Id| self[id].key.length() == key.len() && self.scalars.json(self[id].key) == key;
        let early = self.members(map).take(WALK as usize).find(matches);
        if early.is_some() || map.length <= WALK {
            return early;
        }
        let hash = self.hash(map, key);
        (0..).map_while(|step| self.entries.get(&hash.wrapping_add(step)).copied()).find(matches)
    }

    pub fn item(&self, list: Chain, index: u32) -> Option<Id> {
        let from = match index - index % WALK {
            _ if index >= list.length => return None,
            0 => list.first,
            indexed => *self.items.get(&(list.first, indexed))?,
        };
        Some((0..index % WALK).fold(from, |id, _| self[id].next))
    }

    pub fn members(&self, chain: Chain) -> impl Iterator<Item = Id> {
        (0..chain.length).scan(chain.first, |next, _| Some(std::mem::replace(next, self[*next].next)))
    }

    /// Keyed at random, so a file cannot be made to collide.
    fn hash(&self, map: Chain, key: &str) -> u64 {
        self.entries.hasher().hash_one((map.first, key))
    }
}

impl Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }
}

impl IndexMut<Id> for Tree {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id as usize]
    }
}
