//! Splits text into tokens. What word processors put in place of ASCII gives the same tokens as ASCII.

use logos::Logos;

use super::words::{continues_name, starts_name};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\x0b\x0c\x1a]+")]
#[rustfmt::skip]
pub(super) enum Token {
    #[regex(r"[a-zA-Z_$][a-zA-Z0-9_]*")] Name,
    // Takes in any letters that follow, so that `2x` is one bad number rather than two tokens.
    #[regex(r"[0-9][0-9a-zA-Z_]*")]
    #[regex(r"([0-9][0-9_]*)?\.[0-9][0-9a-zA-Z_]*")]
    #[regex(r"([0-9][0-9_]*|([0-9][0-9_]*)?\.[0-9]+)[eE][+-][0-9][0-9a-zA-Z_]*")] Number,
    #[token("`")] QuotedName,
    #[token("\"")] String,
    #[token("'")] Char,
    #[token("#")] #[token("//")] LineComment,
    #[token("/*")] BlockComment,
    #[token("\n")] #[token("\r\n")] #[token("\r")] Newline,

    #[token("=")] Equals,
    #[token(":=")] Becomes,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("&")] Ampersand,
    #[token("|")] Pipe,
    #[token("^")] Caret,
    #[token("&&")] AndAnd,
    #[token("||")] OrOr,
    #[token("<<")] Shl,
    #[token(">>")] Shr,
    #[token(">>>")] Ushr,
    #[token("==")] Eq,
    #[token("!=")] #[token("<>")] Ne,
    #[token("<")] Lt,
    #[token("<=")] Le,
    #[token(">")] Gt,
    #[token(">=")] Ge,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    #[token("->")] Arrow,
    #[token("@")] At,
    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(":")] Colon,
    #[token(";")] Semicolon,
    #[token(".")] Dot,

    #[regex(r"[^\x00-\x7f]")] Unknown,
    /// A word that is a keyword in some letter case. It may still be a name.
    Word(Word),
    /// A quotation or a comment that never ends.
    Unclosed,
    End,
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

pub(super) struct Lexer<'s>(logos::Lexer<'s, Token>);

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str) -> Lexer<'s> {
        Lexer(Token::lexer(source))
    }

    /// The next token, and `End` for ever after the last.
    #[inline]
    pub fn next(&mut self) -> Lexeme {
        let token = match self.0.next() {
            Some(Ok(Token::Name)) => self.name(),
            Some(Ok(
                token @ (Token::QuotedName
                | Token::String
                | Token::Char
                | Token::LineComment
                | Token::BlockComment
                | Token::Unknown),
            )) => self.rare(token),
            Some(token) => token.unwrap_or(Token::Unknown),
            None => Token::End,
        };
        let span = self.0.span();
        Lexeme { token, start: span.start as u32, end: span.end as u32 }
    }

    #[inline]
    fn name(&mut self) -> Token {
        let source = self.0.source().as_bytes();
        let span = self.0.span();
        if source.get(span.end).is_some_and(|byte| !byte.is_ascii()) {
            self.bump_until(|c| !continues_name(c));
        }
        // Most names are like `x` or `t12`, which need no look-up.
        match source[span] {
            [_, b'A'..=b'z', ..] | [b'v', b'1', b'2', b'8'] => {
                keyword(self.0.slice()).map_or(Token::Name, Token::Word)
            }
            _ => Token::Name,
        }
    }

    fn bump_until(&mut self, stop: impl Fn(char) -> bool) {
        let rest = self.0.remainder();
        self.0.bump(rest.find(stop).unwrap_or(rest.len()));
    }

    /// Finishes a token of which only the opening was matched.
    #[cold]
    fn rare(&mut self, mut token: Token) -> Token {
        while token == Token::Unknown {
            match self.0.slice().chars().next().and_then(typographic) {
                Some(Token::Unknown) => break,
                Some(plain) => token = plain,
                None => token = self.0.next().map_or(Token::End, |next| next.unwrap_or(Token::Unclosed)),
            }
            if token == Token::Unclosed {
                return Token::Unknown;
            }
        }
        match token {
            Token::Name => {
                self.bump_until(|c| !continues_name(c));
                keyword(self.0.slice()).map_or(token, Token::Word)
            }
            Token::LineComment => {
                self.bump_until(|c| matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}' | '\u{85}'));
                token
            }
            Token::BlockComment => {
                let rest = self.0.remainder();
                let end = rest.find("*/");
                self.0.bump(end.map_or(rest.len(), |end| end + 2));
                end.map_or(Token::Unclosed, |_| token)
            }
            Token::QuotedName | Token::String | Token::Char => self.quotation(token),
            _ => token,
        }
    }

    fn quotation(&mut self, token: Token) -> Token {
        let opening = self.0.slice().chars().next().unwrap_or_default();
        let closes =
            |c: char| c == opening || !opening.is_ascii() && !c.is_ascii() && typographic(c) == Some(token);
        let rest = self.0.remainder();
        let mut is_escaped = false;
        for (index, c) in rest.char_indices().take_while(|&(_, c)| c != '\n' && c != '\r') {
            if !is_escaped && closes(c) {
                self.0.bump(index + c.len_utf8());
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
