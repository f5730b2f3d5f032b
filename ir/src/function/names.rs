//! The names that the source gave to registers, blocks and definitions.

use std::borrow::Cow;
use std::fmt::Write;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Function;
use crate::{Block, QuadId, Reg};

/// A range of the table's text; empty for what has no name.
#[derive(Clone, Copy, Debug, Default)]
struct Span(u32, u32);

#[derive(Clone, Debug, Default)]
pub(super) struct NameTable {
    text: String,
    regs: SecondaryMap<Reg, Span>,
    blocks: SecondaryMap<Block, Span>,
    definitions: SecondaryMap<QuadId, Span>,
    subexpressions: EntitySet<Reg>,
}

impl NameTable {
    fn add(&mut self, name: impl std::fmt::Display) -> Span {
        let start = self.text.len() as u32;
        write!(self.text, "{name}").expect("a string takes any text");
        Span(start, self.text.len() as u32)
    }

    #[inline]
    fn get(&self, Span(start, end): Span) -> Option<&str> {
        (start < end).then(|| &self.text[start as usize..end as usize])
    }

    pub(super) fn share(&mut self, from: Reg, to: Reg) {
        if self.get(self.regs[from]).is_some() {
            self.regs[to] = self.regs[from];
        }
    }
}

impl Function {
    /// The name that a register was given. Names need not be unique: print the ones from [`Names`].
    #[inline]
    pub fn reg_name(&self, reg: Reg) -> Option<&str> {
        self.names.get(self.names.regs[reg])
    }

    /// Names a register.
    pub fn set_reg_name(&mut self, reg: Reg, name: &str) {
        self.names.regs[reg] = self.names.add(name);
    }

    /// The label that a block was given.
    #[inline]
    pub fn label(&self, block: Block) -> Option<&str> {
        self.names.get(self.names.blocks[block])
    }

    /// Labels a block.
    pub fn set_label(&mut self, block: Block, label: &str) {
        self.names.blocks[block] = self.names.add(label);
    }

    /// The name that the source gave to a definition, such as `d7`.
    #[inline]
    pub fn definition_name(&self, id: QuadId) -> Option<&str> {
        self.names.get(self.names.definitions[id])
    }

    /// Names the definition that a quad makes.
    pub fn set_definition_name(&mut self, id: QuadId, name: &str) {
        self.names.definitions[id] = self.names.add(name);
    }

    /// Whether lowering made this register to hold part of a nested expression.
    #[inline]
    pub fn is_subexpression(&self, reg: Reg) -> bool {
        self.names.subexpressions.contains(reg)
    }

    /// Records that a register holds part of a nested expression.
    pub fn mark_subexpression(&mut self, reg: Reg) {
        self.names.subexpressions.insert(reg);
    }
}

/// Whether a name is a temporary's, such as `t1`, `T2` or `_t3`, which is not live at a fragment's end.
pub fn is_temporary_name(name: &str) -> bool {
    let digits = name.strip_prefix('_').unwrap_or(name).strip_prefix(['t', 'T']);
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A distinct name for every register that a function mentions and for every block, to print it with.
///
/// The first to appear with a name keeps it, and later ones get `_2`, `_3`. Unnamed registers are `t1`,
/// `t2` in order of appearance, and unlabelled blocks `B1`, `B2` by position.
#[derive(Clone, Debug)]
pub struct Names(NameTable);

impl Names {
    /// Names everything in `func`. In a fragment, a repeated name becomes a temporary, since any other
    /// name would be live at the end.
    pub fn new(func: &Function, is_fragment: bool) -> Names {
        let mut seen = EntitySet::new();
        let pinned = if is_fragment { func.live_out() } else { &[] };
        let mut regs: Vec<Reg> = func.params().to_vec();
        regs.extend(pinned.iter().filter_map(|operand| operand.reg()));
        regs.retain(|&reg| seen.insert(reg));
        for quad in func.all_quads() {
            regs.extend(quad.uses().chain(quad.defs.iter().copied()).filter(|&reg| seen.insert(reg)));
        }

        let mut table = NameTable::default();
        let mut pool = NamePool::default();
        regs.retain(|&reg| match func.reg_name(reg).filter(|name| pool.claim(name)) {
            Some(name) => {
                table.regs[reg] = table.add(name);
                false
            }
            None => true,
        });
        let mut temporaries = (1u32..).filter({
            let number = |name: &Cow<'_, str>| name.strip_prefix('t')?.parse().ok();
            let taken: FxHashSet<u32> = pool.taken.iter().filter_map(number).collect();
            move |number| !taken.contains(number)
        });
        for reg in regs {
            table.regs[reg] = match func.reg_name(reg).filter(|name| !is_fragment && !is_temporary_name(name))
            {
                Some(name) => table.add(pool.variant(name)),
                None => table.add(format_args!("t{}", temporaries.next().unwrap_or_default())),
            };
        }

        let mut pool = NamePool::default();
        let mut unlabelled = Vec::new();
        for (position, block) in func.blocks().enumerate() {
            match func.label(block).filter(|label| pool.claim(label)) {
                Some(label) => table.blocks[block] = table.add(label),
                None => unlabelled.push((position + 1, block)),
            }
        }
        let mut by_position = String::new();
        for (position, block) in unlabelled {
            by_position.clear();
            write!(by_position, "B{position}").expect("a string takes any text");
            table.blocks[block] = match func.label(block) {
                None if !pool.taken.contains(by_position.as_str()) => table.add(&by_position),
                label => table.add(pool.variant(label.unwrap_or(&by_position))),
            };
        }
        Names(table)
    }

    /// The name of a register. It is `?` for one that the function did not mention.
    #[inline]
    pub fn reg(&self, reg: Reg) -> &str {
        self.0.get(self.0.regs[reg]).unwrap_or("?")
    }

    /// The label of a block. It is `?` for one that was not in the layout.
    #[inline]
    pub fn block(&self, block: Block) -> &str {
        self.0.get(self.0.blocks[block]).unwrap_or("?")
    }
}

#[derive(Default)]
struct NamePool<'f> {
    taken: FxHashSet<Cow<'f, str>>,
    last_suffix: FxHashMap<String, u32>,
}

impl<'f> NamePool<'f> {
    fn claim(&mut self, name: &'f str) -> bool {
        self.taken.insert(name.into())
    }

    fn variant(&mut self, stem: &str) -> String {
        let suffix = self.last_suffix.entry(stem.to_owned()).or_insert(1);
        loop {
            *suffix += 1;
            let name = format!("{stem}_{suffix}");
            if self.taken.insert(name.clone().into()) {
                return name;
            }
        }
    }
}
