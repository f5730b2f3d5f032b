//! Made-up inputs for any program.

use fastrand::Rng;
use quad_ir::interp::{Kind, Limits, Value};
use quad_ir::{Const, Declarations, FuncId, Item, Module, Shape, Type, TypeId};

use super::generate::{CELLS, literal};
use crate::behaviour::Invocation;

/// How many sets of inputs there are. Fuzzing tries a few on each case, and reducing tries them all.
pub const INPUT_SETS: u64 = 256;

/// A made-up argument stops growing at this many objects, and at this depth. Any further reference is null.
const MOST_OBJECTS: usize = 32;
const DEEPEST: usize = 6;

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
    let mut maker = Maker { decls: &module.decls, made: Vec::new() };
    for &ty in &module.decls.signature(id).params {
        let argument = if ty.is_ref() {
            array(&mut rng, ty, &mut invocation.arrays)
        } else {
            maker.value(&mut rng, ty, 0)
        };
        invocation.arguments.push(argument);
    }
    let input = (0..rng.usize(..4)).map(|_| rng.u8(..)).collect();
    let named = |(id, members): (TypeId, _)| (module.decls.types[id].name.clone(), members);
    let objects = maker.made.into_iter().map(named).collect();
    Invocation { input, objects, limits: LIMITS, long_means_endless: true, ..invocation }
}

/// Makes up values, and the records and arrays that they refer to.
struct Maker<'a> {
    decls: &'a Declarations,
    made: Vec<(TypeId, Vec<Value>)>,
}

impl Maker<'_> {
    /// For a declared type, an object that is new or that an earlier value has too.
    fn value(&mut self, rng: &mut Rng, ty: Type, depth: usize) -> Value {
        let decls = self.decls;
        let Some(id) = ty.declared() else { return literal(rng, ty).into() };
        let count = match &decls.types[id].shape {
            Shape::Record(fields) => fields.len(),
            Shape::Array(_) => CELLS as usize,
            Shape::Func(_) => return literal(rng, ty).into(),
        };
        let reference = |index: usize, id| Value::Object { object: index as u32, kind: Kind::Instance(id) };
        let is_full = depth == DEEPEST || self.made.len() >= MOST_OBJECTS;
        let fits = |(made, _): &(TypeId, _)| decls.ancestors(*made).any(|above| above == id);
        if let Some(earlier) = self.made.iter().rposition(fits).filter(|_| is_full || rng.bool()) {
            return reference(earlier, self.made[earlier].0);
        }
        if is_full || ty.is_nullable() && rng.usize(..4) <= depth {
            return literal(rng, ty).into();
        }
        let fields = decls.types[id].shape.fields().iter().cycle().take(count);
        let members = fields.map(|field| self.value(rng, field.ty, depth + 1)).collect();
        self.made.push((id, members));
        reference(self.made.len() - 1, id)
    }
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
