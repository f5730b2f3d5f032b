//! Keeping users' text from being taken for commands to a terminal.

use std::borrow::Cow;

/// Whether `c` is a control character, or changes the direction or the lines of the text around it.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A name or a path on one line, with escapes as `.quad` text has them.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, &[], |c| c.escape_default().to_string())
}

/// As [`printable`], but lines and tabs stay.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'], |c| c.escape_default().to_string())
}

/// As [`printable_lines`], with JSON's escapes, so that if `text` is JSON it keeps its meaning.
pub fn printable_output(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'], |c| format!("\\u{:04x}", u32::from(c)))
}

fn escape<'t>(text: &'t str, kept: &[char], spell: fn(char) -> String) -> Cow<'t, str> {
    let is_escaped = |c: char| !matches!(c, ' '..='~') && is_unprintable(c) && !kept.contains(&c);
    if !text.contains(is_escaped) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_escaped(c) { escaped += &spell(c) } else { escaped.push(c) }
    }
    escaped.into()
}
