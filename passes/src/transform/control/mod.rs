//! Passes that reshape a function's flow graph.

mod handler_merge;
mod handlers;
mod head_merge;
mod jump_thread;
mod layout;
mod no_return;
mod select;
pub(super) mod shape;
mod simplify_cfg;
mod tail_merge;

use quad_ir::{Block, Function, Place, QuadId, Reg};
use smallvec::SmallVec;

pub(super) use handlers::set_handlers;
pub use head_merge::HeadMerge;
pub use jump_thread::JumpThread;
pub use layout::Layout;
pub use no_return::NoReturn;
pub use select::Select;
pub use simplify_cfg::SimplifyCfg;
pub(super) use simplify_cfg::{settle_on, switch_target};
pub use tail_merge::TailMerge;

use crate::analysis::Locals;

/// Whether the function is a single block.
fn is_straight(func: &Function) -> bool {
    func.next_block(func.entry()).is_none()
}

/// Puts copies of `quads` before `anchor`. Their blocks' local registers get new ones, and so stay local.
fn duplicate_before(func: &mut Function, anchor: QuadId, quads: &[QuadId], locals: &Locals) {
    let mut renamed: SmallVec<[(Reg, Reg); 8]> = SmallVec::new();
    for &id in quads {
        let copy = func.duplicate(id, Place::Before(anchor));
        let current =
            |renamed: &[(Reg, Reg)], reg| renamed.iter().rfind(|it| it.0 == reg).map_or(reg, |it| it.1);
        func.rewrite_uses(copy, |reg| current(&renamed, reg));
        for position in 0..func.quad(id).defs.len() {
            let def = func.quad(id).defs[position];
            renamed.extend(locals.contains(def).then(|| (def, func.add_reg_like(def))));
        }
        func.rewrite_defs(copy, |reg| current(&renamed, reg));
    }
}

/// The quads of a block, if there are at most `limit`.
fn short_block(func: &Function, block: Block, limit: usize) -> Option<SmallVec<[QuadId; 8]>> {
    let quads: SmallVec<_> = func.quads(block).take(limit.saturating_add(1)).map(|quad| quad.id).collect();
    (quads.len() <= limit).then_some(quads)
}
