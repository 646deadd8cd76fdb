//! Components from WebAssembly text, for what Rust cannot say.

use stepwell::Component;
use wit_component::{ComponentEncoder, StringEncoding};

/// A guest with one step, `only`, from `StartEvent` to `StopEvent`. Each field is text to put in its place.
#[derive(Default)]
pub struct Wat<'a> {
    /// The first items of the module, such as imports.
    pub head: &'a str,
    pub items: &'a str,
    pub in_run: &'a str,
    /// `cabi_realloc` is called only to pass arguments to `run`.
    pub in_realloc: &'a str,
    /// A replacement to make in the WIT and in the module.
    pub replace: Option<(&'a str, &'a str)>,
}

fn words(words: &[u32]) -> String {
    words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| format!("\\{byte:02x}")).collect()
}

impl Wat<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let Self { head, items, in_run, in_realloc, replace } = self;
        // The texts are at 0: `only` is (0, 4), `StartEvent` (4, 10), `StopEvent` (14, 9) and `{}` (23, 2).
        let kinds = words(&[4, 10, 14, 9]);
        let step = words(&[0, 4, 0, 0, 0, 100, 1, 108, 1, 0, 0, 0, 0, 23, 2]);
        let (description, output) = (words(&[0, 200, 1, 0, 0, 23, 2]), words(&[0, 1, 14, 9, 23, 2]));
        let module = format!(
            r#"(module {head}
                (memory (export "memory") 1)
                (global $free (mut i32) (i32.const 1024))
                (data (i32.const 0) "onlyStartEventStopEvent{{}}")
                (data (i32.const 100) "{kinds}") (data (i32.const 200) "{step}")
                (data (i32.const 300) "{description}") (data (i32.const 400) "{output}")
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) {in_realloc}
                    (global.set $free (i32.add (global.get $free) (i32.const 256))) (global.get $free))
                (func (export "stepwell:step/handler@0.1.0#describe") (result i32) (i32.const 300))
                (func (export "stepwell:step/handler@0.1.0#run") (param i32 i32 i32 i32) (result i32) {in_run}
                    (i32.const 400))
                {items})"#
        );
        let replaced = |text: &str| replace.map_or(text.into(), |(from, to)| text.replace(from, to));
        let mut wit = wit_parser::Resolve::new();
        let package = wit.push_str("step.wit", &replaced(include_str!("../../../wit/step.wit"))).unwrap();
        let world = wit.select_world(&[package], None).unwrap();
        let mut module = wat::parse_str(replaced(&module)).unwrap();
        wit_component::embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8).unwrap();
        ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
    }

    pub fn component(&self) -> Component {
        Component::from_bytes(self.bytes())
    }
}

pub const SPIN: &str = "(loop $spin (br $spin))";
