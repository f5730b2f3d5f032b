//! Edits one body by what is known to reach its registers.

use quad_ir::{Block, Callee, EntityRef, EntitySet, Function, Heap, OnFailure, Op, Place, QuadId, Reg};

use super::fact::{Fact, Values};
use super::solver::Solution;
use super::transfer::Transfer;
use crate::Context;
use crate::transform::program::name;
use crate::transform::program::objects::{in_family, replace_with_null_check};

pub(super) fn body(func: &mut Function, solution: &Solution, cx: &mut Context<'_>) {
    let (id, places) = (cx.func_id(), &solution.places);
    let facts: Vec<Fact> = func.regs().map(|reg| places.facts[places.reg(id, reg)]).collect();
    let mut this = Rewriter { func, solution, cx, facts, is_read: EntitySet::new() };
    for (reg, fact) in this.func.regs().zip(&this.facts) {
        this.func.set_type(reg, fact.ty);
    }
    for block in Vec::from_iter(this.func.blocks()) {
        this.block(block);
    }
    this.assign_params();
}

struct Rewriter<'a, 'm> {
    func: &'a mut Function,
    solution: &'a Solution,
    cx: &'a mut Context<'m>,
    /// By register.
    facts: Vec<Fact>,
    is_read: EntitySet<Reg>,
}

impl Rewriter<'_, '_> {
    fn fact(&self, reg: Reg) -> Fact {
        self.facts[reg.index()]
    }

