//! Types, and the declarations of types and tags.

use cranelift_entity::EntityRef;

use super::{Parsed, Parser};
use crate::text::lexer::{Lexeme, Token, Word};
use crate::text::literal::unquote_text;
use crate::text::problem::Problem;
use crate::text::syntax::{Declared, FieldSyntax, ShapeSyntax, TypeNames, TypeSyntax};
use crate::text::words::{PACKINGS, is_reserved, managed_named, shows_objects, starts_name};
use crate::{Failure, Family, Field, Heap, Managed, Signature, Type, TypeId};

/// The types that a text declares. They are found first, so that each can be used before its declaration.
pub(super) fn declared_types(source: &str) -> TypeNames {
    let mut types = TypeNames::default();
    let Some(last) = last_possible_declaration(source) else { return types };
    let (mut parser, mut is_at_start) = (Parser::new(source), true);
    while parser.peek() != Token::End && parser.offset() as usize <= last {
        if is_at_start && parser.at_type_declaration(0) && types.len() < Managed::MAX_DECLARED {
            let shape = if parser.text(2) == "extends" { 5 } else { 3 };
            let is_func = parser.text(shape + usize::from(parser.text(shape) == "final")) == "func";
            let family = if is_func { Family::Func } else { Family::Object };
            types.entry(parser.unquoted(1).into_owned()).or_insert((family, parser.ahead(1).start));
        }
        is_at_start = matches!(
            parser.bump().token,
            Token::Newline | Token::Semicolon | Token::CloseBrace | Token::Word(Word::And)
        );
    }
    types
}

/// Most texts have none, and this finds that out without splitting them into tokens.
fn last_possible_declaration(source: &str) -> Option<usize> {
    let is_possible = |&at: &usize| {
        let (before, after) = (&source[..at], &source[at + "type".len()..]);
        let is_space = |c: char| !c.is_ascii_graphic() && !c.is_alphanumeric() && c != '\n' && c != '\r';
        let (before, name) = (before.trim_end_matches(is_space), after.trim_start_matches(is_space));
        (before.is_empty() || before.ends_with(['\n', '\r', ';', '}', '/']) || before.ends_with("and"))
            && name.len() < after.len()
            && name.starts_with(|c| starts_name(c) || c == '`' || c == '$')
    };
    memchr::memmem::find_iter(source.as_bytes(), "type").filter(is_possible).last()
}

