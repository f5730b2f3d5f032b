//! A function as its author sees it: statements, and registers and definitions in text order.

use quad_ir::{Block, Function, Quad, QuadId, Reg, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use crate::textbook::Definition;

/// One statement as it was written: a quad, after those that compute its nested expressions.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    /// Its place in [`Subject::statements`].
    pub index: usize,
    /// The number to show: the one that the source gave it, or else the next one that is free, from 1.
    pub number: usize,
    /// The block that holds it.
    pub block: Block,
    /// Its first quad.
    pub first: QuadId,
    /// Its last quad, which does what the statement says.
    pub last: QuadId,
}

impl Statement {
    /// Its quads, in order.
    pub fn quads(self, func: &Function) -> impl Iterator<Item = Quad<'_>> + Clone {
        let next = move |&id: &QuadId| func.next_quad(id).filter(|_| id != self.last);
        std::iter::successors(Some(self.first), next).map(|id| func.quad(id))
    }
}

/// Places in the text count from 1 here, so that a table's default of 0 means none.
#[derive(Default)]
pub(super) struct Source {
    pub(super) statements: Vec<Statement>,
    pub(super) statement_places: SecondaryMap<QuadId, u32>,
    pub(super) is_numbered: bool,
    pub(super) regs: Vec<Reg>,
    reg_ranks: SecondaryMap<Reg, u32>,
    /// The definitions on entry, and then the rest in text order.
    definition_names: Vec<String>,
    entry_ranks: SecondaryMap<Reg, u32>,
    /// The rank of a quad's first definition. Its others follow.
    first_ranks: SecondaryMap<QuadId, u32>,
}

impl Source {
    pub(super) fn new(subject: &Subject<'_>) -> Source {
        let mut source = Source::default();
        subject.func.blocks().for_each(|block| source.add_statements(subject, block));
        // Passes copy, split and merge statements, after which the source's numbers would not tell them apart.
        if subject.request.as_written {
            source.take_numbers(subject.func);
        }
        source.order_regs(subject);
        source.name_definitions(subject);
        source
    }

    fn add_statements(&mut self, subject: &Subject<'_>, block: Block) {
        let mut is_open = false;
        for quad in subject.quads(block) {
            let index = self.statements.len();
            match self.statements.last_mut().filter(|_| is_open) {
                Some(statement) => statement.last = quad.id,
                None => self.statements.push(Statement {
                    index,
                    number: index + 1,
                    block,
                    first: quad.id,
                    last: quad.id,
                }),
            }
            self.statement_places[quad.id] = self.statements.len() as u32;
            is_open = quad.def().is_some_and(|reg| subject.is_hidden(reg));
        }
    }

    fn take_numbers(&mut self, func: &Function) {
        let own = |statement: &Statement| func.statement_number(statement.last).map(|number| number as usize);
        let given: FxHashSet<usize> = self.statements.iter().filter_map(own).collect();
        self.is_numbered = !given.is_empty();
        let mut next = 1;
        for statement in &mut self.statements {
            let free = || (next..).find(|number| !given.contains(number));
            statement.number = own(statement).or_else(free).unwrap_or(next);
            next = next.max(statement.number + 1);
        }
    }

    fn order_regs(&mut self, subject: &Subject<'_>) {
        let func = subject.func;
        let mut appear = |reg: Reg| {
            if self.reg_ranks[reg] == 0 {
                self.regs.push(reg);
                self.reg_ranks[reg] = self.regs.len() as u32;
            }
        };
        // A fragment's inputs are not written anywhere.
        func.params().iter().copied().filter(|_| !subject.decls.is_fragment).for_each(&mut appear);
        let mut trees = FxHashMap::default();
        let mut unread = Vec::new();
        for statement in &self.statements {
            let last = func.quad(statement.last);
            last.defs.iter().copied().for_each(&mut appear);
            trees.extend(statement.quads(func).filter_map(|quad| Some((quad.def()?, quad))));
            last.def().and_then(|reg| trees.remove(&reg));
            unread.extend(last.uses().rev());
            while let Some(reg) = unread.pop() {
                appear(reg);
                unread.extend(trees.remove(&reg).into_iter().flat_map(|quad| quad.uses().rev()));
            }
        }
        func.all_quads().flat_map(|quad| quad.uses().chain(quad.defs.iter().copied())).for_each(&mut appear);
        func.params().iter().copied().for_each(appear);
    }

    fn name_definitions(&mut self, subject: &Subject<'_>) {
        let func = subject.func;
        for &reg in self.regs.iter().filter(|&&reg| !subject.is_hidden(reg)) {
            self.definition_names.push(format!("entry:{}", subject.reg(reg)));
            self.entry_ranks[reg] = self.definition_names.len() as u32;
        }
        let mut unclaimed: FxHashSet<&str> =
            func.all_quads().filter_map(|quad| func.definition_name(quad.id)).collect();
        let given = unclaimed.clone();
        let mut number = 0;
        for quad in func.all_quads().filter(|quad| quad.defs.iter().any(|&reg| !subject.is_hidden(reg))) {
            self.first_ranks[quad.id] = self.definition_names.len() as u32 + 1;
            for _ in quad.defs {
                number += 1;
                let name = match func.definition_name(quad.id).filter(|name| unclaimed.remove(name)) {
                    Some(name) => name.to_owned(),
                    None => next_free_name(&mut number, &given),
                };
                self.definition_names.push(name);
            }
        }
    }

    pub(super) fn reg_rank(&self, reg: Reg) -> u32 {
        self.reg_ranks[reg]
    }

    pub(super) fn definition_rank(
        &self,
        func: &Function,
        Definition { reg, quad }: Definition,
    ) -> Option<u32> {
        let Some(id) = quad else { return self.entry_ranks[reg].checked_sub(1) };
        let offset = func.quad(id).defs.iter().rposition(|&defined| defined == reg)?;
        Some(self.first_ranks[id].checked_sub(1)? + offset as u32)
    }

    pub(super) fn definition_name(&self, rank: u32) -> &str {
        &self.definition_names[rank as usize]
    }
}

/// `d` and `number`, which moves on past the names that the text has given to other definitions.
fn next_free_name(number: &mut usize, given: &FxHashSet<&str>) -> String {
    loop {
        let name = format!("d{number}");
        if !given.contains(name.as_str()) {
            return name;
        }
        *number += 1;
    }
}