    fn transfer(&self, id: QuadId) -> Transfer<'_> {
        Transfer::new(
            self.cx.decls(),
            &self.solution.places,
            self.cx.func_id(),
            self.func,
            self.func.quad(id),
        )
    }

    fn block(&mut self, block: Block) {
        let reached = &self.solution.reached[self.cx.func_id()];
        let mut next = self.func.first_quad(block);
        while let Some(id) = next {
            next = self.func.next_quad(id);
            if reached.contains(id) {
                self.quad(id);
            } else if !matches!(self.func.op(id), Op::Catch(_)) || self.func.previous_quad(id).is_none() {
                return self.cut(block, id);
            }
        }
    }

    /// Ends a block with a trap in place of `first` and all after it.
    fn cut(&mut self, block: Block, first: QuadId) {
        if self.func.op(first) != Op::Trap {
            self.cx.explain(self.func, first, |_| "no run of the program gets here".to_owned());
            self.cx.count("blocks cut short", 1);
        }
        while let Some(last) = self.func.last_quad(block).filter(|&last| last != first) {
            self.func.remove(last);
        }
        self.func.replace(first, Op::Trap, &[], &[]);
    }

    /// The facts speak of the operands as they were, so those change last.
    fn quad(&mut self, id: QuadId) {
        match self.func.op(id) {
            Op::Call(Callee::Ref(_)) | Op::TailCall(Callee::Ref(_)) => self.call(id),
            Op::Branch { .. } | Op::Switch(_) => self.branch(id),
            op if Transfer::computes(op) => self.computation(id),
            _ => {}
        }
        self.use_literals(id);
    }

    fn use_literals(&mut self, id: QuadId) {
        for index in 0..self.func.quad(id).operands.len() {
            let operand = self.func.quad(id).operands[index];
            let fact =
                operand.reg().map(|reg| self.fact(reg)).or(self.func.constant(operand).map(Fact::of_literal));
            let Some(value) = fact.and_then(Fact::literal) else {
                self.is_read.extend(operand.reg());
                continue;
            };
            if operand.reg().is_some() {
                self.cx.explain(self.func, id, |show| {
                    format!(
                        "the program gives `{}` no value but {}",
                        show.operand(operand),
                        show.constant(value)
                    )
                });
            }
            let literal = self.func.literal(value);
            self.func.set_operand(id, index, literal);
        }
    }

    fn call(&mut self, id: QuadId) {
        let (decls, call, fact) = (self.cx.decls(), self.func.quad(id), self.transfer(id).target());
        let (Values::Func(target), Some(Callee::Ref(signature))) = (fact.values, call.op.callee()) else {
            return;
        };
        if !decls.fits_signature(decls.functions[target].signature, signature) {
            return;
        }
        self.cx.explain(self.func, id, |_| format!("the target is always `{}`", name(decls, target)));
        self.cx.count("calls made direct", 1);
        let op = if call.op.is_terminator() { Op::TailCall } else { Op::Call };
        let (defs, mut arguments) = (call.defs.to_vec(), call.operands.to_vec());
        let reference = arguments.pop().expect("the target is the last operand");
        if fact.ty.is_nullable() {
            let checked = fact.ty.with_null(false);
            let unread = self.func.add_reg(checked);
            self.func.insert(Place::Before(id), Op::Cast(checked, OnFailure::Trap), &[unread], &[reference]);
        }
        self.func.replace(id, op(Callee::Direct(target)), &defs, &arguments);
    }

    fn branch(&mut self, id: QuadId) {
        let block = self.func.block_of(id);
        if let &[target] = self.transfer(id).taken(self.func.successors(block)) {
            self.cx.explain(self.func, id, |_| "every run of the program goes the same way here".to_owned());
            self.cx.count("branches folded", 1);
            self.func.replace_with_jump(block, target);
        }
    }

    fn computation(&mut self, id: QuadId) {
        let (op, result) = (self.func.op(id), self.transfer(id).result());
        match op {
            Op::Cast(wanted, on_failure) => {
                let (passing, given) = (self.transfer(id).passing(wanted), self.func.quad(id).operands[0]);
                if self.func.constant(given).map_or(self.func.type_of(given), |it| Fact::of_literal(it).ty)
                    == passing
                {
                    self.cx
                        .explain(self.func, id, |_| "all that reaches this cast is of its type".to_owned());
                    self.cx.count("casts removed", 1);
                    return self.func.replace_with_copy(id, given);
                }
                self.func.set_op(id, Op::Cast(passing, on_failure));
            }
            Op::Test(wanted) if result.is_some_and(|fact| !fact.is_constant()) => {
                self.func.set_op(id, Op::Test(self.transfer(id).passing(wanted)));
            }
            Op::Compute(_) if result.is_some() => {}
            _ => match result {
                Some(fact) if fact.is_constant() && fact.named() != Some(op) => {
                    self.define_constant(id, fact)
                }
                Some(_) => {}
                None => self.drop_result(id),
            },
        }
    }

    fn define_constant(&mut self, id: QuadId, fact: Fact) {
        let (decls, quad) = (self.cx.decls(), self.func.quad(id));
        let (def, may_fail) = match quad.op {
            Op::GetField(_) | Op::Length(_) => {
                (quad.defs[0], self.func.type_of(quad.operands[0]).is_nullable())
            }
            op => (quad.defs[0], op.on_failure().is_some()),
        };
        self.cx.explain(self.func, id, |show| {
            let value = match fact.named() {
                Some(Op::FuncRef(id)) => format!("`func {}`", name(decls, id)),
                Some(Op::GetGlobal(id)) => format!("`@{}`", decls.globals[id].name),
                _ => show.constant(fact.literal().expect("it is a constant")),
            };
            format!("all that the program lets this give is {value}")
        });
        self.cx.count("constants found", 1);
        let literal = fact.literal().map(|value| self.func.literal(value));
        let (op, operands) = (fact.named().unwrap_or(Op::Copy), literal.as_slice());
        if !may_fail {
            return self.func.replace(id, op, &[def], operands);
        }
        // The check stays last, where a `catch` may guard it. No handler reads the register.
        self.drop_result(id);
        if self.func.quad(id).uses().any(|reg| reg == def) {
            let old = self.func.add_reg_like(def);
            self.facts.resize(self.func.reg_bound(), self.fact(def));
            self.func.insert(Place::Before(id), Op::Copy, &[old], &[def.into()]);
            self.func.rewrite_uses(id, |reg| if reg == def { old } else { reg });
        }
        self.func.insert(Place::Before(id), op, &[def], operands);
    }

    /// Keeps a quad only for the ways in which it fails.
    fn drop_result(&mut self, id: QuadId) {
        if let Op::GetField(member) = self.func.op(id) {
            return replace_with_null_check(self.func, id, member);
        }
        let ty = in_family(self.func.type_of(self.func.quad(id).defs[0]), Heap::Top, true);
        let unread = self.func.add_reg(ty);
        self.func.rewrite_defs(id, |_| unread);
    }

    /// Gives a parameter a new register if its own is wider than the signature says, or if it is always one function
    /// or global. `dead-args` then finds the second kind unread.
    fn assign_params(&mut self) {
        let (mut params, old_entry) = (self.func.params().to_vec(), self.func.entry());
        for (param, &ty) in params.iter_mut().zip(&self.cx.decls().signature(self.cx.func_id()).params) {
            let constant = self.fact(*param).named().filter(|_| self.is_read.contains(*param));
            if constant.is_none() && self.func.type_of(*param) == ty {
                continue;
            }
            if self.func.entry() == old_entry {
                let entry = self.func.add_block_before(old_entry);
                self.func.push(entry, Op::Jump(old_entry), &[], &[]);
            }
            self.cx.count("constants found", constant.is_some().into());
            let given = self.func.add_reg_like(*param);
            self.func.set_type(given, ty);
            let (op, source) = constant.map_or((Op::Copy, Some(given.into())), |op| (op, None));
            self.func.insert(Place::End(self.func.entry()), op, &[*param], source.as_slice());
            *param = given;
        }
        self.func.set_params(params);
    }
}
