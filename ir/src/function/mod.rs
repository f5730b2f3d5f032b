//! A function's body.
//!
//! Registers, blocks and quads are rows of flat tables. Blocks are chained in layout order and quads in
//! block order, so that any edit takes constant time and no identifier changes. Removed rows stay in the
//! tables until [`Function::compact`]. Every edit moves the function's [`Version`] on, which is how cached
//! analyses learn that they are stale.
//!
//! This file reads a function; `edit` and `edit_flow` change it.

mod builder;
mod chain;
mod copying;
mod distinct_names;
mod edit;
mod edit_flow;
mod effects;
mod mentions;
mod names;
mod packed;
mod pins;
mod version;

use cranelift_entity::{Keys, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use builder::Builder;
pub use copying::Copier;
pub use distinct_names::Names;
pub use edit::Place;
pub use names::is_temporary_name;
pub use version::Version;

use crate::quad::Literal;
use crate::{Block, Const, JumpTable, Op, Operand, Quad, QuadId, Reg, Type};
use chain::{Ends, Links};
use names::NameTable;
use packed::{PackedQuad, Pools};
use pins::Pins;
use version::Edits;

/// The body of a function, or a fragment.
#[derive(Clone, Debug)]
pub struct Function {
    params: Vec<Reg>,
    regs: PrimaryMap<Reg, Type>,
    quads: PrimaryMap<QuadId, PackedQuad>,
    quad_links: Links<QuadId>,
    quad_count: usize,
    blocks: PrimaryMap<Block, Ends<QuadId>>,
    block_links: Links<Block>,
    layout: Ends<Block>,
    pools: Pools,
    literals: IndexSet<Const, FxBuildHasher>,
    tables: PrimaryMap<JumpTable, Targets>,
    /// Made with the first name or position. Most binary inputs have neither.
    names: Option<Box<NameTable>>,
    pins: Option<Box<Pins>>,
    edits: Edits,
}

#[derive(Clone, Debug)]
struct Targets {
    blocks: Vec<Block>,
    /// Whether a quad has this table. A second one gets a copy, so that each can be retargeted alone.
    taken: bool,
}

/// Written out, because passes spend much of their time here and `flat_map` is slow in a `for` loop.
#[derive(Clone)]
struct AllQuads<'f> {
    func: &'f Function,
    next: Option<QuadId>,
    next_block: Option<Block>,
}

impl<'f> Iterator for AllQuads<'f> {
    type Item = Quad<'f>;

    #[inline(always)]
    fn next(&mut self) -> Option<Quad<'f>> {
        loop {
            if let Some(id) = self.next {
                self.next = self.func.next_quad(id);
                return Some(self.func.quad(id));
            }
            let block = self.next_block?;
            (self.next, self.next_block) = (self.func.first_quad(block), self.func.next_block(block));
        }
    }
}

impl Default for Function {
    fn default() -> Function {
        Function::new()
    }
}

impl Function {
    /// A function with no parameters and an empty entry block.
    pub fn new() -> Function {
        let mut func = Function {
            params: Vec::new(),
            regs: PrimaryMap::new(),
            quads: PrimaryMap::new(),
            quad_links: Links::default(),
            quad_count: 0,
            blocks: PrimaryMap::new(),
            block_links: Links::default(),
            layout: Ends::default(),
            pools: Pools::default(),
            literals: IndexSet::default(),
            tables: PrimaryMap::new(),
            names: None,
            pins: None,
            edits: Edits::default(),
        };
        func.add_block();
        func
    }

    /// The registers that are set on entry: the parameters, or a fragment's inputs.
    #[inline]
    pub fn params(&self) -> &[Reg] {
        &self.params
    }

    /// Every register, including any that no quad mentions any more.
    pub fn regs(&self) -> Keys<Reg> {
        self.regs.keys()
    }

    /// The type of a register or a literal.
    #[inline]
    pub fn type_of(&self, operand: impl Into<Operand>) -> Type {
        let operand = operand.into();
        match operand.reg() {
            Some(reg) => self.regs[reg],
            None => self.constant(operand).expect("what is not a register is a literal").ty(),
        }
    }

    /// The value of a literal operand.
    #[inline]
    pub fn constant(&self, operand: Operand) -> Option<Const> {
        operand.literal().map(|literal| match literal {
            Literal::Inline(value) => value,
            Literal::Pooled(index) => self.literals[index],
        })
    }

    /// The value of an `int` or `long` literal.
    #[inline]
    pub fn integer(&self, operand: Operand) -> Option<i64> {
        self.constant(operand)?.as_integer()
    }

