//! Webs: the definitions and uses of a register that belong together (Muchnick, "Advanced Compiler Design and
//! Implementation", section 16.3).
//!
//! A register may hold unrelated things at different times. So this numbers *values*: one for each definition,
//! and one for each register that a block reads before writing. Values that flow into each other across blocks
//! form a *web*, and two webs of one register never exchange anything.
//!
//! A [`RangeFinder`] connects the values, which takes time for every block that a register is live in. Past a
//! budget, the values that a register has at the edges of blocks are simply one web.

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Quad, Reg};

use super::{Mention, RangeFinder, Runs};
use crate::Budget;
use crate::analysis::UnionFind;

/// Stands for a literal among the values of operands, and for no quad.
pub const NONE: u32 = u32::MAX;

/// A web, named after one of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Web(u32);
cranelift_entity::entity_impl!(Web, "web");

/// What one register holds from one point of a block on.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// The register that holds it.
    pub reg: Reg,
    /// The index of the node that defines it, or [`NONE`] if it comes from outside the block.
    pub node: u32,
    /// How many operands in its block read it.
    pub uses: u32,
    /// Whether it needs storage because another block reads it. A writer may set this for more values.
    pub is_stored: bool,
    /// The web that it is in.
    pub web: Web,
}

/// A quad, with where its values are.
#[derive(Clone, Copy, Debug)]
pub struct Node<'f> {
    /// The quad itself.
    pub quad: Quad<'f>,
    /// The start of its operands in [`Webs::operands`].
    pub operands: u32,
    /// The first of the values that it defines.
    pub results: u32,
}

/// The values and webs of a function.
#[derive(Debug)]
pub struct Webs<'f> {
    /// The quads of the reachable blocks, in the order that the blocks were given.
    pub nodes: Vec<Node<'f>>,
    /// The value of every operand.
    pub operands: Vec<u32>,
    /// The parameters are the first.
    pub values: Vec<Value>,
    /// The values that may be what their register held when the function was entered, and are read.
    pub live_at_entry: Vec<u32>,
    /// The blocks at whose start each incoming value is live, unless the budget ran out.
    pub live_in: Option<Runs<u32, Block>>,
}

/// The values that each register has at the edges of blocks, if some block reads it before writing.
type Mentions = Groups<Reg, Mention<Block, u32>>;

impl<'f> Webs<'f> {
    /// How many edges the search for the webs of `func` should be allowed to follow.
    pub fn allowance(func: &Function) -> usize {
        2_000_000 + 24 * func.quad_count()
    }

    /// The webs of `func`. `order` has each reachable block once, and decides how values are numbered.
    pub fn new(func: &'f Function, cfg: &Cfg, order: &[Block], budget: Budget) -> Webs<'f> {
        let size = func.quad_count();
        let mut webs = Webs {
            nodes: Vec::with_capacity(size),
            operands: Vec::with_capacity(2 * size),
            values: Vec::with_capacity(size + size / 2),
            live_at_entry: Vec::new(),
            live_in: None,
        };
        let mentions = webs.number(func, order);
        let mut partition = UnionFind::new(webs.values.len());
        webs.live_in = webs.connect(func, cfg, &mentions, &mut partition, budget);
        if webs.live_in.is_none() {
            webs.connect_all(func, &mentions, &mut partition);
        }
        let mut param_of = vec![None; func.reg_bound()];
        (0..).zip(func.params()).for_each(|(value, reg)| param_of[reg.index()] = Some(value));
        for &value in &webs.live_at_entry {
            if let Some(param) = param_of[webs.values[value as usize].reg.index()] {
                partition.union(Web(value), Web(param));
            }
        }
        (0..).zip(&mut webs.values).for_each(|(index, value)| value.web = partition.find(Web(index)));
        webs
    }

    /// Makes the nodes and values.
    fn number(&mut self, func: &'f Function, order: &[Block]) -> Mentions {
        let mut current = vec![NONE; func.reg_bound()];
        let mut crosses = vec![false; func.reg_bound()];
        let mut at_edges = Vec::with_capacity(func.quad_count());
        for &param in func.params() {
            self.add(param, NONE);
        }
        for &block in order {
            let first = self.values.len() as u32;
            for quad in func.quads(block) {
                let operands = self.operands.len() as u32;
                for operand in quad.operands {
                    let value = operand.reg().map_or(NONE, |reg| {
                        let value = &mut current[reg.index()];
                        if !(first..NONE).contains(value) {
                            *value = self.add(reg, NONE);
                            crosses[reg.index()] = true;
                        }
                        self.values[*value as usize].uses += 1;
                        *value
                    });
                    self.operands.push(value);
                }
                let (node, results) = (self.nodes.len() as u32, self.values.len() as u32);
                self.nodes.push(Node { quad, operands, results });
                quad.defs.iter().for_each(|&reg| current[reg.index()] = self.add(reg, node));
            }
            for (index, value) in (first..).zip(&self.values[first as usize..]) {
                let is_exposed = value.node == NONE;
                if is_exposed || current[value.reg.index()] == index {
                    at_edges.push((value.reg, Mention { node: block, value: index, is_exposed }));
                }
            }
        }
        at_edges.retain(|(reg, _)| crosses[reg.index()]);
        Groups::new(func.reg_bound(), &at_edges)
    }

    #[inline]
    fn add(&mut self, reg: Reg, node: u32) -> u32 {
        self.values.push(Value { reg, node, uses: 0, is_stored: false, web: Web(NONE) });
        self.values.len() as u32 - 1
    }

    /// Unites each incoming value with all that reach it. Gives `None` if the budget runs out.
    fn connect(
        &mut self,
        func: &Function,
        cfg: &Cfg,
        mentions: &Mentions,
        partition: &mut UnionFind<Web>,
        mut budget: Budget,
    ) -> Option<Runs<u32, Block>> {
        let (mut finder, mut live_in) = (RangeFinder::new(func.block_bound()), Runs::with_capacity(0));
        let entry = func.entry();
        for reg in func.regs().filter(|&reg| !mentions[reg].is_empty()) {
            let reaches = |value: u32, incoming: u32| {
                partition.union(Web(incoming), Web(value));
                self.values[value as usize].is_stored = true;
            };
            let is_live = |incoming: u32, blocks: &[Block]| {
                live_in.push(incoming, blocks);
                self.live_at_entry.extend(blocks.contains(&entry).then_some(incoming));
            };
            let predecessors = |block| cfg.reachable_predecessors(block);
            if !budget.spend(finder.explore(&mentions[reg], predecessors, reaches, is_live)) {
                return None;
            }
        }
        Some(live_in)
    }

    /// Unites all the mentions of each register, which is right whatever the paths between them.
    fn connect_all(&mut self, func: &Function, mentions: &Mentions, partition: &mut UnionFind<Web>) {
        for reg in func.regs() {
            let Some(first) = mentions[reg].first() else { continue };
            self.live_at_entry.push(first.value);
            for mention in &mentions[reg] {
                partition.union(Web(mention.value), Web(first.value));
                self.values[mention.value as usize].is_stored = true;
            }
        }
    }
}
