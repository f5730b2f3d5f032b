//! Which definitions and uses of a register belong together.
//!
//! A register may hold unrelated values at different times, and an optimised input reuses its locals all
//! the time. So the writer works on *values*: one for each definition, and one for each register that a
//! block reads before writing. Values that flow into each other across blocks form a *web*, and only a
//! web needs a variable.
//!
//! Webs are found by walking back from each incoming value until definitions are met, which also shows
//! where each web is live. That takes time for every block that a register is live in. Past a budget, each
//! register that crosses blocks is simply one web.

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Quad, Reg};

use quad_passes::analysis::UnionFind;

/// Stands for a literal among the values of operands, and for no quad.
pub const NONE: u32 = u32::MAX;

/// A web, named after one of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Web(u32);
cranelift_entity::entity_impl!(Web);

/// What one register holds from one point of a block on.
#[derive(Clone, Copy)]
pub struct Value {
    pub reg: Reg,
    /// The index of the node that defines it, or [`NONE`] if it comes from outside the block.
    pub node: u32,
    /// How many operands in its block read it.
    pub uses: u32,
    /// Whether a variable must hold it: so far, whether another block reads it.
    pub is_stored: bool,
    pub web: Web,
}

/// A quad, with where its values are.
#[derive(Clone, Copy)]
pub struct Node<'f> {
    pub quad: Quad<'f>,
    /// The start of its operands in [`Webs::operands`].
    pub operands: u32,
    /// The first of the values that it defines.
    pub results: u32,
}

pub struct Webs<'f> {
    /// The quads of the reachable blocks, in reverse postorder.
    pub nodes: Vec<Node<'f>>,
    /// The value of every operand.
    pub operands: Vec<u32>,
    /// The parameters are the first.
    pub values: Vec<Value>,
    /// Where the webs are live, unless the budget ran out.
    pub live_in: Option<LiveIn>,
}

/// The blocks at whose start each incoming value's web is live.
#[derive(Default)]
pub struct LiveIn {
    blocks: Vec<Block>,
    /// Each value, and where its run of the blocks ends.
    runs: Vec<(u32, u32)>,
}

impl LiveIn {
    pub fn iter(&self) -> impl Iterator<Item = (u32, &[Block])> {
        self.runs.iter().scan(0, |start, &(value, end)| {
            Some((value, &self.blocks[std::mem::replace(start, end) as usize..end as usize]))
        })
    }
}

impl<'f> Webs<'f> {
    pub fn new(func: &'f Function, cfg: &Cfg) -> Webs<'f> {
        let size = func.quad_count();
        let mut webs = Webs {
            nodes: Vec::with_capacity(size),
            operands: Vec::with_capacity(2 * size),
            values: Vec::with_capacity(size + size / 2),
            live_in: None,
        };
        let crossing = webs.number(func, cfg);
        let mut partition = UnionFind::new(webs.values.len());
        webs.live_in = webs.connect(func, cfg, &crossing, &mut partition);
        if webs.live_in.is_none() {
            for reg in func.regs() {
                for &(_, value) in &crossing[reg] {
                    partition.union(Web(value), Web(crossing[reg][0].1));
                    webs.values[value as usize].is_stored = true;
                }
            }
        }
        (0..).zip(&mut webs.values).for_each(|(index, value)| value.web = partition.find(Web(index)));
        webs
    }

    /// Makes the nodes and values. Gives, for each register that some block reads before writing, the
    /// values that it has at the edges of blocks. A parameter's has no block.
    fn number(&mut self, func: &'f Function, cfg: &Cfg) -> Groups<Reg, (Option<Block>, u32)> {
        let mut current = vec![NONE; func.reg_bound()];
        let mut crosses = vec![false; func.reg_bound()];
        let mut at_edges = Vec::with_capacity(func.quad_count());
        for &param in func.params() {
            at_edges.push((param, (None, self.add(param, NONE))));
        }
        for &block in cfg.reverse_postorder() {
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
                if value.node == NONE || current[value.reg.index()] == index {
                    at_edges.push((value.reg, (Some(block), index)));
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
        crossing: &Groups<Reg, (Option<Block>, u32)>,
        partition: &mut UnionFind<Web>,
    ) -> Option<LiveIn> {
        /// The values of the current register at a block's edges.
        #[derive(Clone, Copy)]
        struct Edges {
            reg: Option<Reg>,
            start: u32,
            end: u32,
        }
        let mut budget = 2_000_000 + 24 * self.nodes.len();
        let mut edges = vec![Edges { reg: None, start: NONE, end: NONE }; func.block_bound()];
        let (mut live_in, mut incoming) = (LiveIn::default(), Vec::new());
        for reg in func.regs().filter(|&reg| !crossing[reg].is_empty()) {
            let unknown = Edges { reg: Some(reg), start: NONE, end: NONE };
            let mut param = None;
            for &(block, value) in &crossing[reg] {
                let Some(block) = block else {
                    param = Some(value);
                    continue;
                };
                let known = &mut edges[block.index()];
                if known.reg != Some(reg) {
                    *known = unknown;
                }
                known.end = value;
                if self.values[value as usize].node == NONE {
                    known.start = value;
                    incoming.push((block, value));
                }
            }
            for (first, value) in incoming.drain(..) {
                // The list is also the queue of blocks whose predecessors are yet to be seen.
                let mut next = live_in.blocks.len();
                live_in.blocks.push(first);
                while let Some(&block) = live_in.blocks.get(next) {
                    next += 1;
                    budget = budget.checked_sub(cfg.predecessors(block).len())?;
                    for &previous in cfg.predecessors(block) {
                        let known = &mut edges[previous.index()];
                        if known.reg != Some(reg) && cfg.is_reachable(previous) {
                            *known = Edges { reg: Some(reg), start: value, end: value };
                            live_in.blocks.push(previous);
                        } else if known.reg == Some(reg) && known.end != value {
                            partition.union(Web(value), Web(known.end));
                            self.values[known.end as usize].is_stored = true;
                        }
                    }
                }
                live_in.runs.push((value, next as u32));
            }
            let entry = edges[func.entry().index()];
            if let Some(param) = param.filter(|_| entry.reg == Some(reg) && entry.start != NONE) {
                partition.union(Web(entry.start), Web(param));
            }
        }
        Some(live_in)
    }
}
