//! Finds the blocks of a body, and where each jump goes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Context};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Kind, Name, Node, Statement};

/// Blocks are numbered from 0 in text order.
#[derive(Default)]
pub(super) struct Layout {
    /// The block of each statement.
    pub blocks: Vec<u32>,
    pub block_count: u32,
    /// The block of each line number that a jump names, once it has been met.
    lines: FxHashMap<u32, Option<u32>>,
    /// The same for each point.
    points: FxHashMap<u32, Option<u32>>,
    state: State,
}

/// How far along the last block is.
#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Untouched,
    Labelled,
    Filled,
    Ended,
}

impl Layout {
    pub fn new(cx: &mut Context<'_, '_>, body: &Body<'_>) -> Layout {
        let (tree, statements) = (cx.tree, cx.statements(body));
        let jumps = statements.iter().filter(|it| is_jump(it.kind)).flat_map(|it| tree.split(it).1);
        let mut layout =
            Layout { blocks: Vec::with_capacity(statements.len()), block_count: 1, ..Layout::default() };
        for node in jumps.clone() {
            match node.kind {
                Kind::Line(number) => _ = layout.lines.insert(number, None),
                Kind::Point(point) => _ = layout.points.insert(tree.points[point.0 as usize].0, None),
                _ => {}
            }
        }
        let jumped_definitions = jumped_definitions(statements, jumps.clone());
        let mut last_line = None;
        for statement in statements {
            let falls_through = falls_through(statement.kind, || tree.split(statement).1.len());
            match statement.kind {
                Action::Label(name) => layout.label(cx, name, statement),
                Action::Definition(name) if jumped_definitions.contains(&name) => {
                    layout.label(cx, name, statement)
                }
                Action::Line(number) => {
                    last_line = Some(number);
                    layout
                        .line(number, statement.span.start)
                        .unwrap_or_else(|problem| cx.problems.add(problem));
                }
                Action::Point(point) if layout.points.contains_key(&point.0) => {
                    let block = layout.jumped_block();
                    layout.points.insert(point.0, Some(block));
                }
                Action::Live(_) if body.header.is_some() => {
                    let problem = Problem::at(statement.span.start, "only a fragment says what is live");
                    cx.problems.add(problem.hint("a function has parameters and results"));
                }
                Action::Declare | Action::Live(_) | Action::Definition(_) | Action::Point(_) => {}
                _ => {
                    layout.block_count += u32::from(layout.state == State::Ended);
                    layout.state = if falls_through == Some(false) { State::Ended } else { State::Filled };
                }
            }
            layout.blocks.push(layout.block_count - 1);
            if falls_through == Some(true) {
                (layout.block_count, layout.state) = (layout.block_count + 1, State::Untouched);
            }
        }
        if let Some(past_end) = last_line.and_then(|last| last.checked_add(1)) {
            // This is an error only if an earlier line has the number, and then jumps mean that line.
            if layout.lines.get(&past_end) == Some(&None) {
                layout.line(past_end, 0).unwrap_or_else(|problem| cx.problems.add(problem));
            }
        }
        for node in jumps {
            if layout.target(cx, node).is_none() && !cx.problems.is_full() {
                cx.problems.add(unknown_target(cx, node, last_line));
            }
        }
        layout
    }

    fn label(&mut self, cx: &mut Context<'_, '_>, name: Name, statement: &Statement) {
        self.block_count += u32::from(self.state != State::Untouched);
        self.state = State::Labelled;
        if !cx.labels.insert(name, self.block_count - 1) {
            let message = format!("the label `{}` is defined twice", cx.tree.name(name));
            cx.problems.add(Problem::at(statement.span.start, message));
        }
    }

    /// The block that a jump to this place goes to.
    fn jumped_block(&mut self) -> u32 {
        if matches!(self.state, State::Filled | State::Ended) {
            (self.block_count, self.state) = (self.block_count + 1, State::Untouched);
        }
        self.block_count - 1
    }

    fn line(&mut self, number: u32, offset: u32) -> Result<(), Problem> {
        if !self.lines.contains_key(&number) {
            return Ok(());
        }
        let block = self.jumped_block();
        match self.lines.insert(number, Some(block)).flatten() {
            Some(_) => {
                Err(Problem::at(offset, format!("two lines are numbered {number}, and a jump names it")))
            }
            None => Ok(()),
        }
    }

    /// The block that a `Label`, `Line` or `Point` node names.
    #[inline]
    pub fn target(&self, cx: &Context<'_, '_>, node: &Node) -> Option<u32> {
        match node.kind {
            Kind::Label(name) => cx.labels.get(name),
            Kind::Line(number) => *self.lines.get(&number)?,
            Kind::Point(point) => *self.points.get(&cx.tree.points[point.0 as usize].0)?,
            _ => None,
        }
    }
}

pub(super) fn is_jump(action: Action) -> bool {
    matches!(
        action,
        Action::Goto | Action::If | Action::Switch { .. } | Action::Catch { .. } | Action::Throw(_)
    )
}

/// For a statement that ends its block, whether control may go on to the next one without a label.
#[inline]
fn falls_through(action: Action, label_count: impl Fn() -> usize) -> Option<bool> {
    match action {
        Action::If => Some(label_count() == 1),
        Action::Switch { has_else: false } | Action::Catch { has_else: false } => Some(true),
        _ => action.never_goes_on().then_some(false),
    }
}

/// The names of definitions that are labels too, because a jump names them and nothing else has the name.
fn jumped_definitions<'a>(
    statements: &[Statement],
    jumps: impl Iterator<Item = &'a Node>,
) -> FxHashSet<Name> {
    if !statements.iter().any(|statement| matches!(statement.kind, Action::Definition(_))) {
        return FxHashSet::default();
    }
    let label = |node: &Node| if let Kind::Label(name) = node.kind { Some(name) } else { None };
    let mut names: FxHashSet<Name> = jumps.filter_map(label).collect();
    for statement in statements {
        if let Action::Label(name) = statement.kind {
            names.remove(&name);
        }
    }
    names
}

fn unknown_target(cx: &Context<'_, '_>, node: &Node, last_line: Option<u32>) -> Problem {
    let labels = cx.labels.names.iter().map(|&name| cx.tree.name(name));
    match (node.kind, last_line) {
        (Kind::Label(name), _) => {
            let name = cx.tree.name(name);
            let problem = Problem::at(node.offset, format!("unknown label `{name}`"));
            problem.hint(format!("define it with `{name}:`")).suggesting(name, labels)
        }
        (_, Some(last)) => Problem::at(node.offset, "no line has this number")
            .hint(format!("the last line is {last}, and a jump to {} ends the code", u64::from(last) + 1)),
        _ => Problem::at(node.offset, "no line has this number")
            .hint("number the lines (`1. x = 0`), or use labels"),
    }
}
