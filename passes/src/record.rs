//! What a pass has to say about its work, for `--explain` and `--stats`.

use std::ops::Deref;

use quad_ir::text::Printer;
use quad_ir::{Declarations, FuncId, Function, Position, QuadId};

use crate::trees::Trees;

/// The remarks and counters of one run of a pass.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Why it changed things or left them. Empty unless the user asked.
    pub remarks: Vec<Remark>,
    /// Its own counters.
    pub counters: Vec<(&'static str, u64)>,
}

impl Record {
    #[inline]
    pub(crate) fn count(&mut self, counter: &'static str, amount: u64) {
        match self.counters.iter_mut().find(|(name, _)| *name == counter) {
            Some((_, total)) => *total += amount,
            None if amount > 0 => self.counters.push((counter, amount)),
            None => {}
        }
    }
}

/// One reason that a pass gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The name of the function that it is about, if any.
    pub function: Option<String>,
    /// The place in the source that it is about, if any.
    pub position: Option<Position>,
    /// The fact, and what was done with it.
    pub message: String,
}

impl Remark {
    pub(crate) fn new(
        decls: &Declarations,
        id: FuncId,
        position: Option<Position>,
        message: String,
    ) -> Remark {
        Remark { function: Some(decls.functions[id].name.clone()), position, message }
    }
}

/// Spells the parts of a function for a remark. It has every method of a [`Printer`].
#[derive(Clone, Copy)]
pub struct Show<'a> {
    func: &'a Function,
    printer: Printer<'a>,
    trees: &'a Trees,
}

impl<'a> Show<'a> {
    pub(crate) fn new(func: &'a Function, printer: Printer<'a>, trees: &'a Trees) -> Show<'a> {
        Show { func, printer, trees }
    }

    /// The right-hand side of a quad, with nested expressions as they were written.
    pub fn expression(&self, id: QuadId) -> String {
        self.printer.with_operands(&self.trees.operands(self.func.quad(id))).expression(id)
    }

    /// Where a quad is: `line 3`, or its block if the source has no lines.
    pub fn line(&self, id: QuadId) -> String {
        self.lines([id])
    }

    /// Where several quads are: `lines 3 and 6`. Only the first few are listed.
    pub fn lines(&self, ids: impl IntoIterator<Item = QuadId>) -> String {
        const LISTED: usize = 6;
        let ids: Vec<QuadId> = ids.into_iter().collect();
        let mut lines: Vec<_> = ids.iter().filter_map(|&id| Some(self.func.position(id)?.line)).collect();
        lines.sort_unstable();
        let (noun, mut places): (_, Vec<String>) = if lines.is_empty() {
            let present = ids.iter().filter(|&&id| self.func.has_quad(id));
            ("block", present.map(|&id| self.block(self.func.block_of(id))).collect())
        } else {
            ("line", lines.iter().map(ToString::to_string).collect())
        };
        places.dedup();
        if places.len() > LISTED {
            let rest = places.drain(LISTED - 1..).len();
            places.push(format!("{rest} more"));
        }
        match places.as_slice() {
            [] => "earlier code".to_owned(),
            [only] => format!("{noun} {only}"),
            [first @ .., last] => format!("{noun}s {} and {last}", first.join(", ")),
        }
    }
}

impl<'a> Deref for Show<'a> {
    type Target = Printer<'a>;

    fn deref(&self) -> &Printer<'a> {
        &self.printer
    }
}
