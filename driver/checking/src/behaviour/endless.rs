//! Proof that a run never ends: it comes back to a state that it has been in (Brent's cycle detection).

use quad_ir::interp::{Limits, Step, Value};
use quad_ir::{Effects, Module, Op, QuadId};

use super::Invocation;
use super::observe::observe;
use super::trace::Counts;

/// How far into a run the search goes.
const SEARCHED_STEPS: u64 = 1 << 20;

/// Whether the run reaches one quad twice with the same registers, having changed nothing else in between.
pub(super) fn repeats_itself(module: &Module, invocation: &Invocation) -> bool {
    let mut saved: Option<(QuadId, Vec<Option<Value>>)> = None;
    let (mut steps, mut repeats) = (0u64, false);
    let mut hook = |step: &Step<'_>| {
        let Some(func) = module.body(step.func) else { return };
        let registers = || func.regs().map(|reg| step.reg(reg));
        if let Some((quad, values)) = &saved {
            repeats = repeats || *quad == step.quad && registers().eq(values.iter().cloned());
        }
        steps += 1;
        if steps.is_power_of_two() {
            saved = Some((step.quad, registers().collect()));
        }
        // After one of these, the run may be in another frame, or its state may differ outside the registers.
        let quad = func.quad(step.quad);
        let unseen = Effects::WRITES | Effects::ALLOCATES | Effects::MAY_THROW;
        if matches!(quad.op, Op::Call(_) | Op::Intrinsic(_) | Op::Return)
            || func.effects(quad, &module.decls).intersects(unseen)
        {
            saved = None;
        }
    };
    let limits = Limits { steps: invocation.limits.steps.min(SEARCHED_STEPS), ..invocation.limits };
    observe(module, module, invocation, limits, Counts::default(), Some(&mut hook));
    repeats
}