impl<'s> Parser<'s> {
    fn unquoted(&self, distance: usize) -> std::borrow::Cow<'s, str> {
        match self.nth(distance) {
            Token::QuotedName => unquote_text(self.text(distance)).unwrap_or_default(),
            _ => self.text(distance).into(),
        }
    }

    /// The type that the name `distance` ahead stands for, if it is one that is not reserved.
    pub(super) fn managed_type(&self, distance: usize) -> Option<Type> {
        managed_named(self.text(distance)).or_else(|| {
            let types = Some(&self.tree.types).filter(|types| !types.is_empty() && self.is_name(distance))?;
            let (index, _, &(family, _)) = types.get_full(&*self.unquoted(distance))?;
            Some(Managed { family, heap: Heap::Declared(TypeId::new(index)), is_nullable: false }.into())
        })
    }

    pub(super) fn is_reserved_type(&self, distance: usize) -> bool {
        self.nth(distance) == Token::Word(Word::Type) && is_reserved(self.text(distance))
    }

    /// Whether a type starts `distance` ahead, where no name could.
    pub(super) fn may_be_type(&self, distance: usize) -> bool {
        self.is_reserved_type(distance) || self.managed_type(distance).is_some()
    }

    /// Whether a type starts `distance` ahead, where a name could too. A word such as `anyref` is a name in a
    /// text with no other sign of objects.
    pub(super) fn is_type(&self, distance: usize) -> bool {
        self.is_reserved_type(distance)
            || (self.tree.has_objects || self.is_joined(distance, Token::Bang))
                && self.managed_type(distance).is_some()
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let (start, mut depth) = (self.offset(), 0usize);
        while self.is_word(0, "ref") && self.nth(1) == Token::Lt && !self.is_joined(1, Token::Minus) {
            self.skip(2);
            depth += 1;
        }
        let mut ty = self.named_type()?;
        for _ in 0..depth {
            ty = ty.reference().ok_or_else(|| Problem::at(start, "refs nest at most 255 deep"))?;
            // One token may close several brackets, and hold the `=` that follows.
            let rest = match self.peek() {
                Token::Ushr => Token::Shr,
                Token::Shr => Token::Gt,
                Token::Ge if self.text(0) == ">=" => Token::Equals,
                _ => {
                    self.expect(Token::Gt, "`>`")?;
                    continue;
                }
            };
            self.line[self.cursor] = Lexeme { token: rest, start: self.offset() + 1, ..self.ahead(0) };
        }
        Ok(ty)
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let built_in = || Type::NAMED.iter().find(|(word, _)| self.is_word(0, word)).map(|it| it.1);
        let Some(mut ty) = self.managed_type(0).or_else(built_in) else {
            let words = Type::NAMED.map(|(word, _)| word);
            let problem = self.expected("a type").hint(format!("the types are {}", words.join(", ")));
            let known = words.into_iter().chain(self.tree.types.keys().map(String::as_str));
            return Err(problem.suggesting(self.text(0), known));
        };
        let is_non_null = self.is_joined(0, Token::Bang);
        self.bump();
        if ty.as_managed().is_some() && (is_non_null || self.peek() == Token::Question) {
            ty = ty.with_null(self.bump().token == Token::Question);
        }
        self.tree.has_objects |= shows_objects(ty);
        Ok(ty)
    }

    /// Reads the name of a declared type.
    pub(super) fn type_id(&mut self) -> Parsed<TypeId> {
        let Some(id) = self.managed_type(0).and_then(Type::declared) else {
            let problem = self.expected("a declared type");
            let problem = problem.hint("declare one with `type Point = record { x: int, y: int }`");
            return Err(problem.suggesting(self.text(0), self.tree.types.keys().map(String::as_str)));
        };
        self.bump();
        Ok(id)
    }

    /// Reads the `type F` that gives a signature its declared type, if it is there.
    pub(super) fn declared_as(&mut self) -> Parsed<Option<TypeId>> {
        if self.text(0) != "type" {
            return Ok(None);
        }
        self.bump();
        if self.managed_type(0).and_then(Type::as_managed).is_some_and(|it| it.family != Family::Func) {
            return Err(self.expected("a function type"));
        }
        self.type_id().map(Some)
    }

    /// Reads the types after `->`, if there is one. In a call, a name may follow them.
    pub(super) fn results(&mut self, is_in_call: bool) -> Parsed<Option<Vec<Type>>> {
        match self.peek() {
            Token::Arrow => self.skip(1),
            Token::Minus if self.is_joined(0, Token::Gt) => self.skip(2),
            _ => return Ok(None),
        }
        self.result_types(is_in_call).map(Some)
    }

    pub(super) fn result_types(&mut self, is_in_call: bool) -> Parsed<Vec<Type>> {
        if self.eat_word("void") {
            return Ok(Vec::new());
        }
        if self.eat(Token::OpenParen) {
            return self.list(Token::CloseParen, Parser::ty);
        }
        let mut types = vec![self.ty()?];
        while self.peek() == Token::Comma
            && (!is_in_call || self.is_reserved_type(1) && self.nth(2) != Token::OpenParen)
        {
            self.bump();
            types.push(self.ty()?);
        }
        Ok(types)
    }

    pub(super) fn at_type_declaration(&self, distance: usize) -> bool {
        self.text(distance) == "type"
            && matches!(self.nth(distance + 1), Token::Name | Token::QuotedName | Token::Word(_))
            && (self.nth(distance + 2) == Token::Equals || self.text(distance + 2) == "extends")
            && !self.in_table
    }

    pub(super) fn type_declaration(&mut self) -> Parsed<Declared> {
        let continues_group = self.eat(Token::Word(Word::And));
        self.bump();
        let word = self.text(0);
        if managed_named(word).is_some() || PACKINGS.iter().any(|it| it.0 == word) {
            return Err(self.problem(format!("`{word}` is a type already")).hint("choose another name"));
        }
        let first = self.tree.types.get(&*self.unquoted(0)).map(|it| it.1);
        if first != Some(self.offset()) {
            return Err(self.problem(match first {
                Some(_) => format!("the type `{}` is declared twice", self.unquoted(0)),
                None if self.tree.types.len() < Managed::MAX_DECLARED => "a type starts its line".to_owned(),
                None => format!("a module declares at most {} types", Managed::MAX_DECLARED),
            }));
        }
        let name = self.name("the name of a type")?;
        let supertype = self.eat_word("extends").then(|| self.type_id()).transpose()?;
        self.expect(Token::Equals, "`=`")?;
        let is_final = self.text(0) == "final" && self.eat(Token::Name);
        let shape = self.shape_of_type()?;
        Ok(Declared::Type(TypeSyntax { name, supertype, is_final, continues_group, shape }))
    }

    fn shape_of_type(&mut self) -> Parsed<ShapeSyntax> {
        match (self.text(0), self.text(1)) {
            ("record", "{") => {
                self.skip(2);
                self.in_record = true;
                let fields = self.list(Token::CloseBrace, Parser::field)?;
                self.in_record = false;
                Ok(ShapeSyntax::Record(fields))
            }
            ("array", "of") => {
                self.skip(2);
                self.storage(String::new()).map(ShapeSyntax::Array)
            }
            ("func", "(") => {
                self.bump();
                let params = self.parameter_types()?;
                Ok(ShapeSyntax::Func(Signature::new(params, self.results(false)?.unwrap_or_default())))
            }
            _ => Err(self.expected("`record { … }`, `array of …` or `func(…)`")),
        }
    }

    /// Reads `(int, b: long)`, where the names are only for the reader.
    fn parameter_types(&mut self) -> Parsed<Vec<Type>> {
        self.expect(Token::OpenParen, "`(`")?;
        self.list(Token::CloseParen, |parser| {
            parser.skip(if parser.is_name(0) && parser.nth(1) == Token::Colon { 2 } else { 0 });
            parser.ty()
        })
    }

    fn field(&mut self) -> Parsed<FieldSyntax> {
        let offset = self.offset();
        let (mut name, mut inherited) = (self.field_name()?, None);
        if self.eat_word("as") {
            inherited = Some(std::mem::replace(&mut name, self.field_name()?));
        }
        self.expect(Token::Colon, "`:` and a type")?;
        let field = self.storage(self.tree.name(name).to_owned())?;
        Ok(FieldSyntax { field, inherited, offset })
    }

    fn storage(&mut self, name: String) -> Parsed<Field> {
        let is_mutable = !(self.text(0) == "const" && self.eat(Token::Name));
        let packing = PACKINGS.iter().find(|it| it.0 == self.text(0)).map(|it| it.1);
        let ty = if packing.is_some() && self.eat(Token::Name) { Type::INT } else { self.ty()? };
        Ok(Field { name, ty, packing, is_mutable })
    }

    pub(super) fn at_failure_declaration(&self) -> bool {
        self.text(0) == "on" && self.text(2) == "throw" && !self.tree.types.is_empty()
    }

    pub(super) fn failure_declaration(&mut self) -> Parsed<Declared> {
        self.bump();
        let Some(&(_, failure)) = Failure::WORDS.iter().find(|it| it.0 == self.text(0)) else {
            let words = Failure::WORDS.map(|(word, _)| word).join(", ");
            return Err(self.expected("a way to fail").hint(format!("the ways are {words}")));
        };
        self.skip(2);
        Ok(Declared::Failure(failure, self.type_id()?))
    }

    pub(super) fn at_tag_declaration(&self) -> bool {
        self.text(0) == "tag" && self.is_name(1) && self.nth(2) == Token::OpenParen && !self.in_table
    }

    pub(super) fn tag_declaration(&mut self) -> Parsed<Declared> {
        self.bump();
        let (name, params) = (self.name("the name of a tag")?, self.parameter_types()?);
        let signature = Signature { params, results: Vec::new(), declared: self.declared_as()? };
        self.tree.has_objects = true;
        Ok(Declared::Tag { name, signature, import: self.import()? })
    }
}
