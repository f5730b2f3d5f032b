//! Made-up inputs for any program.

use fastrand::Rng;
use quad_ir::interp::{Limits, Value};
use quad_ir::{Const, FuncId, Item, Module, Type};

use super::generate::{CELLS, literal};
use crate::behaviour::Invocation;

/// How many sets of inputs there are. Fuzzing tries a few on each case, and reducing tries them all.
pub const INPUT_SETS: u64 = 256;

const LIMITS: Limits = Limits { steps: 10_000, depth: 48, memory: 1 << 30 };

/// A call of each function that can be called from outside, with the `set`th inputs.
///
/// The inputs depend only on `set` and the signature, so a saved program needs no record of them.
pub fn invocations(module: &Module, set: u64) -> Vec<Invocation> {
    let decls = &module.decls;
    let is_entry = |&id: &FuncId| {
        let decl = &decls.functions[id];
        decl.exported
            || decl.name == "main"
            || decls.exports.iter().any(|export| export.item == Item::Func(id))
    };
    let defined = || module.functions().map(|(id, _)| id);
    let all_are = !defined().any(|id| is_entry(&id));
    defined().filter(|id| all_are || is_entry(id)).map(|id| invocation(module, id, set)).collect()
}

fn invocation(module: &Module, id: FuncId, set: u64) -> Invocation {
    let mut rng = Rng::with_seed(set % INPUT_SETS);
    let mut invocation = Invocation::new(&module.decls.functions[id].name, Vec::new());
    for &ty in &module.decls.signature(id).params {
        let argument = if ty.is_ref() {
            array(&mut rng, ty, &mut invocation.arrays)
        } else {
            literal(&mut rng, ty).into()
        };
        invocation.arguments.push(argument);
    }
    let input = (0..rng.usize(..4)).map(|_| rng.u8(..)).collect();
    Invocation { input, limits: LIMITS, long_means_endless: true, ..invocation }
}

/// A reference into a new array, or into one that an earlier argument has too.
fn array(rng: &mut Rng, ty: Type, arrays: &mut Vec<Vec<Const>>) -> Value {
    let cell = ty.pointee().unwrap_or(Type::INT);
    let object =
        arrays.iter().position(|cells| cells[0].ty() == cell).filter(|_| rng.bool()).unwrap_or_else(|| {
            arrays.push((0..2 * CELLS).map(|_| literal(rng, cell)).collect());
            arrays.len() - 1
        });
    Value::Ref { object: object as u32, offset: if rng.bool() { 0 } else { rng.i64(0..CELLS) } }
}
