//! Makes the quads of a body's statements, once its blocks and types are known.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::addresses::Addresses;
use super::emit_values::Shared;
use super::infer::Types;
use super::layout::Layout;
use super::phis::Phi;
use super::symbols::Symbol;
use super::{Body, Context};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Kind, Name, Node, Statement};
use crate::{Block, Builder, Cfg, Const, Effects, Function, Op, Operand, Operator, QuadId, Reg};

pub(super) struct Emitter<'e, 'a, 's> {
    pub cx: &'e mut Context<'a, 's>,
    pub build: Builder<'e>,
    pub types: &'e Types,
    layout: &'e Layout,
    pub stack: Vec<Operand>,
    /// The values of `param` statements that wait for their call.
    pub params: Vec<Operand>,
    pub shared: Shared,
    pub phis: Vec<Phi>,
    pub addresses: Addresses,
    /// The name for the next assignment.
    definition: Option<Name>,
    /// The first quad of the last statement that made any, or would have.
    first_quad: usize,
    /// Where that statement ends.
    pub statement_end: u32,
}

pub(super) fn emit(
    cx: &mut Context<'_, '_>,
    body: &Body<'_>,
    layout: &Layout,
    types: &Types,
    live_out: &[u32],
) -> (Function, Addresses) {
    let (tree, statements) = (cx.tree, cx.statements(body));
    let mut func = Function::new();
    let quads = statements.iter().filter(|it| !it.nodes.is_empty()).count() + layout.block_count as usize;
    func.reserve(quads, types.registers.len());
    types.registers.iter().for_each(|&ty| _ = func.add_reg(ty));
    for (reg, &name) in func.regs().zip(&cx.registers.names) {
        func.set_reg_name(reg, tree.name(name));
    }
    func.set_params(func.regs().take(body.header.map_or(0, |header| header.params.len())).collect());
    (1..layout.block_count).for_each(|_| _ = func.add_block());
    for &name in &cx.labels.names {
        func.set_label(Block::from_u32(cx.labels.values[name.index()]), tree.name(name));
    }

    let mut emitter = Emitter {
        cx,
        build: Builder::new(&mut func),
        types,
        layout,
        stack: Vec::new(),
        params: Vec::new(),
        shared: Shared::default(),
        phis: Vec::new(),
        addresses: Addresses::default(),
        definition: None,
        first_quad: 0,
        statement_end: 0,
    };
    // A number holds for the statement after it, and for the rest of that one's line.
    let mut numbered = None;
    for (statement, &block) in statements.iter().zip(&layout.blocks) {
        let position = emitter.cx.locator.position(statement.span.start);
        emitter.build.position.get_or_insert(position);
        emitter.advance(block);
        emitter.build.position = Some(position);
        let first_quad = emitter.build.func.quad_bound();
        emitter.statement(statement, block);
        match (statement.kind, &mut numbered) {
            (Action::Line(number), _) => numbered = Some((number, None)),
            (Action::Label(_) | Action::Point(_), _) | (_, None) => {}
            (_, Some((number, line))) => {
                // The jump that ends a body counts as part of the statement before it.
                let ends_body = statement.kind == Action::Goto
                    && matches!(tree.split(statement).1[0].kind, Kind::Point(_));
                if *line.get_or_insert(position.line) == position.line || ends_body {
                    let func = &mut *emitter.build.func;
                    (first_quad..func.quad_bound())
                        .for_each(|id| func.set_statement_number(QuadId::new(id), *number));
                }
            }
        }
    }
    emitter.advance(layout.block_count - 1);
    if !emitter.build.func.is_terminated(emitter.build.block) {
        emitter.fall_off(body, live_out);
    }
    if !emitter.phis.is_empty() {
        emitter.finish_phis(layout.block_count);
    }
    let addresses = emitter.addresses;
    (func, addresses)
}

