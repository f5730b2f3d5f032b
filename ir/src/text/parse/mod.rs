//! Builds the syntax tree. After an error it goes on with the next line.

mod atom;
mod comments;
mod cursor;
mod declaration;
mod expression;
mod machine;
mod mistakes;
mod notations;
mod objects;
mod statement;
mod table;
mod types;

use rustc_hash::FxHashSet;

use super::lexer::{Lexeme, Lexer, Token};
use super::literal::Literal;
use super::problem::{Problem, Problems};
use super::syntax::{Code, Declared, Kind, Name, Tree, TypeNames};
use notations::{Notations, name_foreign_notation, shorten_chains};

type Parsed<T = ()> = Result<T, Problem>;

struct Parser<'s> {
    source: &'s str,
    lexer: Lexer<'s>,
    /// The tokens of the current line, up to and with its `Newline` or `End`.
    line: Vec<Lexeme>,
    line_start: usize,
    cursor: usize,
    /// Where the last token that was taken ends.
    last_end: u32,
    tree: Tree<'s>,
    problems: Problems,
    frames: Vec<expression::Frame>,
    /// How many `param` statements have become the arguments of the current statement's call.
    absorbed: usize,
    /// The first statement that no declaration separates from the current one.
    floor: usize,
    /// Whether a header or a row of a quadruple table has been seen.
    in_table: bool,
    /// Whether the `{` of a record is open.
    in_record: bool,
    /// There are none while the text is read as plain statements.
    notations: Option<Box<Notations>>,
    /// Whether a `return` with no values here would end the program.
    may_return_to_halt: bool,
    header: Option<Box<table::Header>>,
    fit: table::Fit,
    /// Nodes such as `TRUE`, which are literals unless the text assigns them.
    literal_names: Vec<(usize, Literal)>,
    /// The offset and the text of each `// name` that would be a division if `name` were a register.
    divisors: Vec<(u32, &'s str)>,
}

pub(super) fn parse(source: &str) -> (Tree<'_>, Problems) {
    if source.len() >= i32::MAX as usize {
        let mut problems = Problems::default();
        problems.add(Problem::at(None, "the text is larger than 2 GiB"));
        return (Tree { lacks_declarations: true, ..Tree::default() }, problems);
    }
    let types = types::declared_types(source);
    let plain = read(source, &types, || None);
    if Notations::after(&plain.tree, !plain.problems.is_empty()).is_none() {
        return (plain.tree, plain.problems);
    }
    let mut parser = read(source, &types, || Notations::after(&plain.tree, true).map(Box::new));
    // A title that looks like a statement would only add to a table's errors.
    if plain.in_table && !parser.problems.is_empty() && !plain.problems.is_empty() {
        parser = plain;
    }
    let Parser { mut tree, mut problems, .. } = parser;
    if let Some(problem) = name_foreign_notation(source, |start, end| problems.has_any_in(start..=end)) {
        (problems, tree.lacks_declarations) = (Problems::default(), true);
        problems.add(problem);
    }
    shorten_chains(&mut tree.points);
    tree.notations.sort_unstable();
    (tree, problems)
}

fn read<'s>(
    source: &'s str,
    types: &TypeNames,
    notations: impl Fn() -> Option<Box<Notations>>,
) -> Parser<'s> {
    let mut has_objects = !types.is_empty();
    loop {
        let mut parser = Parser { notations: notations(), ..Parser::new(source) };
        (parser.tree.types, parser.tree.has_objects) = (types.clone(), has_objects);
        // About what three-address code needs. Room that goes unused is never touched.
        _ = parser.tree.nodes.try_reserve(source.len() / 5);
        _ = parser.tree.statements.try_reserve(source.len() / 16);
        parser.file();
        // The first sign of objects changes what some earlier words mean, so reading starts again.
        if std::mem::replace(&mut has_objects, parser.tree.has_objects) == has_objects {
            parser.resolve_literal_names();
            parser.check_divisors();
            return parser;
        }
    }
}

