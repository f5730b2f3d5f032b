//! Scalar replacement: a small allocation that does not escape lives in registers, one for each cell or field.
//!
//! ```text
//! p = new Point(a, b)    =>    t = a
//! x = p.x                      x = t
//! ```
//!
//! The reference is followed along def-use chains, and must not pass a join. Each use then names the latest object
//! that the allocation made, and nothing else can reach that object. An `alloc` has [`cells`], and a `new` makes one
//! of the [`objects`].

mod cells;
mod objects;

use quad_ir::{Cfg, Function, Op, Quad, QuadId};

use crate::analysis::{Ssa, Users};
use crate::{Context, FunctionPass};

/// The `promote` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promote;

/// An object with more cells in use is better off in memory than in as many registers.
const LARGEST_OBJECT: usize = 64;

/// Why an allocation stays.
#[derive(Clone, Copy)]
enum Obstacle {
    VariableIndex(QuadId),
    /// The reference is stored or passed on, or is used in a way that has no counterpart in registers.
    OtherUse(QuadId),
    /// A cell of a plain `ref` holds a managed reference, which may be read with another of its types.
    UntypedCell(QuadId),
    Join,
    TooManyCells,
}

impl FunctionPass for Promote {
    const NAME: &'static str = "promote";
    const SUMMARY: &'static str = "Keep the cells or fields of a small private allocation in registers";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if cx.decls().types.is_empty() && !func.regs().any(|reg| func.type_of(reg).is_ref()) {
            return;
        }
        // An object that only another holds is free once that is gone: one level of nesting a round.
        let mut rounds = cx.budget(4, "deeply nested objects stay");
        let mut kept = Vec::from_iter(
            func.all_quads()
                .filter(|&it| it.op == Op::Alloc || objects::has_fixed_size(func, it))
                .map(|it| it.id),
        );
        while !kept.is_empty() && rounds.spend(1) {
            kept = promote_some(func, cx, kept);
        }
    }
}

/// Promotes those of `allocations` that nothing holds back. Gives the rest, if another round may free them.
fn promote_some(func: &mut Function, cx: &mut Context<'_>, allocations: Vec<QuadId>) -> Vec<QuadId> {
    let (cfg, ssa, users) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func), cx.analysis::<Users>(func));
    let (mut with_cells, mut with_fields, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
    for id in allocations.into_iter().filter(|&id| cfg.is_reachable(func.block_of(id))) {
        let outcome = match func.op(id) {
            Op::Alloc => cells::trace(func, &ssa, &users, id).map(|it| with_cells.push(it)),
            _ => objects::trace(func, cx, &ssa, &users, func.quad(id)).map(|it| with_fields.push(it)),
        };
        outcomes.push((id, outcome.err()));
    }
    let may_be_freed = |&mut (id, obstacle): &mut (QuadId, Option<Obstacle>)| {
        let is_stored = |user| {
            matches!(func.op(user), Op::New(_) | Op::NewArray(..) | Op::SetField(_) | Op::SetElement(_))
        };
        !with_fields.is_empty()
            && func.op(id) != Op::Alloc
            && matches!(obstacle, Some(Obstacle::OtherUse(user)) if is_stored(user))
    };
    let waiting = outcomes.extract_if(.., may_be_freed).map(|(id, _)| id).collect();
    outcomes.into_iter().for_each(|(id, obstacle)| explain(func, cx, func.quad(id), obstacle));
    cx.count("promoted", with_cells.len() + with_fields.len());
    with_cells.into_iter().for_each(|object| cells::promote(func, object));
    with_fields.into_iter().for_each(|object| objects::promote(func, cx.decls(), object));
    waiting
}

fn explain(func: &Function, cx: &mut Context<'_>, allocation: Quad<'_>, obstacle: Option<Obstacle>) {
    cx.explain(func, allocation.id, |show| {
        let fate = match obstacle {
            None if allocation.op == Op::Alloc => {
                "is private and only indexed by literals; kept in registers".into()
            }
            None => "does not escape; kept in registers".into(),
            Some(Obstacle::VariableIndex(id)) => {
                format!("is indexed by a variable on {}; kept", show.line(id))
            }
            Some(Obstacle::OtherUse(id)) if func.op(id) == Op::End => "is live at the end; kept".into(),
            Some(Obstacle::OtherUse(id)) if allocation.op == Op::Alloc => {
                format!("is used as a value on {}; kept", show.line(id))
            }
            Some(Obstacle::OtherUse(id)) => format!("is needed as an object on {}; kept", show.line(id)),
            Some(Obstacle::UntypedCell(id)) => {
                format!("has a managed reference in an untyped cell on {}; kept", show.line(id))
            }
            Some(Obstacle::Join) => "is read after a join that may bring another value; kept".into(),
            Some(Obstacle::TooManyCells) => format!("has over {LARGEST_OBJECT} cells in use; kept"),
        };
        format!("`{}` {fate}", show.operand(allocation.defs[0]))
    });
}
