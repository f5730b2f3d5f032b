//! Splits text into tokens. What word processors put in place of ASCII gives the same tokens as ASCII.

use super::words::{continues_name, starts_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Token {
    Name, Number, QuotedName, String, Char, LineComment, BlockComment, Newline,
    Equals, Becomes, Plus, Minus, Star, Slash, Percent, Ampersand, Pipe, Caret, AndAnd, OrOr, Shl, Shr, Ushr,
    Eq, Ne, Lt, Le, Gt, Ge, Bang, Tilde, Arrow, At, Comma, Colon, Semicolon, Dot, Question,
    OpenParen, CloseParen, OpenBracket, CloseBracket, OpenBrace, CloseBrace,
    Unknown,
    /// A word that is a keyword in some letter case. It may still be a name.
    Word(Word),
    /// A quotation or a comment that never ends.
    Unclosed,
    End,
}

/// The token that `rest` starts with, and its length. Of a comment or a quotation, this is only the opening.
#[inline(always)]
fn ascii_token(rest: &[u8]) -> (Token, usize) {
    use Token::*;
    match rest {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..] => (Name, word_end(rest, 1)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Number, number_length(rest)),
        [b'>', b'>', b'>', ..] => (Ushr, 3),
        [b'\r', b'\n', ..] => (Newline, 2),
        [b'/', b'/', ..] => (LineComment, 2),
        [b'/', b'*', ..] => (BlockComment, 2),
        [b':', b'=', ..] => (Becomes, 2),
        [b'&', b'&', ..] => (AndAnd, 2),
        [b'|', b'|', ..] => (OrOr, 2),
        [b'<', b'<', ..] => (Shl, 2),
        [b'>', b'>', ..] => (Shr, 2),
        [b'=', b'=', ..] => (Eq, 2),
        [b'!', b'=', ..] | [b'<', b'>', ..] => (Ne, 2),
        [b'<', b'=', ..] => (Le, 2),
        [b'>', b'=', ..] => (Ge, 2),
        [b'-', b'>', ..] => (Arrow, 2),
        [single, ..] => (single_character(*single), 1),
        [] => (End, 0),
    }
}

#[inline(always)]
#[rustfmt::skip]
fn single_character(byte: u8) -> Token {
    use Token::*;
    match byte {
        b'\n' | b'\r' => Newline, b'#' => LineComment,
        b'`' => QuotedName, b'"' => String, b'\'' => Char,
        b'=' => Equals, b'<' => Lt, b'>' => Gt, b'!' => Bang, b'~' => Tilde, b'@' => At,
        b'+' => Plus, b'-' => Minus, b'*' => Star, b'/' => Slash, b'%' => Percent,
        b'&' => Ampersand, b'|' => Pipe, b'^' => Caret,
        b'(' => OpenParen, b'[' => OpenBracket, b'{' => OpenBrace,
        b')' => CloseParen, b']' => CloseBracket, b'}' => CloseBrace,
        b',' => Comma, b':' => Colon, b';' => Semicolon, b'.' => Dot, b'?' => Question,
        _ => Unknown,
    }
}

/// Where the bytes from `start` on stop being `wanted`.
#[inline(always)]
fn run_end(bytes: &[u8], mut start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    while bytes.get(start).is_some_and(|&byte| wanted(byte)) {
        start += 1;
    }
    start
}

#[inline(always)]
fn word_end(bytes: &[u8], start: usize) -> usize {
    run_end(bytes, start, |byte| byte.is_ascii_alphanumeric() | (byte == b'_'))
}

