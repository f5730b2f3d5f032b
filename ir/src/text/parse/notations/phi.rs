//! `x = φ(a, b)`, `x = phi(B1: a, B2: b)` and `x = phi [a, B1], [b, B2]`.

use crate::text::lexer::Token;
use crate::text::parse::{Parsed, Parser};
use crate::text::problem::Problem;
use crate::text::syntax::{Kind, Node};

const WORDS: [&str; 4] = ["phi", "φ", "ϕ", "Φ"];

impl Parser<'_> {
    pub(in crate::text::parse) fn at_phi(&self) -> bool {
        let is_llvms =
            self.nth(1) == Token::OpenBracket && (self.nth(3) == Token::Comma || self.nth(4) == Token::Comma);
        self.has_notations() && (self.at_call_like(&WORDS) || is_llvms && self.is_any(0, &WORDS))
    }

    pub(in crate::text::parse) fn phi(&mut self) -> Parsed {
        self.note_notation();
        let offset = self.bump().start;
        let sources = if self.eat(Token::OpenParen) {
            self.list(Token::CloseParen, Parser::phi_source)?
        } else {
            let mut sources = vec![self.phi_source()?];
            while self.eat(Token::Comma) {
                sources.push(self.phi_source()?);
            }
            sources
        };
        let (count, labels) = (sources.len(), Vec::from_iter(sources.into_iter().flatten()));
        if count == 0 || !labels.is_empty() && labels.len() < count {
            return Err(Problem::at(
                offset,
                "a φ has a value for each predecessor, and names all of those or none",
            ));
        }
        self.tree.phis.push(labels);
        self.push(Kind::Phi(self.tree.phis.len() as u32 - 1), offset, count);
        Ok(())
    }

    /// Reads a value, and gives the label of its predecessor if it has one.
    fn phi_source(&mut self) -> Parsed<Option<Node>> {
        if self.eat(Token::OpenBracket) {
            self.phi_value()?;
            self.expect(Token::Comma, "`,` and a label")?;
            let label = self.phi_label()?;
            return self.expect(Token::CloseBracket, "`]`").map(|()| label);
        }
        let label = if self.nth(1) == Token::Colon { self.phi_label()? } else { None };
        self.skip(usize::from(label.is_some()));
        self.phi_value().map(|()| label)
    }

    fn phi_label(&mut self) -> Parsed<Option<Node>> {
        let (offset, name) = (self.offset(), self.name("the label of a predecessor")?);
        Ok(Some(Node { kind: Kind::Label(name), offset, size: 1 }))
    }

    fn phi_value(&mut self) -> Parsed {
        let offset = self.offset();
        self.atom()?;
        let is_plain = matches!(
            self.tree.nodes[self.tree.nodes.len() - 1].kind,
            Kind::Reg(_) | Kind::Small(_) | Kind::Literal(_)
        );
        if is_plain && matches!(self.peek(), Token::Comma | Token::CloseParen | Token::Newline) {
            return Ok(());
        }
        Err(Problem::at(offset, "the values of a φ are registers or literals"))
    }
}
