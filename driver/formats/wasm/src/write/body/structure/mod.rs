//! From basic blocks to nested `block`, `loop` and `if`.
//!
//! This follows the dominator tree, as in Norman Ramsey's "Beyond Relooper" (2022). A block with one way
//! in is written in place of the branch to it. Any other is a *merge*, and is written after a `block` that
//! its dominator opens. A loop's header opens a `loop`, which closes when nothing more goes back to it.
//!
//! Every piece of code knows its *follow*, the block that control reaches by falling off its end, and a
//! jump to the follow costs nothing. An `if` that ends where the follow starts is a label for it too, and a
//! `block` that nothing branches to is not written. So a branch has several forms, and takes the cheapest:
//!
//! | Form | Bytes |
//! |---|---|
//! | `br_if` | 2, and 3 for the first use of a `block` |
//! | `if` ... `end` | 3 |
//! | `if` ... `else` ... `end` | 4, and saves a `br` |
//! | Either, with the condition turned round | Often 1 more or less, for an `eqz` |

mod nulls;
mod tries;

use quad_ir::{Block, EntityRef, Op, Operator, PrimaryMap, Type};

use super::graph::Graph;
use super::inst::{Blocks, Code, Inst, Label, Scope, Source, Variables};
use crate::types::machine;

pub fn structure(source: Source<'_>, graph: &Graph, blocks: Blocks) -> Code {
    let count = graph.exit.index() + 1;
    let mut this = Structurer {
        source,
        graph,
        blocks: &blocks,
        insts: Vec::with_capacity(blocks.insts.len() + 3 * count),
        scopes: PrimaryMap::with_capacity(count),
        tables: Vec::new(),
        tasks: Vec::new(),
        targets: vec![Target::default(); count],
        open_loops: 0,
        nulls: nulls::Nulls::new(source, &blocks),
        tries: Vec::new(),
    };
    let function = this.scopes.push(Scope { is_needed: true, ..Scope::default() });
    this.targets[graph.exit.index()] = Target { label: Some(function), ..Target::default() };
    if graph.entry != graph.exit {
        this.tasks.push(Task::Tree(graph.entry, Some(graph.exit)));
    }
    while let Some(task) = this.tasks.pop() {
        match task {
            Task::Tree(block, follow) => this.tree(block, follow),
            Task::Jump(from, to) => this.go(from, to, None),
            Task::Else(label) => this.insts.push(Inst::Else(label)),
            Task::End(label, outer) => this.close(label, outer),
            Task::Clauses => this.start_clauses(),
            Task::EndTry(label) => this.insts.push(Inst::End(label)),
        }
    }
    let Structurer { mut insts, scopes, tables, nulls, .. } = this;
    if source.results.len() > 1 && matches!(insts.last(), Some(Inst::End(_))) {
        insts.push(Inst::Unreachable);
    }
    Code { insts, scopes, tables, vars: Variables { never_null: nulls.never_null, ..blocks.vars } }
}

#[derive(Clone, Copy)]
enum Task {
    /// Write a block and all that it dominates, with this follow.
    Tree(Block, Option<Block>),
    /// Write the jump for an edge.
    Jump(Block, Block),
    Else(Label),
    /// Close a scope, and give its target back what it had before.
    End(Label, Target),
    /// Write the clauses of the innermost legacy `try`.
    Clauses,
    EndTry(Label),
}

/// How to branch to a block from the current place.
#[derive(Clone, Copy, Default)]
struct Target {
    /// The innermost open scope that ends where the block starts.
    label: Option<Label>,

    /// The loop that it is the header of.
    repeat: Option<Label>,
    /// How many blocks have gone back to it.
    repeats: u32,
}

