//! Infers the type of every register and literal of a body, by unification.
//!
//! Written types go in first, and then each statement in text order. What depends on a type that is not known
//! yet (is `p + i` a sum or an offset? what do `p`'s cells hold?) waits until the end.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::accesses::Access;
use super::calls::{External, Param};
use super::layout::{Layout, is_jump};
use super::signatures::Open;
use super::solver::{FLOATS, Fact, INTEGERS, REFS, Solver, Var, WRITTEN};
use super::subtypes::{Subtypes, retyped};
use super::symbols::Symbol;
use super::{Body, Context};
use crate::text::literal::Literal;
use crate::text::problem::{Problem, counted};
use crate::text::syntax::{Action, Kind, Name, Node, Statement};
use crate::{Type, TypeSet};

/// What inference found.
pub(super) struct Types {
    pub registers: Vec<Type>,
    /// The type of each node's value, from the body's first node on.
    nodes: Vec<Type>,
    first_node: usize,
    pub results: Vec<Type>,
    pub subtypes: Subtypes,
    /// The `param` values, by node, that must be copied because their register changes before the call.
    pub copied_params: FxHashSet<u32>,
}

impl Types {
    #[inline]
    pub fn of(&self, node: usize) -> Type {
        self.nodes[node - self.first_node]
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub var: Var,
    pub node: u32,
    pub shape: Shape,
}

/// Whether a value is made of literals alone, which limits the types that it takes from its surroundings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// `7`: floating beside a floating value.
    Integer,
    /// `7 / 2`: floating only under a written type.
    Integers,
    /// `0.5`, `1 / 2.0`: a double, unless it is beside a float.
    Point,
    Other,
}

pub(super) struct Inference<'c, 'a, 's> {
    pub cx: &'c mut Context<'a, 's>,
    pub solver: Solver,
    pub subtypes: Subtypes,
    pub stack: Vec<Value>,
    vars: Vec<Var>,
    first_node: usize,
    /// The variable of the current body's first register. The others follow it.
    first_register: Var,
    /// A fragment's are unknown until its first `return`.
    pub results: Option<Vec<Var>>,
    pub accesses: Vec<Access>,
    /// The variable of `&x`, by that of `x`.
    pub addresses: FxHashMap<Var, Var>,
    /// Each `+` or `-` whose left operand may still turn out to be a ref.
    pub sums: Vec<(Value, Value)>,
    /// Each operand and result of `bitcast`.
    pub bitcasts: Vec<(Value, Value)>,
    pub externals: IndexMap<Name, External, FxBuildHasher>,
    pub open: Open,
    pub params: Vec<Param>,
    pub copied_params: FxHashSet<u32>,
    /// The node that last assigned each register, and the last at which control could leave or join.
    pub assigned_at: Vec<u32>,
    pub joined_at: u32,
    /// The last node that may trap, fault or call.
    pub last_hazard: usize,
}

pub(super) fn infer(cx: &mut Context<'_, '_>, body: &Body<'_>, layout: &Layout) -> Types {
    let statements = cx.statements(body);
    let first_node = statements.first().map_or(0, |first| first.nodes.start as usize);
    let end = statements.last().map_or(0, |last| last.nodes.end as usize);
    let mut inference = Inference::new(cx, first_node..end);
    inference.enter(body);
    let mut block = 0;
    for (statement, &own_block) in statements.iter().zip(&layout.blocks) {
        if std::mem::replace(&mut block, own_block) != own_block || is_jump(statement.kind) {
            inference.joined_at = statement.nodes.start;
        }
        inference.statement(statement);
    }
    let mut types = inference.finish();
    if let Some(header) = body.header.filter(|_| cx.tree.has_objects) {
        types.results = header.results.iter().flatten().copied().collect();
    }
    types
}

/// Numbers the registers in order of first appearance, and gives every type that is written for one.
fn number_registers(cx: &mut Context<'_, '_>, body: &Body<'_>) -> Vec<(Name, Type, u32)> {
    let mut written = Vec::with_capacity(body.header.map_or(0, |header| header.params.len()));
    cx.registers.clear();
    for &(name, ty, offset) in body.header.iter().flat_map(|header| &header.params) {
        let name = name.expect("a function with a body names its parameters");
        if !cx.registers.insert(name, cx.registers.names.len() as u32) {
            cx.problems
                .add(Problem::at(offset, format!("two parameters are called `{}`", cx.tree.name(name))));
        }
        written.extend(ty.map(|ty| (name, ty, offset)));
    }
    for statement in cx.statements(body) {
        let (operands, targets) = cx.tree.split(statement);
        for node in targets {
            if let Kind::Target(name, ty) = node.kind {
                cx.registers.insert(name, cx.registers.names.len() as u32);
                written.extend(ty.map(|ty| (name, ty, node.offset)));
            }
        }
        for node in &cx.tree.nodes[operands] {
            if let Kind::Reg(name) | Kind::Address(name) = node.kind {
                cx.registers.insert(name, cx.registers.names.len() as u32);
            }
        }
    }
    written
}

