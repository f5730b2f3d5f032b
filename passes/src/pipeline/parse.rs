//! Reads a pipeline's text.

use std::ops::Range;

use quad_ir::{Diagnostic, Position};

use super::{Group, GroupKind, Instance, LEVELS, Pipeline, Step};
use crate::{Goal, Options, Registry};

/// The option under which a pass reads the text in its parentheses, as in `exec(python3 mine.py)`.
pub const ARGUMENT: &str = "(...)";

const GROUPS: [&str; 4] = ["fix", "tidy", "neat", "objects"];
const MAX_NESTING: usize = 32;

type Parsed<T> = Result<T, Diagnostic>;

pub(super) fn parse(text: &str, registry: &Registry) -> Parsed<Pipeline> {
    let mut pipeline = Pipeline { text: text.to_owned(), ..Pipeline::default() };
    let parser = Parser { text, at: 0, depth: 0, registry, pipeline: &mut pipeline, tidies: &mut Vec::new() };
    pipeline.steps = parser.whole()?;
    Ok(pipeline)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    registry: &'a Registry,
    /// Gathers the passes and the goal.
    pipeline: &'a mut Pipeline,
    /// The text of each distinct `tidy`.
    tidies: &'a mut Vec<String>,
}

impl<'a> Parser<'a> {
    fn whole(mut self) -> Parsed<Vec<Step>> {
        let steps = self.list()?;
        if self.rest().is_empty() { Ok(steps) } else { Err(self.expected("`,`")) }
    }

    fn list(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        while !self.rest().is_empty() && !self.rest().starts_with(')') {
            self.step(&mut steps)?;
            if !self.eat(',') {
                break;
            }
        }
        Ok(steps)
    }

    fn step(&mut self, steps: &mut Vec<Step>) -> Parsed<()> {
        let name = self.word("the name of a pass")?;
        let start = self.at - name.len();
        let options = self.options()?;
        match LEVELS.iter().find(|level| level.name == name) {
            Some(level) => {
                self.all_read(&Options::new(options), name, start)?;
                let (text, depth, registry) = (level.pipeline, self.depth, self.registry);
                let expanded =
                    Parser { text, at: 0, depth, registry, pipeline: self.pipeline, tidies: self.tidies }
                        .whole();
                let blame = |inner: Diagnostic| format!("in `{name}`: {}", inner.message);
                steps.extend(expanded.map_err(|inner| self.error(start..self.at, blame(inner)))?);
            }
            None if GROUPS.contains(&name) => steps.push(self.group(name, options, start)?),
            None if name == "goal" => self.pipeline.goal = Some(self.goal(&options, start)?),
            None => steps.push(self.pass(name, options, start)?),
        }
        Ok(())
    }

    fn goal(&self, options: &[(String, String)], start: usize) -> Parsed<Goal> {
        match options {
            [(goal, value)] if goal == "speed" && value == "true" => Ok(Goal::Speed),
            [(goal, value)] if goal == "size" && value == "true" => Ok(Goal::Size),
            _ => Err(self.error(start..self.at, "expected `goal<speed>` or `goal<size>`")),
        }
    }

    fn group(&mut self, name: &str, options: Vec<(String, String)>, start: usize) -> Parsed<Step> {
        let (mut options, mut max_rounds) =
            (Options::new(options), if name == "fix" { usize::MAX } else { 1 });
        options.read("max", &mut max_rounds).map_err(|cause| self.error(start..self.at, cause))?;
        self.all_read(&options, name, start)?;
        if !self.eat('(') {
            return Err(self
                .expected("`(`")
                .with_hint(format!("write the passes to repeat, as in `{name}(cse,dse)`")));
        }
        if self.depth == MAX_NESTING {
            return Err(
                self.error(start..self.at, format!("`{name}` is nested more than {MAX_NESTING} deep"))
            );
        }
        self.depth += 1;
        let body = self.list()?;
        self.depth -= 1;
        if !self.eat(')') {
            return Err(self.expected("`,` or `)`"));
        }
        let text = self.text[start..self.at].to_owned();
        let kind = match name {
            "fix" => GroupKind::Fix,
            "neat" => GroupKind::Neat,
            "objects" => GroupKind::Objects,
            _ => GroupKind::Tidy(self.tidies.iter().position(|known| *known == text).unwrap_or_else(|| {
                self.tidies.push(text.clone());
                self.tidies.len() - 1
            })),
        };
        Ok(Step::Group(Group { body, max_rounds, kind, text }))
    }

