//! Writes a syntax tree in canonical spelling and layout, with its comments and its paragraphs.

mod declaration;
mod expression;

use std::ops::Range;

pub(super) use expression::expression_text;

use super::print::literal::write_name;
use super::print::{INDENT, put, write_list, write_live};
use super::syntax::{Action, Code, Declared, FunctionSyntax, Kind, Statement, Tree};
use super::words::{ATOM, FAILURES, PREFIX, is_immediate, sole_operand};
use expression::write_expression;

pub(super) fn format(tree: &Tree<'_>) -> String {
    if tree.is_fragment && !tree.notations.is_empty() {
        return tidied(tree.source.trim_start_matches('\u{feff}')) + "\n";
    }
    let mut page = Page {
        tree,
        out: String::new(),
        comments: &tree.comments,
        done: 0,
        gap: Gap::Never,
        is_line_open: false,
    };
    let mut next = 0;
    for declaration in &tree.declarations {
        let loose =
            tree.statements[next..].iter().take_while(|it| it.span.start < declaration.span.start).count();
        page.statements(next..next + loose);
        next += loose;
        let body = match &declaration.kind {
            Declared::Function(FunctionSyntax { code: Code::Body(statements, end), .. }) => {
                Some((statements.clone(), *end))
            }
            _ => None,
        };
        page.start_line(declaration.span.start, "", "");
        declaration::write_declaration(&mut page.out, tree.source, declaration);
        page.done = declaration.span.end;
        if let Some((statements, end)) = body {
            (page.gap, next) = (Gap::Never, statements.end);
            page.body(statements, end);
            (page.done, page.gap) = (end + 1, Gap::Always);
        }
    }
    page.statements(next..tree.statements.len());
    page.comments_before(u32::MAX, if tree.is_fragment { INDENT } else { "" });
    if !page.out.is_empty() {
        page.out.push('\n');
    }
    page.out
}

/// Code as it was written, but for its line endings and trailing spaces.
fn tidied(code: &str) -> String {
    let code = code.replace("\r\n", "\n");
    code.trim_end().split(['\n', '\r']).map(str::trim_end).collect::<Vec<_>>().join("\n")
}

/// Whether a blank line comes before the next line.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    Never,
    AsWritten,
    Always,
}

/// The output, whose last line has no newline yet.
struct Page<'a> {
    tree: &'a Tree<'a>,
    out: String,
    /// The comments that are still to be written.
    comments: &'a [Range<u32>],
    /// How far into the source the output has come.
    done: u32,
    gap: Gap,
    /// Whether the last line ends in a prefix, such as `d1:`, that the next statement follows.
    is_line_open: bool,
}

