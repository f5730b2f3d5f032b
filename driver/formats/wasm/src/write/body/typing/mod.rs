//! The stages that only a module with typed references needs.
//!
//! They all ask what the consumer of each reference [demands](demands::demands) of it. A cast can go if that is no more
//! than its operand gives, and a variable can have any local between its own type and the least that is demanded.
//!
//! A local that cannot be null has no default, so the validator wants it set earlier in the same scope or in one
//! around it. Where that fails the local is nullable after all, with a `ref.as_non_null` wherever one is demanded.

mod demands;

use quad_ir::{Const, EntityRef, Heap, Type};

use super::inst::{Code, Inst, Object, Source, Var};
use super::locals::{Bounds, Locals};
use super::objects::null_type;
use crate::types::{self, excludes_null};
use demands::demands;

/// How many instructions may come between a null check and the access that makes it needless.
const FURTHEST_ACCESS: usize = 16;

/// Drops the casts that neither the validator nor the order of traps needs.
pub fn omit_casts(source: Source<'_>, code: &mut Code) {
    settle_null_branches(code);
    for demand in demands(source, code, |var| code.vars.type_of(source, var)) {
        let known = match code.insts[demand.producer] {
            Inst::Get(var) | Inst::Tee(var) => Some(code.vars.type_of(source, var)),
            Inst::BrOnNull(_, ty) => Some(ty),
            Inst::End(label) => code.scopes[label].result,
            _ => None,
        };
        // A branch may have ruled out null since the cast was chosen.
        if let (Some(known), Some(&Inst::Object(Object::Cast { to, .. }))) =
            (known, code.insts.get(demand.consumer))
            && source.decls.is_subtype(known, to)
        {
            code.insts[demand.consumer] = Inst::Nothing;
        }
        let Inst::Object(cast @ Object::Cast { from, may_fail, .. }) = code.insts[demand.producer] else {
            continue;
        };
        let between = &code.insts[demand.producer + 1..demand.consumer];
        let traps_anyway = || {
            let is_next = between.len() <= FURTHEST_ACCESS && between.iter().all(|&inst| is_quiet(inst));
            cast.is_null_check() && demand.traps_on_null && is_next
        };
        if source.decls.is_subtype(from, demand.wanted) && (!may_fail || traps_anyway()) {
            code.insts[demand.producer] = Inst::Nothing;
            if let Some(Inst::Object(Object::Cast { from: next, .. })) = code.insts.get_mut(demand.consumer) {
                *next = from;
            }
        }
    }
}

/// After a `br_on_null`, a write to a variable that had the value already has only served to keep that on the stack.
fn settle_null_branches(code: &mut Code) {
    for position in 1..code.insts.len() {
        if let [Inst::BrOnNull(label, ty), write @ (Inst::Set(var) | Inst::Tee(var))] =
            code.insts[position - 1..=position]
            && !code.vars.never_null.contains(var)
        {
            let is_kept = write == Inst::Tee(var);
            let settled = if is_kept {
                [Inst::BrOnNull(label, ty), Inst::Nothing]
            } else {
                [Inst::IsZero(ty), Inst::BrIf(label)]
            };
            code.insts[position - 1..=position].copy_from_slice(&settled);
        }
    }
}

/// Whether nobody could tell that an instruction ran before a trap. One trap is as good as another.
fn is_quiet(inst: Inst) -> bool {
    use Inst::*;
    match inst {
        Object(object) => !matches!(object, self::Object::Write(_)),
        Nothing | Get(_) | Set(_) | Tee(_) | Drop | Const(_) | Compute(..) | IsZero(_) => true,
        Load(..) | GetGlobal(_) | FuncRef(_) => true,
        _ => false,
    }
}