    /// The block where execution starts, which is the first in the layout.
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout.first().expect("the entry block is never removed")
    }

    /// The blocks in layout order, which is the order that they are printed in.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone + '_ {
        self.block_links.iter(self.layout)
    }

    /// The block after `block` in the layout.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.block_links.next(block)
    }

    /// The block before `block` in the layout.
    #[inline]
    pub fn previous_block(&self, block: Block) -> Option<Block> {
        self.block_links.previous(block)
    }

    /// Whether `block` is in the layout, and so has not been removed.
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks.is_valid(block) && (self.previous_block(block).is_some() || block == self.entry())
    }

    /// One quad.
    #[inline(always)]
    pub fn quad(&self, id: QuadId) -> Quad<'_> {
        self.quads[id].unpack(id, &self.pools)
    }

    /// What one quad does.
    #[inline]
    pub fn op(&self, id: QuadId) -> Op {
        self.quads[id].op
    }

    /// The quads of a block, the terminator last.
    #[inline]
    pub fn quads(&self, block: Block) -> impl DoubleEndedIterator<Item = Quad<'_>> + Clone {
        self.quad_links.iter(self.blocks[block]).map(|id| self.quad(id))
    }

    /// Every quad, in layout order.
    #[inline]
    pub fn all_quads(&self) -> impl Iterator<Item = Quad<'_>> + Clone {
        AllQuads { func: self, next: None, next_block: self.layout.first() }
    }

    /// The identifier of every quad, in layout order: a list to walk while editing.
    pub fn quad_ids(&self) -> Vec<QuadId> {
        let mut ids = Vec::with_capacity(self.quad_count);
        self.blocks().for_each(|block| ids.extend(self.quad_links.iter(self.blocks[block])));
        ids
    }

    /// The first quad of a block.
    #[inline]
    pub fn first_quad(&self, block: Block) -> Option<QuadId> {
        self.blocks[block].first()
    }

    /// The last quad of a block; `None` only while the block is being built.
    #[inline]
    pub fn last_quad(&self, block: Block) -> Option<QuadId> {
        self.blocks[block].last()
    }

    /// The quad after `id` in its block.
    #[inline]
    pub fn next_quad(&self, id: QuadId) -> Option<QuadId> {
        self.quad_links.next(id)
    }

    /// The quad before `id` in its block.
    #[inline]
    pub fn previous_quad(&self, id: QuadId) -> Option<QuadId> {
        self.quad_links.previous(id)
    }

    /// Whether `id` is in a block, and so has not been removed.
    #[inline]
    pub fn has_quad(&self, id: QuadId) -> bool {
        self.quads[id].home().is_some()
    }

    /// The block that holds a quad. Panics if it was removed.
    #[inline]
    pub fn block_of(&self, id: QuadId) -> Block {
        self.quads[id].home().expect("the quad was removed")
    }

    /// The quad that ends a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Quad<'_> {
        self.quad(self.last_quad(block).expect("a finished block has a terminator"))
    }

    /// Whether `block` ends in a terminator yet.
    pub fn is_terminated(&self, block: Block) -> bool {
        self.last_quad(block).is_some_and(|last| self.op(last).is_terminator())
    }

    /// The targets of a block's terminator, in its order and with any repeats.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        match self.last_quad(block).map(|last| &self.quads[last].op) {
            Some(Op::Jump(target)) => std::slice::from_ref(target),
            Some(Op::Branch { targets, .. }) => targets,
            Some(&(Op::Switch(table) | Op::Catch(table) | Op::Throw(_, table))) => self.targets(table),
            _ => &[],
        }
    }

    /// Those of a block's successors that only an exception goes to, in the order in which they are tried.
    #[inline]
    pub fn handlers(&self, block: Block) -> &[Block] {
        match self.last_quad(block).map(|last| self.op(last)) {
            Some(Op::Catch(table)) => self.targets(table).get(1..).unwrap_or_default(),
            Some(Op::Throw(_, table)) => self.targets(table),
            _ => &[],
        }
    }

    /// The [`Op::Caught`] that a handler starts with, if it has one.
    #[inline]
    pub fn landing(&self, block: Block) -> Option<Quad<'_>> {
        self.first_quad(block).filter(|&id| matches!(self.op(id), Op::Caught(_))).map(|id| self.quad(id))
    }

    /// The blocks of a jump table.
    #[inline]
    pub fn targets(&self, table: JumpTable) -> &[Block] {
        &self.tables[table].blocks
    }

    /// Whether a quad only passes control on, to the next block or out of a fragment. Text does not
    /// show such a quad, and runs do not count it.
    #[inline]
    pub fn is_implicit(&self, id: QuadId) -> bool {
        match self.op(id) {
            Op::Jump(target) => self.next_block(self.block_of(id)) == Some(target),
            op => op == Op::End,
        }
    }

    /// Whether a `catch` follows a quad, so that nothing can be put between them.
    #[inline]
    pub fn is_guarded(&self, id: QuadId) -> bool {
        self.next_quad(id).is_some_and(|next| matches!(self.op(next), Op::Catch(_)))
    }

    /// The registers that are live at a fragment's end. A pass must not rename them.
    pub fn live_out(&self) -> &[Operand] {
        let mut terminators = self.blocks().rev().map(|block| self.terminator(block));
        terminators.find(|quad| quad.op == Op::End).map_or(&[], |end| end.operands)
    }

    /// How many quads there are, terminators included.
    #[inline]
    pub fn quad_count(&self) -> usize {
        self.quad_count
    }

    /// One more than the largest register index: the size for a table of registers.
    #[inline]
    pub fn reg_bound(&self) -> usize {
        self.regs.len()
    }

    /// One more than the largest block index.
    #[inline]
    pub fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    /// One more than the largest quad index.
    #[inline]
    pub fn quad_bound(&self) -> usize {
        self.quads.len()
    }

    /// A stamp that changes with every edit.
    #[inline]
    pub fn version(&self) -> Version {
        self.edits.version()
    }
}
