//! The parser of Bril text. After an error it skips to the next instruction or function.

use logos::{Lexer, Logos};
use quad_ir::{Diagnostic, Position, Type};

use super::syntax::{
    Func, Instr, Item, Lines, Literal, MAX_ERRORS, Name, named_type, stray_markup, unsupported,
};
use crate::opcodes::ESCAPES;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
#[logos(subpattern name = r"[_%a-zA-Z][_%.a-zA-Z0-9]*")]
enum Token {
    #[regex("(?&name)")]
    Word,
    #[regex("@(?&name)")]
    Function,
    #[regex(r"\.(?&name)")]
    Label,
    #[regex(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    #[regex(r"[+-](inf|Infinity)")]
    Number,
    #[regex(r"'([^\n]|\\[0abtnvfr])'")]
    Char,
    #[regex(r"[{}()<>:;,=]")]
    Mark,
    Junk,
    End,
}

type Parsed<T> = Result<T, Diagnostic>;

struct Parser<'s> {
    lexer: Lexer<'s, Token>,
    token: Token,
    lines: Lines<'s>,
    errors: Vec<Diagnostic>,
}

pub fn parse(source: &str) -> Result<Vec<Func<'_>>, Vec<Diagnostic>> {
    let mut parser = Parser {
        lexer: Token::lexer(source),
        token: Token::End,
        lines: Lines::new(source),
        errors: Vec::new(),
    };
    parser.advance();
    let mut functions = Vec::new();
    while parser.token != Token::End {
        match parser.function() {
            Ok(function) => functions.push(function),
            Err(error) => {
                parser.recover(error, &["}"]);
                parser.eat("}");
            }
        }
    }
    if parser.errors.is_empty() { Ok(functions) } else { Err(parser.errors) }
}

impl<'s> Parser<'s> {
    /// Moves on, and gives the text of the token that it leaves.
    fn advance(&mut self) -> &'s str {
        let text = self.lexer.slice();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Junk));
        text
    }

    fn position(&mut self) -> Position {
        self.lines.position(self.lexer.span().start)
    }

    fn is_at(&self, mark: &str) -> bool {
        self.token == Token::Mark && self.lexer.slice().as_bytes()[0] == mark.as_bytes()[0]
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.is_at(mark) && !self.advance().is_empty()
    }

    fn expected(&mut self, wanted: &str) -> Diagnostic {
        let text: String = self.lexer.slice().chars().take(40).collect();
        let found = match self.token {
            Token::End => "the end of the file".to_owned(),
            Token::Junk => format!("`{}`", text.escape_debug()),
            _ => format!("`{text}`"),
        };
        let hint = stray_markup(&self.lexer.source()[self.lexer.span().start..]).map(Into::into);
        let error = Diagnostic { hint, ..Diagnostic::error(format!("expected {wanted}, found {found}")) };
        error.at(self.position()).spanning(text.chars().count() as u32)
    }

    fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn take(&mut self, token: Token, wanted: &str) -> Parsed<&'s str> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(wanted)) }
    }

    /// Records `error`, and skips to one of `marks`.
    fn recover(&mut self, error: Diagnostic, marks: &[&str]) {
        if self.errors.len() < MAX_ERRORS
            && self.errors.last().is_none_or(|last| last.position != error.position)
        {
            self.errors.push(error);
        }
        while self.token != Token::End && !marks.iter().any(|mark| self.is_at(mark)) {
            self.advance();
        }
    }

    fn function(&mut self) -> Parsed<Func<'s>> {
        let position = self.position();
        match self.lexer.slice() {
            "from" | "import" => return Err(unsupported("import", "an import").at(position)),
            "struct" => return Err(unsupported("struct", "`struct`").at(position)),
            _ => {}
        }
        let name = self.take(Token::Function, "a function such as `@main`")?[1..].into();
        let params = if self.eat("(") { self.params()? } else { Vec::new() };
        let result = self.annotation()?;
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            if self.token == Token::End {
                return Err(self.expected("`}`"));
            }
            match self.item() {
                Ok(item) => items.push(item),
                Err(error) => {
                    self.recover(error, &[";", "}"]);
                    self.eat(";");
                }
            }
        }
        Ok(Func { name, params, result, items, position })
    }

    fn params(&mut self) -> Parsed<Vec<(Name<'s>, Type)>> {
        let mut params = Vec::new();
        while !self.eat(")") {
            let name = self.take(Token::Word, "a parameter or `)`")?;
            self.expect(":")?;
            params.push((name.into(), self.ty()?));
            if !self.is_at(")") {
                self.expect(",")?;
            }
        }
        Ok(params)
    }

    fn annotation(&mut self) -> Parsed<Option<Type>> {
        self.eat(":").then(|| self.ty()).transpose()
    }

    fn ty(&mut self) -> Parsed<Type> {
        let position = self.position();
        let mut depth = 0;
        let mut name = self.take(Token::Word, "a type")?;
        while name == "ptr" {
            self.expect("<")?;
            name = self.take(Token::Word, "a type")?;
            depth += 1;
        }
        let ty = named_type(name, depth).map_err(|error| error.at(position))?;
        (0..depth).try_for_each(|_| self.expect(">")).map(|()| ty)
    }

    fn item(&mut self) -> Parsed<Item<'s>> {
        let position = self.position();
        if self.token == Token::Label {
            let label = self.advance()[1..].into();
            return self.expect(":").map(|()| Item::Label(label, position));
        }
        let mut op = self.take(Token::Word, "an instruction or a label")?;
        let (mut dest, mut ty) = (None, None);
        if self.is_at(":") || self.is_at("=") {
            (dest, ty) = (Some(op.into()), self.annotation()?);
            self.expect("=")?;
            op = self.take(Token::Word, "an operation")?;
        }
        let value = (op == "const").then(|| self.literal()).transpose()?;
        let (args, funcs, labels) = Default::default();
        let mut instr = Instr { op: op.into(), dest, ty, args, funcs, labels, value, position };
        while !self.eat(";") {
            match self.token {
                Token::Word => instr.args.push(self.advance().into()),
                Token::Function => instr.funcs.push(self.advance()[1..].into()),
                Token::Label => instr.labels.push(self.advance()[1..].into()),
                Token::Number | Token::Char => {
                    return Err(self
                        .expected("a variable or `;`")
                        .with_hint("in Bril only `const` takes a literal"));
                }
                _ => return Err(self.expected("`;`")),
            }
        }
        Ok(Item::Instr(instr))
    }

    fn literal(&mut self) -> Parsed<Literal<'s>> {
        if matches!(self.token, Token::Number | Token::Word) {
            let word = self.advance();
            // Without a point or an exponent a number is an integer to `bril2json`, and so has one zero.
            let is_minus_zero = word.starts_with("-0") && word[1..].bytes().all(|digit| digit == b'0');
            return Ok(Literal::Word(if is_minus_zero { "0" } else { word }));
        }
        let quoted = self.take(Token::Char, "a literal")?;
        let inside = &quoted[1..quoted.len() - 1];
        let escape = ESCAPES
            .iter()
            .find(|(letter, _)| inside.strip_prefix('\\').is_some_and(|rest| rest.starts_with(*letter)));
        Ok(Literal::Quoted(escape.map_or(inside.into(), |(_, meant)| meant.to_string().into())))
    }
}
