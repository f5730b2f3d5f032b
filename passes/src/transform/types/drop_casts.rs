//! Removes casts whose types no use needs.
//!
//! ```text
//! q = p as Point!    =>    q = p
//! x = q.x                  x = q.x
//! ```
//!
//! A cast gives a type and makes a check. If every use of its result would take the operand's type as well, only the
//! check is left. That can go if it is known or promised not to fail, or if the first use makes it anyway: it fails
//! in the same way, and nothing that could tell comes between them. The copies are left for `values`.

use quad_ir::{
    Callee, Cfg, Declarations, Effects, Function, Heap, OnFailure, Op, Operator, Quad, QuadId, Type,
};

use super::{has_objects, signature_of};
use crate::analysis::{Ssa, User, Users};
use crate::{Budget, Context, FunctionPass};

/// The `drop-casts` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DropCasts;

impl FunctionPass for DropCasts {
    const NAME: &'static str = "drop-casts";
    const SUMMARY: &'static str = "Remove casts and null checks that no use needs";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if !has_objects(func, cx.decls()) || !func.all_quads().any(|quad| matches!(quad.op, Op::Cast(..))) {
            return;
        }
        let (cfg, ssa, users) =
            (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func), cx.analysis::<Users>(func));
        let quads = cfg.reverse_postorder().iter().flat_map(|&block| func.quads(block));
        let casts = Vec::from_iter(quads.filter(|it| matches!(it.op, Op::Cast(..))).map(|it| it.id));
        let mut budget = cx.budget(16 * func.quad_count(), "some null checks stay that their uses repeat");
        for id in casts {
            let (cast, value) = (func.quad(id), ssa.def(id, 0));
            let given = func.type_of(cast.operands[0]);
            // Each use, with the position of its operand. A long list of operands is not searched.
            let uses = users.of(value).iter().map(|user| match *user {
                User::Quad(user) if budget.spend(func.quad(user).operands.len()) => {
                    let positions = 0..func.quad(user).operands.len();
                    let mut own = positions.filter(|&index| ssa.operand(user, index) == Some(value));
                    own.next().filter(|_| own.next().is_none()).map(|index| (user, index))
                }
                _ => None,
            });
            let Some(uses) = uses.collect::<Option<Vec<_>>>() else { continue };
            if !uses.iter().all(|&(user, index)| accepts(func, cx, func.quad(user), index, given)) {
                continue;
            }
            let is_checked = cx.effects(func, cast).intersects(Effects::MAY_LEAVE);
            let heir = is_checked.then(|| heir(func, cx, cast, &uses, &mut budget)).flatten();
            if is_checked && heir.is_none() {
                continue;
            }
            cx.explain(func, id, |show| match heir {
                Some((user, _)) => {
                    format!("{} makes the check of `{}` too; removed", show.line(user), show.quad(id))
                }
                None => {
                    format!("`{}` is not going to fail, and no use needs its type; removed", show.quad(id))
                }
            });
            cx.count("removed", 1);
            bypass(func, cx.decls(), id, &uses);
            heir.inspect(|&(user, op)| func.set_op(user, op));
        }
    }
}

/// Makes `cast` a copy into a new register of its operand's type, which `uses` then read.
fn bypass(func: &mut Function, decls: &Declarations, cast: QuadId, uses: &[(QuadId, usize)]) {
    let source = func.quad(cast).operands[0];
    let copy = func.add_reg(func.type_of(source));
    func.unguard(cast);
    func.replace(cast, Op::Copy, &[copy], &[source]);
    for &(user, index) in uses {
        // The wider type no longer shows that the use cannot fail.
        if !func.effects(func.quad(user), decls).intersects(Effects::MAY_LEAVE) && index == 0 {
            func.set_on_failure(user, OnFailure::Fault);
        }
        func.set_operand(user, index, copy);
    }
}

/// The first use of a cast and what that must become, if it can make the cast's check.
fn heir(
    func: &Function,
    cx: &Context<'_>,
    cast: Quad<'_>,
    uses: &[(QuadId, usize)],
    budget: &mut Budget,
) -> Option<(QuadId, Op)> {
    let (decls, effects) = (cx.decls(), cx.effects(func, cast));
    let Op::Cast(wanted, on_failure) = cast.op else { return None };
    let mut user = func.quad(func.next_quad(cast.id)?);
    while !user.uses().any(|reg| reg == cast.defs[0]) {
        if effects.conflicts_with(cx.effects(func, user)) || !budget.spend(1) {
            return None;
        }
        user = func.quad(func.next_quad(user.id)?);
    }
    let &(_, index) = uses.iter().find(|it| it.0 == user.id)?;
    let is_null_check = decls.is_subtype(func.type_of(cast.operands[0]).with_null(false), wanted);
    let fails_alike =
        user.op.on_failure() == Some(on_failure) || !cx.effects(func, user).intersects(Effects::MAY_LEAVE);
    let mut op = match user.op {
        _ if func.is_guarded(user.id) && on_failure == OnFailure::Throw => return None,
        Op::Call(Callee::Ref(_)) | Op::TailCall(Callee::Ref(_)) if index + 1 == user.operands.len() => {
            return (is_null_check && on_failure == OnFailure::Trap).then_some((user.id, user.op));
        }
        _ if index > 0 || !fails_alike => return None,
        // What is thrown tells which of two casts has failed, but a trap does not.
        Op::Cast(next, _) if on_failure == OnFailure::Trap => {
            Op::Cast(decls.common_subtype(wanted, next)?, on_failure)
        }
        op if is_null_check && (op.member().is_some() || matches!(op, Op::Length(_))) => op,
        _ => return None,
    };
    *op.on_failure_mut()? = on_failure;
    Some((user.id, op))
}

/// Whether an operand of `quad` could have the type `ty`, with no cast in its place on any target.
fn accepts(func: &Function, cx: &Context<'_>, quad: Quad<'_>, index: usize, ty: Type) -> bool {
    let decls = cx.decls();
    let is_within = |wanted| decls.is_subtype(ty, wanted);
    let gives = |result| decls.is_subtype(result, func.type_of(quad.defs[0]));
    match quad.op {
        Op::Copy => gives(ty),
        Op::Test(_) => true,
        Op::Cast(wanted, _) => decls.common_subtype(ty, wanted).is_some_and(gives),
        Op::Compute(Operator::Eq | Operator::Ne) | Op::Branch { .. } => {
            quad.operands[1 - index].is_literal() || is_within(Type::object(Heap::Eq, true))
        }
        Op::Length(_) => is_within(Type::object(Heap::AnyArray, true)),
        op if let Some(member) = op.member() => match index {
            0 => {
                is_within(decls.reference_to(member.owner, true))
                    && (op.is_store() || gives(decls.read_type(member, ty)))
            }
            _ => is_within(decls.field(member).ty),
        },
        Op::New(id) | Op::NewArray(id, _) => {
            let fields = decls.types[id].shape.fields();
            is_within(fields[index.min(fields.len() - 1)].ty)
        }
        Op::SetGlobal(id) => is_within(decls.globals[id].ty),
        Op::Return => is_within(decls.signature(cx.func_id()).results[index]),
        Op::Intrinsic(id) => is_within(decls.intrinsics[id].signature.params[index]),
        Op::Call(callee) | Op::TailCall(callee) => match signature_of(decls, callee).params.get(index) {
            Some(&param) => is_within(param),
            None => is_within(func.type_of(quad.operands[index]).with_null(true)),
        },
        _ => false,
    }
}
