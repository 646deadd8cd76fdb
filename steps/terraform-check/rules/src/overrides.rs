//! Merges the blocks of override files into those that they name.

use std::collections::{BTreeMap, BTreeSet};

use stepwell_hcl::{Block, Body};

use crate::module::address;

/// Applies `overriding` in order, and gives back the blocks that had nothing to override.
pub(crate) fn apply(blocks: &mut Vec<Block>, overriding: Vec<Block>) -> Vec<Block> {
    let mut orphans = Vec::new();
    if overriding.is_empty() {
        return orphans;
    }
    let mut places: BTreeMap<_, _> =
        blocks.iter().enumerate().filter_map(|(place, block)| Some((address(block)?, place))).collect();
    let mut winning_locals = BTreeMap::new();
    for block in overriding {
        if block.kind == "locals" {
            winning_locals.extend(block.body.attributes.iter().map(|local| (local.name.clone(), local.pos)));
        }
        let Some(address) = address(&block) else {
            blocks.push(block);
            continue;
        };
        match places.get(&address) {
            Some(&place) => merge(&mut blocks[place].body, block.body),
            // A provider's default configuration exists whether or not it is written.
            None if block.kind == "provider" && block.body.attribute("alias").is_none() => {
                places.insert(address, blocks.len());
                blocks.push(block);
            }
            None => orphans.push(block),
        }
    }
    for block in blocks.iter_mut().filter(|block| block.kind == "locals") {
        block.body.attributes.retain(|local| winning_locals.get(&local.name).is_none_or(|&pos| pos == local.pos));
    }
    orphans
}

/// An argument replaces its namesake, and a block replaces all the blocks of its kind.
fn merge(base: &mut Body, overriding: Body) {
    let arguments = overriding.attributes.iter().map(|attribute| attribute.name.as_str());
    let replaced: BTreeSet<_> = arguments.chain(overriding.blocks.iter().map(Block::expanded_kind)).collect();
    base.attributes.retain(|attribute| !replaced.contains(attribute.name.as_str()));
    base.blocks.retain(|block| !replaced.contains(block.expanded_kind()));
    base.attributes.extend(overriding.attributes);
    base.blocks.extend(overriding.blocks);
}
