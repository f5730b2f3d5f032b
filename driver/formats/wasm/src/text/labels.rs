//! Turns the names of labels into depths.
//!
//! `wast` would search all the open blocks for each name, which is quadratic in a deep nest. It still gets
//! whatever is left here: it checks the names on `else` and `end`, and reports those that are unknown.

use rustc_hash::FxHashMap;
use wast::core::{Func, FuncKind, Instruction, ModuleField};
use wast::token::{Id, Index};

pub fn resolve(fields: &mut [ModuleField<'_>]) {
    for field in fields {
        if let ModuleField::Func(Func { kind: FuncKind::Inline { expression, .. }, .. }) = field {
            let mut labels = Labels::default();
            expression.instrs.iter_mut().for_each(|instruction| labels.visit(instruction));
        }
    }
}

#[derive(Default)]
struct Labels<'a> {
    /// The name of each open block, the outermost first.
    open: Vec<Option<Id<'a>>>,
    /// The places in `open` that have each name. The last shadows the others.
    places: FxHashMap<Id<'a>, Vec<usize>>,
}

impl<'a> Labels<'a> {
    fn visit(&mut self, instruction: &mut Instruction<'a>) {
        use Instruction as I;
        match instruction {
            I::block(block) | I::loop_(block) | I::if_(block) | I::try_(block) => self.enter(block.label),
            I::end(_) => self.leave(),
            // The labels of these two count from outside their own block.
            I::try_table(table) => {
                table.catches.iter_mut().for_each(|catch| self.resolve(&mut catch.label));
                self.enter(table.block.label);
            }
            I::delegate(label) => {
                self.leave();
                self.resolve(label);
            }
            I::br(label)
            | I::br_if(label)
            | I::br_on_null(label)
            | I::br_on_non_null(label)
            | I::rethrow(label) => self.resolve(label),
            I::br_on_cast(cast) => self.resolve(&mut cast.label),
            I::br_on_cast_fail(cast) => self.resolve(&mut cast.label),
            I::br_table(table) => {
                table.labels.iter_mut().chain([&mut table.default]).for_each(|label| self.resolve(label));
            }
            _ => {}
        }
    }

    fn enter(&mut self, name: Option<Id<'a>>) {
        if let Some(name) = name {
            self.places.entry(name).or_default().push(self.open.len());
        }
        self.open.push(name);
    }

    fn leave(&mut self) {
        if let Some(name) = self.open.pop().flatten() {
            self.places.entry(name).or_default().pop();
        }
    }

    fn resolve(&self, label: &mut Index<'a>) {
        if let Index::Id(name) = *label
            && let Some(place) = self.places.get(&name).and_then(|places| places.last())
        {
            *label = Index::Num((self.open.len() - 1 - place) as u32, name.span());
        }
    }
}
