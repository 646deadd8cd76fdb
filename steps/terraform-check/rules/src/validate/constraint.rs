//! Version constraints in Terraform's dialect, whose `~>` and bare versions differ from semver's.

/// A constraint that cannot be read, such as one for a pre-release, allows nothing.
pub(super) fn allows(constraint: &str, version: &str) -> bool {
    let Some((version, _)) = parse(version) else { return false };
    let mut clauses = constraint.split(',').map(str::trim).filter(|clause| !clause.is_empty());
    clauses.all(|clause| {
        let (operator, bound) = clause.split_at(clause.find(|c| !"<>=!~".contains(c)).unwrap_or(0));
        parse(bound).is_some_and(|(bound, given)| match operator {
            "" | "=" => version == bound,
            "!=" => version != bound,
            ">" => version > bound,
            ">=" => version >= bound,
            "<" => version < bound,
            "<=" => version <= bound,
            "~>" => version >= bound && version.starts_with(&bound[..given.max(2) - 1]),
            _ => false,
        })
    })
}

/// The three numbers of a version, and how many of them were written.
fn parse(text: &str) -> Option<([u64; 3], usize)> {
    let mut numbers = [0; 3];
    let mut given = 0;
    for part in text.trim().trim_start_matches('v').split('.') {
        *numbers.get_mut(given)? = part.parse().ok()?;
        given += 1;
    }
    Some((numbers, given))
}

#[cfg(test)]
mod tests {
    use super::allows;

    #[test]
    fn each_operator_is_tried_from_both_sides() {
        for allowed in
            ["", "6.46.0", "=6.46", "!= 6.1.0", "> 6.45.9", ">= 5, < 7", "<= 6.46", "~> 6", "~>6.1", "~> 6.46.0"]
        {
            assert!(allows(allowed, "6.46.0"), "{allowed}");
        }
        for refused in
            ["6", "!= 6.46.0", "> 6.46", ">= 5, < 6", "<= 6.45", "~> 5.0", "~> 6.47", "~> 6.1.0", "6.46.0-rc1"]
        {
            assert!(!allows(refused, "6.46.0"), "{refused}");
        }
    }
}
