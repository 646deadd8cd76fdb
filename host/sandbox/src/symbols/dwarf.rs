//! Reads lines and inlined calls from DWARF 2 to 4, which is what compilers write for wasm.
//!
//! Any part of it can be named any number of times, so each is paid for every time that it is read. Whatever is damaged
//! or past the budget is left out.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue as Value, EndianSlice, LittleEndian, Reader as _};

use super::{Place, Scope, Table};

/// For a whole component. One is an attribute or a byte read, or about four bytes kept.
const MOST_WORK: usize = 16 << 20;
const ROW: usize = 8;
const SCOPE: usize = 24;
const LONGEST_TEXT: usize = 2_000;
/// A function's name may be on its origin's declaration.
const MOST_HOPS: usize = 4;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Default)]
pub struct Module<'a> {
    /// Where its code section is in the component.
    pub code: Range<usize>,
    abbreviations: &'a [u8],
    info: &'a [u8],
    lines: &'a [u8],
    ranges: &'a [u8],
    strings: &'a [u8],
}

impl<'a> Module<'a> {
    pub fn add(&mut self, section: &str, bytes: &'a [u8]) {
        match section {
            ".debug_abbrev" => self.abbreviations = bytes,
            ".debug_info" => self.info = bytes,
            ".debug_line" => self.lines = bytes,
            ".debug_ranges" => self.ranges = bytes,
            ".debug_str" => self.strings = bytes,
            _ => {}
        }
    }

    /// `None` for code that the linker dropped.
    fn address(&self, address: u64) -> Option<u32> {
        (1..=self.code.len() as u64).contains(&address).then(|| (self.code.start as u64 + address).try_into().ok())?
    }
}

/// What is of use in an entry.
#[derive(Default)]
struct Entry<'a> {
    name: Option<Value<Bytes<'a>>>,
    folder: Option<Value<Bytes<'a>>>,
    origin: Option<usize>,
    lines: Option<usize>,
    ranges: Option<usize>,
    low: Option<u64>,
    high: Option<Value<Bytes<'a>>>,
    call_file: Option<u64>,
    call_line: u32,
}

/// The functions of one module, by their offset in `.debug_info`.
#[derive(Default)]
struct Functions {
    /// The name of each, or the function that has it.
    names: HashMap<usize, (Option<Arc<str>>, Option<usize>)>,
    /// The function of each scope.
    scopes: Vec<usize>,
}

#[derive(Default)]
pub struct Reader {
    pub table: Table,
    work: usize,
}

impl Reader {
    pub fn read(&mut self, module: &Module) {
        let (first, mut functions) = (self.table.scopes.len(), Functions::default());
        let mut units = gimli::DebugInfo::new(module.info, LittleEndian).units();
        while let (Some(()), Ok(Some(unit))) = (self.pay(SCOPE), units.next()) {
            self.unit(module, &unit, &mut functions);
        }
        let Functions { names, scopes } = functions;
        for (scope, function) in self.table.scopes[first..].iter_mut().zip(scopes) {
            let origins = std::iter::successors(names.get(&function), |(_, origin)| names.get(origin.as_ref()?));
            scope.name = origins.take(MOST_HOPS).find_map(|(name, _)| name.clone());
        }
    }

    fn pay(&mut self, work: usize) -> Option<()> {
        self.work = self.work.saturating_add(work);
        (self.work <= MOST_WORK).then_some(())
    }