/// Reads a text that is one literal.
pub(super) fn literal(source: &str) -> Option<Literal> {
    let mut parser = Parser::new(source);
    parser.expression().ok().filter(|()| parser.peek() == Token::End)?;
    parser.resolve_literal_names();
    parser.tree.literal(parser.tree.nodes.len() - 1)
}

impl<'s> Parser<'s> {
    fn new(source: &'s str) -> Parser<'s> {
        let mut parser = Parser {
            source,
            lexer: Lexer::new(source),
            line: Vec::new(),
            line_start: 0,
            cursor: 0,
            last_end: 0,
            tree: Tree { source, ..Tree::default() },
            problems: Problems::default(),
            frames: Vec::new(),
            absorbed: 0,
            floor: 0,
            in_table: false,
            in_record: false,
            notations: None,
            may_return_to_halt: true,
            header: None,
            fit: table::Fit::NoRow,
            literal_names: Vec::new(),
            divisors: Vec::new(),
        };
        parser.read_line();
        parser
    }

    fn file(&mut self) {
        let (mut first_loose, had_objects) = (None, self.tree.has_objects);
        while self.skip_separators() != Token::End && self.tree.has_objects == had_objects {
            if self.at_declaration() && !self.is_nested() {
                (self.header, self.fit) = (None, table::Fit::NoRow);
                self.floor = self.tree.statements.len();
                if let Err(problem) = self.declaration() {
                    self.tree.lacks_declarations = true;
                    self.problems.add(problem);
                    self.skip_declaration();
                }
                self.floor = self.tree.statements.len();
            } else {
                let count = self.tree.statements.len();
                self.statement();
                first_loose = first_loose.or(self.tree.statements.get(count).map(|it| it.span.start));
            }
        }
        self.check_all_closed();
        let types = self.tree.declarations.iter().filter(|it| matches!(it.kind, Declared::Type(_)));
        if types.count() < self.tree.types.len() {
            self.tree.lacks_declarations = true;
            if self.problems.is_empty() {
                self.problems.add(Problem::at(None, "types are declared outside functions and tables"));
            }
        }
        let has_bodies = self.tree.declarations.iter().any(|declaration| {
            matches!(&declaration.kind, Declared::Function(func) if matches!(func.code, Code::Body(..)))
        });
        self.tree.is_fragment = !has_bodies && (first_loose.is_some() || self.tree.declarations.is_empty());
        if has_bodies && first_loose.is_some() {
            let problem = Problem::at(first_loose, "this statement is outside any function");
            self.problems.add(problem.hint("in a file with functions, put it in `func main() { … }`"));
        }
    }

    /// Skips blank lines and semicolons, and gives the token after them; `End` if reading should stop.
    #[inline]
    fn skip_separators(&mut self) -> Token {
        while matches!(self.peek(), Token::Newline | Token::Semicolon) {
            self.bump();
        }
        if self.problems.is_full() || self.is_lost() { Token::End } else { self.peek() }
    }

    /// Skips the rest of a declaration that has an error. A body is still read for its own errors.
    fn skip_declaration(&mut self) {
        while self.in_record && self.peek() != Token::End {
            self.in_record = self.bump().token != Token::CloseBrace;
        }
        while !matches!(self.peek(), Token::Newline | Token::End) {
            if self.bump().token == Token::OpenBrace {
                return self.body().map_or_else(|problem| self.problems.add(problem), drop);
            }
        }
    }

    fn resolve_literal_names(&mut self) {
        if self.literal_names.is_empty() {
            return;
        }
        let targets = self.tree.nodes.iter().filter_map(|node| match node.kind {
            Kind::Target(name, _) => Some(name),
            _ => None,
        });
        let params = self.tree.declarations.iter().flat_map(|declaration| match &declaration.kind {
            Declared::Function(func) => func.params.as_slice(),
            _ => &[],
        });
        let assigned: FxHashSet<Name> = targets.chain(params.filter_map(|param| param.0)).collect();
        for (node, literal) in std::mem::take(&mut self.literal_names) {
            if matches!(self.tree.nodes[node].kind, Kind::Reg(name) if !assigned.contains(&name)) {
                self.tree.nodes[node].kind = self.add_literal(literal, "");
            }
        }
    }
}
