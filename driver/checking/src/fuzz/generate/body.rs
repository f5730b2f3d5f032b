//! The function being written: its scopes, and the operands that they offer.

use fastrand::Rng;
use quad_ir::{Block, Builder, Const, Declarations, Function, Op, Operand, Operator, Reg, Type};

use super::branches::Condition;
use super::plan::{Plan, Routine, Shape};
use super::statements::{Kind, TABLE};
use super::{Draw, Feature, is_reference, literal};

const DEEPEST: u32 = 4;

pub(super) struct Body<'g> {
    pub rng: &'g mut Rng,
    pub plan: &'g Plan,
    pub decls: &'g Declarations,
    /// This function's place among the plan's routines.
    pub index: usize,
    pub routine: &'g Routine,
    pub build: Builder<'g>,
    /// The registers that are set on every path to here, oldest first.
    pub scope: Vec<Var>,
    /// How many scopes are open.
    pub depth: u32,
    /// The objects to free, each with the depth of its scope.
    pub owned: Vec<(Reg, u32)>,
    /// Where `break` and `continue` may go, each with the depth of the scope there.
    pub exits: Vec<(Block, u32)>,
    /// Quads that are safe to run again wherever their operands are in scope.
    pub expressions: Vec<Expression>,
    pub conditions: Vec<Condition>,
    /// How many regions with handlers are open.
    pub open_handlers: u32,
    /// The exceptions that enclosing handlers have caught. They are only ever thrown again.
    pub caught: Vec<Reg>,
    /// About how often the current block runs per call.
    pub trips: u32,
    /// About how many quads a call runs.
    pub steps: u32,
    /// How many more statements may be written.
    pub room: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Var {
    pub reg: Reg,
    pub ty: Type,
    pub role: Role,
    pub depth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Any statement may read and assign it.
    Free,
    /// Any statement may read it.
    Fixed,
    /// It is fixed, and indexes the cells of any reference.
    Index,
    /// It is fixed, and is a small address in linear memory.
    Address,
    /// Only repeated expressions read it.
    Hidden,
}

#[derive(Clone)]
pub(super) struct Expression {
    pub op: Op,
    pub operands: Vec<Operand>,
    pub ty: Type,
}

impl<'g> Body<'g> {
    /// The body of the `index`th routine, and about how many quads a call of it runs.
    pub fn generate(rng: &mut Rng, plan: &Plan, decls: &Declarations, index: usize) -> (Function, u32) {
        let mut func = Function::new();
        let routine = &plan.routines[index];
        let mut body = Body {
            rng,
            plan,
            decls,
            index,
            routine,
            build: Builder::new(&mut func),
            scope: Vec::new(),
            depth: 0,
            owned: Vec::new(),
            exits: Vec::new(),
            expressions: Vec::new(),
            conditions: Vec::new(),
            open_handlers: 0,
            caught: Vec::new(),
            trips: 1,
            steps: 1,
            room: routine.size * 3 / 2 + 1,
        };
        for (position, &ty) in decls.signature(routine.id).params.iter().enumerate() {
            let param = body.build.func.add_param(ty);
            body.declare(
                param,
                if position == 0 && routine.shape != Shape::Plain { Role::Fixed } else { Role::Free },
            );
        }
        body.whole_function();
        let steps = body.steps;
        if rng.chance(20) && !decls.is_fragment {
            let mut order: Vec<Block> = func.blocks().collect();
            rng.shuffle(&mut order[1..]);
            func.set_block_order(&order);
        }
        (func, steps)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.plan.features.has(feature)
    }

    /// Whether to leave out the guard of something that may trap.
    pub fn dares(&mut self) -> bool {
        self.rng.chance(self.plan.daring)
    }

