//! Basic blocks, and how the stack passes from one to the next.
//!
//! Blocks are translated in the order of the code, so usually after all their predecessors. A value on
//! which those agree stays as it is, and any other gets a temporary that each of them sets. If an edge is
//! still to come, as at the head of a loop, every value gets one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use quad_ir::{Block, Function, Groups, Handles, Op, Operand, Operator, Place, Reg, Type, TypeId};
use rustc_hash::FxHashMap;

use super::Translator;
use super::flow::{At, Clause, Flow};
use crate::damage::{Result, refuse};
use crate::descriptor::erased;

/// The blocks of a method, by the index of their first instruction.
pub struct Blocks {
    starts: FxHashMap<usize, Start>,
    is_start: Vec<bool>,
    /// The blocks that have been reached, but not translated.
    ready: BinaryHeap<Reverse<usize>>,
    /// Where a throw to each clause lands.
    landings: Vec<Block>,
}

struct Start {
    block: Block,
    /// How many edges have yet to arrive.
    awaited: usize,
    state: State,
}

enum State {
    /// The edges that have arrived, each with its source and its stack.
    Waiting(Vec<(Block, Vec<Operand>)>),
    /// The stack that it was translated with.
    Translated(Vec<Operand>),
}

impl Blocks {
    /// Adds the blocks to `func`. With a prologue, the code does not start in the entry block.
    pub fn new(func: &mut Function, flow: &Flow, has_prologue: bool) -> Blocks {
        let count = flow.instructions.len();
        let (mut edges, mut is_start) = (vec![0; count], vec![false; count]);
        (edges[0], is_start[0]) = (1, true);
        for from in 0..count {
            for &to in &flow.successors[At(from)] {
                edges[to] += 1;
                is_start[to] |= !flow.is_straight(from);
            }
        }
        flow.clauses.iter().for_each(|clause| is_start[clause.handler] = true);
        let clauses: Vec<_> = flow.clauses.iter().map(|clause| At(clause.handler)).zip(0..).collect();
        let clauses = Groups::<At, usize>::new(count, &clauses);

        let (mut starts, mut landings) = (FxHashMap::default(), vec![func.entry(); flow.clauses.len()]);
        for index in (0..count).filter(|&index| is_start[index]) {
            let clauses = &clauses[At(index)];
            clauses.iter().for_each(|&clause| landings[clause] = func.add_block());
            let block = match *clauses {
                [clause] if edges[index] == 0 && flow.clauses[clause].test.is_none() => landings[clause],
                [] if index == 0 && !has_prologue => func.entry(),
                _ => func.add_block(),
            };
            let awaited = edges[index] + clauses.len();
            starts.insert(index, Start { block, awaited, state: State::Waiting(Vec::new()) });
        }
        Blocks { starts, is_start, ready: BinaryHeap::new(), landings }
    }

    /// Whether a block starts at the instruction `index`, or the code has ended.
    pub fn is_boundary(&self, index: usize) -> bool {
        self.is_start.get(index).is_none_or(|&is_start| is_start)
    }

    /// The block that a throw to `clause` goes to.
    pub fn landing(&self, clause: usize) -> Block {
        self.landings[clause]
    }
}

impl Translator<'_, '_> {
    /// Translates the code that the entry and the handlers lead to, and drops the rest.
    pub(super) fn translate_blocks(&mut self) -> Result<()> {
        self.open(0)?;
        for (clause, &Clause { handler, caught, ref test }) in self.flow.clauses.iter().enumerate() {
            self.build.block = self.blocks.landing(clause);
            self.build.position = self.debug.position(self.flow.offsets[handler]);
            self.build.func.set_label(self.build.block, "handler");
            let exception = self.catch(caught);
            self.stack = vec![exception];
            let Some((class, rest)) = test else {
                self.open(handler)?;
                continue;
            };
            let test = self.linker.catch_test(class);
            let matches = self.build.define(Type::INT, test, &[exception]);
            let (target, other) = (self.edge(handler)?, self.build.func.add_block_after(self.build.block));
            self.build.branch(Operator::Ne, [matches.into(), Operand::int(0)], target, other);
            self.build.block = other;
            self.handlers = rest;
            self.throw(exception);
        }
        while let Some(Reverse(start)) = self.blocks.ready.pop() {
            self.index = start;
            self.translate_block().map_err(|damage| damage.at(self.flow.offsets[self.index]))?;
        }
        let func = &mut *self.build.func;
        let is_unreached =
            |&block: &Block| !func.is_terminated(block) && self.lock.is_none_or(|lock| lock.1 != block);
        let unreached: Vec<_> = func.blocks().filter(is_unreached).collect();
        unreached.into_iter().for_each(|block| func.remove_block(block));
        Ok(())
    }

    /// Starts a handler, and gives its exception.
    pub(super) fn catch(&mut self, caught: TypeId) -> Operand {
        let ty = self.linker.decls.reference_to(caught, false);
        self.build.define(ty, Op::Caught(Handles::Instance(caught)), &[]).into()
    }

