//! Chooses the managed references whose exact type must be written.
//!
//! The reader gives a register the common supertype of what it is assigned. So its type can go unwritten if the
//! first assignment that shows any type shows that one, and no other may seem wider.

use cranelift_entity::EntitySet;

use super::Printer;
use crate::text::lower::caught_types;
use crate::text::words::family_top;
use crate::{Callee, Member, Op, Operand, Quad, Reg, Type};

/// What the reader makes of an assigned value.
enum Seen {
    Exactly(Type),
    /// No type, or the top of the family.
    Nothing,
    /// Some subtype of the true one, or none.
    Unsure,
}

pub(super) fn needing_annotation(printer: Printer<'_>) -> EntitySet<Reg> {
    let func = printer.func;
    let (mut is_known, mut needed) = (EntitySet::new(), EntitySet::new());
    let is_managed = |reg: Reg| func.type_of(reg).as_managed().is_some();
    if !func.regs().any(is_managed) {
        return needed;
    }
    let params = if printer.decls.is_fragment { &[] } else { func.params() };
    params.iter().for_each(|&param| _ = is_known.insert(param));
    for quad in func.all_quads() {
        for (index, &def) in quad.defs.iter().enumerate().filter(|it| is_managed(*it.1)) {
            let ty = func.type_of(def);
            let is_enough = match seen(printer, quad, index, &is_known) {
                Seen::Exactly(given) if is_known.contains(def) => printer.decls.is_subtype(given, ty),
                Seen::Exactly(given) => given == ty,
                Seen::Nothing if family_top(ty) == ty => continue,
                _ => is_known.contains(def),
            };
            is_known.insert(def);
            if !is_enough && !params.contains(&def) {
                needed.insert(def);
            }
        }
    }
    let is_narrow = |reg: Reg| family_top(func.type_of(reg)) != func.type_of(reg);
    func.regs()
        .filter(|&reg| !is_known.contains(reg) && is_narrow(reg))
        .for_each(|reg| _ = needed.insert(reg));
    needed
}

fn seen(printer: Printer<'_>, quad: Quad<'_>, index: usize, is_known: &EntitySet<Reg>) -> Seen {
    let (func, decls) = (printer.func, printer.decls);
    let is_known = |operand: &Operand| operand.reg().is_some_and(|reg| is_known.contains(reg));
    let vaguely = |ty: Type| if family_top(ty) == ty { Seen::Nothing } else { Seen::Unsure };
    let exactly = |types: &[Type]| types.get(index).map_or(Seen::Unsure, |&ty| Seen::Exactly(ty));
    match (quad.op, quad.operands) {
        (Op::Copy, [source]) if is_known(source) => Seen::Exactly(func.type_of(*source)),
        (Op::Copy, [source]) if source.is_literal() => Seen::Nothing,
        (Op::Copy, &[source]) => vaguely(func.type_of(source)),
        (Op::Compute(_), &[_, a, b]) if func.type_of(a) == func.type_of(b) => {
            match is_known(&a) || is_known(&b) {
                true => Seen::Exactly(func.type_of(a)),
                false => vaguely(func.type_of(a)),
            }
        }
        (Op::Load, &[object, _]) => func.type_of(object).pointee().map_or(Seen::Nothing, vaguely),
        (Op::GetGlobal(id), _) => Seen::Exactly(decls.globals[id].ty),
        (Op::FuncRef(id), _) if decls.signature(id).declared.is_none() => Seen::Exactly(Type::FUNCREF),
        (Op::FuncRef(id), _) => Seen::Exactly(decls.reference_type(id)),
        (Op::New(id) | Op::NewArray(id, _), _) => Seen::Exactly(decls.reference_to(id, false)),
        (Op::GetField(member) | Op::GetElement(member), [object, ..]) => match printer.own_type(quad, member)
        {
            Some(_) if !is_known(object) => Seen::Unsure,
            own => Seen::Exactly(decls.field(Member { owner: own.unwrap_or(member.owner), ..member }).ty),
        },
        (Op::Cast(ty, _), _) => Seen::Exactly(ty),
        (Op::Caught(handles), _) => exactly(&caught_types(decls, handles)),
        (Op::Intrinsic(id), _) => exactly(&decls.intrinsics[id].signature.results),
        (Op::Call(callee), _) => {
            let signature = decls.callee_signature(callee);
            let is_by_target =
                matches!(callee, Callee::Ref(_)) && !quad.operands.last().is_some_and(is_known);
            match printer.is_declared(callee) && !is_by_target {
                true => exactly(&signature.results),
                false => signature.results.get(index).copied().map_or(Seen::Unsure, vaguely),
            }
        }
        _ => Seen::Unsure,
    }
}
