//! Reads one row of the rule table. There is no precedence: an operation inside another is in brackets.

use quad_ir::{Operator, Spelling};

use super::tree::{LETTERS, Tree, Variable};

/// The pattern, the result and the condition.
pub(super) fn rule(text: &str) -> Option<(Tree, Tree, Option<Tree>)> {
    let (pattern, rest) = text.split_once(" => ")?;
    let (result, condition) = match rest.split_once(" if ") {
        Some((result, condition)) => (result, Some(whole(condition)?)),
        None => (rest, None),
    };
    Some((whole(pattern)?, whole(result)?, condition))
}

fn whole(text: &str) -> Option<Tree> {
    let mut reader = Reader(text);
    reader.expression().filter(|_| reader.0.is_empty())
}

fn operator(matches: impl Fn(Spelling) -> bool) -> Option<Operator> {
    Operator::ALL.iter().copied().find(|operator| matches(operator.info().spelling))
}

struct Reader<'t>(&'t str);

impl<'t> Reader<'t> {
    fn skip(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'t str {
        let (taken, rest) = self.0.split_at(self.0.find(|it| !belongs(it)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn expression(&mut self) -> Option<Tree> {
        let left = self.operand()?;
        if !self.skip(" ") {
            return Some(left);
        }
        let symbol = self.take_while(|it| it != ' ');
        let operator = operator(|spelling| matches!(spelling, Spelling::Infix(it) if it == symbol))?;
        self.skip(" ").then_some(())?;
        Some(Tree::Apply(operator, vec![left, self.operand()?]))
    }

    fn operand(&mut self) -> Option<Tree> {
        if self.skip("(") {
            return self.expression().filter(|_| self.skip(")"));
        }
        let word = self.take_while(|it| it.is_ascii_alphanumeric());
        if word.is_empty() {
            let prefix =
                operator(|spelling| matches!(spelling, Spelling::Prefix(it) if self.0.starts_with(it)))?;
            self.skip(prefix.text());
            return Some(match (prefix, self.operand()?) {
                (Operator::Neg, Tree::Integer(value)) => Tree::Integer(-value),
                (_, operand) => Tree::Apply(prefix, vec![operand]),
            });
        }
        if self.skip("(") {
            return self.call(word);
        }
        Some(match word {
            "true" | "false" => Tree::Bool(word == "true"),
            "BITS" => Tree::Bits,
            "MIN" => Tree::Min,
            "MAX" => Tree::Max,
            _ if let Ok(value) = word.parse() => Tree::Integer(value),
            _ => Tree::Variable(Variable(LETTERS.find(word).filter(|_| word.len() == 1)? as u8)),
        })
    }

    fn call(&mut self, name: &str) -> Option<Tree> {
        let mut operands = vec![self.expression()?];
        while self.skip(", ") {
            operands.push(self.expression()?);
        }
        self.skip(")").then_some(())?;
        let operator = match (name, operands.as_slice()) {
            ("lo", &[Tree::Variable(variable)]) => return Some(Tree::Lo(variable)),
            ("hi", &[Tree::Variable(variable)]) => return Some(Tree::Hi(variable)),
            ("offset", _) => Operator::Offset,
            _ => operator(|spelling| matches!(spelling, Spelling::Named(it) if it == name))?,
        };
        (operands.len() == operator.info().arity).then_some(Tree::Apply(operator, operands))
    }
}