impl<'c, 'a, 's> Inference<'c, 'a, 's> {
    pub fn new(cx: &'c mut Context<'a, 's>, nodes: Range<usize>) -> Self {
        Inference {
            cx,
            solver: Solver::new(nodes.len()),
            subtypes: Subtypes::default(),
            stack: Vec::new(),
            vars: vec![Var::MAX; nodes.len()],
            first_node: nodes.start,
            first_register: 0,
            results: None,
            accesses: Vec::new(),
            addresses: FxHashMap::default(),
            sums: Vec::new(),
            bitcasts: Vec::new(),
            externals: IndexMap::default(),
            open: Open::default(),
            params: Vec::new(),
            copied_params: FxHashSet::default(),
            assigned_at: Vec::new(),
            joined_at: 0,
            last_hazard: 0,
        }
    }

    /// Starts on a body, with the types that are written in it.
    pub fn enter(&mut self, body: &Body<'_>) {
        let written = number_registers(self.cx, body);
        let count = self.cx.registers.names.len();
        self.first_register = self.solver.unknowns(count);
        self.assigned_at.resize(self.first_register as usize + count, 0);
        if self.cx.tree.has_objects {
            self.subtypes = Subtypes::new(self.cx, self.cx.statements(body), &written);
        }
        written.into_iter().for_each(|(name, ty, offset)| self.declare(name, ty, offset));
        let result = |ty: &Option<Type>| self.solver.fresh(ty.map_or(Fact::UNKNOWN, Fact::from));
        self.results = body.header.map(|header| header.results.iter().map(result).collect());
    }

    #[inline]
    pub fn register(&self, name: Name) -> Var {
        self.first_register + self.cx.registers.get(name).expect("every register has been numbered")
    }