impl Emitter<'_, '_, '_> {
    /// Goes on in the block with this number, falling into it if the current one is still open.
    #[inline]
    fn advance(&mut self, number: u32) {
        while self.build.block.as_u32() < number {
            let next = Block::new(self.build.block.index() + 1);
            if !self.build.func.is_terminated(self.build.block) {
                self.build.jump(next);
            }
            self.build.block = next;
        }
    }

    fn fall_off(&mut self, body: &Body<'_>, live_out: &[u32]) {
        let Some(end) = body.end else {
            let live: Vec<Operand> = live_out.iter().map(|&index| Reg::from_u32(index).into()).collect();
            let start = self.cx.locator.position(0);
            self.build.position.get_or_insert(start);
            self.build.push(Op::End, &[], &live);
            return;
        };
        self.build.position = Some(self.cx.locator.position(end));
        if self.types.results.is_empty() {
            self.build.ret(&[]);
            return;
        }
        let block = self.build.block;
        let ends_in_exit = self.build.func.quads(block).any(|quad| {
            let decls = &self.cx.symbols.decls;
            matches!(quad.op, Op::Call(crate::Callee::Direct(id)) if decls.functions[id].origin == crate::Origin::Builtin(crate::Builtin::Exit))
        });
        self.build.push(Op::Trap, &[], &[]);
        if !ends_in_exit && Cfg::new(self.build.func).is_reachable(block) {
            let problem =
                Problem::at(end, "control can reach the end of this function without returning a value");
            self.cx.problems.add(problem.hint("add a `return`, or a `trap` if it never gets here"));
        }
    }

    #[inline]
    pub fn register(&self, name: Name) -> Reg {
        Reg::from_u32(self.cx.registers.values[name.index()])
    }

    /// The blocks that `labels` name, and then the one after `block` if `falls_through`.
    fn targets(&self, labels: &[Node], falls_through: bool, block: u32) -> SmallVec<[Block; 2]> {
        let named = labels.iter().filter_map(|label| self.layout.target(self.cx, label));
        named.chain(falls_through.then_some(block + 1)).map(Block::from_u32).collect()
    }

    /// Makes a quad of everything on the stack.
    #[inline(always)]
    pub fn finish(&mut self, op: Op, defs: &[Reg]) -> QuadId {
        let id = self.build.push(op, defs, &self.stack);
        if let Some(name) = self.definition.take() {
            self.build.func.set_definition_name(id, self.cx.tree.name(name));
        }
        id
    }

    fn statement(&mut self, statement: &Statement, block: u32) {
        let (operands, tail) = self.cx.tree.split(statement);
        let root = operands.end.wrapping_sub(1);
        let previous = match statement.kind {
            Action::Definition(name) => return self.definition = Some(name),
            Action::Label(_) | Action::Line(_) | Action::Declare | Action::Live(_) | Action::Point(_) => {
                return;
            }
            Action::Nothing => return self.definition = None,
            _ => std::mem::replace(&mut self.first_quad, self.build.func.quad_bound()),
        };
        let previous_end = std::mem::replace(&mut self.statement_end, statement.span.end);
        self.stack.clear();
        self.shared.start_statement();
        let op = match statement.kind {
            Action::Assign => return self.assign(root, tail),
            Action::Print
                if self.cx.tree.nodes[operands.clone()].iter().any(|it| matches!(it.kind, Kind::Text(_))) =>
            {
                self.print_text(operands)
            }
            Action::Param => return self.param(root),
            Action::If => return self.branch(root, &self.targets(tail, tail.len() == 1, block)),
            Action::Catch { has_else } => {
                let mut targets = self.targets(tail, !has_else, block);
                targets.rotate_right(1);
                self.check_catch(previous, targets.len(), previous_end..statement.span.start);
                Op::Catch(self.build.func.add_jump_table(targets.into_vec()))
            }
            Action::TailCall => {
                let types = self.types;
                let (op, _) = self.outermost(root, &types.results);
                Op::TailCall(op.callee().expect("the parser checks that this is a call"))
            }
            action => {
                self.evaluate(operands.clone());
                self.simple_op(action, operands, tail, block)
            }
        };
        self.finish(op, &[]);
    }

    /// The quad for a statement whose operands are on the stack.
    fn simple_op(&mut self, action: Action, operands: Range<usize>, labels: &[Node], block: u32) -> Op {
        let object = || self.cx.tree.roots(operands.clone())[0];
        match action {
            Action::Store if self.cx.tree.has_objects && self.types.subtypes.of(object()).is_some() => {
                Op::SetElement(self.element(object()))
            }
            Action::SetField(name) => Op::SetField(self.field(object(), name)),
            Action::Throw(tag) => {
                let handlers = self.targets(labels, false, block).into_vec();
                Op::Throw(
                    tag.map(|name| self.cx.symbols.tags[&name]).into(),
                    self.build.func.add_jump_table(handlers),
                )
            }
            Action::Store => Op::Store,
            Action::StoreThrough => {
                self.stack.insert(1, Operand::int(0));
                Op::Store
            }
            Action::SetGlobal(name) => match self.cx.symbols.symbols[&name] {
                Symbol::Global(id) => Op::SetGlobal(id),
                Symbol::Data(_) => unreachable!("inference refuses to assign data"),
            },
            Action::Print => Op::Print,
            Action::Goto => Op::Jump(self.targets(labels, false, block)[0]),
            Action::Switch { has_else } => {
                let targets = self.targets(labels, !has_else, block);
                Op::Switch(self.build.func.add_jump_table(targets.into_vec()))
            }
            Action::Return => Op::Return,
            _ => Op::Trap,
        }
    }

    #[inline]
    fn assign(&mut self, root: usize, targets: &[Node]) {
        let (mut defs, mut results) = (SmallVec::<[Reg; 2]>::new(), SmallVec::<[_; 2]>::new());
        for target in targets {
            if let Kind::Target(name, _) = target.kind {
                defs.push(self.register(name));
                results.push(self.types.registers[self.register(name).index()]);
            }
        }
        if let Kind::Phi(_) = self.cx.tree.nodes[root].kind {
            return self.phi(root, defs[0]);
        }
        let (op, _) = self.outermost(root, &results);
        if let (Op::Intrinsic(id), []) = (op, targets) {
            let dropped = &self.cx.symbols.decls.intrinsics[id].signature.results;
            defs.extend(dropped.iter().map(|&ty| self.build.func.add_reg(ty)));
        }
        self.finish(op, &defs);
    }

    fn param(&mut self, root: usize) {
        let (op, _) = self.outermost(root, &[self.types.of(root)]);
        let is_typed = matches!(self.cx.tree.nodes[root].kind, Kind::Typed(_));
        let value = if op == Op::Copy && !is_typed && !self.types.copied_params.contains(&(root as u32)) {
            self.stack[0]
        } else {
            let temporary = self.temporary(self.types.of(root));
            self.finish(op, &[temporary]);
            temporary.into()
        };
        self.params.push(value);
    }

    /// Checks that exactly the last quad of the statement that began at quad `first` may throw. A `catch` on a line
    /// of its own need guard nothing, as when a pass has proved that. `gap` is the text before it.
    fn check_catch(&mut self, first: usize, target_count: usize, gap: Range<u32>) {
        let (offset, gap) = (gap.end, self.cx.tree.source.get(gap.start as usize..gap.end as usize));
        let is_alone = gap.is_some_and(|gap| gap.contains(['\n', '\r']));
        let (func, decls) = (&*self.build.func, &self.cx.symbols.decls);
        if !self.cx.problems.is_empty() {
            return;
        }
        let mut own = func.quads(self.build.block).rev().take_while(|quad| quad.id.index() >= first);
        let may_throw = |quad| func.effects(quad, decls).contains(Effects::MAY_THROW);
        let problem = if target_count < 2 {
            Problem::at(offset, "`catch` needs a handler")
        } else if !own.next().is_some_and(may_throw) && !is_alone {
            Problem::at(offset, "`catch` must follow an operation that may throw")
                .hint("write `x = call f(a) catch H`, or `x = p.f else throw catch H` where `p` may be null")
        } else if own.any(may_throw) {
            Problem::at(offset, "`catch` guards only the outermost operation, but an inner one may throw too")
                .hint("give the inner one a statement of its own")
        } else {
            return;
        };
        self.cx.problems.add(problem);
    }

    /// Lowers a condition. Each task goes to its first target if its node has the value `sense`.
    fn branch(&mut self, root: usize, targets: &[Block]) {
        let (tree, home) = (self.cx.tree, self.build.block);
        let mut tasks = SmallVec::<[_; 4]>::from_slice(&[(root, true, [targets[0], targets[1]], home)]);
        while let Some((node, sense, [target, other], block)) = tasks.pop() {
            self.build.block = block;
            match tree.nodes[node].kind {
                Kind::Unless => tasks.push((node - 1, !sense, [target, other], block)),
                kind @ (Kind::AndThen | Kind::OrElse) => {
                    let (deciding, second) = (kind == Kind::OrElse, self.build.func.add_block_after(block));
                    let decided = if deciding == sense { target } else { other };
                    tasks.push((node - 1, sense, [target, other], second));
                    tasks.push((tree.subtree(node - 1).start - 1, deciding, [decided, second], block));
                }
                _ => self.test(node, sense, [target, other]),
            }
        }
        self.build.block = home;
    }

    fn test(&mut self, node: usize, sense: bool, [target, other]: [Block; 2]) {
        let nodes = self.cx.tree.subtree(node);
        self.stack.clear();
        let test = match self.cx.tree.nodes[node].kind {
            Kind::Operator { operator, .. } if operator.is_comparison() => {
                self.evaluate(nodes.start..node);
                operator
            }
            _ => {
                self.evaluate(nodes);
                let zero = self.build.literal(Const::zero(self.types.of(node).with_null(true)));
                self.stack.push(zero);
                Operator::Ne
            }
        };
        let (test, targets) = match test.negated(self.build.func.type_of(self.stack[0])) {
            _ if sense => (test, [target, other]),
            Some(negated) => (negated, [target, other]),
            None => (test, [other, target]),
        };
        self.finish(Op::Branch { test, targets }, &[]);
    }
}
