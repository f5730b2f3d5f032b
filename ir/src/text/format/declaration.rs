//! Spells a declaration. It has one spelling but for case and spacing, so this works on its tokens.

use std::ops::Range;

use crate::text::lexer::{Lexeme, Lexer, Token, Word};
use crate::text::literal::{unquote, unquote_text};
use crate::text::print::literal::{write_bytes, write_name, write_quoted};
use crate::text::syntax::{Declaration, Declared};
use crate::text::words::is_type_word;

pub(super) fn write_declaration(out: &mut String, source: &str, declaration: &Declaration) {
    let Range { start, end } = declaration.span;
    let source = &source[start as usize..end as usize];
    let lexemes = lexemes(source);
    let name_at = lexemes
        .iter()
        .position(|it| !matches!(it.token, Token::Word(Word::Export | Word::Extern)))
        .unwrap_or(0)
        + 1;
    let has_shape = matches!(declaration.kind, Declared::Memory(_) | Declared::Table(..));
    let (mut previous, mut depth) = (Token::OpenParen, 0);
    for (index, lexeme) in lexemes.iter().enumerate() {
        let (token, text) = (lexeme.token, lexeme.text(source));
        let next = lexemes.get(index + 1).map(|next| next.token);
        if token == Token::Comma
            && matches!(next, Some(Token::CloseBracket | Token::CloseParen | Token::CloseBrace))
        {
            continue;
        }
        let before = |distance: usize| index.checked_sub(distance).map_or("", |at| lexemes[at].text(source));
        let is_call_like = token == Token::OpenParen
            && !(has_shape
                && matches!(
                    lexemes.get(index + 1).map(|it| it.text(source)),
                    Some("min" | "max" | "address" | "shared" | ")")
                ))
            && (ends_operand(previous) && !matches!(before(1), "of" | "at") || previous == Token::String)
            || token == Token::OpenBracket && before(2) == "new";
        let follows_infix = matches!(previous, Token::Plus | Token::Minus)
            && ends_operand(lexemes[index - 2].token)
            && !matches!(before(2), "of" | "at");
        let is_option = depth > 0 && (token == Token::Equals || previous == Token::Equals);
        if !is_call_like && !is_option && (follows_infix || is_spaced(previous, token)) {
            out.push(' ');
        }
        depth += i32::from(token == Token::OpenParen) - i32::from(token == Token::CloseParen);
        match token {
            Token::Word(_) if index < name_at => out.push_str(&text.to_ascii_lowercase()),
            Token::String | Token::Char | Token::QuotedName => {
                write_quotation(out, token, text, &declaration.kind)
            }
            Token::Equals => out.push('='),
            Token::Minus => out.push('-'),
            Token::Arrow => out.push_str("->"),
            _ => out.push_str(text),
        }
        previous = token;
    }
}

/// The tokens, with each spelling of `=` and `->` as one, and `>=` as two.
fn lexemes(source: &str) -> Vec<Lexeme> {
    let mut lexer = Lexer::new(source);
    let mut lexemes: Vec<Lexeme> = Vec::new();
    loop {
        let lexeme = lexer.next();
        match (lexemes.last_mut(), lexeme.token) {
            (_, Token::End) => return lexemes,
            (_, Token::Newline | Token::LineComment | Token::BlockComment) => {}
            (Some(last @ Lexeme { token: Token::Lt, .. }), Token::Minus) => last.token = Token::Equals,
            (Some(last @ Lexeme { token: Token::Minus, .. }), Token::Gt) => last.token = Token::Arrow,
            (_, Token::Becomes) => lexemes.push(Lexeme { token: Token::Equals, ..lexeme }),
            (_, Token::Ge) => lexemes.extend([
                Lexeme { token: Token::Gt, end: lexeme.start + 1, ..lexeme },
                Lexeme { token: Token::Equals, ..lexeme },
            ]),
            _ => lexemes.push(lexeme),
        }
    }
}

fn ends_operand(token: Token) -> bool {
    matches!(token, Token::Name | Token::QuotedName | Token::Word(_) | Token::Number | Token::CloseParen)
}

fn is_spaced(previous: Token, token: Token) -> bool {
    use Token::*;
    !matches!(previous, OpenParen | OpenBracket | At | Minus | Plus | Lt)
        && !matches!(
            token,
            CloseParen | CloseBracket | Comma | Colon | Dot | Lt | Gt | Shr | Ushr | Question | Bang
        )
        && (previous, token) != (OpenBrace, CloseBrace)
}

fn write_quotation(out: &mut String, token: Token, quotation: &str, declared: &Declared) {
    let holds_bytes = matches!(declared, Declared::Bytes(..) | Declared::Section(_) | Declared::Function(_));
    match (token, unquote_text(quotation)) {
        (Token::QuotedName, Ok(text)) if is_type_word(&text) => write_quoted(out, '`', text.chars()),
        (Token::QuotedName, Ok(text)) => write_name(out, &text),
        (Token::Char, Ok(text)) => write_quoted(out, '\'', text.chars()),
        (_, Ok(text)) if !holds_bytes || !quotation.is_ascii() => write_quoted(out, '"', text.chars()),
        _ => write_bytes(out, &unquote(quotation).unwrap_or_default()),
    }
}