    /// Goes on from the entry or a landing to the code at `start`, which may be in the same block.
    fn open(&mut self, start: usize) -> Result<()> {
        let target = self.edge(start)?;
        if target != self.build.block {
            self.build.jump(target);
        }
        Ok(())
    }

    fn translate_block(&mut self) -> Result<()> {
        self.enter()?;
        loop {
            self.build.position = self.debug.position(self.flow.offsets[self.index]);
            self.handlers = self.flow.direct_handlers(self.index);
            self.emit(&self.flow.instructions[self.index])?;
            if !self.flow.is_straight(self.index) {
                return Ok(());
            }
            if self.blocks.is_boundary(self.index + 1) {
                return self.jump(self.index + 1);
            }
            self.index += 1;
        }
    }

    pub(super) fn jump(&mut self, target: usize) -> Result<()> {
        let target = self.edge(target)?;
        self.build.jump(target);
        Ok(())
    }

    /// Passes the stack to the instruction `target`, and gives the block to jump to.
    pub(super) fn edge(&mut self, target: usize) -> Result<Block> {
        let Some(start) = self.blocks.starts.get_mut(&target) else { refuse!("the code runs off its end") };
        let block = start.block;
        start.awaited = start.awaited.saturating_sub(1);
        match &mut start.state {
            State::Waiting(edges) => {
                if edges.is_empty() {
                    self.blocks.ready.push(Reverse(target));
                }
                if edges.last().is_none_or(|&(source, _)| source != self.build.block) {
                    edges.push((self.build.block, self.stack.clone()));
                }
                Ok(block)
            }
            State::Translated(stack) if *stack == self.stack => Ok(block),
            State::Translated(stack) => {
                let expected = stack.clone();
                self.late_edge(&expected, block)
            }
        }
    }

    /// Makes a block that moves the stack into the temporaries that `target` was translated with.
    fn late_edge(&mut self, expected: &[Operand], target: Block) -> Result<Block> {
        self.check_alike(&self.stack, expected)?;
        let source = self.build.block;
        let middle = self.build.func.add_block();
        self.build.block = middle;
        // The values may be those very temporaries in another order, so all are read before any is set.
        let mut moves = Vec::new();
        for (&value, wanted) in self.stack.iter().zip(expected).filter(|(value, wanted)| value != wanted) {
            let saved = self.build.define(self.build.func.type_of(value), Op::Copy, &[value]);
            moves.push((wanted.reg().expect("a block with an edge to come has only temporaries"), saved));
        }
        for (wanted, saved) in moves {
            self.build.copy(wanted, saved);
        }
        self.build.jump(target);
        self.build.block = source;
        Ok(middle)
    }

    /// Starts the block at the current instruction, with the stacks of its predecessors merged.
    fn enter(&mut self) -> Result<()> {
        let start = self.blocks.starts.get_mut(&self.index).expect("only starts become ready");
        let State::Waiting(edges) = &mut start.state else { unreachable!("a block becomes ready once") };
        let (edges, is_complete) = (std::mem::take(edges), start.awaited == 0);
        self.build.block = start.block;

        let mut merged = edges[0].1.clone();
        edges.iter().try_for_each(|(_, stack)| self.check_alike(stack, &merged))?;
        for (depth, value) in merged.iter_mut().enumerate().rev() {
            if !is_complete || edges.iter().any(|(_, stack)| stack[depth] != *value) {
                let temporary = self.build.func.add_reg(erased(self.build.func.type_of(*value)));
                edges
                    .iter()
                    .for_each(|(source, stack)| self.set_on_leaving(*source, temporary, stack, depth));
                *value = temporary.into();
            }
        }
        self.stack.clone_from(&merged);
        self.blocks.starts.entry(self.index).and_modify(|start| start.state = State::Translated(merged));
        Ok(())
    }

    /// Makes `source` leave with `stack[depth]` in `temporary`, with no copy if it has just computed that.
    fn set_on_leaving(&mut self, source: Block, temporary: Reg, stack: &[Operand], depth: usize) {
        let (func, value) = (&*self.build.func, stack[depth]);
        let jump = func.last_quad(source).filter(|&last| matches!(func.op(last), Op::Jump(_)));
        let producer = jump.and_then(|jump| func.previous_quad(jump)).filter(|&quad| {
            self.defines_temporary(quad, value) && stack.iter().filter(|&&other| other == value).count() == 1
        });
        match producer {
            Some(quad) => self.build.func.rewrite_defs(quad, |_| temporary),
            None => _ = self.build.func.insert(Place::End(source), Op::Copy, &[temporary], &[value]),
        }
    }

    fn check_alike(&self, one: &[Operand], other: &[Operand]) -> Result<()> {
        let type_of = |&value: &Operand| erased(self.build.func.type_of(value));
        if !one.iter().map(type_of).eq(other.iter().map(type_of)) {
            refuse!("paths meet with different operand stacks");
        }
        Ok(())
    }
}
