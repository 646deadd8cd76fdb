use stepwell_sdk::prelude::*;

#[event(start)]
struct Measure {
    text: String,
}

#[event]
struct Word {
    text: String,
}

#[event]
struct Measured {
    letters: usize,
}

#[event(stop)]
struct Total {
    words: usize,
    letters: usize,
}

/// A list fans out: each word gets a call of its own.
#[step]
fn split(start: Measure) -> Vec<Word> {
    start.text.split_whitespace().map(|text| Word { text: text.into() }).collect()
}

#[step]
fn measure(ctx: &mut Context, word: Word) -> Result<Measured> {
    ctx.add("words", 1)?;
    Ok(Measured { letters: word.text.chars().count() })
}

/// A list joins, once every word is done.
#[step]
fn total(ctx: &mut Context, all: Vec<Measured>) -> Result<Total> {
    Ok(Total { words: ctx.get("words")?.unwrap_or(0), letters: all.iter().map(|word| word.letters).sum() })
}

export_steps!(split, measure, total);

#[test]
fn a_word_is_measured_and_counted() {
    let mut ctx = TestContext::new();
    assert_eq!(measure(&mut ctx, Word { text: "three".into() }).unwrap().letters, 5);
    assert_eq!(ctx.state(), &json!({ "words": 1 }));
}