    fn unit(&mut self, module: &Module, unit: &gimli::UnitHeader<Bytes>, functions: &mut Functions) -> Option<()> {
        if unit.version() > 4 || unit.address_size() != 4 {
            return None;
        }
        let start = unit.debug_info_offset()?.0;
        let abbreviations = self.abbreviations(module.abbreviations.get(unit.debug_abbrev_offset().0..)?)?;
        let mut entries = unit.entries_raw(&abbreviations, None).ok()?;
        let (mut base, mut files) = (0, Vec::new());
        while !entries.is_empty() {
            self.pay(1)?;
            let offset = start + entries.next_offset().0;
            let Some(kind) = entries.read_abbreviation().ok()? else { continue };
            self.pay(kind.attributes().len())?;
            let mut entry = Entry::default();
            for &attribute in kind.attributes() {
                entry.add(attribute.name(), entries.read_attribute(attribute).ok()?.value(), start);
            }
            match kind.tag() {
                gimli::DW_TAG_compile_unit => {
                    let folder = entry.folder.and_then(|folder| self.text(module, folder)).unwrap_or_default();
                    files = entry.lines.and_then(|at| self.lines(module, at, &folder)).unwrap_or_default();
                    base = entry.low.unwrap_or(0);
                }
                gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine => {
                    self.pay(SCOPE)?;
                    let name = entry.name.and_then(|name| self.text(module, name));
                    functions.names.insert(offset, (name.map(Arc::from), entry.origin));
                    let call = entry.call_file.and_then(|file| place(&files, file, entry.call_line));
                    for (low, high) in self.ranges(module, &entry, base)? {
                        let Some((low, high)) = module.address(low).zip(module.address(high)) else { continue };
                        self.table.scopes.push(Scope { code: low..high, name: None, call: call.clone(), around: None });
                        functions.scopes.push(offset);
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Pays for the table at the start of `bytes` before gimli reads it.
    fn abbreviations(&mut self, bytes: &[u8]) -> Option<gimli::Abbreviations> {
        let mut rest = Bytes::new(bytes, LittleEndian);
        while rest.read_uleb128().ok()? != 0 {
            self.pay(2 * SCOPE)?;
            rest.read_uleb128().and_then(|_tag| rest.skip(1)).ok()?;
            loop {
                self.pay(4)?;
                match (rest.read_uleb128().ok()?, rest.read_uleb128().ok()?) {
                    (0, 0) => break,
                    (_, form) if form == u64::from(gimli::DW_FORM_implicit_const.0) => return None,
                    _ => {}
                }
            }
        }
        let table = gimli::DebugAbbrev::new(&bytes[..bytes.len() - rest.len()], LittleEndian);
        table.abbreviations(gimli::DebugAbbrevOffset(0)).ok()
    }

    fn ranges(&mut self, module: &Module, entry: &Entry, mut base: u64) -> Option<Vec<(u64, u64)>> {
        let Some(at) = entry.ranges else {
            return Some(match (entry.low, entry.high) {
                (Some(low), Some(Value::Addr(high))) => vec![(low, high)],
                (Some(low), Some(Value::Udata(length))) => vec![(low, low.saturating_add(length))],
                _ => Vec::new(),
            });
        };
        let (mut list, mut ranges) = (Bytes::new(module.ranges.get(at..)?, LittleEndian), Vec::new());
        loop {
            self.pay(SCOPE)?;
            match (list.read_u32().ok()?, list.read_u32().ok()?) {
                (0, 0) => return Some(ranges),
                (u32::MAX, address) => base = address.into(),
                (low, high) => ranges.push((base.saturating_add(low.into()), base.saturating_add(high.into()))),
            }
        }
    }

    /// Adds the rows of one line program, and gives its files.
    fn lines(&mut self, module: &Module, at: usize, folder: &str) -> Option<Vec<Arc<str>>> {
        let mut start = Bytes::new(module.lines.get(at..)?, LittleEndian);
        let (length, version, header) = (start.read_u32().ok()?, start.read_u16().ok()?, start.read_u32().ok()?);
        if version > 4 {
            return None;
        }
        self.pay((length as usize).saturating_add(header as usize).saturating_mul(4))?;
        let section = gimli::DebugLine::new(module.lines, LittleEndian);
        let program = section.program(gimli::DebugLineOffset(at), 4, None, None).ok()?;
        let mut files = Vec::new();
        for file in program.header().file_names() {
            let mut path = folder.to_owned();
            for part in file.directory(program.header()).into_iter().chain([file.path_name()]) {
                let part = self.text(module, part)?;
                path = if part.starts_with('/') || path.is_empty() { part } else { format!("{path}/{part}") };
            }
            self.pay(ROW + path.len() / 4)?;
            files.push(path.into());
        }
        let mut rows = program.rows();
        while let Ok(Some((_, row))) = rows.next_row() {
            let Some(address) = module.address(row.address()) else { continue };
            self.pay(ROW)?;
            let line = row.line().filter(|_| !row.end_sequence()).map_or(0, |line| line.get() as u32);
            self.table.rows.push((address, place(&files, row.file_index(), line)));
        }
        Some(files)
    }

    fn text(&mut self, module: &Module, value: Value<Bytes>) -> Option<String> {
        let bytes = match value {
            Value::String(bytes) => bytes.slice(),
            Value::DebugStrRef(at) => module.strings.get(at.0..)?,
            _ => return None,
        };
        let bytes = bytes[..bytes.len().min(LONGEST_TEXT)].split(|&byte| byte == 0).next()?;
        let text = String::from_utf8_lossy(bytes);
        self.pay(1 + text.len() / 4).map(|()| text.into())
    }
}

impl<'a> Entry<'a> {
    /// `unit` is the offset of the entry's unit.
    fn add(&mut self, attribute: gimli::DwAt, value: Value<Bytes<'a>>, unit: usize) {
        match (attribute, value) {
            (gimli::DW_AT_linkage_name, _) => self.name = Some(value),
            (gimli::DW_AT_name, _) => self.name = self.name.or(Some(value)),
            (gimli::DW_AT_comp_dir, _) => self.folder = Some(value),
            (gimli::DW_AT_abstract_origin | gimli::DW_AT_specification, _) => {
                self.origin = match value {
                    Value::UnitRef(at) => unit.checked_add(at.0),
                    Value::DebugInfoRef(at) => Some(at.0),
                    _ => None,
                }
            }
            (gimli::DW_AT_stmt_list, Value::DebugLineRef(at)) => self.lines = Some(at.0),
            (gimli::DW_AT_ranges, Value::RangeListsRef(at)) => self.ranges = Some(at.0),
            (gimli::DW_AT_low_pc, Value::Addr(address)) => self.low = Some(address),
            (gimli::DW_AT_high_pc, _) => self.high = Some(value),
            (gimli::DW_AT_call_file, Value::FileIndex(file)) => self.call_file = Some(file),
            (gimli::DW_AT_call_line, Value::Udata(line)) => self.call_line = line as u32,
            _ => {}
        }
    }
}

/// Files count from 1. Line 0 is code that belongs to no one line.
fn place(files: &[Arc<str>], file: u64, line: u32) -> Option<Place> {
    let file = files.get(usize::try_from(file).ok()?.checked_sub(1)?)?;
    (line > 0).then(|| Place { file: file.clone(), line })
}
