//! Where in its source a guest was, from the DWARF in its modules.
//!
//! wasmtime can say this too, but it reads the DWARF again at every trap, with no bound, and recurses through it on the
//! host's stack. Here it is read once, at a component's first fault, by loops that share one budget.

mod dwarf;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use wasmparser::{Parser, Payload};

/// The most scopes that are looked at for one frame.
const MOST_INLINED: usize = 100;

pub struct Symbols {
    component: Arc<[u8]>,
    table: OnceLock<Table>,
}

/// A function, and the place in it. The names are the guest's words.
pub struct Symbol<'a> {
    pub name: Option<&'a str>,
    pub place: Option<&'a Place>,
}

#[derive(Clone)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
}

/// Addresses are offsets in the component.
#[derive(Default)]
struct Table {
    /// Each holds from its address up to the next.
    rows: Vec<(u32, Option<Place>)>,
    scopes: Vec<Scope>,
}

/// A stretch of the code of a function, or of a copy that was inlined.
struct Scope {
    code: Range<u32>,
    name: Option<Arc<str>>,
    /// Where the function around it calls it.
    call: Option<Place>,
    around: Option<usize>,
}

impl Symbols {
    pub fn new(component: Arc<[u8]>) -> Self {
        Self { component, table: OnceLock::new() }
    }

    /// The functions at an offset in the component, innermost first.
    pub fn at(&self, offset: usize) -> Vec<Symbol<'_>> {
        let Table { rows, scopes } = self.table.get_or_init(|| Table::read(&self.component));
        let Ok(address) = u32::try_from(offset) else { return Vec::new() };
        let mut place = rows[..rows.partition_point(|row| row.0 <= address)].last().and_then(|row| row.1.as_ref());
        let nearest = scopes.partition_point(|scope| scope.code.start <= address).checked_sub(1);
        let outward = std::iter::successors(nearest, |&at| scopes[at].around).take(MOST_INLINED).map(|at| &scopes[at]);
        let mut symbols = Vec::new();
        for scope in outward.filter(|scope| scope.code.contains(&address)) {
            symbols.push(Symbol { name: scope.name.as_deref(), place });
            place = scope.call.as_ref();
        }
        symbols.extend(place.is_some().then_some(Symbol { name: None, place }));
        symbols
    }
}

impl Table {
    fn read(component: &[u8]) -> Self {
        let (mut reader, mut module) = (dwarf::Reader::default(), dwarf::Module::default());
        for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
            match payload {
                Payload::Version { .. } => module = dwarf::Module::default(),
                Payload::CodeSectionStart { range, .. } => module.code = range,
                Payload::CustomSection(section) => module.add(section.name(), section.data()),
                Payload::End(_) => reader.read(&std::mem::take(&mut module)),
                _ => {}
            }
        }
        let Self { mut rows, mut scopes } = reader.table;
        // The end of one sequence comes before a row that starts another at the same address.
        rows.sort_by_key(|(address, place)| (*address, place.is_some()));
        // Of those that start together, the outer was read first, and stays so.
        scopes.sort_by_key(|scope| scope.code.start);
        let mut open: Vec<usize> = Vec::new();
        for at in 0..scopes.len() {
            while open.pop_if(|outer| scopes[*outer].code.end <= scopes[at].code.start).is_some() {}
            scopes[at].around = open.last().copied();
            open.push(at);
        }
        Self { rows, scopes }
    }
}
