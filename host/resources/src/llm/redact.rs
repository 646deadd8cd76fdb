//! The engine hides a secret only where it is whole, so text must not be cut in the middle of one.

const LONGEST_EXCERPT: usize = 500;

/// The start of what a server said, for an error.
pub fn excerpt(text: &str, secrets: &[String]) -> String {
    stepwell::text::excerpt(hide(text.into(), secrets).trim(), LONGEST_EXCERPT)
}

/// Takes from `pending` all but an end that the next piece of a stream could turn into a secret.
pub fn release(pending: &mut String, secrets: &[String]) -> String {
    let mut text = hide(std::mem::take(pending), secrets);
    let begun =
        |secret: &String| (1..secret.len()).rev().find(|&n| secret.get(..n).is_some_and(|start| text.ends_with(start)));
    let held = secrets.iter().filter_map(begun).max().unwrap_or(0);
    *pending = text.split_off(text.len() - held);
    text
}

fn hide(text: String, secrets: &[String]) -> String {
    secrets.iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
}