struct Structurer<'a> {
    source: Source<'a>,
    graph: &'a Graph,
    blocks: &'a Blocks,
    insts: Vec<Inst>,
    scopes: PrimaryMap<Label, Scope>,
    tables: Vec<Label>,
    tasks: Vec<Task>,
    targets: Vec<Target>,
    open_loops: u32,
    nulls: nulls::Nulls,
    /// The legacy `try`s whose bodies are being written.
    tries: Vec<tries::Try>,
}

impl Structurer<'_> {
    fn tree(&mut self, block: Block, mut follow: Option<Block>) {
        let (graph, func) = (self.graph, self.source.func);
        // Nothing may come between a handler and the end of its scope.
        if !graph[block].is_handler {
            self.close_finished_loops();
            if self.close_finished_try(block, follow) {
                return;
            }
        }
        if graph[block].repeats > 0 {
            let label = self.scopes.push(Scope {
                target: Some(block),
                is_loop: true,
                is_needed: true,
                ..Scope::default()
            });
            self.insts.push(Inst::Loop(label));
            self.open_loops += 1;
            self.targets[block.index()].repeat = Some(label);
            self.tasks.push(Task::End(label, self.targets[block.index()]));
            // A loop that ends the function must give its results, which takes a feature if there are several.
            match self.source.results {
                _ if follow != Some(graph.exit) => {}
                [] => {}
                &[only] => self.scopes[label].result = Some(machine(only)),
                _ => follow = None,
            }
        }
        let span = self.blocks.spans[block];
        self.insts.extend_from_slice(&self.blocks.insts[span.start as usize..span.exit as usize]);
        for &merge in graph.merges[block].iter().rev() {
            if graph[merge].is_handler {
                follow = self.open_handler(merge, follow);
                continue;
            }
            self.tasks.push(Task::Tree(merge, follow));
            let label = self.open(merge, false);
            self.insts.push(Inst::Block(label));
            follow = Some(merge);
        }
        if self.branch_on_null(block, follow).is_some() {
            return;
        }
        self.insts.extend_from_slice(&self.blocks.insts[span.exit as usize..span.end as usize]);

        match func.terminator(block).op {
            Op::Jump(to) => self.go(block, graph.resolve(to), follow),
            Op::Catch(table) => self.go(block, graph.resolve(func.targets(table)[0]), follow),
            Op::Branch { targets, .. } => self.branch(block, targets.map(|to| graph.resolve(to)), follow),
            Op::Switch(table) => self.switch(block, func.targets(table)),
            Op::Return if follow != Some(graph.exit) => self.insts.push(Inst::Return),
            Op::Trap => self.insts.push(Inst::Unreachable),
            _ => {}
        }
    }

    /// What is left of a loop, once nothing more goes back to its header, is written after it.
    fn close_finished_loops(&mut self) {
        while let Some(&Task::End(label, outer)) = self.tasks.last()
            && let Scope { target: Some(header), is_loop: true, .. } = self.scopes[label]
            && self.targets[header.index()].repeats == self.graph[header].repeats
        {
            self.tasks.pop();
            self.scopes[label].result = None;
            self.close(label, outer);
        }
    }

    /// Opens a scope that ends where `target` starts.
    fn open(&mut self, target: Block, is_needed: bool) -> Label {
        let scope =
            Scope { target: Some(target).filter(|&it| it != self.graph.exit), is_needed, ..Scope::default() };
        let (label, outer) = (self.scopes.push(scope), self.targets[target.index()]);
        self.targets[target.index()] = Target { label: Some(label), ..outer };
        self.tasks.push(Task::End(label, outer));
        label
    }

    fn close(&mut self, label: Label, outer: Target) {
        let target = &mut self.targets[self.scopes[label].target.unwrap_or(self.graph.exit).index()];
        *target = Target { repeats: target.repeats, ..outer };
        self.open_loops -= u32::from(self.scopes[label].is_loop);
        self.insts.push(Inst::End(label));
    }

    fn is_inline(&self, from: Block, to: Block) -> bool {
        self.graph.is_inline(to) && !self.graph.is_backward(from, to)
    }

    /// The label to branch to for an edge.
    fn label(&mut self, from: Block, to: Block) -> Label {
        let target = &mut self.targets[to.index()];
        let label = if self.graph.is_backward(from, to) {
            target.repeats += 1;
            target.repeat
        } else {
            target.label
        };
        let label = label.expect("a dominator opened a scope for it");
        self.scopes[label].is_needed = true;
        label
    }

    fn go(&mut self, from: Block, to: Block, follow: Option<Block>) {
        if self.is_inline(from, to) {
            self.tasks.push(Task::Tree(to, follow));
        } else if follow != Some(to) {
            let inst = if to == self.graph.exit { Inst::Return } else { Inst::Br(self.label(from, to)) };
            self.insts.push(inst);
        }
    }

    fn switch(&mut self, from: Block, targets: &[Block]) {
        let graph = self.graph;
        let resolved = |to: &Block| graph.resolve(*to);
        let default = targets.last().map(resolved).expect("a switch has a target");
        // Cases at the end that go where the default does need no entry.
        let cases = targets.iter().rposition(|to| resolved(to) != default).map_or(0, |last| last + 1);
        let (start, padding) = (self.tables.len() as u32, self.take_bias());
        let mut repeated = rustc_hash::FxHashSet::default();
        for to in std::iter::repeat_n(default, padding)
            .chain(targets[..cases].iter().map(resolved))
            .chain([default])
        {
            let label = self.label(from, to);
            if self.graph.is_backward(from, to) && !repeated.insert(to) {
                self.targets[to.index()].repeats -= 1;
            }
            self.tables.push(label);
        }
        self.insts.push(Inst::BrTable(start, self.tables.len() as u32));
    }

    /// A switch on `x - 2` is one on `x` with two more entries. Takes such a subtraction out of the code.
    fn take_bias(&mut self) -> usize {
        let bias = match self.insts[..] {
            [.., Inst::Const(value), Inst::Compute(Operator::Sub, _)] => value.as_integer(),
            [.., Inst::Const(value), Inst::Compute(Operator::Add, _)] => value.as_integer().map(|it| -it),
            _ => None,
        };
        let most = if self.source.small { 3 } else { 16 };
        let Some(bias) = bias.filter(|bias| (1..=most).contains(bias)) else { return 0 };
        self.insts.truncate(self.insts.len() - 2);
        bias as usize
    }

    /// Writes a two-way branch, whose condition is on the stack.
    fn branch(&mut self, from: Block, [yes, no]: [Block; 2], follow: Option<Block>) {
        if yes == no {
            self.insts.push(Inst::Drop);
            return self.go(from, yes, follow);
        }
        // What it costs to test for `no` rather than for `yes`.
        let turning = self.cost_of_turning();
        match (self.is_inline(from, yes), self.is_inline(from, no)) {
            (true, true) => self.two_arms([yes, no], turning, follow),
            (true, false) if self.prefers_if(no, turning, follow) => self.one_arm(yes, no),
            (false, true) if self.prefers_if(yes, -turning, follow) => {
                self.turn();
                self.one_arm(no, yes);
            }
            (true, false) if turning > 0 && self.is_hot() => self.arm_or_jump(from, yes, no, follow),
            (false, true) if turning < 0 && self.is_hot() => {
                self.turn();
                self.arm_or_jump(from, no, yes, follow);
            }
            (yes_is_inline, no_is_inline) => {
                let is_open = |to| !no_is_inline && follow != Some(to);
                // With two branches to write, the first should be the one that is likely taken.
                let prefers_no = match (self.graph.is_backward(from, yes), self.graph.is_backward(from, no)) {
                    _ if turning != 0 && (self.source.small || turning < 0) => turning < 0,
                    (yes_repeats, no_repeats) => no_repeats && !yes_repeats || yes == self.graph.exit,
                };
                let turns = yes_is_inline || is_open(no) && (follow == Some(yes) || prefers_no);
                let (first, second) = if turns { (no, yes) } else { (yes, no) };
                if turns {
                    self.turn();
                }
                let label = self.label(from, first);
                self.insts.push(Inst::BrIf(label));
                self.go(from, second, follow);
            }
        }
    }

    /// Whether an `if` around the other arm beats a `br_if` to `skip`, whose test costs `extra` more.
    fn prefers_if(&self, skip: Block, extra: i32, follow: Option<Block>) -> bool {
        let has_label = self.targets[skip.index()].label.is_some_and(|label| self.scopes[label].is_needed);
        follow == Some(skip)
            && match extra {
                1.. => true,
                0 => !has_label,
                _ => self.source.small && !has_label,
            }
    }

    fn one_arm(&mut self, arm: Block, follow: Block) {
        let label = self.open(follow, true);
        self.insts.push(Inst::If(label));
        self.tasks.push(Task::Tree(arm, Some(follow)));
    }

    /// Whether an instruction less is worth a few bytes more here.
    fn is_hot(&self) -> bool {
        !self.source.small && self.open_loops > 0
    }

    /// Writes `if arm else br other end`, which spares the arm the `eqz` that a `br_if` would need.
    fn arm_or_jump(&mut self, from: Block, arm: Block, other: Block, follow: Option<Block>) {
        let label = match follow.filter(|&follow| self.graph.leads_to(arm, follow)) {
            Some(join) => {
                let label = self.open(join, true);
                self.tasks.extend([Task::Jump(from, other), Task::Else(label), Task::Tree(arm, follow)]);
                label
            }
            None => {
                // The arm never reaches this label, which stands for no block but the one that it is in.
                self.tasks.push(Task::Jump(from, other));
                let label = self.open(from, true);
                self.tasks.push(Task::Tree(arm, None));
                label
            }
        };
        self.insts.push(Inst::If(label));
    }

    fn two_arms(&mut self, [yes, no]: [Block; 2], turning: i32, follow: Option<Block>) {
        let graph = self.graph;
        let rejoins = |arm| follow.is_some_and(|follow| graph.leads_to(arm, follow));
        // An arm that stays in a loop goes first, so that the loop can close before the other.
        let weight = |arm: Block| (graph[arm].returns_to >= graph[arm].rank, graph[arm].size, arm);
        let turns = match (rejoins(yes), rejoins(no)) {
            (true, true) => turning < 0,
            (yes_rejoins, no_rejoins) if yes_rejoins != no_rejoins && turning == 0 => yes_rejoins,
            _ if turning != 0 => turning < 0,
            _ => weight(no) < weight(yes),
        };
        let (first, second) = if turns { (no, yes) } else { (yes, no) };
        if turns {
            self.turn();
        }
        let label = match follow.filter(|_| rejoins(first)) {
            Some(join) => {
                let label = self.open(join, true);
                self.tasks.extend([Task::Tree(second, follow), Task::Else(label), Task::Tree(first, follow)]);
                label
            }
            None => {
                self.tasks.push(Task::Tree(second, follow));
                let label = self.open(second, true);
                self.tasks.push(Task::Tree(first, None));
                label
            }
        };
        self.insts.push(Inst::If(label));
    }

    /// How many instructions [`Structurer::turn`] would add.
    fn cost_of_turning(&self) -> i32 {
        match self.insts.last() {
            Some(Inst::IsZero(Type::INT)) => -1,
            Some(last) if last.negated().is_some() => 0,
            _ => 1,
        }
    }

    /// Negates the condition on the stack.
    fn turn(&mut self) {
        match self.insts.pop().expect("a condition has code") {
            Inst::IsZero(Type::INT) => {}
            last => match last.negated() {
                Some(negated) => self.insts.push(negated),
                None => self.insts.extend([last, Inst::IsZero(Type::INT)]),
            },
        }
    }
}
