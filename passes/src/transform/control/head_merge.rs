//! Head merging: the quads that both arms of a branch start with run once, before the branch.
//!
//! ```text
//!    if c goto L    =>       print a
//!    print a                 if c goto L
//!    return 1                return 1
//! L: print a              L: return 2
//!    return 2
//! ```
//!
//! They ran next whichever way the branch went, so all effects keep their order. They must not assign what
//! the branch reads, and the arms must have no other way in. Two quads are the same if they differ only in
//! registers that are local to the arms.

use quad_ir::{Block, Cfg, Function, Op, Operand, Place, Quad, QuadId, Reg};
use smallvec::SmallVec;

use super::is_straight;
use crate::analysis::Locals;
use crate::{Context, FunctionPass};

/// The `head-merge` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeadMerge;

/// Each local register of the second arm that is in the head, with its counterpart in the first.
type Pairing = SmallVec<[(Reg, Reg); 8]>;

impl FunctionPass for HeadMerge {
    const NAME: &'static str = "head-merge";
    const SUMMARY: &'static str = "Move the quads that both arms of a branch start with above it";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if is_straight(func) {
            return;
        }
        let cfg = cx.analysis::<Cfg>(func);
        let mut locals = None;
        for &block in cfg.reverse_postorder().iter().rev() {
            let branch = func.terminator(block);
            let Op::Branch { targets: arms @ [yes, no], .. } = branch.op else { continue };
            let first_op = |arm| func.first_quad(arm).map(|id| func.op(id)).filter(|op| !op.is_terminator());
            let are_private = arms.iter().all(|&arm| cfg.sole_predecessor(arm).is_some());
            if yes == no || !are_private || first_op(yes).is_none() || first_op(yes) != first_op(no) {
                continue;
            }
            let locals = locals.get_or_insert_with(|| Locals::clone(&cx.analysis::<Locals>(func)));
            let head = common_head(func, branch, arms, locals, cx);
            hoist(func, block, no, &head, locals, cx);
        }
    }
}

/// The pairs of quads that can move. Where keeping a value has a price they stop at the end of a statement, so
/// that no temporary crosses the branch.
fn common_head(
    func: &Function,
    branch: Quad<'_>,
    [yes, no]: [Block; 2],
    locals: &Locals,
    cx: &Context<'_>,
) -> Vec<(QuadId, QuadId)> {
    let (mut head, mut settled) = (Vec::new(), 0);
    let mut pairing = Pairing::new();
    // This also bounds how often a quad can move.
    let mut budget = cx.budget(32, "only the start of a long common head is merged");
    for (a, b) in func.quads(yes).zip(func.quads(no)) {
        let is_guarded =
            |quad: Quad<'_>| func.next_quad(quad.id).is_none_or(|next| matches!(func.op(next), Op::Catch(_)));
        let is_paired = |reg: Reg| pairing.iter().any(|&(second, first)| reg == second || reg == first);
        let same_def = |(&x, &y): (&Reg, &Reg)| {
            let are_new_locals = locals.contains(x) && locals.contains(y) && !is_paired(x) && !is_paired(y);
            if x == y {
                !branch.uses().any(|reg| reg == x)
            } else {
                are_new_locals && func.type_of(x) == func.type_of(y)
            }
        };
        let read =
            |operand: &Operand| operand.reg().map_or(*operand, |reg| counterpart(&pairing, reg).into());
        let are_same = a.op == b.op
            && a.defs.len() == b.defs.len()
            && a.defs.iter().zip(b.defs).all(same_def)
            && a.operands.iter().copied().eq(b.operands.iter().map(read));
        if !are_same || is_guarded(a) || is_guarded(b) || !budget.spend(1) {
            break;
        }
        pairing.extend(b.defs.iter().copied().zip(a.defs.iter().copied()).filter(|(y, x)| x != y));
        head.push((a.id, b.id));
        if cx.costs().is_keeping_free() || a.defs == b.defs {
            settled = head.len();
        }
    }
    head.truncate(settled);
    head
}

fn counterpart(pairing: &Pairing, reg: Reg) -> Reg {
    pairing.iter().find(|pair| pair.0 == reg).map_or(reg, |pair| pair.1)
}

fn hoist(
    func: &mut Function,
    block: Block,
    second_arm: Block,
    head: &[(QuadId, QuadId)],
    locals: &mut Locals,
    cx: &mut Context<'_>,
) {
    let mut pairing = Pairing::new();
    for &(kept, dropped) in head {
        cx.explain(func, dropped, |show| {
            format!("both arms start with `{}`; moved above the branch", show.quad(kept))
        });
        let defs = func.quad(dropped).defs.iter().copied().zip(func.quad(kept).defs.iter().copied());
        pairing.extend(defs.filter(|(y, x)| x != y));
        func.move_quad(kept, Place::End(block));
        func.remove(dropped);
    }
    cx.count("quads merged", head.len());
    pairing.iter().for_each(|&(_, reg)| locals.remove(reg));
    let mut next = func.first_quad(second_arm).filter(|_| !pairing.is_empty());
    while let Some(id) = next {
        func.rewrite_uses(id, |reg| counterpart(&pairing, reg));
        func.rewrite_defs(id, |reg| counterpart(&pairing, reg));
        next = func.next_quad(id);
    }
}
