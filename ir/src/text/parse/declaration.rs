//! Functions, globals and data.

use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::syntax::{Cells, Code, Declaration, Declared, FunctionSyntax, Name, Value};
use crate::{Import, Type};

impl Parser<'_> {
    pub(super) fn at_declaration(&self) -> bool {
        let is_followed_by_name = matches!(
            self.nth(1),
            Token::Name | Token::QuotedName | Token::Word(_) | Token::String | Token::At
        );
        match self.peek() {
            Token::Word(Word::Func | Word::Export | Word::Extern | Word::Global | Word::Data) => {
                is_followed_by_name
            }
            Token::Name if is_followed_by_name => {
                self.at_machine_declaration()
                    || self.at_type_declaration(0)
                    || self.at_tag_declaration()
                    || self.at_failure_declaration()
            }
            Token::Word(Word::And) => self.at_type_declaration(1),
            _ => false,
        }
    }

    pub(super) fn declaration(&mut self) -> Parsed {
        let start = self.offset();
        let mut kind = match self.peek() {
            Token::Word(Word::Global) => self.global()?,
            Token::Word(Word::Data) => self.data()?,
            Token::Word(Word::And) => self.type_declaration()?,
            Token::Name if self.text(0) == "type" => self.type_declaration()?,
            Token::Name if self.text(0) == "on" => self.failure_declaration()?,
            Token::Name if self.text(0) == "tag" => self.tag_declaration()?,
            Token::Word(_) if self.nth(1) != Token::String => Declared::Function(self.function_head()?),
            _ => self.machine_declaration()?,
        };
        let span = start..self.last_end;
        if let Declared::Function(FunctionSyntax { code: code @ Code::Body(..), name, results, .. }) =
            &mut kind
        {
            self.may_return_to_halt = results.is_empty() && self.tree.name(*name) == "main";
            let first = self.tree.statements.len();
            let close = self.body().unwrap_or_else(|problem| {
                self.problems.add(problem);
                self.tree.lacks_statements = true;
                self.last_end
            });
            *code = Code::Body(first..self.tree.statements.len(), close);
        } else if !self.ends_statement(0) {
            return Err(self.expected("the end of the declaration"));
        }
        self.tree.declarations.push(Declaration { kind, span });
        Ok(())
    }

    fn function_head(&mut self) -> Parsed<FunctionSyntax> {
        let exported = self.eat(Token::Word(Word::Export));
        let is_extern = self.eat(Token::Word(Word::Extern));
        self.expect(Token::Word(Word::Func), "`func`")?;
        let name = self.symbol("the name of a function")?;
        let params = match self.eat(Token::OpenParen) {
            true => self.list(Token::CloseParen, |parser| parser.parameter(is_extern))?,
            false => Vec::new(),
        };
        let results =
            if self.eat(Token::Colon) { Some(self.result_types(false)?) } else { self.results(false)? };
        let declared = self.declared_as()?;
        let (lists_results, results) = (results.is_some(), results.into_iter().flatten().map(Some).collect());
        let code = if !is_extern {
            if self.peek() != Token::OpenBrace {
                let problem = self.expected("`{`").hint("a function with no body is an `extern func`");
                self.skip_newlines();
                if self.peek() != Token::OpenBrace {
                    return Err(problem);
                }
            }
            self.bump();
            Code::Body(0..0, 0)
        } else if self.eat(Token::Equals) {
            Code::Untranslated(self.untranslated()?.ok_or_else(|| self.expected("`untranslated`"))?)
        } else {
            Code::External(self.import()?)
        };
        Ok(FunctionSyntax { name, exported, params, results, lists_results, declared, code })
    }

    fn parameter(&mut self, may_be_unnamed: bool) -> Parsed<(Option<Name>, Option<Type>, u32)> {
        let offset = self.offset();
        if self.is_type(0) && self.is_name(1) {
            return Err(self.expected("a parameter's name").hint("a type goes after the name: `a: int`"));
        }
        if may_be_unnamed && self.is_type(0) && self.nth(1) != Token::Colon {
            return Ok((None, Some(self.ty()?), offset));
        }
        let name = self.name("a parameter's name")?;
        Ok((Some(name), self.eat(Token::Colon).then(|| self.ty()).transpose()?, offset))
    }

    pub(super) fn import(&mut self) -> Parsed<Option<Import>> {
        if !self.eat_word("from") {
            return Ok(None);
        }
        Ok(Some(Import { module: self.string()?.into_owned(), name: self.string()?.into_owned() }))
    }

    pub(super) fn eat_assignment(&mut self) -> bool {
        let length = self.assignment_length(0);
        self.skip(length);
        length > 0
    }

    fn global(&mut self) -> Parsed<Declared> {
        self.bump();
        let name = self.symbol("the name of a global")?;
        let has_type = self.eat(Token::Colon);
        let mutable = !(has_type && self.eat_word("const"));
        let ty = has_type.then(|| self.ty()).transpose()?;
        let init = self.eat_assignment().then(|| self.value()).transpose()?;
        let import = if init.is_none() { self.import()? } else { None };
        Ok(Declared::Global { name, ty, mutable, init, import })
    }

    fn data(&mut self) -> Parsed<Declared> {
        self.bump();
        let name = self.symbol("the name of the data")?;
        let ty = self.eat(Token::Colon).then(|| self.ty()).transpose()?;
        if !self.eat_assignment() {
            return Err(self.expected("`=`"));
        }
        let cells = match self.peek() {
            Token::String => Cells::Text(self.string()?.into_owned()),
            _ => Cells::List(self.value_list("a string or `[`")?),
        };
        Ok(Declared::Data { name, ty, cells })
    }

    pub(super) fn value_list(&mut self, what: &str) -> Parsed<Vec<Value>> {
        self.expect(Token::OpenBracket, what)?;
        self.list(Token::CloseBracket, Parser::value)
    }

    pub(super) fn value(&mut self) -> Parsed<Value> {
        match self.untranslated()? {
            Some(bytes) => Ok(Value::Untranslated(bytes)),
            None => self.expression().map(|()| Value::Node(self.tree.nodes.len() - 1)),
        }
    }

    fn untranslated(&mut self) -> Parsed<Option<Vec<u8>>> {
        self.eat_word("untranslated").then(|| self.bytes()).transpose()
    }
}
