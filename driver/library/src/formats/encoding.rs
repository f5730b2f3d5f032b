//! Text files as they are saved: their encodings and their line ends.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quad_ir::{Diagnostic, Position};

use crate::{Error, Result};

/// The encoding that a file's byte-order mark names, if it has one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark(Option<&'static Encoding>);

/// The text of the file `name`.
pub(crate) fn decode(name: &str, bytes: Vec<u8>) -> Result<(String, Mark)> {
    let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
    if is_malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let error = Diagnostic::error(format!("this is not {} text", encoding.name()))
            .at(Position::after(before))
            .with_hint("save the file as UTF-8, or name its format with `--from`");
        return Err(Error::in_file(name, Some(&text), vec![error]));
    }
    Ok(match Encoding::for_bom(&bytes) {
        Some(_) => (text.into_owned(), Mark(Some(encoding))),
        // Such a file is its own text, and needs no copy.
        None => (String::from_utf8(bytes).expect("it has just been decoded"), Mark(None)),
    })
}

impl Mark {
    /// A file with this mark that holds `text`, with `line_end` after each line.
    pub(crate) fn encode(self, text: &str, line_end: &str) -> Vec<u8> {
        let mark = if self.0.is_some() { "\u{feff}" } else { "" };
        let text = mark.to_owned() + &with_line_feeds(text).replace('\n', line_end);
        match self.0 {
            Some(it) if it == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(it) if it == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}

/// What most lines of `text` end in.
pub(crate) fn line_end(text: &str) -> &'static str {
    let [both, returns, feeds] = ["\r\n", "\r", "\n"].map(|end| text.matches(end).count());
    let counts = [(returns - both, "\r"), (both, "\r\n"), (feeds - both, "\n")];
    counts.into_iter().max_by_key(|&(count, _)| count).map_or("\n", |(_, end)| end)
}

/// `text` with a line feed alone at the end of each line.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