    fn declare(&mut self, name: Name, ty: Type, offset: u32) {
        let var = self.register(name);
        if !self.solver.restrict(var, ty.into()) {
            let (earlier, ty) = (self.solver.fact(var).to_string(), self.cx.symbols.decls.type_name(ty));
            self.cx.problems.add(retyped(self.cx.tree.name(name), &earlier, &ty, offset));
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Value {
        self.stack.pop().expect("a node follows its children")
    }

    #[inline]
    pub fn push(&mut self, node: usize, var: Var, shape: Shape) {
        self.vars[node - self.first_node] = var;
        self.stack.push(Value { var, node: node as u32, shape });
    }

    #[inline]
    pub fn push_fresh(&mut self, node: usize, fact: impl Into<Fact>) {
        let var = self.solver.fresh(fact);
        self.push(node, var, Shape::Other);
    }

    pub fn statement(&mut self, statement: &Statement) {
        let (operands, targets) = self.cx.tree.split(statement);
        self.stack.clear();
        for node in operands.clone() {
            let wanted = match statement.kind {
                Action::Assign if node + 1 == operands.end => Some(targets.len()),
                Action::TailCall if node + 1 == operands.end => None,
                _ => Some(1),
            };
            self.node(node, wanted);
        }
        match (statement.kind, self.stack.as_slice()) {
            (Action::Assign, _) => self.assign(targets),
            (Action::Store, &[array, index, value]) if self.subtypes.of(array.node as usize).is_some() => {
                self.set_element(array, index, value)
            }
            (Action::SetField(name), &[object, value]) => self.set_field(object, name, value),
            (Action::Throw(tag), _) => self.throw(tag, statement.span.start),
            (Action::Store, &[object, index, value]) => self.access(object, Some(index), value, true),
            (Action::StoreThrough, &[object, value]) => self.access(object, None, value, true),
            (Action::SetGlobal(name), &[value]) => self.set_global(name, value, statement.span.start),
            (Action::Print, _)
                if self.cx.tree.nodes[operands].iter().any(|it| matches!(it.kind, Kind::Text(_))) =>
            {
                for value in std::mem::take(&mut self.stack) {
                    self.require(value, WRITTEN, "what is printed beside a string");
                }
            }
            (Action::Param, &[value]) => self.params.push(Param { value, offset: statement.span.start }),
            (Action::If, &[condition]) => self.condition(condition),
            (Action::Switch { .. }, &[index]) => self.require(index, INTEGERS, "the index of a `switch`"),
            (Action::Return | Action::TailCall, _) => self.returned(statement.span.start),
            _ => {}
        }
    }

    /// Replaces the values of a node's children with its own: `wanted` of them, or all that a call gives.
    #[inline(always)]
    fn node(&mut self, node: usize, wanted: Option<usize>) {
        match self.cx.tree.nodes[node].kind {
            Kind::Reg(name) => self.push(node, self.register(name), Shape::Other),
            Kind::Small(_) | Kind::Literal(_) => {
                let literal = self.cx.tree.literal(node).expect("the node is a literal");
                let shape = match literal {
                    Literal::Integer { .. } => Shape::Integer,
                    Literal::Point(..) => Shape::Point,
                    _ => Shape::Other,
                };
                let var = self.solver.fresh(literal.types());
                self.push(node, var, shape);
            }
            Kind::Operator { operator, notation, .. } => self.operator(node, operator, notation),
            _ => self.rare_node(node, wanted),
        }
    }

    #[inline(never)]
    fn rare_node(&mut self, node: usize, wanted: Option<usize>) {
        let Node { kind, offset, .. } = self.cx.tree.nodes[node];
        match kind {
            Kind::Call(index) => self.call(node, index, wanted),
            Kind::Symbol(name) => {
                let fact = self.symbol_type(name, offset).map_or(Fact::UNKNOWN, Fact::from);
                self.push_fresh(node, fact);
            }
            Kind::FuncRef(name) => {
                self.function_reference(name, offset);
                self.push_fresh(node, Type::FUNCREF);
            }
            Kind::Address(name) => self.address(node, name),
            Kind::Text(_) => self.push_fresh(node, Type::CHAR),
            Kind::Phi(_) => {
                let (result, count) = (self.solver.fresh(Fact::UNKNOWN), self.cx.tree.children(node).len());
                let mut values = self.stack.split_off(self.stack.len() - count);
                // A literal takes the type of the registers beside it.
                values.sort_by_key(|value| value.shape != Shape::Other);
                values
                    .into_iter()
                    .for_each(|value| self.flow(value, result, || "another value of this φ".to_owned()));
                self.push(node, result, Shape::Other);
            }
            Kind::Typed(ty) => self.ascribe(node, ty),
            Kind::AndThen | Kind::OrElse | Kind::Unless => {
                for _ in 0..if kind == Kind::Unless { 1 } else { 2 } {
                    let condition = self.pop();
                    self.condition(condition);
                }
                self.push_fresh(node, Type::BOOL);
            }
            Kind::Index if self.subtypes.of(self.stack[self.stack.len() - 2].node as usize).is_some() => {
                self.object_node(node, wanted)
            }
            Kind::Index | Kind::Deref => {
                let index = (kind == Kind::Index).then(|| self.pop());
                let object = self.pop();
                self.push_fresh(node, Fact::UNKNOWN);
                self.access(object, index, self.stack[self.stack.len() - 1], false);
                self.last_hazard = node;
            }
            Kind::Alloc => {
                let count = self.pop();
                self.require(count, INTEGERS, "the size of an allocation");
                self.push_fresh(node, REFS);
            }
            Kind::Free => {
                let object = self.pop();
                self.require(object, REFS, "the operand of `free`");
                self.give(node, "`free`", &[], wanted);
            }
            Kind::Linear(index) => self.linear(node, index, wanted),
            _ => self.object_node(node, wanted),
        }
    }

    fn symbol_type(&mut self, name: Name, offset: u32) -> Option<Type> {
        if self.cx.problems.is_full() {
            return None;
        }
        let decls = &self.cx.symbols.decls;
        match self.cx.symbols.symbol(name, offset).map_err(|problem| self.cx.problems.add(problem)).ok()? {
            Symbol::Global(id) => Some(decls.globals[id].ty),
            Symbol::Data(id) => Some(decls.data[id].ty),
        }
    }

    fn set_global(&mut self, name: Name, value: Value, offset: u32) {
        let Some(ty) = self.symbol_type(name, offset) else { return };
        let (symbols, word) = (&self.cx.symbols, self.cx.tree.name(name));
        if !matches!(symbols.symbols[&name], Symbol::Global(id) if symbols.decls.globals[id].mutable) {
            return self
                .cx
                .problems
                .add(Problem::at(offset, format!("`@{word}` is constant, so it cannot be assigned")));
        }
        let global = self.solver.fresh(ty);
        self.flow(value, global, || format!("`@{word}`"));
    }

    fn ascribe(&mut self, node: usize, ty: Type) {
        let (value, var) = (self.pop(), self.solver.fresh(ty));
        if ty == Type::V128 && self.cx.tree.nodes[value.node as usize].kind == Kind::Small(0) {
            self.vars[value.node as usize - self.first_node] = var;
        } else {
            self.flow(Value { shape: Shape::Other, ..value }, var, || "the written type".to_owned());
        }
        self.push(node, var, Shape::Other);
    }

    /// Makes an integer literal that is compared with a `bool` or a `char` one of those.
    pub fn recode(&mut self, literal: Value, other: Value) -> bool {
        let ty = match self.solver.fact(other.var) {
            Fact::Is(ty @ (Type::BOOL | Type::CHAR)) => ty,
            // A call that is still to come may make it one, so the literal says nothing yet.
            Fact::Among(_) if !self.open.signatures.is_empty() => {
                return matches!(self.cx.tree.nodes[literal.node as usize].kind, Kind::Small(_));
            }
            _ => return false,
        };
        let fits =
            self.cx.tree.literal(literal.node as usize).and_then(|literal| literal.to_code(ty)).is_some();
        if fits {
            self.vars[literal.node as usize - self.first_node] = other.var;
        }
        fits
    }

    fn condition(&mut self, value: Value) {
        self.require(value, const { TypeSet::of(&[Type::INT, Type::LONG, Type::BOOL]) }, "a condition");
    }

    fn assign(&mut self, targets: &[Node]) {
        if self.stack.len() < targets.len() {
            let problem = Problem::at(targets[1].offset, "only a call can assign several registers");
            return self.cx.problems.add(problem);
        }
        let (tree, node) = (self.cx.tree, self.stack.last().map_or(0, |value| value.node + 1));
        for (index, target) in targets.iter().enumerate() {
            let Kind::Target(name, written) = target.kind else { continue };
            let (mut value, register) = (self.stack[index], self.register(name));
            if std::mem::replace(&mut self.assigned_at[register as usize], node) == node {
                let message = format!("`{}` is assigned two results at once", tree.name(name));
                self.cx.problems.add(Problem::at(target.offset, message));
            }
            if written.is_some() {
                value.shape = Shape::Other;
            } else if value.shape == Shape::Point && !matches!(self.solver.fact(register), Fact::Is(_)) {
                self.solver.restrict(value.var, Type::DOUBLE.into());
            }
            self.flow(value, register, || format!("`{}`", tree.name(name)));
        }
    }

    /// Gives `value` the type of `destination`, which `describe` names.
    #[inline]
    pub fn flow(&mut self, value: Value, destination: Var, describe: impl FnOnce() -> String) {
        if value.shape == Shape::Integers
            || value.shape == Shape::Integer && !self.solver.fact(destination).must_be(FLOATS)
        {
            self.solver.restrict(value.var, Fact::Among(INTEGERS));
        }
        if !self.solver.unify(value.var, destination) {
            self.report_flow(value, destination, &describe());
        }
    }

    /// Limits the types of `value`, which is `what`.
    #[inline]
    pub fn require(&mut self, value: Value, set: TypeSet, what: &str) {
        if !self.solver.restrict(value.var, Fact::Among(set)) {
            self.report_requirement(value, set.into(), what);
        }
    }

    fn returned(&mut self, offset: u32) {
        let count = self.stack.len();
        let results = self
            .results
            .take()
            .unwrap_or_else(|| (0..count).map(|_| self.solver.fresh(Fact::UNKNOWN)).collect());
        if results.len() != count {
            let (given, wanted) = (counted(count, "value"), results.len());
            self.cx.problems.add(match self.cx.tree.is_fragment {
                true => Problem::at(
                    offset,
                    format!("this returns {given}, but an earlier `return` gives {wanted}"),
                ),
                false => {
                    Problem::at(offset, format!("this returns {given}, but the function gives {wanted}"))
                        .hint("a function lists its results after its parameters: `func f() -> int`")
                }
            });
        } else {
            for (index, &result) in results.iter().enumerate() {
                self.flow(self.stack[index], result, || "the function's result".to_owned());
            }
        }
        self.results = Some(results);
    }

    /// Decides all that has been waiting.
    pub fn resolve_all(&mut self) {
        self.resolve_accesses();
        self.resolve_sums();
        self.resolve_bitcasts(false);
        self.guess_refs();
        self.resolve_accesses();
        self.resolve_bitcasts(true);
    }

    fn finish(mut self) -> Types {
        self.check_params();
        self.resolve_all();
        self.declare_externals();

        let types = self.solver.choices();
        let type_of = |var: Var| types.get(var as usize).copied().unwrap_or(Type::INT);
        let mut registers = types[..self.cx.registers.names.len()].to_vec();
        let mut nodes: Vec<Type> = self.vars.iter().copied().map(type_of).collect();
        self.subtypes.refine(&mut registers, &mut nodes);
        Types {
            registers,
            nodes,
            subtypes: self.subtypes,
            first_node: self.first_node,
            results: self.results.into_iter().flatten().map(type_of).collect(),
            copied_params: self.copied_params,
        }
    }
}
