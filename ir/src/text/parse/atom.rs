//! Operands with nothing inside them: names and literals.

use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::literal::Literal;
use crate::text::problem::Problem;
use crate::text::syntax::Kind;
use crate::{Const, Type};

impl Parser<'_> {
    /// Whether a literal starts here with a sign.
    pub(super) fn at_signed_literal(&self) -> bool {
        matches!(self.peek(), Token::Minus | Token::Plus)
            && (self.nth(1) == Token::Number || matches!(self.text(1), "inf" | "nan"))
    }

    /// Whether the token `distance` ahead starts an operand and could not follow a name. That is what
    /// makes a word such as `minus` an operator rather than a name.
    pub(super) fn starts_operand(&self, distance: usize) -> bool {
        match self.nth(distance) {
            Token::Word(Word::Goto | Word::Then | Word::Else | Word::And | Word::Or | Word::Mod) => {
                self.is_name(distance) && self.ends_statement(distance + 1)
            }
            Token::Name => {
                !self.is_word(distance, "catch")
                    && self.goto_length(distance) == 0
                    && !self.at_type_operator(distance)
            }
            Token::Word(_) | Token::QuotedName | Token::Number | Token::Char => true,
            Token::At | Token::OpenParen | Token::Bang | Token::Tilde => true,
            _ => false,
        }
    }

    #[inline(always)]
    pub(super) fn atom(&mut self) -> Parsed {
        let offset = self.offset();
        let kind = match self.peek() {
            Token::Name | Token::QuotedName => Kind::Reg(self.name("a register")?),
            Token::Number => self.number(false)?,
            _ => self.rare_atom()?,
        };
        self.push(kind, offset, 0);
        Ok(())
    }

    fn rare_atom(&mut self) -> Parsed<Kind> {
        let (offset, text) = (self.offset(), self.text(0));
        if self.at_signed_literal() {
            let negative = self.bump().token == Token::Minus;
            return if self.peek() == Token::Number {
                self.number(negative)
            } else {
                self.special_number(negative)
            };
        }
        let literal = match self.peek() {
            Token::At => return self.symbol("the name of a global or of data").map(Kind::Symbol),
            Token::Word(Word::Func) if !self.is_name(0) || self.starts_operand(1) => {
                self.bump();
                return self.symbol("the name of a function").map(Kind::FuncRef);
            }
            Token::Word(Word::Inf | Word::Nan) if !self.is_name(0) => return self.special_number(false),
            Token::Word(Word::True) => Literal::Exact(Const::bool(true)),
            Token::Word(Word::False) => Literal::Exact(Const::bool(false)),
            Token::Word(Word::Null) => Literal::Null,
            Token::Word(Word::Undef) if !self.is_name(0) => Literal::Undef,
            Token::Word(Word::Type) if self.is_type(0) && self.nth(1) == Token::CloseParen => {
                let problem = self.problem("there are no casts in parentheses");
                return Err(problem.hint(format!("a conversion is written as a call: `{text}(x)`")));
            }
            Token::Word(_) => return self.name("an operand").map(Kind::Reg),
            Token::Char => {
                let Ok(c) = self.quoted_text()?.parse() else {
                    let problem = Problem::at(offset, "a character literal holds exactly one character");
                    return Err(problem.hint("text goes in a declaration: `data msg = \"hi\"`"));
                };
                return Ok(self.add_literal(Literal::Exact(Const::char(c)), ""));
            }
            Token::Ampersand => {
                let problem = self.problem("only a register or a cell has an address");
                return Err(problem.hint("write `&x` or `&a[i]`; a function's address is `func f`"));
            }
            Token::String => {
                let hint = format!("declare `data msg = {text}`, and use `@msg`");
                return Err(self.problem("a string is not an operand").hint(hint));
            }
            _ => return Err(self.expected("an operand")),
        };
        if self.is_name(0) {
            self.literal_names.push((self.tree.nodes.len(), literal));
            return self.name("an operand").map(Kind::Reg);
        }
        self.bump();
        Ok(self.add_literal(literal, ""))
    }

    #[inline]
    fn number(&mut self, negative: bool) -> Parsed<Kind> {
        let has_bare_point = self.is_joined(0, Token::Dot);
        let mut lexeme = self.bump();
        if has_bare_point {
            lexeme.end = self.bump().end;
        }
        let text = lexeme.text(self.source);
        if let Ok(value) = text.parse::<i32>() {
            return Ok(Kind::Small(if negative { -value } else { value }));
        }
        let literal = Literal::number(text, negative).map_err(|cause| Problem::at(lexeme.start, cause))?;
        Ok(self.add_literal(literal, text))
    }

    /// Reads `inf`, `nan` or `nan(bits)`.
    fn special_number(&mut self, negative: bool) -> Parsed<Kind> {
        let word = self.bump();
        let is_nan = word.token == Token::Word(Word::Nan);
        if is_nan && !negative && self.eat(Token::OpenParen) {
            let bits: u64 = self.unsigned("the bits of a NaN")?;
            self.expect(Token::CloseParen, "`)`")?;
            let value = Const::from_bits(if bits >> 32 == 0 { Type::FLOAT } else { Type::DOUBLE }, bits);
            if !value.as_floating().is_some_and(f64::is_nan) {
                let problem = Problem::at(word.start, format!("{bits:#x} is not the bits of a NaN"));
                return Err(
                    problem.hint("give all the bits, as in `nan(0x7fc00001)` or `nan(0x7ff8000000000001)`")
                );
            }
            return Ok(self.add_literal(Literal::Exact(value), ""));
        }
        let (narrow, wide) = match is_nan {
            true => (f32::from_bits(0x7fc0_0000), f64::from_bits(0x7ff8 << 48)),
            false => (f32::INFINITY, f64::INFINITY),
        };
        let literal = if negative { Literal::Point(-narrow, -wide) } else { Literal::Point(narrow, wide) };
        Ok(self.add_literal(literal, word.text(self.source)))
    }
}
