//! Files that are not components of steps, or not sound ones.

use insta::assert_snapshot;

use super::wat::Wat;
use super::*;

async fn refused(bytes: impl Into<Vec<u8>>) -> String {
    refusal(&engine().build().unwrap(), Component::from_bytes(bytes.into())).await
}

#[tokio::test]
async fn what_is_not_a_component_is_told_apart() {
    assert_snapshot!(refused("").await, @"component `main` is not WebAssembly. Give a component that was built for `wasm32-wasip2`");
    assert_snapshot!(refused(::wat::parse_str("(module)").unwrap()).await, @"component `main` is a core WebAssembly module, not a component. Build it for `wasm32-wasip2`");
    assert_snapshot!(refused(::wat::parse_str("(component)").unwrap()).await, @"component `main` has no steps: it does not export `stepwell:step/handler@0.1.0`. In Rust, add `export_steps!` to a `cdylib` crate");
}

#[tokio::test]
async fn precompiled_code_is_never_taken_as_input() {
    let compiler = wasmtime::Engine::default();
    assert_snapshot!(refused(compiler.precompile_component(&Wat::default().bytes()).unwrap()).await, @"component `main` is native or precompiled code, which cannot be sandboxed. Give the `.wasm` component itself");
}

#[tokio::test]
async fn a_component_that_is_cut_short_anywhere_is_refused() {
    let (engine, whole) = (engine().no_cache().build().unwrap(), Wat::default().bytes());
    assert_snapshot!(refused(&whole[..whole.len() / 2]).await, @"component `main` is damaged, cut short or uses what the sandbox does not allow: unexpected end-of-file (at offset 0x5b2). Build it again");
    // Only a last custom section can go whole without harm.
    for length in (0..whole.len() - 100).step_by(7) {
        assert!(engine.load(Component::from_bytes(&whole[..length])).await.is_err(), "{length}");
    }
}

#[tokio::test]
async fn another_version_of_the_contract_is_named() {
    assert_snapshot!(refused(Wat { replace: Some(("@0.1.0", "@0.2.0")), ..Wat::default() }.bytes()).await, @"component `main` was built for `stepwell:step/handler@0.2.0`, but this host speaks `stepwell:step/handler@0.1.0`. Build it with the SDK of this release");
}

#[tokio::test]
async fn an_import_that_the_host_lacks_is_named() {
    let replace = Some(("import context;", "import context; import launch: func();"));
    let head = r#"(import "$root" "launch" (func $launch))"#;
    assert_snapshot!(refused(Wat { head, in_run: "(call $launch)", replace, ..Wat::default() }.bytes()).await, @"component `main` imports what this host does not provide: component imports function `launch`, but a matching implementation was not found in the linker: function implementation is missing. A step may use only WASI 0.2 and `stepwell:step`");
}

#[tokio::test]
async fn threads_relaxed_simd_exceptions_and_collected_types_are_off() {
    let relaxed = "(drop (i32x4.relaxed_trunc_f32x4_s (v128.const i32x4 0 0 0 0)))";
    let items = ["(memory 1 1 shared)", "(tag)", "(type (struct))"].map(|items| Wat { items, ..Wat::default() });
    for guest in items.into_iter().chain([Wat { in_run: relaxed, ..Wat::default() }]) {
        assert!(refused(guest.bytes()).await.contains("uses what the sandbox does not allow"));
    }
}

#[tokio::test]
async fn a_component_is_bounded_in_size() {
    let bytes = Wat::default().bytes();
    let load = async |limit| {
        engine().limit(Limit::ComponentSize, limit).build().unwrap().load(Component::from_bytes(bytes.clone())).await
    };
    assert!(load(bytes.len() as u64).await.is_ok());
    assert!(load(bytes.len() as u64 - 1).await.is_err());
    assert_snapshot!(load(KIB).await.unwrap_err(), @"component `main` is too large; the limit `component_size` is 1 KiB. Raise it with `--limit component_size=2KiB`");
}

#[tokio::test]
async fn a_small_file_that_would_multiply_is_refused_before_it_is_compiled() {
    let level = |n| {
        format!(
            "(component $c{n} (alias outer $top $c{} (component $inner)) {})",
            n - 1,
            "(instance (instantiate $inner))".repeat(10)
        )
    };
    let nested = format!(
        "(component $top (component $c0) {} (instance (instantiate $c12)))",
        (1..=12).map(level).collect::<String>()
    );
    assert_snapshot!(refused(::wat::parse_str(nested).unwrap()).await, @"component `main` is too complex: it has more than 50000 instances and links between them. Split it into several components");
    assert_snapshot!(refused(::wat::parse_str(r#"(component (import "c" (component)))"#).unwrap()).await, @"component `main` is too complex: it passes components to other components. Split it into several components");
    let locals = format!("(func (local {}))", "i32 ".repeat(40_000)).repeat(251);
    assert_snapshot!(refused(::wat::parse_str(format!("(component (core module {locals}))")).unwrap()).await, @"component `main` is too complex: it has more than 10000000 local variables. Split it into several components");
}

#[tokio::test]
async fn types_that_nest_deeply_are_refused_without_overflowing_the_hosts_stack() {
    // One type section, whose length takes three bytes, with an instance type in an instance type in…
    let nested = |levels: usize| {
        let section = [&b"\x01"[..], &b"\x42\x01\x01".repeat(levels - 1), b"\x42\x00"].concat();
        let length = [section.len() as u8 | 0x80, (section.len() >> 7) as u8 | 0x80, (section.len() >> 14) as u8];
        [&b"\0asm\x0d\0\x01\0\x07"[..], &length, &section].concat()
    };
    assert!(refused(nested(8)).await.contains("has no steps"));
    assert_snapshot!(refused(nested(9)).await, @"component `main` is too complex: it has more than 8 levels of nesting. Split it into several components");
    assert_eq!(refused(nested(200_000)).await, refused(nested(9)).await);
}

#[tokio::test]
async fn compiling_is_bounded_in_time() {
    let load = async |limit| {
        engine().no_cache().limit(Limit::CompileTimeout, limit).build().unwrap().load(alone("slow", unruly())).await
    };
    let message = load(1).await.unwrap_err().to_string();
    assert_snapshot!(message.split_once("`) ").unwrap().1, @"took too long to compile; the limit `compile_timeout` is 1ms. Raise it with `--limit compile_timeout=2ms`");
    assert!(load(600_000).await.is_ok());
}
