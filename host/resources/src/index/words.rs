//! Text as a sparse vector of BM25 weights. Qdrant multiplies in each term's IDF.
//!
//! Qdrant's own tokenizer is only in its engine, and keeps nothing of `aws_s3_bucket` but three common words.

use std::collections::BTreeMap;

use murmur3_32::Murmur3;
use qdrant_rust_stemmers::{Algorithm, Stemmer};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// In terms. It is fixed, because a document's weights are stored when it is written.
const USUAL_LENGTH: f32 = 128.0;
/// Longer ones are data, and are not worth stemming.
const LONGEST_STEMMED: usize = 64;
const MOST_QUERY_TERMS: usize = 1024;

/// IDF cannot tell that these say little while an index is small, or holds mostly code.
const FILLERS: [&str; 40] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "did", "do", "does", "for", "from", "how", "i", "in", "is",
    "it", "me", "my", "of", "on", "or", "s", "that", "the", "there", "this", "to", "was", "we", "what", "when",
    "where", "which", "who", "why", "with", "you",
];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Word,
    Filler,
    /// All of an identifier that has parts, or two characters of a script without spaces.
    Whole,
    Part,
}

pub fn of_document(text: &str) -> Value {
    let (mut counts, mut length) = (BTreeMap::<u32, f32>::new(), 0.0);
    for (term, role) in terms(text) {
        *counts.entry(term).or_default() += 1.0;
        length += f32::from(role != Role::Whole);
    }
    let damping = K1 * (1.0 - B + B * length / USUAL_LENGTH);
    counts.values_mut().for_each(|count| *count = *count * (K1 + 1.0) / (*count + damping));
    sparse(&counts)
}

/// Gives nothing if the text has no word.
pub fn of_query(text: &str) -> Option<Value> {
    let (terms, mut weights) = (terms(text), BTreeMap::<u32, f32>::new());
    let has_only_fillers = terms.iter().all(|&(_, role)| role == Role::Filler);
    for (term, role) in terms {
        let weight = match role {
            _ if weights.len() == MOST_QUERY_TERMS => break,
            Role::Filler if !has_only_fillers => continue,
            Role::Word | Role::Filler => 1.0,
            Role::Whole => 2.0,
            Role::Part => 0.5,
        };
        weights.entry(term).and_modify(|most| *most = most.max(weight)).or_insert(weight);
    }
    (!weights.is_empty()).then(|| sparse(&weights))
}

fn sparse(weights: &BTreeMap<u32, f32>) -> Value {
    json!({ "indices": Vec::from_iter(weights.keys()), "values": Vec::from_iter(weights.values()) })
}

fn terms(text: &str) -> Vec<(u32, Role)> {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let text: String =
        if text.is_ascii() { text.into() } else { text.nfkd().filter(|c| !is_accent(c)).nfc().collect() };
    let stemmer = Stemmer::create(Algorithm::English);
    let term = |word: &str| {
        let word = word.to_lowercase();
        Murmur3::hash(0, &*if word.len() > LONGEST_STEMMED { (&*word).into() } else { stemmer.stem(&word) })
    };
    let mut terms = Vec::new();
    for name in text.split(|c: char| is_unspaced(c) || !(c.is_alphanumeric() || c == '_' || c == '-')) {
        match &parts(name)[..] {
            [] => {}
            [word] if FILLERS.contains(&&*word.to_lowercase()) => terms.push((term(word), Role::Filler)),
            [word] => terms.push((term(word), Role::Word)),
            parts => {
                terms.push((term(&parts.concat()), Role::Whole));
                terms.extend(parts.iter().map(|part| (term(part), Role::Part)));
            }
        }
    }
    for run in text.split(|c| !is_unspaced(c)) {
        let run: Vec<char> = run.chars().collect();
        terms.extend(run.iter().map(|c| (term(&c.to_string()), Role::Part)));
        terms.extend(run.windows(2).map(|pair| (term(&String::from_iter(pair)), Role::Whole)));
    }
    terms
}

/// Of `snake_case`, `kebab-case` or `camelCase`.
fn parts(name: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in name.split(['_', '-']).filter(|piece| !piece.is_empty()) {
        let mut start = 0;
        for (before, (at, c)) in piece.chars().zip(piece.char_indices().skip(1)) {
            if before.is_lowercase() && c.is_uppercase() {
                parts.push(&piece[start..at]);
                start = at;
            }
        }
        parts.push(&piece[start..]);
    }
    parts
}

/// Thai, Lao, kana and Han have no spaces between words, and Hangul has none before a word's endings.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}
