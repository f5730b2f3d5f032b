//! The fields of a new record, or the elements of a small new array.
//!
//! The reference may be copied, cast, tested and compared, and read and written at fixed places. Its exact type
//! settles every test. It equals its own copies and nothing else, since no other register can have got it.

use quad_ir::{
    Const, Declarations, Function, Member, Op, Operator, Place, Quad, QuadId, Reg, Shape, TypeId, Width,
};
use rustc_hash::FxHashSet;

use super::{LARGEST_OBJECT, Obstacle};
use crate::Context;
use crate::analysis::{Ssa, User, Users};

/// All that is done with one new object.
pub(super) struct Object {
    allocation: QuadId,
    ty: TypeId,
    size: usize,
    /// Reads and writes, each with the position of its field or element.
    accesses: Vec<(QuadId, usize)>,
    /// The tests, comparisons and lengths, with their results.
    answers: Vec<(QuadId, Const)>,
    /// The copies and casts.
    aliases: Vec<QuadId>,
}

/// Whether `quad` makes an object whose size is known and small.
pub(super) fn has_fixed_size(func: &Function, quad: Quad<'_>) -> bool {
    layout(func, quad).is_some()
}

fn layout(func: &Function, quad: Quad<'_>) -> Option<(TypeId, usize)> {
    let (ty, size) = match quad.op {
        Op::New(ty) => (ty, quad.operands.len()),
        Op::NewArray(ty, _) => (ty, usize::try_from(func.integer(quad.operands[1])?).ok()?),
        _ => return None,
    };
    (size <= LARGEST_OBJECT).then_some((ty, size))
}

/// Follows the reference from `allocation`, which [has a fixed size](has_fixed_size).
pub(super) fn trace(
    func: &Function,
    cx: &Context<'_>,
    ssa: &Ssa,
    users: &Users,
    allocation: Quad<'_>,
) -> Result<Object, Obstacle> {
    let (decls, (ty, size)) = (cx.decls(), layout(func, allocation).expect("the caller has checked"));
    let is_a = |wanted| decls.is_subtype(decls.reference_to(ty, false), wanted);
    let has = |member: Member| {
        let can_read = !member.signed || cx.costs().operators.contains(unpacking(decls, member).0);
        can_read && is_a(decls.reference_to(member.owner, true))
    };
    let (accesses, answers, aliases) = Default::default();
    let mut object = Object { allocation: allocation.id, ty, size, accesses, answers, aliases };
    let (mut work, mut references, mut comparisons) =
        (vec![ssa.def(allocation.id, 0)], FxHashSet::default(), Vec::new());
    while let Some(reference) = work.pop() {
        references.insert(reference);
        for user in users.of(reference) {
            let &User::Quad(id) = user else { return Err(Obstacle::Join) };
            let quad = func.quad(id);
            match quad.op {
                op if op.is_store() && ssa.operand(id, quad.operands.len() - 1) == Some(reference) => {
                    return Err(Obstacle::OtherUse(id));
                }
                Op::GetField(member) | Op::SetField(member) if has(member) => {
                    object.accesses.push((id, member.index.into()));
                }
                Op::GetElement(member) | Op::SetElement(member) if has(member) => {
                    let index = func.integer(quad.operands[1]).ok_or(Obstacle::VariableIndex(id))?;
                    let index = usize::try_from(index).ok().filter(|&index| index < size);
                    object.accesses.push((id, index.ok_or(Obstacle::OtherUse(id))?));
                }
                Op::Length(_) if matches!(decls.types[ty].shape, Shape::Array(_)) => {
                    object.answers.push((id, Const::int(size as i32)));
                }
                Op::Test(wanted) => object.answers.push((id, Const::bool(is_a(wanted)))),
                Op::Compute(test @ (Operator::Eq | Operator::Ne)) | Op::Branch { test, .. } => {
                    comparisons.push((id, test));
                }
                Op::Cast(wanted, _) if !is_a(wanted) => return Err(Obstacle::OtherUse(id)),
                Op::Copy | Op::Cast(..) => {
                    work.push(ssa.def(id, 0));
                    object.aliases.push(id);
                }
                _ => return Err(Obstacle::OtherUse(id)),
            }
        }
    }
    for (id, test) in comparisons {
        let are_same = (0..2).all(|side| ssa.operand(id, side).is_some_and(|it| references.contains(&it)));
        object.answers.push((id, Const::bool(are_same == (test == Operator::Eq))));
    }
    Ok(object)
}

/// The operator that gives what a read of `member` sees of the value that was stored, and its other operand.
fn unpacking(decls: &Declarations, member: Member) -> (Operator, Option<Const>) {
    match (decls.field(member).packing == Some(Width::Bits8), member.signed) {
        (true, true) => (Operator::Extend8, None),
        (false, true) => (Operator::Extend16, None),
        (is_byte, false) => (Operator::And, Some(Const::int(if is_byte { 0xff } else { 0xffff }))),
    }
}

pub(super) fn promote(func: &mut Function, decls: &Declarations, object: Object) {
    let (allocation, fields) = (object.allocation, decls.types[object.ty].shape.fields());
    let mut parts: Vec<Option<Reg>> = vec![None; object.size];
    for (id, position) in object.accesses {
        let part = *parts[position].get_or_insert_with(|| {
            let first = func.quad(allocation).operands
                [if let Op::New(_) = func.op(allocation) { position } else { 0 }];
            let part = func.add_reg(fields[position.min(fields.len() - 1)].ty);
            func.insert(Place::Before(allocation), Op::Copy, &[part], &[first]);
            part
        });
        func.unguard(id);
        let quad = func.quad(id);
        match (quad.def(), quad.op.member().filter(|&it| decls.field(it).packing.is_some())) {
            (None, _) => func.replace(id, Op::Copy, &[part], &[quad.operands[quad.operands.len() - 1]]),
            (Some(_), None) => func.replace_with_copy(id, part),
            (Some(target), Some(member)) => {
                let (operator, mask) = unpacking(decls, member);
                let operands =
                    Vec::from_iter([part.into()].into_iter().chain(mask.map(|it| func.literal(it))));
                func.replace(id, Op::Compute(operator), &[target], &operands);
            }
        }
    }
    for (id, answer) in object.answers {
        func.unguard(id);
        match func.op(id) {
            Op::Branch { targets, .. } => {
                func.replace_with_jump(func.block_of(id), targets[usize::from(answer == Const::bool(false))]);
            }
            // The other side of the comparison has settled it.
            Op::Jump(_) => {}
            _ => {
                let literal = func.literal(answer);
                func.replace_with_copy(id, literal);
            }
        }
    }
    for id in object.aliases.into_iter().chain([allocation]) {
        func.unguard(id);
        func.remove(id);
    }
}
