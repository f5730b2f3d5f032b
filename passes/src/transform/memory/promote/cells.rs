//! The cells of an `alloc`.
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
use quad_ir::{Function, Op, Operator, QuadId, Reg, Type};
use rustc_hash::FxBuildHasher;

use super::{LARGEST_OBJECT, Obstacle};
use crate::analysis::{Ssa, User, Users};

/// All that is done with one allocation.
#[derive(Default)]
pub(super) struct Object {
    /// Loads and stores, each with the index of its cell in `cells`.
    accesses: Vec<(QuadId, usize)>,
    /// A cell of a plain `ref` may be used at several types.
    cells: IndexMap<(i64, Type), Option<Reg>, FxBuildHasher>,
    /// The `alloc`, and the quads that only handle the reference.
    handlers: Vec<QuadId>,
}

/// Follows the reference from `alloc`.
pub(super) fn trace(func: &Function, ssa: &Ssa, users: &Users, alloc: QuadId) -> Result<Object, Obstacle> {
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
            let cell_type = |accessed: Type| {
                let own = func.type_of(quad.operands[0]).pointee();
                own.or(accessed.as_managed().is_none().then_some(accessed)).ok_or(Obstacle::UntypedCell(id))
            };
            let cell = match quad.op {
                Op::Load => (moved()?, cell_type(func.type_of(quad.defs[0]))?),
                Op::Store if ssa.operand(id, 2) != Some(reference) => {
                    (moved()?, cell_type(func.type_of(quad.operands[2]))?)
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

pub(super) fn promote(func: &mut Function, mut object: Object) {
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
