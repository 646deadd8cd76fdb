//! Writes a tree's values as JSON, once it has measured that they are within bounds.

use crate::Bounds;
use crate::bounds::MAX_DEPTH;
use crate::error::{Fault, Parsed};
use crate::tree::{Tree, Value};

#[derive(Clone, Copy, Default)]
struct Measure {
    size: u32,
    depth: u8,
    has_wide_integers: bool,
}

pub(crate) struct Written {
    pub json: String,
    pub has_wide_integers: bool,
}

pub(crate) struct Writer {
    /// The bytes that may still be written.
    room: u32,
    depth: u8,
    /// Of each collection, by its first node. An alias is thus measured without being expanded.
    measures: Vec<Measure>,
}

impl Writer {
    pub fn new(Bounds { size, depth }: Bounds) -> Self {
        let room = size.try_into().unwrap_or(u32::MAX);
        Self { room, depth: depth.min(MAX_DEPTH as u64) as u8, measures: Vec::new() }
    }

    /// Nothing in `value` may change afterwards.
    pub fn write(&mut self, tree: &Tree, value: Value) -> Parsed<Written> {
        self.measures.resize(tree.node_count(), Measure::default());
        let Measure { size, has_wide_integers, .. } = self.measure(tree, value, self.depth)?;
        self.room = self.room.checked_sub(size).ok_or(Fault::TooLarge)?;
        let mut json = String::with_capacity(size as usize);
        write(tree, value, &mut json);
        Ok(Written { json, has_wide_integers })
    }

    fn measure(&mut self, tree: &Tree, value: Value, levels: u8) -> Parsed<Measure> {
        let chain = match value {
            Value::Scalar(scalar) => {
                let has_wide_integers = tree.scalars.is_wide_integer(scalar);
                return Ok(Measure { size: scalar.length() as u32, depth: 0, has_wide_integers });
            }
            _ if levels == 0 => return Err(Fault::TooDeep),
            _ if value.chain().length == 0 => return Ok(Measure { size: 2, depth: 1, has_wide_integers: false }),
            _ => value.chain(),
        };
        let known = self.measures[chain.first as usize];
        if known.size > 0 {
            return if known.depth > levels { Err(Fault::TooDeep) } else { Ok(known) };
        }
        let punctuation = if matches!(value, Value::Map(_)) { ":,".len() } else { ",".len() };
        let mut all = Measure { size: 1, ..Measure::default() };
        for id in tree.members(chain) {
            let member = self.measure(tree, tree[id].value, levels - 1)?;
            let size = u64::from(all.size) + u64::from(member.size) + (tree[id].key.length() + punctuation) as u64;
            all.size = size.try_into().ok().filter(|size| *size <= self.room).ok_or(Fault::TooLarge)?;
            all.depth = all.depth.max(member.depth + 1);
            all.has_wide_integers |= member.has_wide_integers;
        }
        self.measures[chain.first as usize] = all;
        Ok(all)
    }
}

fn write(tree: &Tree, value: Value, json: &mut String) {
    let (open, close) = match value {
        Value::Scalar(scalar) => return json.push_str(tree.scalars.json(scalar)),
        Value::List(_) => ('[', ']'),
        Value::Map(_) => ('{', '}'),
    };
    json.push(open);
    for (index, id) in tree.members(value.chain()).enumerate() {
        if index > 0 {
            json.push(',');
        }
        if let Value::Map(_) = value {
            json.push_str(tree.scalars.json(tree[id].key));
            json.push(':');
        }
        write(tree, tree[id].value, json);
    }
    json.push(close);
}
