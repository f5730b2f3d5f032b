//! What the fast passes share: facts about functions and modules, in forms that scale to any size.
//!
//! | Folder | Holds |
//! |---|---|
//! | `control` | [`Dominators`], [`Loops`] and block [`Frequencies`] |
//! | `ssa` | The [`Ssa`] overlay, and what follows from it about registers |
//! | `expressions` | The table of [`Expressions`], and what kills each |
//! | `memory` | Escape and alias analysis: [`Regions`], [`Location`], [`Footprint`] |
//! | `program` | What spans functions: the [`CallGraph`], and [`Summaries`] of calls |
//!
//! The exact analyses that these are tested against are in [`textbook`](crate::textbook).

mod control;
mod expressions;
mod memory;
mod program;
mod registers;
mod ssa;

pub use control::*;
pub use expressions::*;
pub use memory::*;
pub use program::*;
pub use registers::*;
pub use ssa::*;

use quad_ir::{Cfg, Function};

use crate::{Analysis, Context};

impl Analysis for Cfg {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, _: &mut Context<'_>) -> Cfg {
        Cfg::new(func)
    }
}
