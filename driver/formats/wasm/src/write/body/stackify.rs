//! From the quads of a block to stack code.
//!
//! A block is written from its end backwards. The last quad that is left becomes a statement, and its
//! operands are written from right to left. When the walk comes to the earliest use of a value that the
//! block defines, it tries to put the defining quad right there, so that the value never leaves the stack;
//! if there are other uses, a `local.tee` serves them. There are two ways to do that:
//!
//! - *Move* the quad past those that are left between, if neither effects nor variables forbid it.
//! - Otherwise *wait*: leave the quad where it is, and run those between as statements while its value lies
//!   on the stack. The operands further left are then pushed before all of that, so it works only if they
//!   depend on none of it.
//!
//! Failing both, the use is a `local.get`. A quad whose results nobody reads is dropped, if it may be.
//!
//! A guarded call is a statement of its own, which ends its block. No other call that may throw runs inside it.

use quad_ir::{Block, Cfg, Effects, EntityRef, Groups, Op, PrimaryMap, Reg, SecondaryMap};
use quad_passes::Budget;
use quad_passes::analysis::webs::{NONE, Node, Value, Webs};

use super::handlers::{Exceptions, is_guarded};
use super::inst::{Blocks, Inst, Source, Span, Var, Variables};
use super::lower::{Argument, Lowering};

/// How many quads one may move past. This keeps the search linear.
const FURTHEST_MOVE: usize = 48;

pub fn stackify(source: Source<'_>, cfg: &Cfg) -> Blocks {
    let budget = Budget::unreported(Webs::allowance(source.func));
    let webs = Webs::new(source.func, cfg, cfg.reverse_postorder(), budget);
    let count = webs.nodes.len();
    let mut this = Stackifier {
        source,
        effects: webs.nodes.iter().map(|node| source.func.effects(node.quad, source.decls)).collect(),
        previous: (0..count as u32).map(|index| index.wrapping_sub(1)).collect(),
        last: (count as u32).wrapping_sub(1),
        fence: 0,
        tasks: Vec::new(),
        lowering: Lowering::default(),
        reversed: Vec::with_capacity(5 * count / 2),
        var_of: vec![None; webs.values.len()],
        regs: PrimaryMap::new(),
        webs,
    };
    let params = source.func.params().len();
    for param in 0..params {
        this.var(param as u32);
    }
    let mut spans: SecondaryMap<Block, Span> = SecondaryMap::with_capacity(source.func.block_bound());
    for &block in cfg.reverse_postorder().iter().rev() {
        spans[block] = this.block();
    }

    let Stackifier { reversed: mut insts, webs: Webs { nodes, values, live_in, .. }, var_of, regs, .. } =
        this;
    drop(nodes);
    insts.reverse();
    for &block in cfg.reverse_postorder() {
        let (Span { start, exit, end }, total) = (spans[block], insts.len() as u32);
        spans[block] = Span { start: total - start, exit: total - exit, end: total - end };
    }
    let live_in = live_in.map(|live_in| {
        let pairs = || {
            let var = |value: u32| var_of[values[value as usize].web.index()];
            let runs = live_in.iter().filter_map(move |(value, blocks)| Some((var(value)?, blocks)));
            runs.flat_map(|(var, blocks)| blocks.iter().map(move |&block| (block, var)))
        };
        Groups::from_pairs(source.func.block_bound(), pairs)
    });
    Blocks { insts, spans, vars: Variables { regs, params, live_in, never_null: Default::default() } }
}

#[derive(Clone, Copy)]
enum Task {
    /// Write an operand.
    Push(Argument),
    /// Write the quads after this value's as statements, and then its own.
    WaitFor(u32),
}

struct Stackifier<'a> {
    source: Source<'a>,
    webs: Webs<'a>,
    effects: Vec<Effects>,
    /// The nodes that are yet to be written form a list, which starts at the last.
    previous: Vec<u32>,
    last: u32,
    /// While a guarded quad is written: the node after the last other one in its block that may throw.
    fence: u32,
    /// Each task has the first node that neither it nor any below it depends on.
    tasks: Vec<(Task, u32)>,
    lowering: Lowering,
    reversed: Vec<Inst>,
    var_of: Vec<Option<Var>>,
    regs: PrimaryMap<Var, Reg>,
}

