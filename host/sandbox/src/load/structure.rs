//! Bounds a component before it is compiled: compiling has no fuel, and nesting can multiply a small file.

use wasmparser::{BinaryReader, ComponentInstance, ComponentType, Encoding, InstanceTypeDeclaration, Parser, Payload};

use super::LoadError;

const MOST_NESTING: usize = 8;
/// Instances, aliases, imports, exports and lifted or lowered functions, once nested instantiation is spelt out.
const MOST_ITEMS: u64 = 50_000;
const MOST_FUNCTIONS: u64 = 200_000;
const MOST_FUNCTION_BYTES: u64 = 2 << 20;
/// A few bytes can declare thousands.
const MOST_LOCALS: u64 = 10_000_000;

/// Tags in the binary format.
const COMPONENT_TYPE: u8 = 0x41;
const INSTANCE_TYPE: u8 = 0x42;
const TYPE_MEMBER: u8 = 0x01;

const NATIVE: [&[u8]; 3] = [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe"];

pub fn check(bytes: &[u8]) -> Result<(), LoadError> {
    match bytes {
        _ if Parser::is_component(bytes) => {}
        _ if Parser::is_core_wasm(bytes) => return Err(LoadError::CoreModule),
        _ if NATIVE.iter().any(|magic| bytes.starts_with(magic)) => return Err(LoadError::Native),
        _ => return Err(LoadError::NotWasm),
    }
    let mut tally = Tally::default();
    Parser::new(0).parse_all(bytes).try_for_each(|payload| tally.add(payload?, bytes))
}

impl From<wasmparser::BinaryReaderError> for LoadError {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Invalid(super::shorten(&error.to_string()))
    }
}

#[derive(Default)]
struct Tally {
    /// The items of each component that is open around this point, and `None` for a core module.
    open: Vec<Option<u64>>,
    /// The most items in any component that has ended. One that is instantiated is one of those.
    largest: u64,
    functions: u64,
    locals: u64,
}

impl Tally {
    fn add(&mut self, payload: Payload, bytes: &[u8]) -> Result<(), LoadError> {
        let mut items = 0;
        match payload {
            Payload::Version { encoding, .. } => self.open.push((encoding == Encoding::Component).then_some(0)),
            Payload::End(_) => self.largest = self.largest.max(self.open.pop().flatten().unwrap_or(0)),
            Payload::InstanceSection(section) => items = section.count().into(),
            Payload::ComponentAliasSection(section) => items = section.count().into(),
            Payload::ComponentCanonicalSection(section) => items = section.count().into(),
            Payload::ComponentImportSection(section) => items = section.count().into(),
            Payload::ComponentExportSection(section) => items = section.count().into(),
            Payload::ComponentInstanceSection(section) => {
                for instance in section {
                    items += 1 + if let ComponentInstance::Instantiate { .. } = instance? { self.largest } else { 0 };
                }
            }
            Payload::ComponentTypeSection(section) => {
                let range = section.range();
                let cut_short = || LoadError::Invalid("unexpected end-of-file".into());
                let mut reader = BinaryReader::new(bytes.get(range.clone()).ok_or_else(cut_short)?, range.start);
                for _ in 0..reader.read_var_u32()? {
                    check_type(&mut reader, 1)?;
                }
            }
            Payload::CodeSectionEntry(body) => {
                self.functions += 1;
                for locals in body.get_locals_reader()? {
                    self.locals += u64::from(locals?.0);
                }
                at_most(body.range().len() as u64, MOST_FUNCTION_BYTES, "bytes in one function")?;
            }
            _ => {}
        }
        if let Some(Some(total)) = self.open.last_mut() {
            *total += items;
            at_most(*total, MOST_ITEMS, "instances and links between them")?;
        }
        at_most(self.open.len() as u64, MOST_NESTING as u64, "levels of nesting")?;
        at_most(self.functions, MOST_FUNCTIONS, "functions")?;
        at_most(self.locals, MOST_LOCALS, "local variables")
    }
}

/// Reads past one type. wasmparser recurses through nested types with no bound, so it is given only those that are flat.
fn check_type(reader: &mut BinaryReader, level: u64) -> Result<(), LoadError> {
    match reader.clone().read_u8()? {
        // Only by such a type can a component be passed to another, which `largest` does not allow for.
        COMPONENT_TYPE => return Err(LoadError::TooComplex("it passes components to other components".into())),
        INSTANCE_TYPE => {
            at_most(level, MOST_NESTING as u64, "levels of nesting")?;
            reader.read_u8()?;
            for _ in 0..reader.read_var_u32()? {
                if reader.clone().read_u8()? == TYPE_MEMBER {
                    reader.read_u8()?;
                    check_type(reader, level + 1)?;
                } else {
                    reader.read::<InstanceTypeDeclaration>()?;
                }
            }
        }
        _ => drop(reader.read::<ComponentType>()?),
    }
    Ok(())
}

fn at_most(count: u64, most: u64, what: &str) -> Result<(), LoadError> {
    if count > most { Err(LoadError::TooComplex(format!("it has more than {most} {what}"))) } else { Ok(()) }
}
