use stepwell_documents::Format::{Hcl, Json, Toml, Yaml};
use stepwell_documents::ReadError::{TooDeep, TooLarge};
use stepwell_documents::{Bounds, File, Format};

use crate::{BOUNDS, fault, read};

fn nest(open: &str, inside: &str, close: &str, levels: usize) -> String {
    [&open.repeat(levels), inside, &close.repeat(levels)].concat()
}

/// Files whose data has this many levels.
fn nested(levels: usize) -> Vec<(Format, String)> {
    let inner = levels - 1;
    vec![
        (Json, nest("[", "", "]", levels)),
        (Json, nest("{\"a\":", "1", "}", levels)),
        (Yaml, nest("[", "", "]", levels)),
        (Yaml, nest("- ", "1", "", levels)),
        (Toml, nest("a.", "a = 1", "", inner)),
        (Toml, format!("[{}]", nest("a.", "a", "", inner - 1))),
        (Toml, format!("a = {}", nest("[", "", "]", inner))),
        (Toml, format!("a = {}", nest("{a = ", "1", "}", inner))),
        (Hcl, format!("a = {}", nest("[", "", "]", inner))),
        (Hcl, format!("a = {}", nest("{a = ", "1", "}", inner))),
        (Hcl, nest("a ", "{}", "", inner - 1)),
    ]
}

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn depth_is_bounded_exactly_in_every_format() {
    on_a_small_stack(|| {
        for (format, text) in nested(117) {
            assert_eq!(read(format, &text).err(), None, "{text}");
        }
        for (format, text) in [118, 201, 100_000].into_iter().flat_map(nested) {
            assert_eq!(read(format, &text).err(), Some(TooDeep), "{format:?} {text:.20}");
        }
    });
}

#[test]
fn expressions_of_any_depth_or_length_do_not_overflow_the_stack() {
    on_a_small_stack(|| {
        for (open, close) in [("(", ")"), ("f(", ")"), ("\"${", "}\""), ("a ? ", " : b"), ("a[", "]")] {
            assert_eq!(read(Hcl, format!("a = {}", nest(open, "1", close, 100_000))).err(), Some(TooDeep));
        }
        for link in ["1 + ", "!", "a ? b : ", "a."] {
            read(Hcl, format!("a = {}", nest(link, "z", "", 100_000))).unwrap();
        }
        assert_eq!(read(Hcl, "a {\n".repeat(100_000)).err(), Some(TooDeep));
    });
}

#[test]
fn size_is_bounded_exactly_over_all_documents_with_aliases_expanded() {
    let read = |size| File::read(b"[&a {b: c}, *a, {<<: *a}]\n--- 1", Yaml, Bounds { size, ..BOUNDS }).err();
    assert_eq!((read(32), read(31)), (None, Some(TooLarge)));
}

fn chain(first: &str, link: &str, links: usize) -> String {
    let link = |index: usize| format!("- &a{} {}\n", index + 1, link.replace('*', &format!("*a{index}")));
    format!("- &a0 {first}\n{}", (0..links).map(link).collect::<String>())
}

#[test]
fn aliases_count_towards_the_depth() {
    assert_eq!(read(Yaml, chain("x", "[*]", 116)).err(), None);
    assert_eq!(read(Yaml, chain("x", "[*]", 117)).err(), Some(TooDeep));
}

#[test]
fn bombs_are_refused() {
    let wide = format!("{{{}}}", (0..5000).map(|key| format!("k{key}: 0,")).collect::<String>());
    let bombs = [
        chain("x", "[*, *, *, *]", 60),
        chain("{a: 1}", "{<<: *, a: *, b: *}", 60),
        chain("[x]", "{* : 1}", 60),
        chain(&wide, "{<<: *}", 5000),
        format!("- &a {}\n- {{{}}}", "k".repeat(100_000), "*a : 1,".repeat(10_000)),
    ];
    for bomb in bombs {
        assert_eq!(read(Yaml, &bomb).err(), Some(TooLarge), "{bomb:.40}");
    }
    let copies = nest("[", &"x".repeat(100_000), "][0]", 100);
    assert_eq!(read(Hcl, format!("a = {copies}")).err(), Some(TooLarge));
}

#[test]
fn a_message_does_not_quote_all_of_a_huge_key() {
    assert!(fault(Toml, format!("{0} = 1\n{0} = 2", "k".repeat(100_000))).len() < 400);
}