impl Stackifier<'_> {
    /// Writes the last block that is left. Its span counts from the end of the function.
    fn block(&mut self) -> Span {
        let end = self.reversed.len() as u32;
        if let Some(exceptions) = self.source.exceptions {
            self.set_fence(exceptions);
        }
        self.statement();
        self.finish_tasks();
        self.fence = 0;
        let exit = self.reversed.len() as u32;
        while self.last != NONE && !self.node(self.last).quad.op.is_terminator() {
            self.statement();
            self.finish_tasks();
        }
        Span { start: self.reversed.len() as u32, exit, end }
    }

    /// Prepares to write the end of a block. A `catch` has no code, so the call before it takes its place.
    fn set_fence(&mut self, exceptions: &Exceptions<'_>) {
        if let Op::Catch(_) = self.node(self.last).quad.op {
            self.last -= 1;
        }
        if is_guarded(self.source.func, self.node(self.last).quad) {
            let op = |index: u32| self.node(index).quad.op;
            let mut earlier = (0..self.last).rev().take_while(|&index| !op(index).is_terminator());
            self.fence = earlier.find(|&index| exceptions.is_throwing_call(op(index))).map_or(0, |it| it + 1);
        }
    }

    /// Whether a node has to be a statement, because of exceptions.
    #[inline]
    fn is_pinned(&self, index: u32) -> bool {
        self.source.exceptions.is_some_and(|exceptions| {
            let op = self.node(index).quad.op;
            matches!(op, Op::Caught(_)) || index < self.fence && exceptions.is_throwing_call(op)
        })
    }

    /// Starts to write the last node as a statement.
    fn statement(&mut self) {
        let index = self.last;
        self.last = self.previous[index as usize];
        let node = self.node(index);
        let results = node.results..node.results + node.quad.defs.len() as u32;
        let is_needed = node.quad.op.is_terminator()
            || self.effects[index as usize].is_observable()
            || results.clone().any(|result| self.value(result).is_stored);
        if !is_needed {
            for position in node.operands..node.operands + node.quad.operands.len() as u32 {
                let operand = self.webs.operands[position as usize];
                self.webs.values.get_mut(operand as usize).into_iter().for_each(|value| value.uses -= 1);
            }
            return;
        }
        for result in results {
            let inst = if self.value(result).is_stored { Inst::Set(self.var(result)) } else { Inst::Drop };
            self.reversed.push(inst);
        }
        self.write(index);
    }

    /// Writes a node's own instructions, and plans its operands.
    #[inline]
    fn write(&mut self, index: u32) {
        self.lowering.lower(self.source, &mut self.webs, index);
        self.reversed.extend(self.lowering.insts.iter().rev());
        let mut floor = self.floor();
        for &argument in &self.lowering.arguments {
            if let Argument::Value(value) = argument {
                floor = floor.max(self.webs.values[value as usize].node.wrapping_add(1));
            }
            self.tasks.push((Task::Push(argument), floor));
        }
    }

    #[inline]
    fn finish_tasks(&mut self) {
        while let Some((task, floor)) = self.tasks.pop() {
            match task {
                Task::Push(Argument::Literal(value)) => self.reversed.push(Inst::Const(value)),
                Task::Push(Argument::Value(value)) => self.push(value),
                Task::WaitFor(value) if self.value(value).node == self.last => {
                    self.last = self.previous[self.last as usize];
                    self.write_in_place(value);
                }
                Task::WaitFor(_) => {
                    self.tasks.push((task, floor));
                    self.statement();
                }
            }
        }
    }

    #[inline]
    fn push(&mut self, index: u32) {
        let value = &mut self.webs.values[index as usize];
        value.uses -= 1;
        let Value { node, uses, .. } = *value;
        if uses == 0 && node != NONE && self.node(node).quad.defs.len() == 1 && !self.is_pinned(node) {
            if self.take_if_movable(node) {
                return self.write_in_place(index);
            } else if self.floor().max(self.fence) <= node {
                return self.tasks.push((Task::WaitFor(index), node + 1));
            }
        }
        self.webs.values[index as usize].is_stored = true;
        let var = self.var(index);
        self.reversed.push(Inst::Get(var));
    }

    #[inline]
    fn write_in_place(&mut self, value: u32) {
        if self.value(value).is_stored {
            let var = self.var(value);
            self.reversed.push(Inst::Tee(var));
        }
        self.write(self.value(value).node);
    }

    /// Takes a node off the list if it may run after all that follow it there.
    #[inline]
    fn take_if_movable(&mut self, index: u32) -> bool {
        if self.last == index {
            self.last = self.previous[index as usize];
            return true;
        }
        let mut later = self.last;
        for _ in 0..FURTHEST_MOVE {
            if !self.may_swap(index, later) {
                break;
            }
            if self.previous[later as usize] == index {
                self.previous[later as usize] = self.previous[index as usize];
                return true;
            }
            later = self.previous[later as usize];
        }
        false
    }

    /// Whether `first`, whose one result `second` does not read, may run after it.
    fn may_swap(&self, first: u32, second: u32) -> bool {
        if self.effects[first as usize].conflicts_with(self.effects[second as usize]) {
            return false;
        }
        let (first, second) = (self.node(first), self.node(second));
        let operands = &self.webs.operands[first.operands as usize..][..first.quad.operands.len()];
        let written = &self.webs.values[second.results as usize..][..second.quad.defs.len()];
        let mut touched = operands.iter().chain([&first.results]).filter(|&&value| value != NONE);
        !touched.any(|&value| written.iter().any(|result| result.web == self.value(value).web))
    }

    #[inline]
    fn floor(&self) -> u32 {
        self.tasks.last().map_or(0, |&(_, floor)| floor)
    }

    #[inline]
    fn var(&mut self, value: u32) -> Var {
        let Value { web, reg, .. } = *self.value(value);
        *self.var_of[web.index()].get_or_insert_with(|| self.regs.push(reg))
    }

    #[inline]
    fn value(&self, index: u32) -> &Value {
        &self.webs.values[index as usize]
    }

    #[inline]
    fn node(&self, index: u32) -> Node<'_> {
        self.webs.nodes[index as usize]
    }
}
