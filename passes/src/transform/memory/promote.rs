//! Promotes a small allocation to registers, one for each cell.
//!
//! ```text
//! p = alloc(1)    =>
//! p[0] = a              t = a
//! x = p[0]              x = t
//! free(p)
//! ```
//!
//! The reference may only be copied, moved by literals, loaded and stored through at literal indices, and
//! freed. Each access then names one cell of the latest object that the `alloc` made, and nothing else can
//! reach that cell. Loading an unset cell becomes reading an unset register: the same fault, at most.

use indexmap::IndexMap;
use quad_ir::{Cfg, Function, Op, Operator, QuadId, Reg, Type};
use rustc_hash::FxBuildHasher;

use crate::analysis::{Ssa, User, Users};
use crate::{Context, FunctionPass};

/// The `promote` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promote;

/// An object with more cells in use is better off in memory than in as many registers.
const LARGEST_OBJECT: usize = 64;

/// All that is done with one allocation.
#[derive(Default)]
struct Object {
    /// Loads and stores, each with the index of its cell in `cells`.
    accesses: Vec<(QuadId, usize)>,
    /// A cell of a plain `ref` may be used at several types.
    cells: IndexMap<(i64, Type), Option<Reg>, FxBuildHasher>,
    /// The `alloc`, and the quads that only handle the reference.
    handlers: Vec<QuadId>,
}

/// Why an allocation stays.
#[derive(Clone, Copy)]
enum Obstacle {
    VariableIndex(QuadId),
    /// The reference is stored, compared or passed on.
    OtherUse(QuadId),
    Join,
    TooManyCells,
}

impl FunctionPass for Promote {
    const NAME: &'static str = "promote";
    const SUMMARY: &'static str = "Keep the cells of a small private allocation in registers";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if !func.regs().any(|reg| func.type_of(reg).is_ref()) {
            return;
        }
        let cfg = cx.analysis::<Cfg>(func);
        let mut objects = Vec::new();
        for quad in
            func.all_quads().filter(|quad| quad.op == Op::Alloc && cfg.is_reachable(func.block_of(quad.id)))
        {
            let found = trace(func, &cx.analysis::<Ssa>(func), &cx.analysis::<Users>(func), quad.id);
            cx.explain(func, quad.id, |show| {
                let object = show.operand(quad.defs[0]);
                match found {
                    Ok(_) => format!("`{object}` is private and only indexed by literals; kept in registers"),
                    Err(Obstacle::VariableIndex(id)) => {
                        format!("`{object}` is indexed by a variable on {}; kept", show.line(id))
                    }
                    Err(Obstacle::OtherUse(id)) if func.op(id) == Op::End => {
                        format!("`{object}` is live at the end; kept")
                    }
                    Err(Obstacle::OtherUse(id)) => {
                        format!("`{object}` is used as a value on {}; kept", show.line(id))
                    }
                    Err(Obstacle::Join) => {
                        format!("`{object}` is read after a join that may bring another value; kept")
                    }
                    Err(Obstacle::TooManyCells) => {
                        format!("`{object}` has over {LARGEST_OBJECT} cells in use; kept")
                    }
                }
            });
            objects.extend(found.ok());
        }
        cx.count("promoted", objects.len());
        objects.into_iter().for_each(|object| promote(func, object));
    }
}

/// Follows the reference from `alloc`.
fn trace(func: &Function, ssa: &Ssa, users: &Users, alloc: QuadId) -> Result<Object, Obstacle> {
    let mut object = Object { handlers: vec![alloc], ..Object::default() };
    let mut work = vec![(ssa.def(alloc, 0), 0i64)];
    while let Some((reference, distance)) = work.pop() {
        for user in users.of(reference) {
            let &User::Quad(id) = user else { return Err(Obstacle::Join) };
            let quad = func.quad(id);
            let moved = || {
                func.integer(quad.operands[1])
                    .and_then(|by| distance.checked_add(by))
                    .ok_or(Obstacle::VariableIndex(id))
            };
            let cell = match quad.op {
                Op::Load => (moved()?, func.type_of(quad.defs[0])),
                Op::Store if ssa.operand(id, 2) != Some(reference) => {
                    (moved()?, func.type_of(quad.operands[2]))
                }
                Op::Copy | Op::Compute(Operator::Offset) | Op::Free => {
                    let distance = if quad.operands.len() == 2 { moved()? } else { distance };
                    work.extend(quad.def().map(|_| (ssa.def(id, 0), distance)));
                    object.handlers.push(id);
                    continue;
                }
                _ => return Err(Obstacle::OtherUse(id)),
            };
            object.accesses.push((id, object.cells.insert_full(cell, None).0));
        }
    }
    if object.cells.len() <= LARGEST_OBJECT { Ok(object) } else { Err(Obstacle::TooManyCells) }
}

fn promote(func: &mut Function, mut object: Object) {
    for (id, cell) in object.accesses {
        let (&(_, ty), reg) = object.cells.get_index_mut(cell).expect("each access has a cell");
        let reg = *reg.get_or_insert_with(|| func.add_reg(ty));
        match func.quad(id).operands {
            &[_, _, stored] => func.replace(id, Op::Copy, &[reg], &[stored]),
            _ => func.replace_with_copy(id, reg),
        }
    }
    object.handlers.into_iter().for_each(|id| func.remove(id));
}
