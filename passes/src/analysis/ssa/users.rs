//! What follows from the SSA overlay by going from definitions to uses.

use quad_ir::{Cfg, EntityRef, Function, Groups, Op, QuadId};

use crate::analysis::{Needed, Source, Ssa, Value};
use crate::{Analysis, Context};

/// Something that reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// A reachable quad, listed once for each operand that reads it.
    Quad(QuadId),
    /// A phi or an unknown value that has it as an input.
    Merge(Value),
}

/// Def-use chains on the SSA overlay. Phis that no quad reads, even through other phis, are left out.
#[derive(Clone, Debug)]
pub struct Users(Groups<Value, User>);

impl Analysis for Users {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Users {
        let (cfg, ssa) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func));
        let mut pairs = Vec::with_capacity(func.quad_count() * 2);
        for &block in cfg.reverse_postorder() {
            for quad in func.quads(block) {
                ssa.uses(func, quad.id).for_each(|value| pairs.push((value, User::Quad(quad.id))));
            }
        }
        Needed::read_values(&ssa, |merge, input| pairs.push((input, User::Merge(merge))));
        Users(Groups::new(ssa.value_count(), &pairs))
    }
}

impl Users {
    /// What reads `value`.
    #[inline]
    pub fn of(&self, value: Value) -> &[User] {
        &self.0[value]
    }
}

/// The values that may be unset or `undef`. Reading one where the program did not would add a fault.
#[derive(Clone, Debug)]
pub struct MaybeUnset(Vec<bool>);

impl Analysis for MaybeUnset {
    fn compute(func: &Function, cx: &mut Context<'_>) -> MaybeUnset {
        let ssa = cx.analysis::<Ssa>(func);
        let mut work = Vec::new();
        // A phi that nothing reads yet counts too, since a pass may be about to read it.
        let mut flows = Vec::new();
        for value in ssa.values() {
            match ssa.source(value) {
                Source::Unset => work.push(value),
                // A quad that throws defines nothing, and its handlers may lead anywhere.
                Source::Quad(id) if func.is_guarded(id) => {
                    work.push(value);
                }
                Source::Quad(id) if func.op(id) == Op::Copy => match ssa.operand(id, 0) {
                    Some(source) => flows.push((source, value)),
                    None if func.constant(func.quad(id).operands[0]).is_some_and(|it| it.is_undef()) => {
                        work.push(value)
                    }
                    None => {}
                },
                _ => flows.extend(ssa.inputs(value).iter().map(|&input| (input, value))),
            }
        }
        let mut doubtful = vec![false; ssa.value_count()];
        if !work.is_empty() {
            let flows = Groups::new(ssa.value_count(), &flows);
            while let Some(value) = work.pop() {
                if !std::mem::replace(&mut doubtful[value.index()], true) {
                    work.extend(&flows[value]);
                }
            }
        }
        MaybeUnset(doubtful)
    }
}

impl MaybeUnset {
    /// Whether `value` may be unset or `undef`.
    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.0[value.index()]
    }

    /// Whether every operand of a reachable quad surely has a proper value.
    pub fn has_sure_operands(&self, func: &Function, ssa: &Ssa, id: QuadId) -> bool {
        let is_undef = |&operand| func.constant(operand).is_some_and(|value| value.is_undef());
        !func.quad(id).operands.iter().any(is_undef) && !ssa.uses(func, id).any(|value| self.contains(value))
    }
}
