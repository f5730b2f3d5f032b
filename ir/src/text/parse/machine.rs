//! What WebAssembly adds: memories, tables, segments, exports, and the immediates of its operations.

use bitflags::Flags;

use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::literal::unquote;
use crate::text::problem::Problem;
use crate::text::syntax::{Callee, Declared, Exported, SegmentHead};
use crate::{CustomSection, Effects, Limits, Memory, Table, Type};

impl Parser<'_> {
    pub(super) fn at_machine_declaration(&self) -> bool {
        matches!(self.text(0), "module" | "memory" | "table" | "start" | "segment" | "elements" | "section")
    }

    pub(super) fn machine_declaration(&mut self) -> Parsed<Declared> {
        Ok(match self.bump().text(self.source) {
            "module" if self.eat_word("must_free") => Declared::MustFree,
            "module" if self.eat_word("sealed") => Declared::Sealed,
            "module" if self.eat_word("throwing") => Declared::Throwing,
            "module" if self.eat_word("objects") => {
                self.tree.has_objects = true;
                Declared::Objects
            }
            "module" => return Err(self.expected("`must_free`, `objects`, `sealed` or `throwing`")),
            "memory" => {
                let name = self.owned_name()?;
                let (limits, address, shared, page) = self.shape(true)?;
                Declared::Memory(Memory { name, address, limits, page, shared, import: self.import()? })
            }
            "table" => {
                let name = self.owned_name()?;
                let element = self.element_type()?;
                let (limits, address, ..) = self.shape(false)?;
                let initial = self.eat_assignment().then(|| self.value()).transpose()?;
                let table = Table { name, element, address, limits, initial: None, import: self.import()? };
                Declared::Table(table, initial)
            }
            "start" => {
                self.eat(Token::Word(Word::Func));
                Declared::Start(self.symbol("the name of a function")?)
            }
            "segment" => Declared::Bytes(self.segment_head()?, self.payload()?),
            "elements" => {
                let (head, element) = (self.segment_head()?, self.element_type()?);
                self.expect(Token::Equals, "`=`")?;
                Declared::Elements(head, element, self.value_list("`[`")?)
            }
            "section" => {
                Declared::Section(CustomSection { name: self.string()?.into_owned(), bytes: self.payload()? })
            }
            word if word.eq_ignore_ascii_case("export") => {
                Declared::Export(self.string()?.into_owned(), self.exported()?)
            }
            _ => return Err(self.expected("a name")),
        })
    }

    fn owned_name(&mut self) -> Parsed<String> {
        self.symbol("a name").map(|name| self.tree.name(name).to_owned())
    }

    fn element_type(&mut self) -> Parsed<Type> {
        self.expect(Token::Colon, "`:` and a type")?;
        self.ty()
    }

    pub(super) fn bytes(&mut self) -> Parsed<Vec<u8>> {
        if self.peek() != Token::String {
            return Err(self.expected("a string"));
        }
        let bytes = unquote(self.text(0)).map_err(|cause| self.problem(cause))?;
        self.bump();
        Ok(bytes.into_owned())
    }

    fn payload(&mut self) -> Parsed<Vec<u8>> {
        self.expect(Token::Equals, "`=`")?;
        self.bytes()
    }

    fn eat_option(&mut self, name: &str) -> bool {
        self.nth(1) == Token::Equals && self.eat_word(name) && self.eat(Token::Equals)
    }

    /// Reads `(min=1, max=2, address=long, page=1, shared)`.
    fn shape(&mut self, is_memory: bool) -> Parsed<(Limits, Type, bool, u64)> {
        let mut page = Memory::PAGE;
        let (mut limits, mut address, mut shared) = (Limits::default(), Type::INT, false);
        self.expect(Token::OpenParen, "a size, such as `(min=1)`")?;
        self.list(Token::CloseParen, |parser| {
            if parser.eat_option("min") {
                limits.min = parser.unsigned("a size")?;
            } else if parser.eat_option("max") {
                limits.max = Some(parser.unsigned("a size")?);
            } else if parser.eat_option("address") {
                let problem = parser.expected("`int` or `long`");
                address = parser.ty().ok().filter(|ty| ty.is_integer()).ok_or(problem)?;
            } else if is_memory && parser.eat_option("page") {
                let problem = parser.expected("1 or 65536");
                page = parser
                    .unsigned("a size")
                    .ok()
                    .filter(|size| [1, Memory::PAGE].contains(size))
                    .ok_or(problem)?;
            } else if is_memory && parser.eat_word("shared") {
                shared = true;
            } else {
                return Err(parser.expected("`min=`, `max=` or `address=`"));
            }
            Ok(())
        })?;
        Ok((limits, address, shared, page))
    }

    fn exported(&mut self) -> Parsed<Exported> {
        self.expect(Token::Equals, "`=`")?;
        match self.peek() {
            Token::At => self.symbol("a global").map(Exported::Global),
            _ if self.eat_word("func") => self.symbol("a function").map(Exported::Func),
            _ if self.eat_word("memory") => self.selector("a memory").map(Exported::Memory),
            _ if self.eat_word("table") => self.selector("a table").map(Exported::Table),
            _ if self.eat_word("tag") => self.symbol("a tag").map(Exported::Tag),
            _ => Err(self.expected("`func f`, `@g`, `memory m`, `table t` or `tag T`")),
        }
    }

    fn segment_head(&mut self) -> Parsed<SegmentHead> {
        let name = (self.peek() == Token::String).then(|| self.string()).transpose()?.map(Into::into);
        let is_declared = self.eat_word("declared");
        if is_declared || self.eat_word("passive") {
            return Ok(SegmentHead { name, active: None, is_declared });
        }
        if !self.eat_word("in") {
            return Err(self.expected("`in`, `passive` or `declared`"));
        }
        let target = self.selector("a memory or a table")?;
        if !self.eat_word("at") {
            return Err(self.expected("`at`"));
        }
        Ok(SegmentHead { name, active: Some((target, self.value()?)), is_declared })
    }

    /// Reads any `, offset=4`, `, align=1` and `, memory=m`.
    pub(super) fn access_options(&mut self, index: usize) -> Parsed {
        let mut access = self.tree.accesses[index];
        while self.peek() == Token::Comma && self.nth(2) == Token::Equals {
            self.bump();
            let start = self.offset();
            if self.eat_option("offset") {
                access.offset = self.unsigned("an offset")?;
            } else if self.eat_option("memory") {
                access.memory = Some(self.selector("a memory")?);
            } else if self.eat_option("align") {
                let (bytes, most) = (self.unsigned::<u32>("an alignment")?, access.form.width.bytes());
                if !bytes.is_power_of_two() || bytes > most {
                    return Err(Problem::at(start, format!("the alignment is a power of two up to {most}")));
                }
                access.align = bytes.ilog2() as u8;
            } else {
                return Err(self.expected("`offset=`, `align=` or `memory=`"));
            }
        }
        self.tree.accesses[index] = access;
        Ok(())
    }

    /// Reads the result types after a call's arguments, and an intrinsic's effects.
    pub(super) fn call_suffix(&mut self, index: usize) -> Parsed {
        if matches!(self.tree.calls[index].callee, Callee::Direct(_) | Callee::Bare(_)) {
            return Ok(());
        }
        self.tree.calls[index].results = self.results(true)?;
        if let Callee::Ref | Callee::Table(_) = self.tree.calls[index].callee {
            self.tree.calls[index].declared = self.declared_as()?;
        }
        if let Callee::Intrinsic { name, immediates, .. } = self.tree.calls[index].callee
            && self.eat(Token::OpenBracket)
        {
            let effects = self.list(Token::CloseBracket, Parser::effect_name)?.into_iter().collect();
            self.tree.calls[index].callee = Callee::Intrinsic { name, immediates, effects };
        }
        Ok(())
    }

    fn effect_name(&mut self) -> Parsed<Effects> {
        let Some(effect) = Effects::FLAGS.iter().find(|flag| self.is_word(0, flag.name())) else {
            let names: Vec<_> = Effects::FLAGS.iter().map(|flag| flag.name().to_lowercase()).collect();
            return Err(self.expected("an effect").hint(format!("the effects are {}", names.join(", "))));
        };
        self.bump();
        Ok(*effect.value())
    }
}
