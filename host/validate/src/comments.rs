//! The comments by which a file speaks to its checks: `# stepwell-ignore: rule, other -- why`.

use std::collections::{BTreeMap, BTreeSet};

const MARK: &str = "stepwell-";
const OPENERS: [&str; 6] = ["#", "//", "/*", "<!--", ";", "--"];

pub struct Comment<'a> {
    line: u32,
    is_alone: bool,
    /// From the mark to the end of its line.
    text: &'a str,
    pub rules: Vec<&'a str>,
}

/// Each comment `stepwell-WORD`.
pub fn comments<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Comment<'a>> {
    (1..).zip(text.lines()).filter_map(move |(number, line)| {
        let opened =
            |(at, _)| Some((at, OPENERS.iter().find_map(|opener| line[..at].trim_end().strip_suffix(opener))?));
        let (at, code) = line.match_indices(MARK).find_map(opened)?;
        let after = line[at + MARK.len()..].strip_prefix(word)?.trim_end_matches(['*', '/', '-', '>', ' ']);
        let after = after.split(" -- ").next()?.trim();
        let rules = match after.strip_prefix(':') {
            Some(list) => names(list),
            // Other words may be a misspelt list, which must not come to mean every rule.
            None => after.is_empty().then(Vec::new)?,
        };
        Some(Comment { line: number, is_alone: code.trim().is_empty(), text: &line[at..], rules })
    })
}

/// Names with commas between them. Prose that follows the first is a reason, and none of its words is a rule.
fn names(list: &str) -> Vec<&str> {
    let words = list.split(',').map(str::trim).take_while(|part| !part.contains(char::is_whitespace));
    match words.collect::<Vec<_>>() {
        names if names.is_empty() => vec![list.split_whitespace().next().unwrap_or_default()],
        names => names,
    }
}

/// As much of a text as reads the same in a file and in JSON.
fn plain(text: &str) -> &str {
    text[..text.floor_char_boundary(200)].split(['"', '\'', '\\', '\t']).next().unwrap_or_default().trim_end()
}

/// The rules that a file's comments turn off, by line. Line 0 is the whole file, and `None` is every rule.
#[derive(Default)]
pub struct Ignored<'a>(BTreeMap<u32, BTreeSet<Option<&'a str>>>);

impl<'a> Ignored<'a> {
    /// What looks like a comment but is also in the file's `data` is part of a string.
    pub fn of(text: &'a str, data: impl Iterator<Item = &'a str>) -> Self {
        let mut ignored = Self::default();
        if !text.contains("stepwell-ignore") {
            return ignored;
        }
        let strings: BTreeSet<_> =
            data.flat_map(|json| json.match_indices(MARK).map(|(at, _)| plain(&json[at..]))).collect();
        let is_real = |comment: &Comment| {
            let text = plain(comment.text);
            !strings.range(text..).next().is_some_and(|string| string.starts_with(text))
        };
        comments(text, "ignore-file").filter(is_real).for_each(|comment| ignored.add(0, comment.rules));
        // A comment that is alone on its line is about the next line that is not a comment.
        let is_comment = |line: &str| !line.starts_with("---") && OPENERS.iter().any(|opener| line.starts_with(opener));
        let mut code =
            (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !is_comment(line)).peekable();
        for Comment { line, is_alone, rules, .. } in comments(text, "ignore").filter(is_real) {
            while code.next_if(|(number, _)| *number <= line).is_some() {}
            ignored.add(if is_alone { code.peek().map_or(line, |(number, _)| *number) } else { line }, rules);
        }
        ignored
    }

    fn add(&mut self, line: u32, rules: Vec<&'a str>) {
        let all = rules.is_empty().then_some(None);
        self.0.entry(line).or_default().extend(rules.into_iter().map(Some).chain(all));
    }

    pub fn covers(&self, line: Option<u32>, rule: &str) -> bool {
        let mut lists = [Some(0), line].into_iter().filter_map(|line| self.0.get(&line?));
        lists.any(|rules| rules.contains(&None) || rules.contains(&Some(rule)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, data: &str, rule: &str) -> Vec<u32> {
        let ignored = Ignored::of(text, [data].into_iter());
        (1..=text.lines().count() as u32).filter(|&line| ignored.covers(Some(line), rule)).collect()
    }

    #[test]
    fn a_comment_covers_its_own_line_or_the_next_one_with_code() {
        let text = "a: 1 # stepwell-ignore: y, x -- z, stepwell-ci\n# stepwell-ignore: x as it must\n\n# why\nb: 2\nc: 3 /* stepwell-ignore */";
        assert_eq!(["x", "y", "z"].map(|rule| lines(text, "", rule)), [vec![1, 5, 6], vec![1, 6], vec![6]]);
        assert_eq!(lines("a\n// stepwell-ignore-file: x", "", "x"), [1, 2]);
    }

    #[test]
    fn what_is_not_clearly_a_comment_about_a_rule_covers_nothing() {
        for text in
            ["d: stepwell-ignore", "e # stepwell-ignore x", "f # stepwell-ignore:", "g # stepwell-ignore: y, x is fine"]
        {
            assert!(lines(text, "", "x").is_empty(), "{text}");
        }
        assert_eq!(lines("# stepwell-ignore\n---\na: 1", "", "x"), [2]);
        assert!(
            lines("a: |\n  # stepwell-ignore-file\nb: 1", r##"{"a":"# stepwell-ignore-file\n","b":1}"##, "x")
                .is_empty()
        );
    }
}
