//! Folds a store to a new object into the `new` that makes it.
//!
//! ```text
//! p = new Point(0, 0)    =>
//! t = a + b                    t = a + b
//! p.y = t                      p = new Point(0, t)
//! ```
//!
//! The `new` moves down its block to the store. Nothing between them mentions the object or assigns an operand of the
//! `new`, so it is made of the same values, and nobody can have seen the value that the store replaces.

use quad_ir::{EntityRef, Function, Op, Place, Quad, QuadId, Reg};
use rustc_hash::FxHashMap;

use crate::{Context, FunctionPass};

/// The `fold-stores` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct FoldStores;

impl FunctionPass for FoldStores {
    const NAME: &'static str = "fold-stores";
    const SUMMARY: &'static str = "Make a new object with the values that are stored in it straight away";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if cx.decls().types.is_empty() || !func.all_quads().any(|quad| matches!(quad.op, Op::New(_))) {
            return;
        }
        // The objects of this block that nothing has mentioned, each with its `new` and the time of that.
        let mut unseen = FxHashMap::<Reg, (QuadId, u32)>::default();
        let mut assigned_at = vec![0; func.reg_bound()];
        let mut budget = cx.budget(64 * func.quad_count(), "some stores to large new objects stay");
        for (now, id) in (1..).zip(func.quad_ids()) {
            let quad = func.quad(id);
            if let Some(object) = quad.operands.first().and_then(|it| it.reg())
                && let Some(&(new, then)) = unseen.get(&object)
                && let Some(position) = position_stored(func, cx, quad, func.quad(new))
                && budget.spend(func.quad(new).operands.len())
                && func.quad(new).uses().all(|reg| assigned_at[reg.index()] < then)
            {
                cx.explain(func, id, |show| {
                    format!(
                        "`{}` comes before any other use of the object from {}; folded into it",
                        show.quad(id),
                        show.line(new)
                    )
                });
                cx.count("folded", 1);
                let value = quad.operands[quad.operands.len() - 1];
                value.reg().map(|reg| unseen.remove(&reg));
                func.unguard(id);
                func.set_operand(new, position, value);
                func.move_quad(new, Place::Before(id));
                func.remove(id);
                assigned_at[object.index()] = now;
                unseen.insert(object, (new, now));
                continue;
            }
            quad.uses().chain(quad.defs.iter().copied()).for_each(|reg| _ = unseen.remove(&reg));
            quad.defs.iter().for_each(|reg| assigned_at[reg.index()] = now);
            match quad.op {
                Op::New(_) => _ = unseen.insert(quad.defs[0], (id, now)),
                op if op.is_terminator() && !unseen.is_empty() => unseen = FxHashMap::default(),
                _ => {}
            }
        }
    }
}

/// The operand of `new` that `store` overwrites, if it surely succeeds and does not store the object in itself.
fn position_stored(func: &Function, cx: &Context<'_>, store: Quad<'_>, new: Quad<'_>) -> Option<usize> {
    let (member, position, value) = match (store.op, store.operands) {
        (Op::SetField(member), &[_, value]) => (member, member.index.into(), value),
        (Op::SetElement(member), &[_, index, value]) => {
            (member, usize::try_from(func.integer(index)?).ok()?, value)
        }
        _ => return None,
    };
    let has_member = matches!(new.op, Op::New(ty) if cx.decls().ancestors(ty).any(|id| id == member.owner));
    (has_member && position < new.operands.len() && value != store.operands[0]).then_some(position)
}
