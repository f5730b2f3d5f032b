//! Says what a line that is not a statement was probably meant to be.

use super::expression::infix;
use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::problem::Problem;

const STATEMENT_WORDS: [&str; 11] =
    ["goto", "if", "ifFalse", "switch", "return", "print", "call", "param", "trap", "free", "func"];

const NO_RECORDS: &str = "a field needs a record type: `type Point = record { x: int }`";

impl Parser<'_> {
    /// Refuses `x: i64 = 1`, which would otherwise be a label and an assignment to `i64`.
    pub(super) fn check_foreign_type(&self) -> Parsed {
        let meant = match self.text(2) {
            "i32" | "u32" | "Int" | "integer" | "Integer" => "int",
            "i64" | "u64" | "Long" => "long",
            "f32" | "Float" => "float",
            "f64" | "Double" => "double",
            "boolean" | "Bool" => "bool",
            _ => return Ok(()),
        };
        if self.assignment_length(3) == 0 {
            return Ok(());
        }
        Err(Problem::at(self.ahead(2).start, format!("`{}` is not a type", self.text(2)))
            .hint(format!("write `{meant}`; if this is a label and a register, put them on two lines")))
    }

    #[cold]
    pub(super) fn not_a_statement(&mut self) -> Problem {
        let word = self.text(0);
        let problem = self.expected("a statement");
        let hint = match word.to_ascii_lowercase().as_str() {
            "loop" | "foreach" if !self.ends_statement(1) => "write a loop with `while` or `for`",
            "else" => "no `if` comes straight before it; a body of several statements goes in `{` and `}`",
            "jmp" | "jump" | "br" => "write `goto L`",
            "ret" | "end" | "exit" => "write `return`",
            "function" | "fn" | "def" | "proc" | "procedure" => "a function starts with `func name() {`",
            "let" | "var" => "registers need no declaration: write `x = …`",
            "label" => "write a label as `name:`",
            "global" | "data" | "type" | "tag" if !self.ends_statement(1) => {
                "declarations go outside functions"
            }
            _ if self.is_type(0) => "a type goes after the name: `x: int = …`",
            _ if self.is_name(0) && infix(self.nth(1)).is_some() => {
                self.bump();
                return self.not_an_assignment();
            }
            _ if self.is_name(0) && self.ends_statement(1) => {
                return problem
                    .hint(format!("a label ends in a colon: `{word}:`"))
                    .suggesting(word, STATEMENT_WORDS);
            }
            _ if self.is_name(0) && self.nth(1) == Token::Dot => NO_RECORDS,
            _ if self.is_name(0)
                && self.ahead(1).start == self.ahead(0).end
                && self.text(1).starts_with(['\'', '’']) =>
            {
                return problem.hint(format!("put a name with a prime in backquotes: `{word}'`"));
            }
            _ if self.is_name(0) => return problem.suggesting(word, STATEMENT_WORDS),
            _ => return problem,
        };
        problem.hint(hint)
    }

    #[cold]
    pub(super) fn not_an_assignment(&self) -> Problem {
        let problem = self.expected("`=`");
        match self.peek() {
            sign @ (Token::Plus | Token::Minus) if self.is_joined(0, sign) => self.no_increment(),
            Token::Eq => problem.hint("`==` compares, and `=` assigns"),
            _ => problem,
        }
    }

    #[cold]
    pub(super) fn missing_goto(&self) -> Problem {
        let problem = self.expected("`goto`");
        match self.peek() {
            Token::Name | Token::Number
                if self.ends_statement(1) || self.nth(1) == Token::Word(Word::Else) =>
            {
                problem.hint(format!("write `goto {}`", self.text(0)))
            }
            Token::Becomes => problem.hint("write `==` to compare"),
            _ => problem.hint("a branch is `if a < b goto L`").suggesting(self.text(0), ["goto"]),
        }
    }

    /// The error for what is left over after a statement.
    #[cold]
    pub(super) fn unfinished(&self) -> Problem {
        let problem = self.expected("the end of the statement");
        match self.peek() {
            Token::Equals | Token::Becomes => {
                problem.hint("write `==` to compare, or one assignment a statement")
            }
            Token::Dot => problem.hint(format!("{NO_RECORDS}; put a name with a dot in backquotes")),
            Token::Word(Word::Goto) => problem.hint("a branch is `if a < b goto L`"),
            Token::Question => problem.hint("write `select(c, a, b)`"),
            _ if self.assignment_length(1) > 0 => problem.hint("put `;` between statements on one line"),
            _ if self.starts_operand(0) => problem.hint("an operator or a comma may be missing before it"),
            _ => problem,
        }
    }
}
