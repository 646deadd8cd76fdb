//! The comments by which a file speaks to its checks: `# stepwell-ignore: rule, other`.

use std::collections::BTreeMap;

const OPENERS: [&str; 6] = ["#", "//", "/*", "<!--", ";", "--"];

/// Each comment `stepwell-WORD`: its line, whether it is alone on that, and the rules that it names.
pub fn comments<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = (u32, bool, Vec<&'a str>)> {
    (1..).zip(text.lines()).filter_map(move |(number, line)| {
        let (before, after) = line.rsplit_once("stepwell-")?;
        let code = OPENERS.iter().find_map(|opener| before.trim_end().strip_suffix(opener))?;
        let after = after.strip_prefix(word)?.trim_end_matches(['*', '/', '-', '>', ' ']);
        let rules = match after.trim_start().strip_prefix(':') {
            Some(list) => names(list),
            // Other words may be a misspelt list, which must not come to mean every rule.
            None => after.trim().is_empty().then(Vec::new)?,
        };
        Some((number, code.trim().is_empty(), rules))
    })
}

/// Names with commas between them. What follows the last is the writer's reason.
fn names(list: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for part in list.split(',') {
        let mut words = part.split_whitespace();
        names.push(words.next().unwrap_or_default());
        if words.next().is_some() {
            break;
        }
    }
    names
}

/// The rules that a file's comments turn off, by line. Line 0 is the whole file, and no rules means all.
#[derive(Default)]
pub struct Ignored<'a>(BTreeMap<u32, Vec<Option<&'a str>>>);

impl<'a> Ignored<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut ignored = Self::default();
        if text.contains("stepwell-ignore") {
            comments(text, "ignore-file").for_each(|(_, _, rules)| ignored.add(0, rules));
            // A comment that is alone on its line is about the next line that is not a comment.
            let is_code = |line: &str| !OPENERS.iter().any(|opener| line.trim_start().starts_with(opener));
            let mut code =
                (1..).zip(text.lines()).filter(|(_, line)| is_code(line) && !line.trim().is_empty()).peekable();
            for (line, is_alone, rules) in comments(text, "ignore") {
                while code.next_if(|(number, _)| *number <= line).is_some() {}
                ignored.add(if is_alone { code.peek().map_or(line, |(number, _)| *number) } else { line }, rules);
            }
            ignored.0.values_mut().for_each(|rules| rules.sort_unstable());
        }
        ignored
    }

    fn add(&mut self, line: u32, rules: Vec<&'a str>) {
        let all = rules.is_empty().then_some(None);
        self.0.entry(line).or_default().extend(rules.into_iter().map(Some).chain(all));
    }

    pub fn covers(&self, line: Option<u32>, rule: &str) -> bool {
        let mut lists = [Some(0), line].into_iter().filter_map(|line| self.0.get(&line?));
        lists.any(|rules| rules[0].is_none() || rules.binary_search(&Some(rule)).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_covers_its_own_line_or_the_next_one_with_code() {
        let text = "a: 1 # stepwell-ignore: x, y because, z\n# stepwell-ignore: x\n\n# why\nb: 2\nc: 3 /* stepwell-ignore */\n\
                    d: stepwell-ignore\ne: 5 # stepwell-ignore x\nf: 6 # stepwell-ignore:\n// stepwell-ignore-file: w";
        let ignored = Ignored::of(text);
        let lines = |rule| (1..=9).filter(|&line| ignored.covers(Some(line), rule)).collect::<Vec<_>>();
        assert_eq!([lines("x"), lines("y"), lines("z")], [vec![1, 5, 6], vec![1, 6], vec![6]]);
        assert!(ignored.covers(None, "w") && !ignored.covers(None, "x"));
    }
}