impl Page<'_> {
    /// How many lines end between the last thing written and `offset`.
    fn line_breaks(&self, offset: u32) -> usize {
        let between = self.tree.source.get(self.done as usize..offset as usize).unwrap_or_default();
        between.matches('\n').count().max(between.matches('\r').count())
    }

    fn new_line(&mut self, offset: u32, indent: &str) {
        if !self.out.is_empty() {
            let is_blank =
                self.gap == Gap::Always || self.gap == Gap::AsWritten && self.line_breaks(offset) > 1;
            self.out.push_str(if is_blank { "\n\n" } else { "\n" });
        }
        self.out.push_str(indent);
        self.gap = Gap::AsWritten;
    }

    fn start_line(&mut self, offset: u32, indent: &str, comment_indent: &str) {
        self.comments_before(offset, comment_indent);
        self.new_line(offset, indent);
    }

    fn comments_before(&mut self, offset: u32, indent: &str) {
        let mut may_trail = !self.out.is_empty();
        while let Some((comment, rest)) =
            self.comments.split_first().filter(|(first, _)| first.start < offset)
        {
            let text = self.tree.source[comment.start as usize..comment.end as usize].trim_end();
            let trails = may_trail && self.line_breaks(comment.start) == 0;
            let is_block = text.starts_with("/*") && text.ends_with("*/");
            if trails {
                self.out.push_str("  ");
            } else {
                // What heads a fragment, such as `# RUN:`, is about the whole file.
                let is_heading =
                    self.tree.statements.first().is_none_or(|first| comment.start < first.span.start);
                self.new_line(comment.start, if is_heading && self.tree.is_fragment { "" } else { indent });
            }
            // After a statement, these two would look like operands.
            match text.strip_prefix("//").and_then(sole_operand) {
                Some(word) if trails => put!(&mut self.out, "# {word}"),
                _ if trails && is_immediate(text) => put!(&mut self.out, "# {}", &text[1..]),
                // A table's title, or a note in one of its cells.
                _ if !(text.starts_with('#') || text.starts_with("//") || is_block) => {
                    put!(&mut self.out, "# {text}")
                }
                _ => self.out.push_str(&text.replace("\r\n", "\n")),
            }
            may_trail = is_block;
            (self.comments, self.done) = (rest, self.done.max(comment.end));
        }
    }

    /// Writes a body up to the brace at `end`. The tree does not show other notations, so those stay as they are.
    fn body(&mut self, statements: Range<usize>, end: u32) {
        let notations = &self.tree.notations;
        if notations.get(notations.partition_point(|&at| at < self.done)).is_some_and(|&at| at <= end) {
            // A comment in the header would swallow what follows it here.
            let moved = self.comments.iter().take_while(|comment| comment.start < self.done).count();
            let rest = tidied(&self.tree.source[self.done as usize..=end as usize]);
            self.comments_before(self.done, INDENT);
            self.out.push_str(if moved > 0 && !rest.starts_with('\n') { "\n" } else { "" });
            self.out.push_str(&rest);
            self.comments = &self.comments[self.comments.partition_point(|comment| comment.start < end)..];
            return;
        }
        self.statements(statements);
        self.comments_before(end, INDENT);
        self.gap = Gap::Never;
        self.start_line(end, "", INDENT);
        self.out.push('}');
    }

    fn statements(&mut self, range: Range<usize>) {
        let statements = &self.tree.statements[range];
        for (index, statement) in statements.iter().enumerate() {
            let follows_on_line = index > 0 && self.line_breaks(statement.span.start) == 0;
            let is_catch = matches!(statement.kind, Action::Catch { .. }) && follows_on_line;
            if std::mem::take(&mut self.is_line_open) && follows_on_line || is_catch {
                self.out.push(' ');
            } else {
                let indent =
                    if matches!(statement.kind, Action::Label(_) | Action::Line(_)) { "" } else { INDENT };
                self.start_line(statement.span.start, indent, INDENT);
            }
            self.statement(statement);
            if let Some(mark) = self.tree.failure_marks.get(&statement.span.end) {
                self.out.extend(FAILURES.iter().filter(|it| it.1 == *mark).flat_map(|it| [" else ", it.0]));
            }
            self.done = statement.span.end;
        }
        self.is_line_open = false;
    }

    fn statement(&mut self, statement: &Statement) {
        let (tree, out) = (self.tree, &mut self.out);
        let (operands, _) = tree.split(statement);
        let (roots, tail) = (tree.roots(operands.clone()), operands.end..statement.nodes.end as usize);
        let list = |out: &mut String, before: &str, nodes: &mut dyn ExactSizeIterator<Item = usize>| {
            out.push_str(if nodes.len() > 0 { before } else { "" });
            write_list(out, nodes, |out, node| write_expression(out, tree, node, 0));
        };
        let keyword = match statement.kind {
            Action::Label(name) | Action::Definition(name) => {
                self.is_line_open = statement.kind == Action::Definition(name);
                write_name(out, tree.name(name));
                return out.push(':');
            }
            Action::Line(number) => {
                self.is_line_open = true;
                return put!(out, "{:>3}", format!("{number}."));
            }
            Action::Live(side) => {
                let names = tree.targets(statement).map(|name| tree.name(name));
                return write_live(out, side, &names.collect::<Vec<_>>());
            }
            Action::Declare | Action::Assign => {
                list(out, "", &mut tail.clone());
                return list(out, if tail.is_empty() { "" } else { " = " }, &mut roots.into_iter());
            }
            Action::Store | Action::StoreThrough | Action::SetField(_) | Action::SetGlobal(_) => {
                write_place(out, tree, statement.kind, &roots);
                return list(out, " = ", &mut roots.last().copied().into_iter());
            }
            Action::Throw(tag) => {
                out.push_str("throw ");
                tag.into_iter().for_each(|tag| write_name(out, tree.name(tag)));
                // `throw f(x)` would name a tag.
                let is_wrapped = tag.is_some()
                    || !matches!(tree.nodes[roots[0]].kind, Kind::Reg(_) | Kind::New(_) | Kind::Typed(_));
                out.push_str(if is_wrapped { "(" } else { "" });
                list(out, "", &mut roots.into_iter());
                out.push_str(if is_wrapped { ")" } else { "" });
                return list(out, " catch ", &mut tail.clone());
            }
            Action::Point(_) | Action::Nothing => unreachable!("other notations stay as they were written"),
            Action::Param => "param",
            Action::Print => "print",
            Action::Goto => "goto",
            Action::If => "if",
            Action::Switch { .. } => "switch",
            Action::Catch { .. } => "catch",
            Action::Return => "return",
            Action::TailCall => "tail",
            Action::Trap => "trap",
        };
        let has_else = match statement.kind {
            Action::Switch { has_else } | Action::Catch { has_else } => has_else,
            action => action == Action::If && tail.len() == 2,
        };
        let listed = tail.end - usize::from(has_else);
        out.push_str(keyword);
        list(out, " ", &mut roots.iter().copied());
        list(out, if roots.is_empty() { " " } else { " goto " }, &mut (tail.start..listed));
        list(out, " else ", &mut (listed..tail.end));
    }
}

fn write_place(out: &mut String, tree: &Tree<'_>, action: Action, roots: &[usize]) {
    match action {
        Action::SetGlobal(name) => {
            out.push('@');
            write_name(out, tree.name(name));
        }
        Action::SetField(name) => {
            write_expression(out, tree, roots[0], ATOM);
            out.push('.');
            write_name(out, tree.name(name));
        }
        Action::StoreThrough => {
            out.push('*');
            write_expression(out, tree, roots[0], PREFIX);
        }
        _ => {
            write_expression(out, tree, roots[0], ATOM);
            out.push('[');
            write_expression(out, tree, roots[1], 0);
            out.push(']');
        }
    }
}
