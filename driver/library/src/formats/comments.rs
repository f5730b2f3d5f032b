//! The comments that a file keeps when `-o` replaces its program.

use super::with_line_feeds;

/// How a format writes comments.
pub(super) struct Syntax {
    /// What starts a comment that runs to the end of its line. The first is the usual one.
    line: &'static [&'static str],
    /// What opens and closes a block comment.
    block: Option<[&'static str; 2]>,
    blocks_nest: bool,
}

pub(super) const QUAD: Syntax = Syntax { line: &["#", "//"], block: Some(["/*", "*/"]), blocks_nest: false };
pub(super) const BRIL: Syntax = Syntax { line: &["#"], block: None, blocks_nest: false };
pub(super) const WAT: Syntax = Syntax { line: &[";;"], block: Some(["(;", ";)"]), blocks_nest: true };

/// The key and the value of `line`, if it is a directive such as `# RUN: opt`.
pub fn directive(line: &str) -> Option<(&str, &str)> {
    let comment = ["#", "//", ";;"].iter().find_map(|marker| line.trim_start().strip_prefix(marker))?;
    comment.trim_start().split_once(':').filter(|(key, _)| ["RUN", "ARGS", "INPUT", "OUTPUT"].contains(key))
}

/// The comments that lead `text`, followed by the directives from the rest of it. They all lead the new file,
/// so replacing that keeps them as they are.
pub(super) fn header(text: &str, syntax: &Syntax) -> String {
    let text = with_line_feeds(text);
    let mut rest = text.as_str();
    while let Some(after) = syntax.skip_comment(rest.trim_start()) {
        rest = after;
    }
    let leading = &text[..text.len() - rest.len()];
    let mut header = if leading.is_empty() { String::new() } else { format!("{leading}\n") };
    for (key, value) in rest.lines().filter_map(directive) {
        header += &format!("{} {key}:{value}\n", syntax.line[0]);
    }
    let ends_in_blank_line = rest.lines().take(2).filter(|line| line.trim().is_empty()).count() == 2;
    if !header.is_empty() && ends_in_blank_line { header + "\n" } else { header }
}

impl Syntax {
    /// What follows the comment that `text` starts with, if it starts with one.
    fn skip_comment<'t>(&self, text: &'t str) -> Option<&'t str> {
        if self.line.iter().any(|marker| text.starts_with(marker)) {
            return Some(&text[text.find('\n').unwrap_or(text.len())..]);
        }
        let [open, close] = self.block?;
        let (mut rest, mut depth) = (text.strip_prefix(open)?, 1);
        while depth > 0 {
            (rest, depth) = match (rest.strip_prefix(close), rest.strip_prefix(open)) {
                (Some(after), _) => (after, depth - 1),
                (_, Some(after)) if self.blocks_nest => (after, depth + 1),
                _ => (&rest[rest.chars().next()?.len_utf8()..], depth),
            };
        }
        Some(rest)
    }
}