/// A number takes in any letters that follow, so that `2x` is one bad number rather than two tokens.
fn number_length(rest: &[u8]) -> usize {
    let mut end = run_end(rest, 0, |byte| byte.is_ascii_digit() || byte == b'_');
    if let [b'.', b'0'..=b'9', ..] = rest[end..] {
        end = run_end(rest, end + 1, |byte| byte.is_ascii_digit());
    }
    let has_signed_exponent = matches!(rest[end..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
    word_end(rest, if has_signed_exponent { end + 2 } else { end })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Word {
    Func, Export, Extern, Global, Data, Goto, If, IfFalse, Then, Else, Not, And, Or, Mod, Minus, Switch,
    Return, Trap, Call, Param, Print, True, False, Null, Undef, Inf, Nan, Type,
}

fn keyword(text: &str) -> Option<Word> {
    let mut buffer = [0; 9];
    let word = buffer.get_mut(..text.len())?;
    word.copy_from_slice(text.as_bytes());
    word.make_ascii_lowercase();
    Some(match &*word {
        b"func" => Word::Func,
        b"export" => Word::Export,
        b"extern" => Word::Extern,
        b"global" => Word::Global,
        b"data" => Word::Data,
        b"goto" => Word::Goto,
        b"if" | b"iftrue" | b"if_true" | b"ifnz" => Word::If,
        b"iffalse" | b"if_false" | b"ifz" | b"ifnot" => Word::IfFalse,
        b"then" => Word::Then,
        b"else" => Word::Else,
        b"not" => Word::Not,
        b"and" => Word::And,
        b"or" => Word::Or,
        b"mod" => Word::Mod,
        b"minus" | b"uminus" => Word::Minus,
        b"switch" => Word::Switch,
        b"return" => Word::Return,
        b"trap" => Word::Trap,
        b"call" => Word::Call,
        b"param" => Word::Param,
        b"print" => Word::Print,
        b"true" => Word::True,
        b"false" => Word::False,
        b"null" => Word::Null,
        b"undef" => Word::Undef,
        b"inf" => Word::Inf,
        b"nan" => Word::Nan,
        b"int" | b"long" | b"float" | b"double" | b"bool" | b"char" => Word::Type,
        b"ref" | b"v128" | b"funcref" | b"externref" => Word::Type,
        _ => return None,
    })
}

/// The token that a character outside ASCII starts; `None` for a space, visible or not.
fn typographic(c: char) -> Option<Token> {
    Some(match c {
        '←' | '⟵' | '≔' | '⇐' => Token::Becomes,
        '→' => Token::Arrow,
        '‐' | '‑' | '‒' | '–' | '—' | '−' => Token::Minus,
        '∗' | '×' | '·' | '⋅' | '∙' => Token::Star,
        '÷' | '∕' => Token::Slash,
        '≤' | '⩽' => Token::Le,
        '≥' | '⩾' => Token::Ge,
        '≠' => Token::Ne,
        '¬' => Token::Bang,
        '∧' => Token::AndAnd,
        '∨' => Token::OrOr,
        '“' | '”' | '„' => Token::String,
        '‘' | '’' => Token::Char,
        '\u{2028}' | '\u{2029}' | '\u{85}' => Token::Newline,
        '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}' => return None,
        _ if c.is_whitespace() => return None,
        _ if starts_name(c) => Token::Name,
        _ => Token::Unknown,
    })
}

/// A token and the bytes that it covers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme {
    pub token: Token,
    pub start: u32,
    pub end: u32,
}

impl Lexeme {
    #[inline]
    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

pub(super) struct Lexer<'s> {
    source: &'s str,
    /// The bytes of the current token.
    start: usize,
    end: usize,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str) -> Lexer<'s> {
        Lexer::starting_at(source, 0)
    }

    pub fn starting_at(source: &'s str, offset: usize) -> Lexer<'s> {
        Lexer { source, start: offset, end: offset }
    }

    /// Where the last token ends.
    pub fn offset(&self) -> usize {
        self.end
    }

    /// The next token, and `End` for ever after the last.
    #[inline(always)]
    pub fn next(&mut self) -> Lexeme {
        use Token::*;
        let token = match self.advance() {
            Name => self.name(),
            token @ (QuotedName | String | Char | LineComment | BlockComment | Unknown) => self.rare(token),
            token => token,
        };
        Lexeme { token, start: self.start as u32, end: self.end as u32 }
    }

    #[inline(always)]
    fn advance(&mut self) -> Token {
        let bytes = self.source.as_bytes();
        self.start = run_end(bytes, self.end, |byte| matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0x1a));
        let (token, length) = ascii_token(&bytes[self.start..]);
        self.end = self.start + length;
        token
    }

    fn text(&self) -> &'s str {
        &self.source[self.start..self.end]
    }

    fn rest(&self) -> &'s str {
        &self.source[self.end..]
    }

    #[inline(always)]
    fn name(&mut self) -> Token {
        let bytes = self.source.as_bytes();
        if bytes.get(self.end).is_some_and(|byte| !byte.is_ascii()) {
            self.bump_until(|c| !continues_name(c));
        }
        // Most names are like `x` or `t12`, which need no look-up.
        match bytes[self.start..self.end] {
            [_, b'A'..=b'z', ..] | [b'v', b'1', b'2', b'8'] => {
                keyword(self.text()).map_or(Token::Name, Token::Word)
            }
            _ => Token::Name,
        }
    }

    fn bump_until(&mut self, stop: impl Fn(char) -> bool) {
        let rest = self.rest();
        self.end += rest.find(stop).unwrap_or(rest.len());
    }

    /// Finishes a token of which only the opening was matched.
    #[cold]
    fn rare(&mut self, mut token: Token) -> Token {
        while token == Token::Unknown {
            self.end = self.source.ceil_char_boundary(self.end);
            match self.text().chars().next().filter(|c| !c.is_ascii()).map(typographic) {
                None | Some(Some(Token::Unknown)) => break,
                Some(Some(plain)) => token = plain,
                Some(None) => token = self.advance(),
            }
        }
        match token {
            Token::Name => {
                self.bump_until(|c| !continues_name(c));
                keyword(self.text()).map_or(token, Token::Word)
            }
            Token::LineComment => {
                self.bump_until(|c| matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}' | '\u{85}'));
                token
            }
            Token::BlockComment => {
                let rest = self.rest();
                let end = rest.find("*/");
                self.end += end.map_or(rest.len(), |end| end + 2);
                end.map_or(Token::Unclosed, |_| token)
            }
            Token::QuotedName | Token::String | Token::Char => self.quotation(token),
            _ => token,
        }
    }

    fn quotation(&mut self, token: Token) -> Token {
        let opening = self.text().chars().next().unwrap_or_default();
        let closes =
            |c: char| c == opening || !opening.is_ascii() && !c.is_ascii() && typographic(c) == Some(token);
        let rest = self.rest();
        let mut is_escaped = false;
        for (index, c) in rest.char_indices().take_while(|&(_, c)| c != '\n' && c != '\r') {
            if !is_escaped && closes(c) {
                self.end += index + c.len_utf8();
                return token;
            }
            is_escaped = !is_escaped && c == '\\';
        }
        self.bump_until(|c| c == '\n' || c == '\r');
        Token::Unclosed
    }
}

/// How many characters to underline for an error at the start of `text`.
pub(super) fn first_token_width(text: &str) -> u32 {
    let first = Lexer::new(text).next();
    text[..first.end as usize].chars().take_while(|&c| c != '\n' && c != '\r').count() as u32
}
