//! What passes say of checks, casts, types and new objects, against the values that runs see.

use quad_ir::interp::{Kind as ObjectKind, Value};
use quad_ir::{Op, Type};

use crate::claim::{Claim, all, given};
use crate::runs::{Call, Event};
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // checks
    ("`{}` cannot fail here; unchecked", succeeds),
    // drop-casts
    ("`{}` is not going to fail, and no use needs its type; removed", succeeds),
    ("{} makes the check of `{}` too; removed", |c| {
        let (cast, user) = (c.quad(), c.line(0));
        let check = c.after().op(user.id).on_failure().filter(|_| !matches!(user.op, Op::Cast(..)));
        let is_use =
            user.uses().any(|reg| cast.defs.contains(&reg)) && c.func().block_of(user.id) == c.home();
        let checks = user.op.on_failure().or(user.op.callee().and(cast.op.on_failure())).is_some();
        Some(is_use && checks && check.is_none_or(|it| Some(it) == cast.op.on_failure()))
    }),
    // narrow-regs
    ("`{}` is only ever given a `{}`; narrowed", |c| {
        let (reg, decls) = (c.reg(0)?, &c.module.decls);
        let ty = c.after().type_of(reg);
        let events = c.own_calls().flat_map(|call| &call.events);
        let values = events.flat_map(|event| c.func().quad(event.quad).defs.iter().zip(&event.results));
        let own = values.filter(|(def, _)| **def == reg);
        given(
            decls.type_name(ty) == c.parts[1],
            all(own.map(|(_, value)| is_of_type(c, value.as_ref()?, ty))),
        )
    }),
    // fold-stores
    ("`{}` comes before any other use of the object from {}; folded into it", |c| {
        c.in_runs(|call, at| {
            let object = call.events[at].operands[0].as_ref()?;
            let mut earlier = call.events[..at].iter().rev().filter(|event| !c.is_removed(event.quad));
            let last = earlier.find(|event| mentions(event, object) || event.result() == Some(object));
            Some(last.is_some_and(|event| event.quad == c.line(1).id))
        })
    }),
    // promote
    ("`{}` does not escape; kept in registers", |c| {
        c.in_runs(|call, at| {
            let is_gone = |id| c.is_removed(id) || c.after().op(id) != c.func().op(id);
            Some(uses(call, at)?.all(|event| is_gone(event.quad) || c.func().op(event.quad) == Op::Copy))
        })
    }),
    ("`{}` is needed as an object on {}; kept", |c| {
        let user = c.line(1);
        let is_harmless = matches!(user.op, Op::Copy | Op::Test(_) | Op::Branch { .. });
        let is_met = c.in_runs(|call, at| uses(call, at)?.any(|event| event.quad == user.id).then_some(true));
        given(!is_harmless, is_met)
    }),
];

/// Whether the quad went on to the next each time. A run that stops there may have been cut short.
fn succeeds(c: &Claim<'_>) -> Verdict {
    let next = c.func().next_quad(c.quad().id);
    let meets_null = |event: &Event| {
        let needs_object = !matches!(c.quad().op, Op::NewArray(..) | Op::Cast(..));
        needs_object && matches!(event.operands[0], Some(Value::Const(it)) if !it.is_undef())
    };
    c.in_runs(|call, at| match (&call.events[at], c.quad().op) {
        (event, Op::Cast(ty, _)) => is_of_type(c, event.operands[0].as_ref()?, ty),
        (event, _) if meets_null(event) => Some(false),
        _ => Some(Some(call.events.get(at + 1)?.quad) == next),
    })
}

pub fn is_of_type(c: &Claim<'_>, value: &Value, ty: Type) -> Verdict {
    let decls = &c.module.decls;
    let actual = match value {
        Value::Const(null) if null.ty().is_nullable() && !null.is_undef() => return Some(ty.is_nullable()),
        Value::Object { kind: ObjectKind::Instance(id), .. } => decls.reference_to(*id, false),
        Value::Func(name) => decls.reference_type(decls.function_named(name)?),
        _ => return None,
    };
    Some(decls.is_subtype(actual, ty))
}

fn mentions(event: &Event, object: &Value) -> bool {
    event.operands.iter().any(|operand| operand.as_ref() == Some(object))
}

/// The later events of a call that read the object which the event `at` made.
fn uses(call: &Call, at: usize) -> Option<impl Iterator<Item = &Event>> {
    let object = call.events[at].result()?;
    Some(call.events[at + 1..].iter().filter(move |event| mentions(event, object)))
}
