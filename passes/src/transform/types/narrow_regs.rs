//! Gives each register the narrowest type that holds all that it is given.
//!
//! ```text
//! p: anyref = new Point(a, b)    =>    p: Point = new Point(a, b)
//! q = p as Point                       q = p as Point
//! ```
//!
//! A value of a subtype can be used wherever its supertype can, so every use stays valid, and `checks` then finds
//! that the cast does nothing. Types start from nothing and widen until every assignment fits, so a cycle of copies
//! does not hold itself wide. Parameters, and the registers that are live at a fragment's end, keep their types.

use quad_ir::{Declarations, EntityRef, Family, Function, Member, Op, Operand, Operator, Quad, Reg, Type};

use super::{has_objects, signature_of};
use crate::{Context, FunctionPass};

/// The `narrow-regs` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct NarrowRegs;

impl FunctionPass for NarrowRegs {
    const NAME: &'static str = "narrow-regs";
    const SUMMARY: &'static str = "Give each register the common supertype of what it is given";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let decls = cx.decls();
        let Some(types) = has_objects(func, decls).then(|| solve(func, cx)).flatten() else { return };
        for id in func.quad_ids() {
            let narrowed = Vec::from_iter(
                func.quad(id).defs.iter().copied().filter(|&it| types[it.index()] != func.type_of(it)),
            );
            for &reg in &narrowed {
                cx.explain(func, id, |show| {
                    let ty = decls.type_name(types[reg.index()]);
                    format!("`{}` is only ever given a `{ty}`; narrowed", show.operand(reg))
                });
                cx.count("narrowed", 1);
                func.set_type(reg, types[reg.index()]);
            }
            name_narrowest_owner(func, decls, id, &types);
        }
    }
}

/// Where the object's type narrows what is read, makes the read name that type, as a target's own read would.
fn name_narrowest_owner(func: &mut Function, decls: &Declarations, id: quad_ir::QuadId, types: &[Type]) {
    let quad = func.quad(id);
    if let Op::GetField(member) | Op::GetElement(member) = quad.op
        && let Some(object) = quad.operands[0].reg().map(|reg| types[reg.index()])
        && let Some(owner) = object.declared()
        && decls.read_type(member, object) != decls.field(member).ty
    {
        let read = if let Op::GetField(_) = quad.op { Op::GetField } else { Op::GetElement };
        func.set_op(id, read(Member { owner, ..member }));
    }
}

/// The new type of each register, unless the budget runs out.
fn solve(func: &Function, cx: &Context<'_>) -> Option<Vec<Type>> {
    let decls = cx.decls();
    let can_narrow =
        |reg: Reg| func.type_of(reg).as_managed().is_some_and(|it| it.family != Family::Exception);
    let mut types = Vec::from_iter(func.regs().map(|reg| Some(func.type_of(reg))));
    let assignments = Vec::from_iter(func.all_quads().filter(|it| it.defs.iter().copied().any(can_narrow)));
    assignments
        .iter()
        .flat_map(|it| it.defs)
        .filter(|&&it| can_narrow(it))
        .for_each(|it| types[it.index()] = None);
    let live_out = if decls.is_fragment { func.live_out() } else { &[] };
    for reg in func.params().iter().copied().chain(live_out.iter().filter_map(|it| it.reg())) {
        types[reg.index()] = Some(func.type_of(reg));
    }

    let mut sweeps = cx.budget(12, "no register is narrowed");
    while sweeps.spend(1) {
        let mut is_stable = true;
        for &quad in &assignments {
            for (index, &reg) in quad.defs.iter().enumerate() {
                let (old, declared) = (types[reg.index()], func.type_of(reg));
                if old != Some(declared)
                    && let Some(given) = given(func, decls, &types, quad, index)
                {
                    let joined = decls.common_supertype(old.unwrap_or(given), given);
                    types[reg.index()] =
                        joined.filter(|&it| decls.is_subtype(it, declared)).or(Some(declared));
                    is_stable &= types[reg.index()] == old;
                }
            }
        }
        if is_stable {
            if let Some(all) = types.iter().copied().collect() {
                return Some(all);
            }
            // What is left is only ever given what is unset.
            func.regs().for_each(|reg| _ = types[reg.index()].get_or_insert(func.type_of(reg)));
        }
    }
    None
}

/// The type of one result of `quad`, once its operands have `types`.
fn given(
    func: &Function,
    decls: &Declarations,
    types: &[Option<Type>],
    quad: Quad<'_>,
    index: usize,
) -> Option<Type> {
    let type_of = |operand: Operand| {
        operand.reg().map_or_else(|| Some(func.type_of(operand)), |reg| types[reg.index()])
    };
    Some(match (quad.op, quad.operands) {
        (Op::Copy, &[source]) => type_of(source)?,
        (Op::Compute(Operator::Select), &[_, a, b]) => match (type_of(a), type_of(b)) {
            (Some(a), Some(b)) => decls.common_supertype(a, b)?,
            (a, b) => a.or(b)?,
        },
        // A register of a type with no values would only be a puzzle for a target.
        (Op::Cast(wanted, _), &[source]) => {
            decls.common_subtype(type_of(source)?, wanted).filter(|&it| has_values(it)).unwrap_or(wanted)
        }
        (Op::GetField(member) | Op::GetElement(member), &[object, ..]) => {
            Some(decls.read_type(member, type_of(object)?))
                .filter(|&it| has_values(it))
                .unwrap_or(decls.field(member).ty)
        }
        (Op::New(id) | Op::NewArray(id, _), _) => decls.reference_to(id, false),
        (Op::GetGlobal(id), _) => decls.globals[id].ty,
        (Op::FuncRef(id), _) => decls.reference_type(id),
        (Op::Call(callee), _) => signature_of(decls, callee).results[index],
        (Op::Intrinsic(id), _) => decls.intrinsics[id].signature.results[index],
        _ => func.type_of(quad.defs[index]),
    })
}

fn has_values(ty: Type) -> bool {
    ty.as_managed().is_none_or(|it| it.is_nullable || it.heap != quad_ir::Heap::Bottom)
}