    fn pass(&mut self, name: &str, mut options: Vec<(String, String)>, start: usize) -> Parsed<Step> {
        let entry = self.registry.pass(name).ok_or_else(|| self.unknown_pass(name, start))?;
        if self.eat('(') {
            options.push((ARGUMENT.to_owned(), self.argument()?.trim().to_owned()));
        }
        let text = self.text[start..self.at].trim_end();
        let index = self.pipeline.passes.iter().position(|instance| instance.text == text);
        if index.is_none() {
            let mut options = Options::new(options);
            let pass = entry.instantiate(&mut options);
            let pass = pass.map_err(|cause| self.error(start..self.at, format!("`{name}`: {cause}")))?;
            self.all_read(&options, name, start)?;
            let (name, is_builtin) = (entry.name.clone(), entry.is_builtin);
            self.pipeline.passes.push(Instance { text: text.to_owned(), name, pass, is_builtin });
        }
        Ok(Step::Pass(index.unwrap_or(self.pipeline.passes.len() - 1)))
    }

    fn options(&mut self) -> Parsed<Vec<(String, String)>> {
        let mut options = Vec::new();
        if !self.eat('<') {
            return Ok(options);
        }
        while !self.eat('>') {
            let name = self.word("the name of an option")?;
            let value = if self.eat('=') { self.take_while(|c| !",;>".contains(c)).trim() } else { "true" };
            options.push((name.to_owned(), value.to_owned()));
            if !self.eat(',') && !self.eat(';') && !self.rest().starts_with('>') {
                return Err(self.expected("`,` or `>`"));
            }
        }
        Ok(options)
    }

    /// The text up to the matching `)`. Quotes and backslashes hide parentheses, as in a shell.
    fn argument(&mut self) -> Parsed<&'a str> {
        let (start, mut depth, mut quote) = (self.at, 0usize, None);
        let mut chars = self.text[start..].char_indices();
        while let Some((offset, c)) = chars.next() {
            match (quote, c) {
                (None | Some('"'), '\\') => drop(chars.next()),
                (Some(open), _) => quote = (open != c).then_some(open),
                (None, '"' | '\'') => quote = Some(c),
                (None, '(') => depth += 1,
                (None, ')') if depth > 0 => depth -= 1,
                (None, ')') => {
                    self.at = start + offset + 1;
                    return Ok(&self.text[start..start + offset]);
                }
                (None, _) => {}
            }
        }
        let error = self.error(start - 1..start, "this `(` is never closed");
        Err(quote.into_iter().fold(error, |error, open| error.with_hint(format!("a {open} is still open"))))
    }

    fn all_read(&self, options: &Options, name: &str, start: usize) -> Parsed<()> {
        let Some(unread) = options.unread() else { return Ok(()) };
        if unread == ARGUMENT {
            return Err(self
                .error(start..self.at, format!("`{name}` takes nothing in parentheses"))
                .with_hint(
                    "options go in angle brackets, as in `name<option=1>`, and `fix(...)` repeats passes",
                ));
        }
        let known: Vec<_> = options.known().iter().copied().filter(|&option| option != ARGUMENT).collect();
        let hint = match known.as_slice() {
            [] => "it takes no options".to_owned(),
            known => format!("it takes `{}`", known.join("`, `")),
        };
        let error = self.error(start..self.at, format!("`{name}` has no option `{unread}`"));
        Err(error.with_hint(hint).suggesting(unread, known))
    }

    fn unknown_pass(&self, name: &str, start: usize) -> Diagnostic {
        let passes = self.registry.passes().map(|entry| entry.name.as_str());
        self.error(start..start + name.len(), format!("unknown pass `{name}`"))
            .with_hint("`quad passes` lists them all")
            .suggesting(
                name,
                passes.chain(LEVELS.iter().map(|level| level.name)).chain(GROUPS).chain(["goal"]),
            )
    }

    /// What is left, after any white space.
    fn rest(&self) -> &'a str {
        self.text[self.at..].trim_start()
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest().strip_prefix(c).map(|rest| self.at = self.text.len() - rest.len()).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let (taken, rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
        self.at = self.text.len() - rest.len();
        taken
    }

    fn word(&mut self, what: &str) -> Parsed<&'a str> {
        match self.take_while(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            "" => Err(self.expected(what)),
            word => Ok(word),
        }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let at = self.text.len() - self.rest().len();
        match self.rest().chars().next() {
            Some(c) => {
                self.error(at..at + c.len_utf8(), format!("expected {what}, found `{}`", c.escape_debug()))
            }
            None => self.error(at..at, format!("expected {what}, found the end of the pipeline")),
        }
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let position = Position::after(&self.text[..span.start]);
        Diagnostic::error(message).at(position).spanning(self.text[span].chars().count() as u32)
    }
}