    /// Writes up to `most` statements.
    pub fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(most / 2..=most) {
            self.statement(self.depth < DEEPEST);
        }
    }

    pub fn statement(&mut self, may_nest: bool) {
        let weights = &self.plan.weights;
        while self.room > 0 {
            let draw = self.rng.u32(..weights[weights.len() - 1]);
            let statement = &TABLE[weights.partition_point(|&total| total <= draw)];
            let is_allowed = match statement.kind {
                Kind::Simple => true,
                Kind::Effect => !self.routine.is_quiet,
                Kind::Nested => may_nest,
            };
            if is_allowed {
                self.room -= 1;
                self.steps += 4 * self.trips;
                return (statement.write)(self);
            }
        }
    }

    /// Runs `write` in a scope of its own, whose objects are freed at its end.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.scope.len();
        self.depth += 1;
        write(self);
        self.depth -= 1;
        if !self.is_terminated() {
            if let Some(last) = self.scope[outer..].last().map(|var| var.reg).filter(|_| self.rng.chance(70))
            {
                self.scope.truncate(outer);
                self.show(last);
            }
            self.free_deeper_than(self.depth);
        }
        self.scope.truncate(outer);
        self.owned.retain(|&(_, depth)| depth <= self.depth);
    }

    pub fn free_deeper_than(&mut self, depth: u32) {
        for &(object, _) in self.owned.iter().rev().filter(|&&(_, owner)| owner > depth) {
            self.build.push(Op::Free, &[], &[object.into()]);
        }
    }

    pub fn is_terminated(&self) -> bool {
        self.build.func.is_terminated(self.build.block)
    }

    pub fn new_blocks<const N: usize>(&mut self) -> [Block; N] {
        std::array::from_fn(|_| self.build.func.add_block())
    }

    /// Ends the block with a jump, unless it has ended.
    pub fn go_to(&mut self, target: Block) {
        if !self.is_terminated() {
            self.build.jump(target);
        }
    }

    /// Falls into `block`, and goes on there.
    pub fn enter(&mut self, block: Block) {
        self.go_to(block);
        self.build.start(block);
    }

    /// Brings a register into scope.
    pub fn declare(&mut self, reg: Reg, role: Role) -> Reg {
        self.scope.push(Var { reg, ty: self.type_of(reg), role, depth: self.depth });
        reg
    }

    pub fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.build.func.type_of(operand)
    }

    pub fn in_scope(&self, operands: &[Operand]) -> bool {
        operands
            .iter()
            .filter_map(|operand| operand.reg())
            .all(|reg| self.scope.iter().any(|var| var.reg == reg))
    }

    /// A register in scope that passes `test`; often the newest, so that values form chains.
    pub fn find(&mut self, test: impl Fn(&Var) -> bool) -> Option<Reg> {
        let mut candidates = self.scope.iter().rev().filter(|var| var.role != Role::Hidden && test(var));
        let count = candidates.clone().count();
        let skipped = if count == 0 || self.rng.chance(30) { 0 } else { self.rng.usize(..count) };
        candidates.nth(skipped).map(|var| var.reg)
    }

    /// A register of type `ty` to read. If none is in scope, this makes one.
    pub fn register(&mut self, ty: Type) -> Reg {
        self.find(|var| var.ty == ty).unwrap_or_else(|| self.fresh(ty))
    }

    /// A new register of type `ty`, whose value may come from the inputs.
    pub fn fresh(&mut self, ty: Type) -> Reg {
        if ty.is_ref() {
            return self.new_object(ty);
        }
        if ty.as_managed().is_some() {
            return self.new_instance(ty);
        }
        let reg = self.converted_word(ty).unwrap_or_else(|| {
            let value = self.literal(ty);
            self.build.define(ty, Op::Copy, &[value])
        });
        self.declare(reg, Role::Free)
    }

    pub fn literal(&mut self, ty: Type) -> Operand {
        let value = literal(self.rng, ty);
        self.build.literal(value)
    }

    pub fn integer(&mut self, ty: Type, value: i64) -> Operand {
        self.build.literal(Const::integer(ty, value))
    }

    /// A register or a literal of type `ty`.
    pub fn operand(&mut self, ty: Type) -> Operand {
        if ty.as_managed().is_some() {
            self.managed_operand(ty)
        } else if !ty.is_ref() && self.rng.chance(self.plan.literal_share) {
            self.literal(ty)
        } else {
            self.register(ty).into()
        }
    }

    pub fn scalar_type(&mut self) -> Type {
        self.rng.pick(&self.plan.scalars)
    }

    /// A register of type `ty` that may be overwritten. A reference must not outlive its object.
    pub fn assignable(&mut self, ty: Type) -> Option<Reg> {
        let least_depth = if ty.is_ref() && self.plan.frees { self.depth } else { 0 };
        self.find(|var| var.ty == ty && var.role == Role::Free && var.depth >= least_depth)
    }

    /// A register for a result, old or new. It is in scope, so choose the operands first.
    pub fn target(&mut self, ty: Type) -> Reg {
        let old = if self.rng.chance(self.plan.reuse_share) { self.assignable(ty) } else { None };
        old.unwrap_or_else(|| {
            let new = self.build.func.add_reg(ty);
            self.declare(new, Role::Free)
        })
    }

    /// Writes `target = op(operands)`.
    pub fn assign(&mut self, ty: Type, op: Op, operands: &[Operand]) -> Reg {
        let target = self.target(ty);
        self.build.push(op, &[target], operands);
        target
    }

    /// Lets later statements compute `op(operands)`.
    pub fn remember(&mut self, ty: Type, op: Op, operands: &[Operand]) {
        self.expressions.push(Expression { op, operands: operands.to_vec(), ty });
    }

    /// As [`Body::assign`], for a quad that later statements may repeat.
    pub fn assign_repeatable(&mut self, ty: Type, op: Op, operands: &[Operand]) -> Reg {
        self.remember(ty, op, operands);
        self.assign(ty, op, operands)
    }

    /// Writes `new = a operator b`, and brings `new` into scope.
    pub fn derive(
        &mut self,
        role: Role,
        operator: Operator,
        a: impl Into<Operand>,
        b: impl Into<Operand>,
    ) -> Reg {
        let new = self.build.compute(operator, &[a.into(), b.into()]);
        self.declare(new, role)
    }

    /// Writes `reg = reg + amount`.
    pub fn add_to(&mut self, reg: Reg, amount: i64) {
        let (operator, amount) = if self.rng.chance(25) {
            (Operator::Sub, amount.wrapping_neg())
        } else {
            (Operator::Add, amount)
        };
        let amount = self.integer(self.type_of(reg), amount);
        if self.rng.chance(25) {
            let sum = self.build.compute(operator, &[reg.into(), amount]);
            self.build.copy(reg, sum);
        } else {
            self.build.push(Op::Compute(operator), &[reg], &[reg.into(), amount]);
        }
    }

    /// Makes the value of `reg` matter: prints it, or mixes it into a register in scope.
    pub fn show(&mut self, reg: Reg) {
        let ty = self.type_of(reg);
        if is_reference(ty) {
            return;
        }
        if !self.routine.is_quiet && self.rng.chance(60) {
            self.build.push(Op::Print, &[], &[reg.into()]);
        } else if let Some(total) = self.assignable(ty) {
            if ty.is_integer() {
                self.build.push(Op::Compute(Operator::Add), &[total], &[total.into(), reg.into()]);
            } else {
                self.build.copy(total, reg);
            }
        }
    }
}