/// The types that each variable's local may have.
pub fn bounds(source: Source<'_>, code: &Code) -> Vec<Bounds> {
    let own = |var| code.vars.type_of(source, var);
    let mut bounds: Vec<_> = code.vars.regs.keys().map(|var| Bounds::exactly(own(var))).collect();
    if !source.features.typed_references {
        return bounds;
    }
    let params = code.vars.params;
    // An engine learns from the types of locals, so they are widened only to save bytes.
    if source.small {
        bounds[params..].iter_mut().for_each(|it| it.widest = types::top(it.widest));
        for demand in demands(source, code, own) {
            if let Some(var) = code.insts[demand.producer].var() {
                let widest = &mut bounds[var.index()].widest;
                *widest = source.decls.common_subtype(*widest, demand.wanted).unwrap_or(own(var));
            }
        }
    }
    let has_undef = has_undefined_reference(&code.insts);
    let is_unset = read_while_unset(code, bounds.len(), |var| Some(var.index()));
    for (bounds, is_unset) in bounds.iter_mut().zip(is_unset).skip(params) {
        if is_unset || has_undef {
            *bounds =
                Bounds { narrowest: bounds.narrowest.with_null(true), widest: bounds.widest.with_null(true) };
        }
    }
    bounds
}

/// Whether there is an `undef` of a type without null. It is written as null, and may be copied.
pub fn has_undefined_reference(insts: &[Inst]) -> bool {
    insts.iter().any(|inst| matches!(inst, Inst::Const(value) if excludes_null(value.ty())))
}

/// Makes the code valid with the locals that it has got, and gives each null its type.
pub fn check_nulls(source: Source<'_>, code: &mut Code, locals: &mut Locals) {
    let is_unset = read_while_unset(code, locals.slot_count(), |var| locals.slot(var));
    (code.vars.params..is_unset.len())
        .filter(|&slot| is_unset[slot])
        .for_each(|slot| locals.allow_null(slot));
    let mut checks = Vec::new();
    for demand in demands(source, code, |var| locals.type_of(var)) {
        let given = match code.insts[demand.producer] {
            Inst::Get(var) | Inst::Tee(var) => locals.type_of(var),
            Inst::Const(null) => {
                let ty = null_type(source.features, null.ty(), || demand.wanted);
                code.insts[demand.producer] = Inst::Const(Const::zero(ty));
                ty
            }
            _ => continue,
        };
        if given.is_nullable() && !demand.wanted.is_nullable() {
            let check = Object::Cast { from: given, to: given.with_null(false), may_fail: false };
            checks.push((demand.producer as u32 + 1, Inst::Object(check)));
        }
    }
    code.insert(checks);
    // A null that is only dropped was not demanded.
    for inst in &mut code.insts {
        if let Inst::Const(null) = inst
            && null.ty().as_managed().is_some_and(|it| it.heap == Heap::Bottom)
        {
            *null = Const::zero(null_type(source.features, null.ty(), || Type::FUNCREF));
        }
    }
}

/// For each of `count` places, whether it is read where the validator does not take it to be set.
fn read_while_unset(code: &Code, count: usize, place_of: impl Fn(Var) -> Option<usize>) -> Vec<bool> {
    let (mut is_set, mut is_read_unset) = (vec![false; count], vec![false; count]);
    // The places that are set, in order, and how many were at the start of each open scope.
    let (mut trail, mut marks) = (Vec::new(), Vec::new());
    for &inst in &code.insts {
        match (inst, inst.var().and_then(&place_of)) {
            (Inst::Get(_), Some(place)) => is_read_unset[place] |= !is_set[place],
            (_, Some(place)) => trail.extend((!std::mem::replace(&mut is_set[place], true)).then_some(place)),
            (Inst::Block(_) | Inst::Loop(_) | Inst::If(_), _) => marks.push(trail.len()),
            (Inst::Else(_) | Inst::End(_), _) => {
                let mark = if matches!(inst, Inst::End(_)) { marks.pop() } else { marks.last().copied() };
                trail.drain(mark.unwrap_or(0)..).for_each(|place| is_set[place] = false);
            }
            _ => {}
        }
    }
    is_read_unset
}
